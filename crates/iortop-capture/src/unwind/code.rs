//! What is known of one code address.

use iortop_profile::Name;

use super::step::Rule;

#[derive(Clone, Debug)]
pub(super) struct CodeInfo {
    pub name: Name,
    pub source: NameSource,
    pub rule: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NameSource {
    Symbol,
    PerfMap,
    /// There is no symbol, and the name is that of the file, in brackets.
    File,
    /// The code is in no file and no perf map, and the name is `[unknown]`.
    Unknown,
}

impl CodeInfo {
    pub fn names_a_function(&self) -> bool {
        matches!(self.source, NameSource::Symbol | NameSource::PerfMap)
    }
}
