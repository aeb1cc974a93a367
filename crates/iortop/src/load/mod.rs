//! Reading saved and imported files, and directories of snapshots, into one profile.

mod archive;
mod coverage;
mod directory;
mod gather;
mod member;
mod progress;
mod segments;
mod steps;
mod summaries;

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use iortop_formats::ReadError;
use iortop_formats::snapshot::SavedView;
use iortop_profile::error::{Failure, Result};
use iortop_profile::model::Profile;
use iortop_profile::{Bytes, Name, Span};
use tracing::info;

pub use self::archive::Archive;
pub use self::directory::holds_snapshots;
use self::progress::{Counted, Progress};
pub use self::steps::Steps;
use crate::message::{reason, shown, warn};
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
    /// The time that was asked for; `None` for all of it.
    pub window: Option<Span>,
    /// Where the profile covers less than that, or more. They have not been printed.
    pub caveats: Vec<String>,
}

impl Loaded {
    /// Reads `paths` in turn, folding detail away where they would not fit in `budget`.
    pub fn read(paths: &[PathBuf], budget: Bytes) -> Result<Self> {
        if has_directory(paths) {
            return Archive::open(paths, budget)?.load(None, budget);
        }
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
        let extras = iortop_formats::input::read(input, &mut self.profile, budget)
            .map_err(|error| refused(path, &error))?;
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

pub fn has_directory(paths: &[PathBuf]) -> bool {
    paths.iter().any(|path| is_directory(path))
}

fn is_directory(path: &Path) -> bool {
    path != "-" && path.is_dir()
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
    let within = inputs.iter().flat_map(|path| directory::snapshots(path).unwrap_or_default());
    let mut files = inputs.iter().cloned().chain(within);
    if output.is_some() && files.any(|path| path.metadata().ok().and_then(identity) == output) {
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
        ErrorKind::PermissionDenied => {
            "sudo, or asking its owner for a copy: recordings are private"
        }
        ErrorKind::IsADirectory => "the name of a file",
        _ => "another copy of the file",
    };
    Failure::new(format!("cannot read {}: {}", label(path), reason(error)), remedy)
}

/// Puts what is wrong with the content of `path` into words.
fn refused(path: &Path, error: &ReadError) -> Failure {
    Failure::new(format!("cannot read {}: {error}", label(path)), error.remedy())
}

/// `None` for a stream.
fn size(path: &Path) -> Result<Option<u64>> {
    if path == "-" {
        return Ok(None);
    }
    match path.metadata() {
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
