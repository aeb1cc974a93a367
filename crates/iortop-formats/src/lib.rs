//! Everything that turns bytes into a profile and back. It opens no file itself.
//!
//! ```text
//! snapshot, I/O Riot, folded, d3 ── read ─▶ Profile ─┬─ write_snapshot ─▶ .ior.zst
//!        (plain, zstd or gzip)                       └─ export ─▶ rows, or a flame graph
//!                                            Call ───── TraceWriter ─▶ lines
//! ```
//!
//! What is deprecated at the root has its successor in one of the modules.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod compat;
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

pub use compat::*;
pub use input::ReadError;
pub use snapshot::SavedView;
