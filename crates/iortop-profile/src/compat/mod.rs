//! The interface of version 0.1, whose enums and structs are exhaustive and so cannot grow.
//!
//! Each type here is a copy or a wrapper of the one with the same name in a public module, which
//! does all the work. A field, metric or finding that the copy has no variant for is left out.
//! Nothing in iortop uses this module, and nothing is ever added to it.

#![allow(deprecated, missing_docs, reason = "each item is documented at its successor")]

mod convert;
mod enums;
mod filter;
mod profile;
mod results;
mod structs;

pub use self::enums::{Column, Field, FindingId, Metric};
pub use self::filter::Filter;
pub use self::profile::{Builder, Profile, Segment};
pub use self::results::{Diff, Node, Table, Touched, Tree};
pub use self::structs::{
    Call, Change, DiffOptions, Figures, Finding, Group, InFlight, KeptCalls, Mount, Overview,
    ProcessRow, Query, Row, RowKey, Sample, Side, Source, Totals,
};

#[cfg(feature = "generate")]
pub mod generate;
