//! Output that appears whole or not at all, and belongs to the user who called `sudo`.
//!
//! Everything that iortop writes is opened by [`Output`], for every command and key.

mod draft;
mod elsewhere;
mod names;
mod resolve;
mod trust;
mod writer;

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use iortop_formats::ExportFormat;
use iortop_profile::Name;

use self::draft::Draft;
pub use self::elsewhere::{elsewhere, rescue};
pub use self::names::{snapshot_name, stamped_name};
pub use self::resolve::NewDirectories;
use self::resolve::{Destination, Entry};
use self::trust::Refusal;
use self::writer::{Medium, step};
pub use self::writer::{Stalled, Writer, close_inherited_if_abandoned, note_abandoned};
use crate::caller::{Caller, as_caller};
use crate::message::{failure, quoted, reason, relay, shown, usage, warn};

/// Where output goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Stdout,
    /// A name that the user gave. A file of that name is replaced once the new one is whole.
    Named(PathBuf),
    /// A name that iortop made up. It gets a number where it is taken.
    Fresh(PathBuf),
}

impl Target {
    /// The meaning of an `-o` option.
    pub fn of(option: Option<&Path>) -> Self {
        match option {
            Some(path) if path != "-" && path != "/dev/stdout" => Self::Named(path.to_owned()),
            _ => Self::Stdout,
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Stdout => Path::new("-"),
            Self::Named(path) | Self::Fresh(path) => path,
        }
    }

    /// Refuses to send binary data to a terminal.
    pub fn require_binary(&self, what: &str) -> Result<()> {
        if *self == Self::Stdout && io::stdout().is_terminal() {
            return Err(usage(format!("{what} is not for a terminal"), "-o FILE, or a pipe"));
        }
        Ok(())
    }

    /// Warns that a snapshot is about to get the name of an export.
    pub fn warn_unless_snapshot(&self) {
        let path = self.path();
        let remedy = match ExportFormat::of_path(path) {
            Some(_) => format!("iortop export FILE.ior.zst -o {}", quoted(path)),
            None if path.extension().is_some_and(|it| it == "txt") => {
                "iortop report FILE.ior.zst".into()
            }
            None => return,
        };
        self.warn_of_content("a snapshot", &format!("-o FILE.ior.zst, and then {remedy}"));
    }

    /// Warns that text is about to get the name of a snapshot or an export.
    pub fn warn_unless_text(&self, remedy: &str) {
        let is_snapshot = self.path().extension().is_some_and(|it| it == "zst");
        if is_snapshot || ExportFormat::of_path(self.path()).is_some() {
            self.warn_of_content("plain text", remedy);
        }
    }

    fn warn_of_content(&self, content: &str, remedy: &str) {
        warn(failure(
            format!("{} will hold {content}, whatever its ending", shown(self.path())),
            remedy,
        ));
    }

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

    /// Puts an error of the system's into words.
    fn explain(&self, error: &io::Error) -> anyhow::Error {
        let (what, caller) = (label(self.path()), Caller::get());
        let refusal = error.get_ref().and_then(|inner| inner.downcast_ref::<Refusal>());
        let remedy = match (error.kind(), caller) {
            _ if let Some(refusal) = refusal => refusal.remedy().into(),
            (ErrorKind::PermissionDenied, Some(Caller { name, tool, .. })) => format!(
                "a place where {} may write: under {}, files are made as the user who called it \
                 (unset {} to write as root)",
                shown(Path::new(name)),
                tool.name,
                tool.variable
            ),
            (ErrorKind::PermissionDenied, None) => "a place where you may write".into(),
            (ErrorKind::NotFound, _) => "making the directory first".into(),
            (ErrorKind::IsADirectory, _) => "the name of a file".into(),
            (ErrorKind::StorageFull | ErrorKind::QuotaExceeded, _) => {
                "freeing some space, or another disk".into()
            }
            _ => "another place".into(),
        };
        failure(format!("cannot write {what}: {}", reason(error)), remedy)
    }
}

/// What messages call an output.
fn label(path: &Path) -> Name {
    if path == "-" { "standard output".into() } else { shown(path) }
}

/// Does `work` at `path` with the caller's rights, in a way that a [`Writer`] can give up.
pub fn on_filesystem<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    as_caller(|| step(Medium::Filesystem, path, work))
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

/// Does `open` before a capture that is to last `duration`, which is also how long it waits for a
/// frozen filesystem or for the reader of a FIFO.
pub fn open_in_time<T: Send + 'static>(
    duration: Option<Duration>,
    open: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    relay::start();
    let began = Instant::now();
    Writer::spawn(open).wait_until(|| duration.is_some_and(|it| began.elapsed() >= it))?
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
        self.note(outcome)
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
    pub fn abandon(&self, error: &io::Error) -> anyhow::Error {
        let error = self.target.explain(self.fault.get().unwrap_or(error));
        self.with_whereabouts(error)
    }

    fn with_whereabouts(&self, error: anyhow::Error) -> anyhow::Error {
        match self.draft.as_ref().filter(|draft| draft.is_kept()).and_then(Draft::path) {
            Some(path) => anyhow!("{error}\n  the data so far is in {}", shown(&path)),
            None => error,
        }
    }

    /// Why writing failed, if it did.
    fn failure(&self) -> Option<anyhow::Error> {
        self.fault.get().map(|fault| self.target.explain(fault))
    }

    /// Gives the output its name, and returns that.
    pub fn finish(mut self) -> Result<PathBuf> {
        let Some(draft) = &mut self.draft else { return Ok(self.target.path().to_owned()) };
        let replace = matches!(self.target, Target::Named(_));
        on_filesystem(self.target.path(), || {
            self.file.sync_all().and_then(|()| draft.publish(&self.file, replace))
        })
        .map_err(|error| self.with_whereabouts(self.target.explain(&error)))
    }

    fn note<T>(&self, outcome: io::Result<T>) -> io::Result<T> {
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
        self.note(outcome)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
