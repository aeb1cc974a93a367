//! A whole Debian with systemd and the container engines, as the image of a guest's disk.
//!
//! Its packages are installed into its own root, where nothing is started until it boots.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::archive::{self, Suite};
use crate::install;
use crate::shell::{self, Run};

#[rustfmt::skip]
const PACKAGES: &[&str] = &[
    "systemd-sysv", "dbus", "containerd", "docker.io", "docker-cli", "podman", "catatonit",
    "crun", "rpm",
];

/// Removing `target/vm` makes this build a newer one.
pub fn fetch() -> Result<PathBuf> {
    let dir = super::home()?.join("debian");
    if fs::read_to_string(dir.join("wanted")).ok() != Some(PACKAGES.join(" ")) {
        make(&dir)?;
    }
    Ok(dir.join("root.img"))
}

fn make(dir: &Path) -> Result<()> {
    install::debian(&["mmdebstrap"])?;
    shell::say(format!("installing Debian 13 into {}: {}", dir.display(), PACKAGES.join(" ")));
    let work = tempfile::tempdir_in(super::home()?)?;
    let (tree, kept) = (work.path().join("tree"), work.path().join("kept"));
    fs::create_dir(&kept)?;
    File::create(kept.join("root.img"))?.set_len(4 << 30)?;
    let made = bootstrap(&tree).and_then(|()| {
        let mut mke2fs = shell::as_root("mke2fs");
        mke2fs.args(super::disks::MKE2FS).arg("-d").arg(&tree).arg(kept.join("root.img")).run()
    });
    shell::as_root("rm").args(["-rf", "--one-file-system"]).arg(&tree).run()?;
    made?;
    fs::write(kept.join("wanted"), PACKAGES.join(" "))?;
    if dir.exists() {
        fs::remove_dir_all(dir)?;
    }
    Ok(fs::rename(kept, dir)?)
}

fn bootstrap(tree: &Path) -> Result<()> {
    // No mount or process of a package's scripts outlives these namespaces.
    let mut mmdebstrap = shell::as_root("unshare");
    mmdebstrap.args(["--pid", "--fork", "--mount-proc", "mmdebstrap", "--mode=root", "--quiet"]);
    mmdebstrap.args(["--variant=essential", "--dpkgopt=force-unsafe-io"]);
    mmdebstrap.arg(format!("--include={}", PACKAGES.join(","))).arg("trixie").arg(tree);
    mmdebstrap.args(archive::sources(Suite::Trixie)?.iter().map(|line| line.trim_end())).run()
}
