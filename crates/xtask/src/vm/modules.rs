//! Picks the modules that guests need out of a kernel's package.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::shell::{self, Run};

/// Loaded at boot, where they are not built in.
pub const AT_BOOT: &[&str] = &["nvme", "ext4", "virtio_pci", "virtio_blk", "loop"];

/// Loaded when a test, or the kernel itself, asks for them.
#[rustfmt::skip]
pub const ON_DEMAND: &[&str] = &[
    "btrfs", "erofs", "fuse", "nfsd", "nfsv3", "nfsv4", "overlay", "squashfs", "xfs",
    "dm_crypt", "nd_e820", "nd_pmem", "raid0", "raid1", "raid456",
    "cbc", "crc32c_generic", "cts", "ecb", "sha512_generic", "xts",
];

/// The module files of an unpacked package, by name.
pub struct Modules(HashMap<String, PathBuf>);

/// A module's name and its uncompressed code.
type Module = (String, Vec<u8>);

impl Modules {
    pub fn find(unpacked: &Path) -> Result<Self> {
        let files = shell::command("find").arg(unpacked).args(["-name", "*.ko*"]).read()?;
        let named = |file: &str| {
            let (name, _) = file.rsplit('/').next()?.split_once(".ko")?;
            Some((name.replace('-', "_"), PathBuf::from(file)))
        };
        Ok(Self(files.lines().filter_map(named).collect()))
    }

    /// Writes [`AT_BOOT`] under names that sort in the order that they load in.
    pub fn write_for_insmod(&self, dir: &Path) -> Result<()> {
        fs::create_dir_all(dir)?;
        for (order, (name, code)) in self.with_dependencies(AT_BOOT)?.iter().enumerate() {
            fs::write(dir.join(format!("{order:02}-{name}.ko")), code)?;
        }
        Ok(())
    }

    /// Writes [`ON_DEMAND`] to `base/lib/modules/RELEASE`, with the index that `modprobe` reads.
    pub fn write_for_modprobe(&self, base: &Path, release: &str) -> Result<()> {
        let dir = base.join("lib/modules").join(release);
        fs::create_dir_all(&dir)?;
        for (name, code) in self.with_dependencies(ON_DEMAND)? {
            fs::write(dir.join(format!("{name}.ko")), code)?;
        }
        shell::command("busybox").args(["depmod", "-b"]).arg(base).arg(release).run()
    }

    fn with_dependencies(&self, names: &[&str]) -> Result<Vec<Module>> {
        let mut modules = Vec::new();
        names.iter().try_for_each(|name| self.add(name, &mut modules))?;
        Ok(modules)
    }

    /// Appends a module to `modules`, after those that it depends on.
    fn add(&self, name: &str, modules: &mut Vec<Module>) -> Result<()> {
        // One that has no file is built in.
        let Some(file) = self.0.get(name) else { return Ok(()) };
        if modules.iter().any(|(known, _)| known == name) {
            return Ok(());
        }
        let plain = file.with_extension("").with_extension("ko");
        if !plain.exists() {
            shell::command("xz").arg("--decompress").arg(file).run()?;
        }
        let code = fs::read(plain).with_context(|| format!("module {name}"))?;
        // The package has no modules.dep, but each module's `.modinfo` section lists what it needs.
        let depends = code.split(|byte| *byte == 0).find_map(|text| text.strip_prefix(b"depends="));
        for needed in str::from_utf8(depends.unwrap_or_default())?.split_terminator(',') {
            self.add(&needed.replace('-', "_"), modules)?;
        }
        modules.push((name.to_owned(), code));
        Ok(())
    }
}
