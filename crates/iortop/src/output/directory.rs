//! A directory that iortop keeps files in for a long time. It is held open, so moving it or swapping
//! it for a link sends no write and no deletion elsewhere.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use iortop_profile::Bytes;
use iortop_profile::error::{Failure, Result};
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::draft::PRIVATE;
use super::resolve;
use super::target::Target;
use super::writer::on_filesystem;

#[derive(Debug)]
pub struct Directory {
    handle: File,
    path: PathBuf,
}

impl Directory {
    /// Makes it, and its parents, where they are missing.
    pub fn open(path: &Path) -> Result<Self> {
        let handle = on_filesystem(path, || {
            let handle = open(resolve::directory(path)?, ".", OFlags::DIRECTORY)?;
            let access = rustix::fs::Access::WRITE_OK;
            rustix::fs::accessat(&handle, ".", access, AtFlags::EACCESS)?;
            Ok(handle)
        });
        Ok(Self { handle: handle.map_err(|error| explain(path, &error))?, path: path.into() })
    }

    /// The directory `name` in it, which is made if it is missing. It cannot be a link.
    pub fn child(&self, name: &str) -> Result<Self> {
        let handle =
            self.step(name, || match rustix::fs::mkdirat(&self.handle, name, Mode::RWXU) {
                Ok(()) | Err(Errno::EXIST) => open(&self.handle, name, OFlags::DIRECTORY),
                Err(error) => Err(error.into()),
            })?;
        Ok(Self { handle, path: self.path.join(name) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it has got the lock, which lasts until iortop ends. That needs no room on the disk.
    pub fn try_lock(&self) -> Result<bool> {
        self.step("", || match self.handle.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        })
    }

    /// The regular files whose names are text, with their lengths.
    pub fn files(&self) -> Result<Vec<(String, Bytes)>> {
        self.step("", || {
            let mut files = Vec::new();
            for entry in Dir::read_from(&self.handle)? {
                let Ok(name) = entry?.file_name().to_str().map(String::from) else { continue };
                match rustix::fs::statat(&self.handle, &name, AtFlags::SYMLINK_NOFOLLOW) {
                    Ok(stat) if FileType::from_raw_mode(stat.st_mode).is_file() => {
                        files.push((name, Bytes(stat.st_size as u64)));
                    }
                    Ok(_) | Err(Errno::NOENT) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            Ok(files)
        })
    }

    /// The first `most` bytes of a file.
    pub fn read(&self, name: &str, most: Bytes) -> io::Result<Vec<u8>> {
        on_filesystem(&self.path.join(name), || {
            let mut bytes = Vec::new();
            open(&self.handle, name, OFlags::NONBLOCK)?.take(most.0).read_to_end(&mut bytes)?;
            Ok(bytes)
        })
    }

    /// Makes an empty file, whose name survives a power cut.
    pub fn create(&self, name: &str) -> Result<File> {
        self.step(name, || self.create_new(name).inspect(|_| self.sync()))
    }

    /// Writes to a file that [`Self::create`] gave.
    pub fn write_at(&self, name: &str, file: &File, offset: u64, bytes: &[u8]) -> Result<()> {
        self.step(name, || file.write_all_at(bytes, offset))
    }

    pub fn sync_file(&self, name: &str, file: &File) -> Result<()> {
        self.step(name, || file.sync_data())
    }

    /// Makes a file that appears whole or not at all, even after a power cut. A crash can leave the
    /// draft that [`Self::draft_of`] knows.
    pub fn publish(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let draft = format!(".{name}.tmp");
        self.step(name, || {
            let written = self.create_new(&draft).and_then(|mut file| {
                file.write_all(bytes).and_then(|()| file.sync_all())?;
                Ok(rustix::fs::renameat(&self.handle, &draft, &self.handle, name)?)
            });
            match written {
                Ok(()) => self.sync(),
                Err(_) => drop(rustix::fs::unlinkat(&self.handle, &draft, AtFlags::empty())),
            }
            written
        })
    }

    /// The name that a draft was to get.
    pub fn draft_of(name: &str) -> Option<&str> {
        name.strip_prefix('.')?.strip_suffix(".tmp")
    }

    /// Returns whether the file was there.
    pub fn rename(&self, from: &str, to: &str) -> Result<bool> {
        self.step(to, || was_there(rustix::fs::renameat(&self.handle, from, &self.handle, to)))
    }

    /// A file that has gone already is no failure.
    pub fn remove(&self, name: &str) -> Result<()> {
        let remove = || was_there(rustix::fs::unlinkat(&self.handle, name, AtFlags::empty()));
        self.step(name, remove).map(drop)
    }

    fn create_new(&self, name: &str) -> io::Result<File> {
        open(&self.handle, name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)
    }

    /// Some filesystems cannot sync a directory.
    fn sync(&self) {
        let _ = self.handle.sync_all();
    }

    fn step<T>(&self, name: &str, work: impl FnOnce() -> io::Result<T>) -> Result<T> {
        let path = self.path.join(name);
        on_filesystem(&path, work).map_err(|error| explain(&path, &error))
    }
}

fn open(directory: impl std::os::fd::AsFd, name: &str, how: OFlags) -> io::Result<File> {
    let flags = how | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(directory, name, flags, PRIVATE)?.into())
}

fn was_there(outcome: rustix::io::Result<()>) -> io::Result<bool> {
    match outcome {
        Err(Errno::NOENT) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

fn explain(path: &Path, error: &io::Error) -> Failure {
    Target::Named(path.into()).explain(error)
}
