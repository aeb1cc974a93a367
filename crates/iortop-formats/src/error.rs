//! Why a file could not be read, where in it, and what to do about that.

use std::{fmt, io};

use crate::limits;

/// `Display` gives the place and the cause. The caller knows the file's name.
#[derive(Debug)]
pub struct ReadError {
    place: Option<Place>,
    problem: Problem,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    /// An offset into the decompressed content.
    Byte(u64),
    Line(u64),
    Column {
        line: usize,
        column: usize,
    },
    /// Counted from 1.
    Segment(u64),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error(transparent)]
    Io(io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is cut short")]
    Cut,
    #[error("it is cut short before its first whole segment")]
    CutEarly,
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("it is damaged: the zstd frame at byte {} does not decompress ({})", .0.start, .0.why)]
    BadFrame(BadFrame),
    #[error("it was compressed with zstd --long, and needs more than {0} MiB to decompress")]
    LongWindow(u64),
    #[error("it is {0}, not a snapshot, an I/O Riot recording, folded stacks or a d3 flame graph")]
    OtherKind(&'static str),
    #[error("it is compressed with {0}, and iortop reads only zstd and gzip")]
    OtherCompressor(&'static str),
    #[error("it is from a newer release of iortop: its format is version {0}")]
    Newer(u32),
    #[error("it is from a newer release of I/O Riot: its format is version {0}")]
    NewerRiot(u64),
    #[error("{0}")]
    Syntax(String),
    #[error("\"{0}\" is not a weight")]
    Weight(String),
    #[error("its weights are fractions, and rounding them would change them by over 1 %")]
    Fractions,
    #[error("the {0} is longer than the limit of {max} MiB", max = limits::TEXT >> 20)]
    TooLong(&'static str),
    #[error("the stack is deeper than the limit of {} frames", limits::DEPTH)]
    TooDeep,
    #[error("it is larger than the limit of {} GiB for an import", limits::IMPORT >> 30)]
    TooLarge,
    #[error("it is compressed more than {} times over", limits::LAYERS)]
    TooManyLayers,
    #[error("it decompresses to over {0} times its size")]
    Expands(u64),
    #[error("it has more than {0} MiB of names that cannot be folded")]
    NoRoom(u64),
}

#[derive(Debug)]
pub(crate) struct BadFrame {
    /// Its offset in the file.
    pub start: u64,
    /// Its offset in the content; `None` if the content is compressed once more, and so of no use
    /// from here on.
    pub content: Option<u64>,
    pub why: String,
}

impl ReadError {
    /// What the user can try.
    pub fn remedy(&self) -> &'static str {
        match self.problem {
            Problem::Io(_) => "check that it is a file and that you may read it",
            Problem::Empty | Problem::CutEarly => "copy it again, or make it anew: iortop record",
            Problem::Cut | Problem::Damaged(_) | Problem::BadFrame(_) => {
                "copy it again from where it was made"
            }
            Problem::LongWindow(_) => {
                "zstd -dc --long=31 FILE, piped to - in its place; or a larger --max-memory"
            }
            Problem::OtherKind(_) => "give a file of one of those kinds; iortop record makes one",
            Problem::OtherCompressor(_) | Problem::TooManyLayers | Problem::Expands(_) => {
                "decompress it first, and give the result or pipe it to -"
            }
            Problem::Newer(_) => "upgrade iortop",
            Problem::NewerRiot(_) => "upgrade iortop, or have ior write folded stacks",
            Problem::Syntax(_) => "mend it there, or make the file again",
            Problem::Weight(_) => {
                "end each line with a space and a number that is not negative and has no \
                 separators or unit, as in `main;read 1200`; a comment starts with #"
            }
            Problem::Fractions => "scale the weights to whole numbers, such as microseconds",
            Problem::TooLong(_) | Problem::TooDeep => "shorten that stack, or leave it out",
            Problem::TooLarge => "split it, and give all the parts",
            Problem::NoRoom(_) => "a larger --max-memory",
        }
    }

    /// Whether the file ends before its first whole segment, as one does that has only just been begun.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.problem, Problem::Empty | Problem::Cut | Problem::CutEarly)
    }

    /// Notes where it happened, unless a closer place is known or the cause has none.
    pub(crate) fn at(mut self, place: Place) -> Self {
        let whole_file = matches!(
            self.problem,
            Problem::Io(_)
                | Problem::OtherKind(_)
                | Problem::BadFrame(_)
                | Problem::LongWindow(_)
                | Problem::Expands(_)
        );
        if !whole_file {
            self.place.get_or_insert(place);
        }
        self
    }

    pub(crate) fn is_cut(&self) -> bool {
        matches!(self.problem, Problem::Cut)
    }

    /// Whether the bytes did not come.
    pub(crate) fn is_about_reading(&self) -> bool {
        matches!(self.problem, Problem::Io(_))
    }

    /// Whether the bytes came, and are not what they should be.
    pub(crate) fn is_about_content(&self) -> bool {
        matches!(self.problem, Problem::Damaged(_))
    }

    pub(crate) fn bad_frame(&self) -> Option<&BadFrame> {
        if let Problem::BadFrame(frame) = &self.problem { Some(frame) } else { None }
    }

    /// For an error on its way through one more decompressor, which cannot go on after a gap.
    pub(crate) fn beyond_repair(error: io::Error) -> io::Error {
        let mut error = Self::from(error);
        if let Problem::BadFrame(frame) = &mut error.problem {
            frame.content = None;
        }
        io::Error::other(error)
    }

    pub(crate) fn damaged(why: impl Into<String>) -> Self {
        Problem::Damaged(why.into()).into()
    }

    pub(crate) fn too_long(what: &str, limit: usize) -> Self {
        Self::damaged(format!("{what} is longer than the limit of {} MiB", limit >> 20))
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Some(Place::Byte(offset)) => write!(f, "byte {offset} of its content: ")?,
            Some(Place::Line(line)) => write!(f, "line {line}: ")?,
            Some(Place::Column { line, column }) => write!(f, "line {line}, column {column}: ")?,
            Some(Place::Segment(number)) => write!(f, "segment {number}: ")?,
            None => {}
        }
        self.problem.fmt(f)
    }
}

impl std::error::Error for ReadError {}

impl From<Problem> for ReadError {
    fn from(problem: Problem) -> Self {
        Self { place: None, problem }
    }
}

// Readers are stacked, so a `ReadError` travels up through them inside an `io::Error`.
impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Problem::Io(error).into())
    }
}

impl From<Problem> for io::Error {
    fn from(problem: Problem) -> Self {
        Self::other(ReadError::from(problem))
    }
}
