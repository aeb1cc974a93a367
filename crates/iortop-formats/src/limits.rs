//! The limits that every reader keeps to. `docs/formats.md` states them.

use iortop_profile::Bytes;

use crate::error::{Problem, ReadError};

/// The longest line of folded stacks, JSON string or gob string.
pub(crate) const TEXT: usize = 1 << 20;
/// The longest item of a snapshot. It has room for any name that an import lets through.
pub(crate) const ITEM: usize = 2 << 20;
/// The deepest imported stack.
pub(crate) const DEPTH: usize = 10_000;
/// The deepest path or stack of a snapshot. It has room for two paths of the kernel's, joined.
pub(crate) const STORED_DEPTH: usize = 16_384;
/// How many compressors may be wrapped around a file.
pub(crate) const LAYERS: usize = 3;
/// The largest import, decompressed. A snapshot may be of any length, as it is compacted on the way.
pub(crate) const IMPORT: u64 = 4 << 30;
/// A file may decompress to this much, and to [`EXPANSION`] times its own size on top.
pub(crate) const FREE_EXPANSION: u64 = 256 << 20;
pub(crate) const EXPANSION: u64 = 1000;

/// The memory that one segment or one import may take before it can be compacted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room(Bytes);

impl Room {
    const LEAST: Bytes = Bytes(1 << 30);

    pub(crate) fn with_budget(budget: Bytes) -> Self {
        Self(budget.max(Self::LEAST))
    }

    pub(crate) fn check(self, held: usize) -> Result<(), ReadError> {
        if held as u64 > self.0.0 { Err(Problem::NoRoom(self.0.0 >> 20).into()) } else { Ok(()) }
    }
}
