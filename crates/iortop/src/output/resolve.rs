//! Follows the name of an output, one component at a time.
//!
//! iortop is root, and others may write to the directories on the way. So the kernel is never left
//! to follow a link. Each component is opened as a handle, which opens no device, and is judged by
//! what that handle is. The next one is looked up in the handle, so a swap afterwards changes nothing.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, PROC_SUPER_MAGIC, Stat};
use rustix::io::Errno;

use super::trust;
use super::writer::on_filesystem;

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

/// A name in a directory that is held open.
#[derive(Debug)]
pub struct Entry {
    pub directory: OwnedFd,
    pub name: OsString,
}

/// What the name of an output stands for.
#[derive(Debug)]
pub enum Destination {
    /// Nothing yet, or something that a new file may replace.
    File(Entry),
    /// A FIFO, a character device or an open descriptor, which a rename would destroy.
    Stream(Stream),
}

#[derive(Debug)]
pub struct Stream {
    entry: Entry,
    /// What was judged.
    stat: Stat,
    /// What the entry leads to, if it is a link in `/proc`. Its directory will not do: `/proc/self`
    /// was that of a worker process, which has ended.
    descriptor: Option<OwnedFd>,
}

impl Stream {
    /// For a FIFO, it waits for a reader.
    pub fn open(&self) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        let Entry { directory, name } = &self.entry;
        let file = match &self.descriptor {
            Some(handle) => {
                rustix::fs::open(through_proc(handle), flags | OFlags::APPEND, Mode::empty())?
            }
            None => rustix::fs::openat(directory, name, flags | OFlags::NOFOLLOW, Mode::empty())?,
        };
        let identity = |stat: &Stat| (stat.st_dev, stat.st_ino, stat.st_mode, stat.st_uid);
        if identity(&rustix::fs::fstat(&file)?) != identity(&self.stat) {
            return Err(trust::refusal("it was swapped for something else as it was opened"));
        }
        Ok(file.into())
    }
}

/// The directory and the last component of `path`, whatever is there now.
pub fn entry(path: &Path) -> io::Result<Entry> {
    Walk::toward(path)?.up_to_last(path)
}

pub fn destination(path: &Path) -> io::Result<Destination> {
    let entry = entry(path)?;
    let existing = match look(&entry.directory, &entry.name, OFlags::NOFOLLOW) {
        Err(Errno::NOENT) => return Ok(Destination::File(entry)),
        outcome => outcome?.1,
    };
    let leads_to = rustix::fs::statat(&entry.directory, &entry.name, AtFlags::empty());
    let leads_to_file = leads_to.map_or(true, |stat| kind(&stat) == FileType::RegularFile);
    let walk = Walk { directory: entry.directory.try_clone()?, links: 0, made: None };
    match walk.into_stream(entry.name.clone()) {
        Ok(Some(stream)) => return Ok(Destination::Stream(stream)),
        Err(error) if !leads_to_file => return Err(error),
        // A link to a file or to nothing is replaced and not followed, so its owner does not matter.
        Ok(None) | Err(_) => {}
    }
    trust::may_replace(&rustix::fs::fstat(&entry.directory)?, &existing)?;
    Ok(Destination::File(entry))
}

/// The directories that were made for output. Those that are still empty go when this is dropped.
#[derive(Debug, Default)]
pub struct NewDirectories(Vec<Entry>);

impl NewDirectories {
    /// Makes `path` and its parents, where they are missing.
    pub fn make(path: &Path, made: &mut Self) -> io::Result<()> {
        Walk { made: Some(made), ..Walk::toward(path)? }.enter(path)
    }
}

/// A handle for the directory `path`, which is made if it is missing.
pub fn directory(path: &Path) -> io::Result<OwnedFd> {
    let mut made = NewDirectories::default();
    let mut walk = Walk { made: Some(&mut made), ..Walk::toward(path)? };
    walk.enter(path)?;
    let directory = walk.directory;
    made.0.clear();
    Ok(directory)
}

impl Drop for NewDirectories {
    fn drop(&mut self) {
        for Entry { directory, name } in self.0.iter().rev() {
            let remove = || Ok(rustix::fs::unlinkat(directory, name, AtFlags::REMOVEDIR)?);
            let _ = on_filesystem(Path::new(name), remove);
        }
    }
}

struct Walk<'a> {
    directory: OwnedFd,
    links: usize,
    /// With this, a missing directory is made.
    made: Option<&'a mut NewDirectories>,
}

