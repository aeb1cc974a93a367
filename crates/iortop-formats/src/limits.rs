//! The limits that every reader keeps to. `docs/formats.md` states them.

use iortop_profile::Bytes;

/// The longest line of folded stacks, JSON string or gob string.
pub(crate) const TEXT: usize = 1 << 20;
/// How far to look for the signs of a kind of file: past the end of the longest line.
pub(crate) const HEAD: usize = 2 * TEXT;
/// The longest item of a snapshot of version 1. It has room for any name of an import.
pub(crate) const ITEM: usize = 2 << 20;
/// The longest block of a table in version 2. One that is nearly full has room for such an item.
pub(crate) const BLOCK: usize = 3 << 20;
/// The longest tag, or name of a field or metric.
pub(crate) const WORD: usize = 64;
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
