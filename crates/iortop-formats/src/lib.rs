//! Everything that turns bytes into a profile and back. It opens no file itself.
//!
//! ```text
//! snapshot, I/O Riot, folded, d3 ── read ─▶ Profile ─┬─ write_snapshot ─▶ .ior.zst
//!        (plain, zstd or gzip)                       └─ export ─▶ rows, or a flame graph
//!                                            Call ───── TraceWriter ─▶ lines
//! ```

#![forbid(unsafe_code)]

pub mod diff;
mod error;
pub mod export;
mod flame;
mod format;
mod import;
pub mod input;
mod json;
mod limits;
pub mod report;
mod room;
mod rows;
pub mod snapshot;
mod stream;
pub mod text;
pub mod trace;

pub use diff::svg::write as diff_svg;
pub use export::{Export, ExportError, ExportFormat, export, notes};
pub use input::{Extras, ReadError, read};
pub use snapshot::{SavedView, SnapshotWriter, write_snapshot};
pub use trace::{TraceFormat, TraceWriter};
