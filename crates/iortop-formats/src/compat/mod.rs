//! The interface of version 0.1, which takes the deprecated types at the root of `iortop_profile`.
//!
//! Each item here converts its arguments and calls the one with the same name in a public module.
//! Nothing in iortop uses this module, and nothing is ever added to it.

#![allow(deprecated, missing_docs, reason = "each item is documented at its successor")]

mod exports;
mod snapshots;
mod traces;

pub use self::exports::{Export, ExportError, ExportFormat, diff_svg, export, notes};
pub use self::snapshots::{Extras, SnapshotWriter, read, write_snapshot};
pub use self::traces::{TraceFormat, TraceWriter};
