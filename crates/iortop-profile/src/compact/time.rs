//! Merges old segments into longer ones.
//!
//! A merged segment holds exactly those that start within one slot, and a slot is 2^n seconds of
//! the clock. So however two copies of a capture were compacted, each segment of one lies within a
//! segment of the other or is made of whole ones, and merging the copies counts each call once.

use std::sync::Arc;

use super::rewrite::join;
use crate::model::Segment;
use crate::{Nanos, Timestamp};

/// The segments of one source, in order.
pub(super) type Track = Vec<Arc<Segment>>;

/// The longest slot is 2^30 s. At each end, a source has at most one segment of each length.
const LEVELS: u32 = 30;
pub(super) const MOST_WITHOUT_GAPS: usize = 2 * LEVELS as usize + 2;

pub(super) struct Merging {
    /// A merged segment is at least this many times as old as it is long.
    pub fineness: u64,
    /// The most memory that the parts of one merged segment may hold.
    pub batch: usize,
    /// Also merges slots that have gaps, at the cost of the promise above.
    pub across_gaps: bool,
}

impl Merging {
    pub fn apply(&self, track: &mut Track) {
        let end = track.last().map(|last| last.span().end).unwrap_or_default();
        let mut rest = std::collections::VecDeque::from(std::mem::take(track));
        while !rest.is_empty() {
            let before = track.last().map(|before| &**before);
            let length = self.longest_run(before, rest.make_contiguous(), end);
            track.push(join(&Track::from_iter(rest.drain(..length))));
        }
    }

    /// How many of the first segments of `rest` make up a whole slot.
    fn longest_run(
        &self,
        before: Option<&Segment>,
        rest: &[Arc<Segment>],
        end: Timestamp,
    ) -> usize {
        let start = rest[0].span().start;
        if self.across_gaps {
            return rest.iter().take_while(|it| it.is_timed() == rest[0].is_timed()).count();
        }
        // Unless it follows another at once, a segment that is not here may start earlier in its slot.
        let previous = before.map(Segment::span).filter(|span| span.end == start);
        let (mut best, mut length, mut memory) = (1, 1, rest[0].memory());
        for width in (1..=LEVELS).map(|level| Nanos::SECOND.0 << level) {
            let slot_start = Timestamp(start.0 / width * width);
            let slot_end = slot_start + Nanos(width);
            let is_first = previous.map_or(start == slot_start, |span| span.start < slot_start);
            if !is_first || end.since(slot_end).0 < width.saturating_mul(self.fineness) {
                break;
            }
            while let Some(next) = rest.get(length).filter(|next| next.span().start < slot_end) {
                memory += next.memory();
                if next.span().start != rest[length - 1].span().end || memory > self.batch {
                    return best;
                }
                length += 1;
            }
            if rest[length - 1].span().end < slot_end {
                break;
            }
            best = length;
        }
        best
    }
}