impl Walk<'_> {
    fn toward(path: &Path) -> io::Result<Self> {
        // The working directory may be on a hung mount, which must not cost an absolute name.
        let start = if path.is_absolute() { "/" } else { "." };
        // `.` needs a permission that the caller may lack.
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let open = |name| rustix::fs::openat(CWD, name, flags, Mode::empty());
        let directory = open(start).or_else(|error| open("/proc/self/cwd").map_err(|_| error))?;
        Ok(Self { directory, links: 0, made: None })
    }

    fn enter(&mut self, path: &Path) -> io::Result<()> {
        path.iter().try_for_each(|name| self.step(name))
    }

    fn step(&mut self, name: &OsStr) -> io::Result<()> {
        let (mut handle, mut stat) = match look(&self.directory, name, OFlags::NOFOLLOW) {
            Err(Errno::NOENT) if self.made.is_some() => self.make(name)?,
            outcome => outcome?,
        };
        if kind(&stat) == FileType::Symlink {
            match self.read_link(name, &handle, &stat)? {
                Some(target) => return self.enter(&target),
                None => (handle, stat) = look(&self.directory, name, OFlags::empty())?,
            }
        }
        if kind(&stat) != FileType::Directory {
            return Err(Errno::NOTDIR.into());
        }
        // Asking for a directory is what sets off an automount.
        let mounted = look(&self.directory, name, OFlags::NOFOLLOW | OFlags::DIRECTORY);
        self.directory = mounted.map_or(handle, |(directory, _)| directory);
        Ok(())
    }

    fn make(&mut self, name: &OsStr) -> io::Result<(OwnedFd, Stat)> {
        match (rustix::fs::mkdirat(&self.directory, name, Mode::RWXU), &mut self.made) {
            (Ok(()), Some(made)) => {
                made.0.push(Entry { directory: self.directory.try_clone()?, name: name.into() });
            }
            (Ok(()) | Err(Errno::EXIST), _) => {}
            (Err(error), _) => return Err(error.into()),
        }
        Ok(look(&self.directory, name, OFlags::NOFOLLOW)?)
    }

    /// Where a link that may be followed points; `None` for one in `/proc`, whose text is no path.
    fn read_link(
        &mut self,
        name: &OsStr,
        link: &OwnedFd,
        stat: &Stat,
    ) -> io::Result<Option<PathBuf>> {
        self.links += 1;
        if self.links > MOST_LINKS {
            return Err(Errno::LOOP.into());
        }
        trust::check(&rustix::fs::fstat(&self.directory)?, name, stat)?;
        if rustix::fs::fstatfs(&self.directory)?.f_type == PROC_SUPER_MAGIC {
            return Ok(None);
        }
        let target = rustix::fs::readlinkat(link, "", Vec::new())?;
        Ok(Some(OsStr::from_bytes(target.as_bytes()).into()))
    }

    fn up_to_last(mut self, path: &Path) -> io::Result<Entry> {
        let name = self.enter_parent(path)?;
        Ok(Entry { directory: self.directory, name })
    }

    /// Returns the last component.
    fn enter_parent(&mut self, path: &Path) -> io::Result<OsString> {
        let whole = path.as_os_str().as_bytes();
        let name = path.file_name().filter(|name| whole.ends_with(name.as_bytes()));
        let name = name.ok_or(Errno::ISDIR)?;
        self.enter(path.parent().unwrap_or(Path::new("")))?;
        Ok(name.into())
    }

    /// Follows `name` to its end; `None` if that is a regular file.
    fn into_stream(mut self, mut name: OsString) -> io::Result<Option<Stream>> {
        let (stat, descriptor) = loop {
            let (handle, stat) = look(&self.directory, &name, OFlags::NOFOLLOW)?;
            if kind(&stat) != FileType::Symlink {
                break (stat, None);
            }
            match self.read_link(&name, &handle, &stat)? {
                Some(target) => name = self.enter_parent(&target)?,
                None => {
                    let (handle, stat) = look(&self.directory, &name, OFlags::empty())?;
                    break (stat, Some(handle));
                }
            }
        };
        trust::require_no_disk(&stat)?;
        match kind(&stat) {
            FileType::Directory => return Err(Errno::ISDIR.into()),
            _ if descriptor.is_some() => {}
            FileType::RegularFile => return Ok(None),
            _ => trust::check(&rustix::fs::fstat(&self.directory)?, &name, &stat)?,
        }
        Ok(Some(Stream { entry: Entry { directory: self.directory, name }, stat, descriptor }))
    }
}

fn look(directory: &OwnedFd, name: &OsStr, how: OFlags) -> rustix::io::Result<(OwnedFd, Stat)> {
    let flags = OFlags::PATH | OFlags::CLOEXEC | how;
    let handle = rustix::fs::openat(directory, name, flags, Mode::empty())?;
    rustix::fs::fstat(&handle).map(|stat| (handle, stat))
}

/// A name for what `file` is open on.
pub fn through_proc(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}
