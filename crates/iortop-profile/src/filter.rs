//! The filter language.

use std::ops::Range;

use crate::{Call, Source};

/// Terms that must all hold. The default keeps everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {}

/// A mistake in a filter.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FilterError {
    /// Where it is, in bytes of the text.
    pub at: Range<usize>,
    pub message: String,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, FilterError> {
        todo!()
    }

    pub fn keeps(&self, call: &Call, source: &Source) -> bool {
        todo!()
    }
}
