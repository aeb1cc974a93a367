//! A directory of a test's own.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// An empty directory, with no symbolic link in its path, that every user may enter.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _removal: Option<TempDir>,
}

impl Scratch {
    /// In `/var/tmp`, which is on a disk where `/tmp` may be in memory.
    pub fn new() -> Self {
        Self::under("/var/tmp")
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
