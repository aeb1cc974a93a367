//! Reading saved and imported files into one profile.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, IsTerminal, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use iortop_formats::snapshot::SavedView;
use iortop_profile::error::{Failure, Result};
use iortop_profile::model::Profile;
use iortop_profile::{Bytes, Name};
use tracing::info;

use crate::message::{log, reason, shown, warn};
use crate::output::Target;

/// One or more files, merged.
#[derive(Debug, Default)]
pub struct Loaded {
    pub profile: Profile,
    /// The view that the first file with one was saved in.
    pub view: SavedView,
    /// What was wrong with the files. It has been printed.
    pub warnings: Vec<String>,
    /// The first weights of the last file, if it was folded stacks with two.
    pub before: Option<Profile>,
}

impl Loaded {
    /// Reads `paths` in turn, folding detail away where they would not fit in `budget`.
    pub fn read(paths: &[PathBuf], budget: Bytes) -> Result<Self> {
        require_one_stdin(paths)?;
        // A mistake in the last name should not cost the time that the others take to load.
        let total = paths.iter().map(|path| size(path)).sum::<Result<Option<u64>>>()?;
        let mut progress = Progress::new(total);
        let mut loaded = Self::default();
        for path in paths {
            loaded.add(Counted { file: open(path)?, progress: &mut progress }, path, budget)?;
        }
        drop(progress);
        loaded.warnings.iter().for_each(warn);
        Ok(loaded)
    }

    /// Reads a file that iortop has just written. By now its name, `path`, could lead elsewhere.
    pub fn read_back(mut file: File, path: &Path, budget: Bytes) -> Result<Self> {
        file.rewind().map_err(|error| unreadable(path, &error))?;
        let mut loaded = Self::default();
        loaded.add(file, path, budget)?;
        Ok(loaded)
    }

    fn add(&mut self, input: impl Read, path: &Path, budget: Bytes) -> Result<()> {
        let began = Instant::now();
        let extras =
            iortop_formats::input::read(input, &mut self.profile, budget).map_err(|error| {
                Failure::new(format!("cannot read {}: {error}", label(path)), error.remedy())
            })?;
        self.warnings.extend(extras.warnings.iter().map(|text| format!("{}: {text}", label(path))));
        let (segments, memory) =
            (self.profile.segments().len(), Bytes(self.profile.memory() as u64));
        info!(took = ?began.elapsed(), segments, %memory, "read {}", label(path));
        self.before = extras.before;
        if self.view.is_empty() {
            self.view = extras.view;
        }
        Ok(())
    }
}

/// Standard input can be read only once.
pub fn require_one_stdin(paths: &[PathBuf]) -> Result<()> {
    if paths.iter().filter(|path| *path == "-").count() > 1 {
        return Err(Failure::usage(
            "standard input (-) is named twice",
            "saving one of them to a file",
        ));
    }
    Ok(())
}

/// An export over its own input would destroy the only copy of a recording.
pub fn require_not_among(target: &Target, inputs: &[PathBuf]) -> Result<()> {
    let Target::Named(path) = target else { return Ok(()) };
    let identity = |file: Metadata| file.is_file().then(|| (file.dev(), file.ino()));
    let output = path.symlink_metadata().ok().and_then(identity);
    if output.is_some()
        && inputs.iter().any(|path| path.metadata().ok().and_then(identity) == output)
    {
        return Err(Failure::usage(
            format!("{} is both read and written", shown(path)),
            "another name for -o",
        ));
    }
    Ok(())
}

/// What messages call a file.
pub fn label(path: &Path) -> Name {
    if path == "-" { "standard input".into() } else { shown(path) }
}

/// Puts a failure to open or read `path` into words.
pub fn unreadable(path: &Path, error: &io::Error) -> Failure {
    let remedy = match error.kind() {
        ErrorKind::NotFound => "checking the name and the directory",
        ErrorKind::PermissionDenied => "asking its owner for a copy: recordings are private",
        ErrorKind::IsADirectory => "the files in it, as in DIR/*.ior.zst",
        _ => "another copy of the file",
    };
    Failure::new(format!("cannot read {}: {}", label(path), reason(error)), remedy)
}

/// `None` for a stream.
fn size(path: &Path) -> Result<Option<u64>> {
    if path == "-" {
        return Ok(None);
    }
    match path.metadata() {
        Ok(file) if file.is_dir() => Err(unreadable(path, &rustix::io::Errno::ISDIR.into())),
        Ok(file) => Ok(file.is_file().then_some(file.len())),
        Err(error) => Err(unreadable(path, &error)),
    }
}

fn open(path: &Path) -> Result<File> {
    let stdin = io::stdin();
    let file = match path == "-" {
        true if stdin.is_terminal() => {
            return Err(Failure::usage(
                "standard input (-) is a terminal",
                "a pipe, or the name of a file",
            ));
        }
        true => stdin.as_fd().try_clone_to_owned().map(File::from),
        false => File::open(path),
    };
    file.map_err(|error| unreadable(path, &error))
}

/// A line on the terminal that appears only once a load has become long.
struct Progress {
    total: Option<u64>,
    done: u64,
    /// When to draw next; `None` where standard error is no terminal, or has the log.
    due: Option<Instant>,
    drawn: bool,
}

impl Progress {
    fn new(total: Option<u64>) -> Self {
        let is_shown = io::stderr().is_terminal() && !log::is_on();
        let due = is_shown.then(|| Instant::now() + Duration::from_millis(500));
        Self { total, done: 0, due, drawn: false }
    }

    fn advance(&mut self, bytes: usize) {
        self.done += bytes as u64;
        if self.due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        let done = Bytes(self.done);
        let state = match self.total.and_then(|total| (self.done * 100).checked_div(total)) {
            Some(percent) => format!("{done} ({percent}%)"),
            None => done.to_string(),
        };
        let _ = write!(io::stderr(), "\riortop: loading {state}\x1b[K");
        self.drawn = true;
        self.due = Some(Instant::now() + Duration::from_millis(100));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

struct Counted<'a> {
    file: File,
    progress: &'a mut Progress,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|bytes| self.progress.advance(*bytes))
    }
}
