//! Makes filters from values, and adds and removes terms, so that no caller handles their text.

use std::sync::Arc;

use super::Filter;
use super::term::{Term, Test};
use crate::model::Field;
use crate::{Nanos, Pid, Value};

impl Filter {
    /// Reads a term that iortop has written itself. A damaged file can hold a value that no term can
    /// name; the filter then keeps nothing, since no figures are better than those of other rows.
    fn from_term(field: Field, text: String) -> Self {
        Self::parse(&text).unwrap_or_else(|_| {
            let term = Term { text, negated: false, test: Test::Field(field, Vec::new()) };
            Self { terms: vec![Arc::new(term)] }
        })
    }

    /// Keeps exactly the rows that have `value` in `field`.
    pub fn exactly(field: Field, value: &Value) -> Self {
        Self::from_term(field, Self::term(field, value))
    }

    /// Like [`Filter::exactly`], but a path, a directory or a stack stands for all below it too.
    pub fn below(field: Field, value: &Value) -> Self {
        Self::from_term(field, Self::term_below(field, value))
    }

    /// Keeps the calls of these processes.
    pub fn any_pid(pids: &[Pid]) -> Self {
        let pids: Vec<_> = pids.iter().map(Pid::to_string).collect();
        Self::from_term(Field::Pid, format!("{}={}", Field::Pid, pids.join(",")))
    }

    /// Keeps the calls that failed.
    pub fn failed() -> Self {
        Self::from_term(Field::Errno, "errors".into())
    }

    /// Keeps the single calls that took from `least` to `most`.
    pub fn latency_between(least: Nanos, most: Nanos) -> Self {
        let text = format!("latency>={}ns latency<={}ns", least.0, most.0);
        Self::parse(&text).expect("every whole number of nanoseconds is a duration")
    }

    /// The number of its terms.
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// Appends the terms of `other` that it does not have yet.
    pub fn add(&mut self, other: &Self) {
        for term in &other.terms {
            if self.terms.iter().all(|own| own.text != term.text) {
                self.terms.push(term.clone());
            }
        }
    }

    /// Removes its last term.
    pub fn pop(&mut self) {
        self.terms.pop();
    }
}

/// The filter that keeps what all of them keep.
impl FromIterator<Self> for Filter {
    fn from_iter<I: IntoIterator<Item = Self>>(filters: I) -> Self {
        Self { terms: filters.into_iter().flat_map(|filter| filter.terms).collect() }
    }
}
