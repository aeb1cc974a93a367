//! iortop's own file. `docs/snapshot.md` specifies it.
//!
//! ```text
//! ┌ zstd frame ───────────┐┌ zstd frame ────────────────────┐   ┌ zstd frame ┐
//! │ magic  version  Header││ Segment  paths  frames … calls │ … │ End        │
//! └───────────────────────┘└────────────────────────────────┘   └────────────┘
//! ```
//!
//! Each frame has a checksum and is written whole, so a cut or damage costs only the frames that it
//! touches. The content is postcard, which is written and read an item at a time: neither side ever
//! holds a segment's bytes.

mod ids;
mod items;
mod load;
mod parts;
mod read;
mod sources;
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

/// Whether `head` starts with a segment, as a snapshot does that has lost its header.
pub(crate) fn begins_with_segment(head: &[u8]) -> bool {
    // Any bytes could pass for numbers, but few for two moments of this century, within a year.
    const YEAR: u64 = 365 * 86_400 * iortop_profile::Nanos::SECOND.0;
    match postcard::from_bytes(head) {
        Ok(v1::Record::Segment(segment)) => {
            let is_timed = (30 * YEAR..130 * YEAR).contains(&segment.start)
                && (segment.start..segment.start + YEAR).contains(&segment.end);
            let is_import = segment.source.is_some_and(|it| !it.lacks_fields.is_empty());
            is_timed || is_import && segment.end == 0
        }
        _ => false,
    }
}
