//! The guests' kernels: the newest of each series in Debian, fetched once.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::archive::Archive;
use crate::arch::Arch;
use crate::shell::{self, Run};

/// What the tests need beyond the built-in NVMe and ext4.
const MODULES: &[&str] = &["virtio_pci", "virtio_blk", "xfs", "overlay", "loop"];

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Series {
    /// The oldest that iortop supports
    #[value(name = "6.1")]
    V6_1,
    #[value(name = "6.12")]
    V6_12,
}

impl Series {
    fn name(self) -> String {
        self.to_possible_value().expect("no series is hidden").get_name().to_owned()
    }
}

pub struct Kernel {
    /// As `uname -r` gives it.
    pub release: String,
    pub arch: Arch,
    dir: PathBuf,
}

impl Kernel {
    /// Removing `target/vm` makes this fetch a newer one.
    pub fn fetch(series: Series, arch: Arch) -> Result<Self> {
        let dir = super::home()?.join(format!("linux-{}-{}", series.name(), arch.debian()));
        if !dir.exists() {
            download(series, arch, &dir)?;
        }
        Ok(Self { release: fs::read_to_string(dir.join("release"))?, arch, dir })
    }

    pub fn image(&self) -> PathBuf {
        self.dir.join("vmlinuz")
    }

    /// A directory of uncompressed modules, whose names sort in the order that they load in.
    pub fn modules(&self) -> PathBuf {
        self.dir.join("modules")
    }
}

fn download(series: Series, arch: Arch, dir: &Path) -> Result<()> {
    let work = tempfile::tempdir_in(super::home()?)?;
    let archive = Archive::open(&work.path().join("apt"), arch.debian())?;
    let pattern = format!(
        r"^linux-image-{}\.[0-9].*-cloud-{}$",
        series.name().replace('.', r"\."),
        arch.debian()
    );
    let package = archive.search(&pattern)?.into_iter().max_by_key(|name| numbers(name));
    let package = package.with_context(|| format!("Debian has no package like {pattern}"))?;
    let release = package.trim_start_matches("linux-image-");

    shell::say(format!("fetching {package} into {}", dir.display()));
    let (unpacked, kept) = (work.path().join("unpacked"), work.path().join("kept"));
    archive.unpack(&package, &unpacked)?;
    fs::create_dir_all(kept.join("modules"))?;
    fs::write(kept.join("release"), release)?;
    fs::copy(unpacked.join(format!("boot/vmlinuz-{release}")), kept.join("vmlinuz"))?;
    let mut modules = Vec::new();
    for name in MODULES {
        add_module(name, &unpacked, &mut modules)?;
    }
    for (order, (name, code)) in modules.iter().enumerate() {
        fs::write(kept.join(format!("modules/{order:02}-{name}.ko")), code)?;
    }
    Ok(fs::rename(kept, dir)?)
}

/// The numbers in a name, by which `6.1.0-10` is newer than `6.1.0-9`.
fn numbers(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// Appends a module to `modules`, after those that it depends on.
fn add_module(name: &str, unpacked: &Path, modules: &mut Vec<(String, Vec<u8>)>) -> Result<()> {
    if modules.iter().any(|(known, _)| known == name) {
        return Ok(());
    }
    let file =
        shell::command("find").arg(unpacked).args(["-name", &format!("{name}.ko*")]).read()?;
    if file.is_empty() {
        // It is built in.
        return Ok(());
    }
    if file.ends_with(".xz") {
        shell::command("xz").args(["--decompress", &file]).run()?;
    }
    let code = fs::read(file.trim_end_matches(".xz")).with_context(|| format!("module {name}"))?;
    // The package has no modules.dep, but each module's `.modinfo` section lists what it needs.
    let depends = code.split(|byte| *byte == 0).find_map(|text| text.strip_prefix(b"depends="));
    for needed in str::from_utf8(depends.unwrap_or_default())?.split_terminator(',') {
        add_module(needed, unpacked, modules)?;
    }
    modules.push((name.to_owned(), code));
    Ok(())
}
