//! The system calls behind atomic output. The parent module calls them with the caller's rights.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FallocateFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::names::numbered;
use crate::caller::as_caller;

/// Whether `path` is a device, a FIFO or one of this process's descriptors: a rename would
/// destroy it.
pub fn is_special(path: &Path) -> io::Result<bool> {
    match fs::metadata(path) {
        Ok(file) if file.is_dir() => Err(Errno::ISDIR.into()),
        Ok(file) if !file.is_file() || is_descriptor(path) => Ok(true),
        Ok(_) => may_replace(path).map(|()| false),
        Err(error) if error.kind() == io::ErrorKind::InvalidFilename => Err(error),
        Err(_) => Ok(false),
    }
}

fn is_descriptor(path: &Path) -> bool {
    ["/dev/fd", "/dev/stderr", "/dev/stdin", "/proc/self/fd"]
        .iter()
        .any(|dir| path.starts_with(dir))
}

/// In a sticky directory such as `/tmp`, only the last step would fail on another user's file.
fn may_replace(path: &Path) -> io::Result<()> {
    let (file, directory) = (path.symlink_metadata()?, parent(path).metadata()?);
    let me = rustix::process::geteuid().as_raw();
    if directory.mode() & 0o1000 != 0 && ![0, file.uid(), directory.uid()].contains(&me) {
        return Err(Errno::PERM.into());
    }
    Ok(())
}

pub fn open_special(path: &Path) -> io::Result<File> {
    let append = if is_descriptor(path) { OFlags::APPEND } else { OFlags::empty() };
    let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC | append;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() && !is_descriptor(path) {
        return Err(io::Error::other("it was swapped for a regular file"));
    }
    Ok(file)
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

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

const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);

impl Draft {
    pub fn hidden(wanted: &Path) -> io::Result<(File, Self)> {
        let mut draft = Self::beside(wanted)?;
        let flags = OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC;
        // Not every filesystem has nameless files, and naming one takes `/proc`.
        let file = match rustix::fs::openat(&draft.directory, ".", flags, PRIVATE) {
            Ok(file) if through_proc(&file).exists() => file.into(),
            _ => draft.create(&hidden_name())?,
        };
        Ok((file, draft))
    }

    /// An earlier `.partial` is all that is left of a recording, so it is never reused.
    pub fn partial(wanted: &Path) -> io::Result<(File, Self)> {
        let mut draft = Self::beside(wanted)?;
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

    fn beside(wanted: &Path) -> io::Result<Self> {
        let whole = wanted.as_os_str().as_bytes();
        if !wanted.file_name().is_some_and(|name| whole.ends_with(name.as_bytes())) {
            return Err(Errno::ISDIR.into());
        }
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let directory = rustix::fs::open(parent(wanted), flags, Mode::empty())?;
        Ok(Self { directory, wanted: wanted.to_owned(), name: None, keep: false })
    }

    fn create(&mut self, name: &OsStr) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::NOFOLLOW;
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
            let _ = as_caller(|| Ok(remove()?));
        }
    }
}

fn hidden_name() -> OsString {
    format!(".iortop-{}.tmp", std::process::id()).into()
}

fn through_proc(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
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
