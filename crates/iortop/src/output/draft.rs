//! The system calls behind atomic output. `Output` calls them with the caller's rights.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FallocateFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::names::numbered;
use super::resolve::{Entry, through_proc};
use super::writer::on_filesystem;

/// A file that has yet to get its final name. Its directory is held open, so moving that, or
/// swapping it for a link, cannot send the file elsewhere.
#[derive(Debug)]
pub struct Draft {
    directory: OwnedFd,
    wanted: PathBuf,
    /// `None` while it has no name at all, and so vanishes however iortop ends.
    name: Option<OsString>,
    keep: bool,
}

pub(super) const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);

impl Draft {
    pub fn hidden(entry: Entry, wanted: &Path) -> io::Result<(File, Self)> {
        let mut draft = Self::beside(entry, wanted);
        let flags = OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC;
        // Not every filesystem has nameless files, and naming one takes `/proc`.
        let file = match rustix::fs::openat(&draft.directory, ".", flags, PRIVATE) {
            Ok(file) if through_proc(&file).exists() => file.into(),
            _ => draft.create(&hidden_name())?,
        };
        Ok((file, draft))
    }

    /// An earlier `.partial` is all that is left of a recording, so it is never reused.
    pub fn partial(entry: Entry, wanted: &Path) -> io::Result<(File, Self)> {
        let mut draft = Self::beside(entry, wanted);
        let file =
            draft.create(wanted.with_added_extension("partial").file_name().unwrap_or_default())?;
        // A full disk can still make an empty file. Where no space can be reserved, a write tells.
        let room = rustix::fs::fallocate(&file, FallocateFlags::KEEP_SIZE, 0, 4096);
        if let Err(error @ (Errno::NOSPC | Errno::DQUOT)) = room {
            return Err(error.into());
        }
        draft.sync_directory();
        Ok((file, draft))
    }

    fn beside(entry: Entry, wanted: &Path) -> Self {
        Self { directory: entry.directory, wanted: wanted.to_owned(), name: None, keep: false }
    }

    fn create(&mut self, name: &OsStr) -> io::Result<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::NOFOLLOW;
        let (file, name) = first_free(name, |name| {
            rustix::fs::openat(&self.directory, name, flags | OFlags::CLOEXEC, PRIVATE)
        })?;
        self.name = Some(name);
        Ok(file.into())
    }

    pub fn path(&self) -> Option<PathBuf> {
        Some(self.wanted.with_file_name(self.name.as_ref()?))
    }

    pub fn keep(&mut self) {
        self.keep = true;
    }

    pub fn is_kept(&self) -> bool {
        self.keep
    }

    /// Gives `file` the wanted name, or, if that is taken and not to be replaced, a numbered one.
    pub fn publish(&mut self, file: &File, replace: bool) -> io::Result<PathBuf> {
        let dir = &self.directory;
        let draft = match &self.name {
            Some(name) => name,
            None => {
                let link = |name: &OsStr| {
                    rustix::fs::linkat(CWD, through_proc(file), dir, name, AtFlags::SYMLINK_FOLLOW)
                };
                self.name.insert(first_free(&hidden_name(), link)?.1)
            }
        };
        let wanted = self.wanted.file_name().unwrap_or_default();
        let ((), name) = first_free(wanted, |name| {
            if replace {
                return rustix::fs::renameat(dir, draft, dir, name);
            }
            match rustix::fs::renameat_with(dir, draft, dir, name, RenameFlags::NOREPLACE) {
                // NFS has no such rename, but a link never replaces either.
                Err(Errno::INVAL | Errno::NOSYS) => {
                    rustix::fs::linkat(dir, draft, dir, name, AtFlags::empty())?;
                    rustix::fs::unlinkat(dir, draft, AtFlags::empty())
                }
                outcome => outcome,
            }
        })?;
        self.name = None;
        self.sync_directory();
        Ok(self.wanted.with_file_name(name))
    }

    /// A drop box cannot be opened for reading, and some filesystems cannot sync a directory. The
    /// file is good all the same.
    fn sync_directory(&self) {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let _ = rustix::fs::openat(&self.directory, ".", flags, Mode::empty())
            .and_then(rustix::fs::fsync);
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let (Some(name), false) = (&self.name, self.keep) {
            let remove = || rustix::fs::unlinkat(&self.directory, name, AtFlags::empty());
            let _ = on_filesystem(&self.wanted, || Ok(remove()?));
        }
    }
}

fn hidden_name() -> OsString {
    format!(".iortop-{}.tmp", std::process::id()).into()
}

/// Tries `take` on `name`, then on numbered names, for as long as they exist.
fn first_free<T>(
    name: &OsStr,
    take: impl Fn(&OsStr) -> rustix::io::Result<T>,
) -> io::Result<(T, OsString)> {
    for number in 1..10_000 {
        let name = numbered(name, number);
        match take(&name) {
            Err(Errno::EXIST) => {}
            outcome => return Ok((outcome?, name)),
        }
    }
    Err(Errno::EXIST.into())
}
