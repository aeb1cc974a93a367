//! A directory of a test's own.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::StatVfsMountFlags;
use tempfile::TempDir;

/// `/tmp` may be either.
const ON_DISK: &str = "/var/tmp";
const IN_MEMORY: &str = "/dev/shm";

/// An empty directory, with no symbolic link in its path, that every user may enter.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _removal: Option<TempDir>,
}

impl Scratch {
    /// On a disk for the kernel tests, which are about disks, and in memory for all others.
    pub fn new() -> Self {
        if env!("CARGO_CRATE_NAME") == "kernel" { Self::under(ON_DISK) } else { Self::in_memory() }
    }

    /// A slow disk changes what iortop does: it raises findings, and gives up on its output.
    pub fn in_memory() -> Self {
        // A container's may be too small, or may not run programs.
        let is_usable = rustix::fs::statvfs(IN_MEMORY).is_ok_and(|it| {
            it.f_blocks * it.f_frsize >= 512 << 20 && !it.f_flag.contains(StatVfsMountFlags::NOEXEC)
        });
        Self::under(if is_usable { IN_MEMORY } else { ON_DISK })
    }

    pub fn under(parent: impl AsRef<Path>) -> Self {
        let dir = TempDir::with_prefix_in("iortop-test-", parent).expect("a scratch directory");
        fs::set_permissions(&dir, fs::Permissions::from_mode(0o755)).unwrap();
        Self { path: dir.path().canonicalize().unwrap(), _removal: Some(dir) }
    }

    /// One that something else will remove.
    pub(super) fn borrowed(path: PathBuf) -> Self {
        Self { path, _removal: None }
    }

    /// Makes a directory in it, with its parents.
    pub fn dir(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(&path).unwrap();
        path
    }

    /// Makes a file in it, with its parents.
    pub fn file(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }
}

impl Deref for Scratch {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl AsRef<Path> for Scratch {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
