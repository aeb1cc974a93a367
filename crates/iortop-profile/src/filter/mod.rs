//! The filter language: `pg comm=postgres op=read,write !path=/proc errors`.

mod parse;
mod pattern;
mod quote;
mod sieve;
mod term;
mod words;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use self::sieve::Sieve;
use self::term::{Subject, Term};
use crate::traits::Traits;
use crate::{Call, Segment, Source};

/// Terms that must all hold. The default keeps everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    terms: Vec<Arc<Term>>,
}

/// A mistake in a filter.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FilterError {
    /// Where it is, in bytes of the text.
    pub at: Range<usize>,
    pub message: String,
}

impl FilterError {
    fn new(at: Range<usize>, message: impl ToString) -> Self {
        Self { at, message: message.to_string() }
    }
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, FilterError> {
        let terms =
            words::split(text).into_iter().map(|word| parse::term(text, &word).map(Arc::new));
        Ok(Self { terms: terms.collect::<Result<_, _>>()? })
    }

    /// Where each term of `text` is, whether or not it has mistakes.
    pub fn term_ranges(text: &str) -> Vec<Range<usize>> {
        words::split(text).into_iter().map(|word| word.at).collect()
    }

    /// The filter that keeps what both keep.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self { terms: self.terms.iter().chain(&other.terms).cloned().collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it compares `latency`, `bytes`, `fd` or `ret`. Only single calls have those, so
    /// queries over rows pass over such terms.
    pub fn is_per_call(&self) -> bool {
        self.terms.iter().any(|term| term.subject() == Subject::Call)
    }

    pub fn keeps(&self, call: &Call, source: &Source) -> bool {
        let traits = Traits::of_call(call, source);
        let stack = || call.stack.iter().map(|frame| &**frame).collect();
        self.terms.iter().all(|term| {
            let by_path = |path: &[u8]| term.matches_path(path, source);
            // The other end of a copy or a rename has rows too.
            let on_path = by_path(&call.path) || call.other_path.as_deref().is_some_and(by_path);
            (on_path || term.matches_traits(&traits, stack) || term.matches_call(call))
                != term.negated
        })
    }

    pub(crate) fn sieve<'a>(&'a self, segment: &'a Segment) -> Sieve<'a> {
        Sieve::new(&self.terms, segment)
    }
}

/// The terms as they were typed.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.terms.iter().map(|term| &*term.text).collect::<Vec<_>>().join(" "))
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.terms.iter().map(|term| &term.text).eq(other.terms.iter().map(|term| &term.text))
    }
}

impl std::str::FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        Self::parse(text)
    }
}
