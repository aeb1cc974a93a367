//! Everything that turns bytes into a [`Profile`] and back. It opens no file itself.
#![forbid(unsafe_code)]
#![expect(unused_variables, dead_code, clippy::todo, reason = "only the signatures have landed")]

use std::io::{self, Read, Write};
use std::path::Path;
use std::str::FromStr;

use iortop_profile::{Bytes, Call, Field, Filter, Metric, Profile, Segment, Source, Span};

/// The view that a snapshot opens in, as the screen's own names and values.
pub type SavedView = Vec<(String, String)>;

/// Adds the file in `input`, of any kind that iortop knows, to `profile`, and keeps that within
/// `budget`. After an error, `profile` may hold a part of the file.
pub fn read(input: impl Read, profile: &mut Profile, budget: Bytes) -> Result<Extras, ReadError> {
    todo!()
}

/// What a file held besides its figures.
#[derive(Debug, Default)]
pub struct Extras {
    pub view: SavedView,
    /// What was wrong with the file, but did not stop it from opening.
    pub warnings: Vec<String>,
    /// The first weights of folded stacks that have two. The second went into the profile.
    pub before: Option<Profile>,
}

#[derive(Debug, thiserror::Error)]
#[error("")]
pub struct ReadError;

impl ReadError {
    pub fn remedy(&self) -> &'static str {
        todo!()
    }
}

/// What whoever reads the figures of `profile` must be told, such as that they were sampled.
pub fn notes(profile: &Profile) -> Vec<String> {
    todo!()
}

pub fn write_snapshot(out: impl Write, profile: &Profile, view: &SavedView) -> io::Result<()> {
    todo!()
}

pub struct SnapshotWriter<W: Write>(W);

impl<W: Write> SnapshotWriter<W> {
    pub fn new(out: W, view: &SavedView) -> io::Result<Self> {
        todo!()
    }
    /// Writes whole frames and flushes them.
    pub fn append(&mut self, segment: &Segment) -> io::Result<()> {
        todo!()
    }
    pub fn get_ref(&self) -> &W {
        todo!()
    }
    pub fn finish(self) -> io::Result<W> {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExportFormat {
    #[default]
    Jsonl,
    Csv,
    Parquet,
    Folded,
    Svg,
    Html,
    D3,
    Pprof,
}

#[derive(Debug, thiserror::Error)]
#[error("")]
pub struct UnknownFormat;

macro_rules! named {
    ($name:ident) => {
        impl $name {
            pub const ALL: &[Self] = &[];
            pub fn name(self) -> &'static str {
                todo!()
            }
            pub fn of_path(path: &Path) -> Option<Self> {
                todo!()
            }
            pub fn is_binary(self) -> bool {
                todo!()
            }
        }
        impl FromStr for $name {
            type Err = UnknownFormat;
            fn from_str(name: &str) -> Result<Self, UnknownFormat> {
                todo!()
            }
        }
    };
}
named!(ExportFormat);
named!(TraceFormat);

#[derive(Clone, Debug, Default)]
pub struct Export {
    pub format: ExportFormat,
    /// Empty for the default of the format and the source.
    pub by: Vec<Field>,
    pub metric: Option<Metric>,
    pub filter: Filter,
    pub span: Option<Span>,
    pub top: Option<usize>,
    /// A page of the user's, for `Html`.
    pub template: Option<Vec<u8>>,
}

pub fn export(out: impl Write, profile: &Profile, export: &Export) -> Result<(), ExportError> {
    todo!()
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("")]
    Other,
}

impl ExportError {
    pub fn remedy(&self) -> Option<String> {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TraceFormat {
    #[default]
    Text,
    Jsonl,
    Csv,
    Parquet,
}

pub struct TraceWriter<W: Write>(W);

impl<W: Write> TraceWriter<W> {
    pub fn new(out: W, format: TraceFormat, source: &Source) -> io::Result<Self> {
        todo!()
    }
    pub fn write(&mut self, call: &Call) -> io::Result<()> {
        todo!()
    }
    pub fn flush(&mut self) -> io::Result<()> {
        todo!()
    }
    /// `dropped` is the number of calls that got no line.
    pub fn finish(self, dropped: u64) -> io::Result<W> {
        todo!()
    }
}
