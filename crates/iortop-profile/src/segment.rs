//! A sealed stretch of time.

use std::sync::Arc;

use crate::{Actor, KeptCalls, Mount, PathId, Process, Row, Source, Span, StackId};

/// How much of a segment's detail compaction has given up. Each step includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    #[default]
    Whole,
    /// Several intervals are merged into this one.
    TimeFolded,
    ThreadsFolded,
    ProcessesFolded,
    /// The coldest paths are in an `[other]` child of their directory.
    PathsFolded,
}

/// The calls that returned within one span. It is immutable and refers to nothing but its source.
#[derive(Debug, PartialEq)]
pub struct Segment {}

impl Segment {
    pub fn source(&self) -> &Arc<Source> {
        todo!()
    }

    /// Empty for an import, which has no times.
    pub fn span(&self) -> Span {
        todo!()
    }

    pub fn detail(&self) -> Detail {
        todo!()
    }

    pub fn lost(&self) -> u64 {
        todo!()
    }

    /// The parent and component of nodes 1, 2, …; a parent comes before its children.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = (PathId, &[u8])> {
        std::iter::empty()
    }

    /// The caller and function of stacks 1, 2, …; a caller comes before its callees.
    pub fn frames(&self) -> impl ExactSizeIterator<Item = (StackId, &[u8])> {
        std::iter::empty()
    }

    pub fn syscalls(&self) -> &[crate::Name] {
        todo!()
    }

    pub fn mounts(&self) -> &[Mount] {
        todo!()
    }

    pub fn actors(&self) -> &[Arc<Actor>] {
        todo!()
    }

    pub fn processes(&self) -> &[Process] {
        todo!()
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row> + '_ {
        std::iter::empty()
    }

    pub fn calls(&self) -> &KeptCalls {
        todo!()
    }

    /// The memory that it holds, in bytes.
    pub fn memory(&self) -> usize {
        todo!()
    }
}
