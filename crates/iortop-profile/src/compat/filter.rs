//! The filter, whose methods name a field.

use std::fmt;
use std::ops::Range;

use super::convert::{Convert, conversion};
use super::enums::Field;
use crate::{FilterError, Value, query};

#[deprecated = "use the one in `query`"]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter(pub(super) query::Filter);

conversion!(|old: Filter| -> query::Filter { old.0 });
conversion!(|current: query::Filter| -> Filter { Self(current) });

impl Filter {
    pub fn parse(text: &str) -> Result<Self, FilterError> {
        query::Filter::parse(text).map(Self)
    }

    pub fn term_ranges(text: &str) -> Vec<Range<usize>> {
        query::Filter::term_ranges(text)
    }

    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self(self.0.and(&other.0))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_per_call(&self) -> bool {
        self.0.is_per_call()
    }

    pub fn term(field: Field, value: &Value) -> String {
        query::Filter::term(field.into(), value)
    }

    pub fn term_below(field: Field, value: &Value) -> String {
        query::Filter::term_below(field.into(), value)
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        Self::parse(text)
    }
}
