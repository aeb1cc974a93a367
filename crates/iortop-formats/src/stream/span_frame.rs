//! The frame before each segment of a snapshot, which gives its time without any decompression.
//! It is what zstd calls skippable, so other programs pass over it.

use iortop_profile::{Span, Timestamp};
use twox_hash::XxHash3_128;

/// One of the sixteen numbers that begin a skippable frame.
pub(super) const MAGIC: &[u8; 4] = b"\x59\x2a\x4d\x18";
pub(super) const LENGTH: usize = 28;

pub(crate) fn encode(span: Span) -> Vec<u8> {
    around(&[span.start.0.to_le_bytes(), span.end.0.to_le_bytes()].concat())
}

/// Whether `bytes` start with one that has no damage.
pub(super) fn is_whole(bytes: &[u8]) -> bool {
    bytes.get(8..LENGTH - 4).is_some_and(|times| bytes.starts_with(&around(times)))
}

/// The span of the one that `bytes` start with, if that has no damage.
pub(super) fn decode(bytes: &[u8]) -> Option<Span> {
    let time = |at: usize| Some(Timestamp(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?)));
    Some(Span { start: time(8)?, end: time(16)? }).filter(|_| is_whole(bytes))
}

fn around(times: &[u8]) -> Vec<u8> {
    let (length, checksum) = (LENGTH as u32 - 8, XxHash3_128::oneshot(times) as u32);
    [MAGIC, &length.to_le_bytes(), times, &checksum.to_le_bytes()].concat()
}
