//! An output under way. Everything that iortop writes is opened by [`Output`], for every command and key.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use iortop_profile::error::{Failure, Result};
use tracing::info;

use super::draft::Draft;
use super::resolve::{self, Destination, Entry, NewDirectories};
use super::target::Target;
use super::trust;
use super::writer::{Medium, label, on_filesystem, step};
use crate::caller::as_caller;
use crate::message::{reason, shown, warn};

impl Target {
    /// Fails now if writing is sure to fail later.
    pub fn check(&self) -> Result<()> {
        let is_stream = |path| {
            matches!(on_filesystem(path, || resolve::destination(path)), Ok(Destination::Stream(_)))
        };
        match self {
            // Opening a FIFO to try it would show its reader an early end.
            Self::Named(path) if is_stream(path) => Ok(()),
            _ => Output::create(self).map(drop),
        }
    }
}

/// Writes what `fill` gives to `target`, and returns the name that it got. A reader that closes
/// its pipe is no failure.
pub fn write(
    target: &Target,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<PathBuf> {
    let output = Output::create(target)?;
    let mut buffer = BufWriter::with_capacity(1 << 16, &output);
    let filled = fill(&mut buffer).and_then(|()| Ok(buffer.flush()?));
    // After a failure, what is still buffered is not worth writing.
    drop(buffer.into_parts());
    match filled {
        Ok(()) => output.finish(),
        Err(_) if output.reader_left() => Ok(target.path().to_owned()),
        Err(error) => Err(output.failure().unwrap_or(error)),
    }
}

/// Makes a directory for output, and its parents.
pub fn make_directory(path: &Path) -> Result<NewDirectories> {
    let mut made = NewDirectories::default();
    on_filesystem(path, || NewDirectories::make(path, &mut made))
        .map_err(|error| Target::Named(path.to_owned()).explain(&error))?;
    Ok(made)
}

/// Makes a file that is meant to be read as it grows, under `path` or a numbered name beside it.
pub fn create_log(path: &Path) -> Result<(File, PathBuf)> {
    let target = Target::Fresh(path.to_owned());
    // A descriptor that was opened without a name would stay nameless in the trace.
    let output = Output::open(&target, Draft::partial)?;
    Ok((output.duplicate()?, output.finish()?))
}

/// Output under way, unbuffered. Dropped before [`Output::finish`], it leaves nothing behind.
#[derive(Debug)]
pub struct Output {
    target: Target,
    file: File,
    medium: Medium,
    /// `None` for a stream or a device, which is written in place.
    draft: Option<Draft>,
    /// The first write that failed. Encoders wrap such errors in their own.
    fault: OnceLock<io::Error>,
}

impl Output {
    pub fn create(target: &Target) -> Result<Self> {
        Self::open(target, Draft::hidden)
    }

    /// Like [`Output::create`], but the data is in `NAME.partial` until it is finished.
    pub fn create_partial(target: &Target) -> Result<Self> {
        let output = Self::open(target, Draft::partial)?;
        let usual = target.path().with_added_extension("partial");
        if let Some(path) =
            output.draft.as_ref().and_then(Draft::path).filter(|path| *path != usual)
        {
            warn(format_args!("{} is left as it is; using {}", shown(&usual), shown(&path)));
        }
        Ok(output)
    }

    fn open(target: &Target, begin: fn(Entry, &Path) -> io::Result<(File, Draft)>) -> Result<Self> {
        let path = target.path();
        let opened = (|| {
            let destination = match target {
                Target::Stdout => {
                    trust::require_no_disk(&rustix::fs::fstat(io::stdout())?)?;
                    return Ok((io::stdout().as_fd().try_clone_to_owned()?.into(), None));
                }
                Target::Named(_) => on_filesystem(path, || resolve::destination(path))?,
                Target::Fresh(_) => {
                    Destination::File(on_filesystem(path, || resolve::entry(path))?)
                }
            };
            match destination {
                Destination::Stream(stream) => {
                    Ok((as_caller(|| step(Medium::Stream, path, || stream.open()))?, None))
                }
                Destination::File(entry) => on_filesystem(path, || begin(entry, path))
                    .map(|(file, draft)| (file, Some(draft))),
            }
        })();
        let (file, draft): (File, _) = opened.map_err(|error| target.explain(&error))?;
        let is_regular = draft.is_some() || file.metadata().is_ok_and(|file| file.is_file());
        let medium = if is_regular { Medium::Filesystem } else { Medium::Stream };
        info!(
            ?medium,
            "opened {} for writing",
            label(&draft.as_ref().and_then(Draft::path).unwrap_or(path.into()))
        );
        Ok(Self { target: target.clone(), file, medium, draft, fault: OnceLock::new() })
    }

    /// Whether it becomes a file that can be read again, and is no stream or device.
    pub fn is_file(&self) -> bool {
        self.draft.is_some()
    }

    /// Another descriptor for it, which shares its position. That of a `.partial` can be read.
    pub fn duplicate(&self) -> Result<File> {
        self.file.try_clone().map_err(|error| self.target.explain(&error))
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Does `work`, which is many small writes. To a file, they cost less as one step of a [`Writer`].
    pub fn batch(&self, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        match self.medium {
            Medium::Filesystem => on_filesystem(self.target.path(), work),
            Medium::Stream => work(),
        }
    }

    fn step<T>(&self, work: impl FnOnce() -> T) -> T {
        step(self.medium, self.target.path(), work)
    }

    /// Makes what was written survive a power cut.
    pub fn sync(&self) -> io::Result<()> {
        let outcome =
            if self.draft.is_some() { self.step(|| self.file.sync_data()) } else { Ok(()) };
        self.remember_fault(outcome)
    }

    /// From now on the draft stays, even if it is never finished.
    pub fn keep_draft(&mut self) {
        if let Some(draft) = &mut self.draft {
            draft.keep();
        }
    }

    /// Whether writing failed because a pipe's reader has gone.
    pub fn reader_left(&self) -> bool {
        self.fault.get().is_some_and(|fault| fault.kind() == ErrorKind::BrokenPipe)
    }

    /// Gives up after `error`, and says where the data so far is.
    pub fn abandon(&self, error: &io::Error) -> Failure {
        let error = self.target.explain(self.fault.get().unwrap_or(error));
        self.with_whereabouts(error)
    }

    fn with_whereabouts(&self, error: Failure) -> Failure {
        match self.draft.as_ref().filter(|draft| draft.is_kept()).and_then(Draft::path) {
            Some(path) => {
                error.with_aftermath(format_args!("the data so far is in {}", shown(&path)))
            }
            None => error,
        }
    }

    /// Why writing failed, if it did.
    fn failure(&self) -> Option<Failure> {
        self.fault.get().map(|fault| self.target.explain(fault))
    }

    /// Gives the output its name, and returns that.
    pub fn finish(mut self) -> Result<PathBuf> {
        let Some(draft) = &mut self.draft else { return Ok(self.target.path().to_owned()) };
        let replace = matches!(self.target, Target::Named(_));
        on_filesystem(self.target.path(), || {
            self.file.sync_all().and_then(|()| draft.publish(&self.file, replace))
        })
        .inspect(|path| info!("wrote {}", shown(path)))
        .map_err(|error| self.with_whereabouts(self.target.explain(&error)))
    }

    fn remember_fault<T>(&self, outcome: io::Result<T>) -> io::Result<T> {
        outcome.inspect_err(|error| {
            if error.kind() != ErrorKind::Interrupted {
                self.fault.get_or_init(|| io::Error::new(error.kind(), reason(error)));
            }
        })
    }
}

impl AsFd for Output {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // As root it would pass over the caller's quota and eat the disk's reserved blocks.
        let outcome = as_caller(|| self.step(|| (&self.file).write(bytes)));
        self.remember_fault(outcome)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
