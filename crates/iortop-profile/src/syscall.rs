//! What kind of call was made, on a file opened how, and how it ended.

/// The family of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Read,
    Write,
    Copy,
    Sync,
    Open,
    Close,
    Stat,
    List,
    Create,
    Delete,
    Rename,
    Lock,
    Map,
    #[default]
    Other,
}

/// An error number, as Linux has them on x86-64 and arm64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Errno(pub u16);

/// A file's open flags, with x86-64's bit values whatever machine recorded them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpenFlags(pub u32);
