//! The programs for a guest of another architecture, which cannot take the host's.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::archive::{self, Archive, Suite};
use crate::arch::Arch;
use crate::shell::{self, Run};

/// The packages of what a native guest gets from the host.
const PACKAGES: &[&str] = &[
    "busybox-static",
    "coreutils",
    "dash",
    "fio",
    "gcc",
    "git",
    "mount",
    "sqlite3",
    "strace",
    "tar",
    "util-linux",
];

/// Adds Debian's programs and their libraries to the tree of a root disk.
pub fn add_programs(arch: Arch, root: &Path) -> Result<()> {
    let kept = super::home()?.join(format!("programs-{}", arch.debian()));
    if !kept.exists() {
        download(arch, &kept)?;
    }
    shell::command("cp").args(["--archive", "--link"]).arg(kept.join("usr")).arg(root).run()?;
    if kept.join("lib64").exists() {
        shell::command("cp").arg("--archive").arg(kept.join("lib64")).arg(root).run()?;
    }
    fs::create_dir(root.join("busybox"))?;
    Ok(fs::rename(root.join("usr/bin/busybox"), root.join("busybox/busybox"))?)
}

fn download(arch: Arch, kept: &Path) -> Result<()> {
    shell::say(format!(
        "fetching {} for {} into {}",
        PACKAGES.join(" "),
        arch.debian(),
        kept.display()
    ));
    let work = tempfile::tempdir_in(super::home()?)?;
    let archive = Archive::open(&work.path().join("apt"), Suite::Bookworm, arch.debian())?;
    let tree = work.path().join("tree");
    archive::unpack_merged(&archive.download_with_dependencies(PACKAGES)?, &tree)?;
    Ok(fs::rename(tree, kept)?)
}
