//! Writes iortop's own file. `docs/snapshot.md` specifies it, and [`crate::input::read`] reads it.
//!
//! ```text
//! file     header, segment, segment, …, end      records, each in a zstd frame of its own
//! record   magic, version, part, part, …         a part has a tag and a length
//! part     a block of a table: paths, rows, …    its columns are parts too
//! ```
//!
//! Each frame has a checksum and is written whole, so a cut or damage costs only the frames that it
//! touches. A block is small, so neither side ever holds all the bytes of a segment.

mod cell;
mod ids;
mod index;
mod loader;
mod part;
mod read;
mod schema;
mod shared;
mod sources;
mod v1;
mod word;
mod write;

pub use index::{Decompressor, Index};
pub use loader::SavedView;
pub(crate) use read::{Take, begins, begins_with_segment, read};
pub use write::{SnapshotWriter, write_snapshot};
