//! LVM, mdadm and the NFS server, for a guest. Installing them would start services on the host and
//! change how it boots, so they are only unpacked.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::archive;
use crate::shell::{self, Run};

const PACKAGES: &[&str] = &["dmsetup", "lvm2", "mdadm", "nfs-kernel-server"];

pub const PROGRAMS: &[&str] = &["dmsetup", "exportfs", "lvm", "mdadm", "rpc.mountd"];

/// A tree with the [`PROGRAMS`] in `usr/bin`, and those of their libraries that the host lacks.
pub fn fetch() -> Result<PathBuf> {
    let kept = super::home()?.join("servers");
    if kept.exists() {
        return Ok(kept);
    }
    shell::say(format!("fetching {} into {}", PACKAGES.join(" "), kept.display()));
    let work = tempfile::tempdir_in(super::home()?)?;
    fs::create_dir(work.path().join("partial"))?;
    let mut apt = shell::command("apt-get");
    apt.args(["install", "--download-only", "--reinstall", "--no-install-recommends", "-yqq"]);
    // Without the lock it needs no root.
    apt.args(["-o", "Debug::NoLocking=1", "-o", "APT::Sandbox::User=root", "-o"]);
    apt.arg(format!("Dir::Cache::Archives={}", work.path().display())).args(PACKAGES).read()?;
    let tree = work.path().join("tree");
    archive::unpack_merged(&archive::packages_in(work.path())?, &tree)?;
    fs::rename(tree, &kept)?;
    Ok(kept)
}
