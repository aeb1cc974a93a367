//! A list of segments.

use std::sync::Arc;

use crate::{Bytes, Segment, Span};

/// Everything that is known, in order of time. A clone shares the segments, so freezing is free.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {}

impl Profile {
    /// Adds a segment. Time that its source already covers here counts once.
    pub fn push(&mut self, segment: Arc<Segment>) {
        todo!()
    }

    pub fn merge(&mut self, other: &Profile) {
        todo!()
    }

    pub fn segments(&self) -> &[Arc<Segment>] {
        todo!()
    }

    /// From the first moment to the last; `None` when no segment has a time.
    pub fn span(&self) -> Option<Span> {
        todo!()
    }

    /// The memory that its segments hold, in bytes.
    pub fn memory(&self) -> usize {
        todo!()
    }

    /// The same totals in at most `budget` of memory.
    pub fn compact(&self, budget: Bytes) -> Profile {
        todo!()
    }
}
