//! The guests' kernels: the newest of each series in Debian, fetched once.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::archive::{Archive, Suite};
use super::modules::{self, Modules};
use super::type_tags;
use crate::arch::Arch;
use crate::shell::{self, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Series {
    /// The oldest that iortop supports
    #[value(name = "6.1")]
    V6_1,
    #[value(name = "6.12")]
    V6_12,
    /// The newest in Debian's backports, with full preemption
    Newest,
    /// The newest, built with PREEMPT_RT
    Rt,
    /// The newest, with the type tags in its BTF that a build with Clang has
    Tagged,
}

impl Series {
    /// Its part of the kernel's command line.
    pub fn parameters(self) -> &'static str {
        match self {
            Self::V6_1 | Self::V6_12 => "",
            Self::Newest | Self::Rt | Self::Tagged => "preempt=full",
        }
    }

    /// Where its package is, and a regular expression for its release without the architecture.
    fn source(self) -> (Suite, &'static str) {
        match self {
            Self::V6_1 => (Suite::Bookworm, r"6\.1\.[0-9].*-cloud"),
            Self::V6_12 => (Suite::Bookworm, r"6\.12\.[0-9].*-cloud"),
            Self::Newest | Self::Tagged => (Suite::TrixieBackports, "[0-9].*-cloud"),
            Self::Rt => (Suite::TrixieBackports, "[0-9].*-rt"),
        }
    }
}

impl fmt::Display for Series {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.to_possible_value().expect("no series is hidden").get_name())
    }
}

pub struct Kernel {
    pub series: Series,
    /// As `uname -r` gives it.
    pub release: String,
    pub arch: Arch,
    dir: PathBuf,
}

impl Kernel {
    /// Removing `target/vm` makes this fetch a newer one.
    pub fn fetch(series: Series, arch: Arch) -> Result<Self> {
        let dir = super::home()?.join(format!("linux-{series}-{}", arch.debian()));
        if fs::read_to_string(dir.join("wanted")).ok() != Some(wanted()) {
            download(series, arch, &dir)?;
        }
        Ok(Self { series, release: fs::read_to_string(dir.join("release"))?, arch, dir })
    }

    pub fn image(&self) -> PathBuf {
        self.dir.join("vmlinuz")
    }

    /// A directory of modules, whose names sort in the order that they load in.
    pub fn boot_modules(&self) -> PathBuf {
        self.dir.join("boot")
    }

    /// A directory of the other modules, as `modprobe` wants it.
    pub fn modules(&self) -> PathBuf {
        self.dir.join("lib/modules").join(&self.release)
    }
}

/// What is taken from a package. A kernel that was kept with another list is fetched again.
fn wanted() -> String {
    format!("{:?}", (modules::AT_BOOT, modules::ON_DEMAND, type_tags::TAGGED))
}

fn download(series: Series, arch: Arch, dir: &Path) -> Result<()> {
    let work = tempfile::tempdir_in(super::home()?)?;
    let (suite, release) = series.source();
    let archive = Archive::open(&work.path().join("apt"), suite, arch.debian())?;
    let pattern = format!("^linux-image-{release}-{}$", arch.debian());
    let package = archive.search(&pattern)?.into_iter().max_by_key(|name| numbers(name));
    let package = package.with_context(|| format!("Debian has no package like {pattern}"))?;
    let release = package.trim_start_matches("linux-image-");

    shell::say(format!("fetching {package} into {}", dir.display()));
    let (unpacked, kept) = (work.path().join("unpacked"), work.path().join("kept"));
    // Since 6.19 the first of these only depends on the other two.
    let parts = format!("^linux-(image|binary|modules)-{}$", release.replace('+', r"\+"));
    for part in archive.search(&parts)? {
        archive.unpack(&part, &unpacked)?;
    }
    let modules = Modules::find(&unpacked)?;
    modules.write_for_insmod(&kept.join("boot"))?;
    modules.write_for_modprobe(&kept, release)?;

    let mut find = shell::command("find");
    let image = find.arg(&unpacked).args(["-type", "f", "-name", "vmlinuz*"]).read()?;
    if series == Series::Tagged {
        ensure!(arch == Arch::Amd64, "only an amd64 kernel can be given type tags");
        type_tags::add(image.as_ref(), &kept.join("vmlinuz"))?;
    } else {
        fs::copy(&image, kept.join("vmlinuz")).with_context(|| format!("{package}'s image"))?;
    }
    fs::write(kept.join("release"), release)?;
    fs::write(kept.join("wanted"), wanted())?;
    if dir.exists() {
        fs::remove_dir_all(dir)?;
    }
    Ok(fs::rename(kept, dir)?)
}

/// The numbers in a name, by which `6.1.0-10` is newer than `6.1.0-9`.
fn numbers(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
