//! The limits that every reader keeps to. `docs/formats.md` states them.

use iortop_profile::Bytes;
use iortop_profile::model::{Builder, Profile};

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
/// A snapshot gets this in its place. zstd reaches no more, so all that iortop wrote opens.
pub(crate) const SNAPSHOT_EXPANSION: u64 = 32_768;

/// The most earlier output that zstd may keep as it decompresses. Plain `zstd --long` needs just
/// over 128 MiB, which every command's share of the default budget allows.
pub(crate) fn window(budget: Bytes) -> Bytes {
    Bytes(budget.0.saturating_mul(4).clamp(16 << 20, budget.0.max(130 << 20)))
}

/// The memory that one segment or one import may take while it is read. Beyond it, it is folded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room(u64);

impl Room {
    /// A few of the longest items must fit.
    const LEAST: u64 = 8 << 20;

    /// For what is to be added to `profile`. It is more than the budget, since a segment is about
    /// twice as large while it is built.
    pub(crate) fn beside(profile: &Profile, budget: Bytes) -> Self {
        let whole = budget.0.saturating_add(budget.0.min(40 << 20));
        Self(whole.saturating_sub(profile.memory() as u64 / 2).max(Self::LEAST))
    }

    /// One of so many equal parts.
    pub(crate) fn part(self, of: u64) -> Self {
        Self(self.0 / of)
    }

    pub(crate) fn limit(self) -> Bytes {
        Bytes(self.0)
    }

    pub(crate) fn bytes(self) -> usize {
        self.0.try_into().unwrap_or(usize::MAX)
    }

    /// For what cannot be folded.
    pub(crate) fn check(self, held: usize) -> Result<(), ReadError> {
        self.require(held <= self.bytes())
    }

    pub(crate) fn require(self, fits: bool) -> Result<(), ReadError> {
        if fits { Ok(()) } else { Err(Problem::NoRoom(self.0 >> 20).into()) }
    }

    /// Folds `rows` if they have outgrown it. Their ids mean nothing after that.
    pub(crate) fn fit(self, rows: &mut Builder) -> Result<(), ReadError> {
        self.require(rows.fit(self.limit()))
    }
}
