//! The filter language: `pg comm=postgres op=read,write !path=/proc errors`.

mod allowance;
mod compose;
mod parse;
mod pattern;
mod quote;
mod row_filter;
mod term;
mod words;

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use self::allowance::Allowance;
use self::row_filter::RowFilter;
use self::term::{Alternative, CallFigure, Target, Term, Test};
use crate::Nanos;
use crate::model::field_values::FieldValues;
use crate::model::{Call, Field, Segment, Source};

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
    /// What is wrong, and often what was meant.
    pub message: String,
}

impl FilterError {
    fn new(at: Range<usize>, message: impl ToString) -> Self {
        Self { at, message: message.to_string() }
    }
}

impl Filter {
    /// Reads a filter as a user types it.
    pub fn parse(text: &str) -> Result<Self, FilterError> {
        let (filter, error) = Self::parse_prefix(text);
        error.map_or(Ok(filter), Err)
    }

    /// The terms before the first mistake, and that mistake: for text that is still being typed.
    pub fn parse_prefix(text: &str) -> (Self, Option<FilterError>) {
        let (allowance, mut filter) = (Allowance::new(), Self::default());
        let error = words::split(text).iter().try_for_each(|word| {
            parse::term(text, word, &allowance).map(|term| filter.terms.push(Arc::new(term)))
        });
        (filter, error.err())
    }

    /// Where each term of `text` is, whether or not it has mistakes.
    pub(crate) fn term_ranges(text: &str) -> Vec<Range<usize>> {
        words::split(text).into_iter().map(|word| word.at).collect()
    }

    /// The filter that keeps what both keep.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self { terms: self.terms.iter().chain(&other.terms).cloned().collect() }
    }

    /// Whether it has no terms, and so keeps everything.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it compares `latency`, `bytes`, `fd` or `ret`. Only single calls have those, so
    /// queries over rows pass over such terms.
    pub fn is_per_call(&self) -> bool {
        self.terms.iter().any(|term| term.target() == Target::Call)
    }

    /// No call that took less passes.
    pub fn least_latency(&self) -> Nanos {
        let floors = self.terms.iter().filter_map(|term| match &term.test {
            Test::Figure(CallFigure::Latency, orderings, numbers)
                if !term.negated && !orderings.contains(&Ordering::Less) =>
            {
                u64::try_from(*numbers.iter().min()?).ok()
            }
            _ => None,
        });
        Nanos(floors.max().unwrap_or(0))
    }

    /// Whether it compares what only a call that has returned has: its bytes, result or error.
    pub fn needs_results(&self) -> bool {
        self.terms.iter().any(|term| match term.test {
            Test::Figure(figure, ..) => matches!(figure, CallFigure::Bytes | CallFigure::Ret),
            Test::Failed | Test::Field(Field::Errno, _) => !term.negated,
            _ => false,
        })
    }

    /// Whether a single call of `source` passes.
    pub fn keeps(&self, call: &Call, source: &Source) -> bool {
        let values = FieldValues::of_call(call, source);
        let stack = || call.stack.iter().map(|frame| &**frame).collect();
        self.terms.iter().all(|term| {
            let by_path = |path: &[u8]| term.matches_path(path, source);
            // The other end of a copy or a rename has rows too.
            let on_path = by_path(&call.path) || call.other_path.as_deref().is_some_and(by_path);
            let on_path = on_path || term.matches_place(&values, &call.path);
            (on_path || term.matches_values(&values, stack) || term.matches_call(call))
                != term.negated
        })
    }

    /// The fields that it looks at in the rows of `source`.
    pub(crate) fn fields(&self, source: &Source) -> impl Iterator<Item = Field> {
        let searched = if source.records_field(Field::Path) { Field::Path } else { Field::Stack };
        let fields = move |term: &Arc<Term>| match term.test {
            Test::Word { .. } => [Some(searched), Some(Field::Comm)],
            Test::Field(field, _) => [Some(field), None],
            Test::Failed | Test::Figure(..) => [None, None],
        };
        self.terms.iter().flat_map(fields).flatten()
    }

    /// Whether its words and `path` terms may keep some paths below `directory` and not others.
    pub(crate) fn tells_apart_below(&self, directory: &[u8]) -> bool {
        let tells_apart = |choice: &Alternative| match choice {
            Alternative::Text(pattern) => pattern.tells_apart_below(directory),
            _ => true,
        };
        self.terms.iter().any(|term| match &term.test {
            Test::Word { word, .. } => !word.is_match(directory),
            Test::Field(Field::Path, choices) => choices.iter().any(tells_apart),
            _ => false,
        })
    }

    pub(crate) fn row_filter<'a>(&'a self, segment: &'a Segment) -> RowFilter<'a> {
        RowFilter::new(&self.terms, segment)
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
