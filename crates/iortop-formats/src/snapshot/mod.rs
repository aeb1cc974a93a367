//! iortop's own file. `docs/snapshot.md` specifies it.
//!
//! ```text
//! ┌ zstd frame ───────────┐┌ zstd frame ────────────────────┐   ┌ zstd frame ┐
//! │ magic  version  Header││ Segment  paths  frames … calls │ … │ End        │
//! └───────────────────────┘└────────────────────────────────┘   └────────────┘
//! ```
//!
//! Each frame has a checksum and is written whole, so a file that was cut keeps the frames before
//! the cut. The content is postcard, which is written and read an item at a time: neither side ever
//! holds a segment's bytes.

mod load;
mod read;
mod store;
mod v1;
mod write;

pub(crate) use read::read;
pub use write::{SnapshotWriter, write_snapshot};

/// The view that a snapshot opens in, as the screen's own names and values.
pub type SavedView = Vec<(String, String)>;

const MAGIC: &[u8; 8] = b"IORTOP\0\0";
const VERSION: u32 = 1;

pub(crate) fn begins(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}
