//! The steps in which compaction gives up detail.

/// How much of a segment's detail compaction has given up. Each step includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Nothing is folded.
    #[default]
    Whole,
    /// Several intervals are merged into this one.
    TimeFolded,
    /// The threads of a process that have ended are one.
    ThreadsFolded,
    /// The processes of one name that have ended are one.
    ProcessesFolded,
    /// The coldest paths are in an `[other]` child of their directory.
    PathsFolded,
}
