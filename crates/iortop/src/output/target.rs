//! The place that an output is meant for, and what to say when it is a bad one.

use std::io::{self, ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};

use iortop_formats::export::ExportFormat;
use iortop_profile::error::{Failure, Result};

use super::writer::label;
use crate::caller::Caller;
use crate::message::{quoted, reason, shown, warn};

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
            return Err(Failure::usage(
                format!("{what} is not for a terminal"),
                "-o FILE, or a pipe",
            ));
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
        warn(Failure::new(
            format!("{} will hold {content}, whatever its ending", shown(self.path())),
            remedy,
        ));
    }

    /// Puts an error of the system's into words.
    pub(super) fn explain(&self, error: &io::Error) -> Failure {
        let what_failed = format!("cannot write {}", label(self.path()));
        if let Some(refusal) = error.get_ref().and_then(|inner| inner.downcast_ref::<Failure>()) {
            return refusal.clone().context(what_failed);
        }
        let remedy = match (error.kind(), Caller::get()) {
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
        Failure::destination(reason(error), remedy).context(what_failed)
    }
}
