//! Bounds the memory of a filter's patterns. A filter can come from a snapshot that a stranger saved.

use std::cell::Cell;

use regex::Error;
use regex::bytes::{Regex, RegexBuilder};

/// For all the patterns of one filter. `docs/filters.md` states it.
const TOTAL: usize = 32 << 20;
/// The least that one pattern is charged.
const LEAST: usize = 16 << 10;

/// What the patterns of a filter may still take.
pub(super) struct Allowance(Cell<usize>);

impl Allowance {
    pub fn new() -> Self {
        Self(Cell::new(TOTAL))
    }

    /// The library does not tell the size of what it has built, but it keeps to a limit. So the
    /// pattern is tried under growing limits, and charged the first that it fits.
    pub fn compile(&self, pattern: &mut RegexBuilder) -> Result<Regex, Error> {
        let mut size = LEAST;
        while let Some(left) = self.0.get().checked_sub(size) {
            match pattern.size_limit(size).dfa_size_limit((4 * size).min(2 << 20)).build() {
                Err(Error::CompiledTooBig(_)) => size *= 2,
                outcome => return outcome.inspect(|_| self.0.set(left)),
            }
        }
        Err(Error::CompiledTooBig(TOTAL))
    }
}
