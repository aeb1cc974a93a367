//! The value of a field.

use std::fmt;

use crate::Name;

/// What a group has in one field.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// The source did not record it, or it was lost or folded.
    Unknown,
    /// The id of a process or thread.
    Number(u64),
    /// A name, which may be empty.
    Text(Name),
    /// A stack, outermost first.
    Frames(Vec<Name>),
}

impl Value {
    /// The memory that it holds outside itself.
    pub(crate) fn memory(&self) -> usize {
        match self {
            Self::Unknown | Self::Number(_) => 0,
            Self::Text(text) => text.memory(),
            Self::Frames(frames) => frames.iter().map(|it| size_of::<Name>() + it.memory()).sum(),
        }
    }
}

/// Inert text: `-` for unknown, and frames joined by `;`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.pad("-"),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Frames(frames) => {
                let frames: Vec<_> = frames.iter().map(|f| Name::escape(f, |c| c == ';')).collect();
                f.pad(&frames.join(";"))
            }
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
