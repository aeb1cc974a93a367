//! How fine history is at each age, and how `--max-disk` is shared out.
//!
//! | of `--max-disk` | is for |
//! |---|---|
//! | 13/16 | finished pieces and incidents. Incidents take at most half of the whole |
//! | 1/16 | the piece that is being appended to |
//! | 1/16 | a finished piece that the keeper has not yet made room for |
//! | 1/16 | a new summary, or a folded piece while those that it was made from are still there |

use iortop_profile::{Bytes, Nanos, Timestamp};

use crate::budget::Budget;

pub const fn seconds(count: u64) -> Nanos {
    Nanos(count * Nanos::SECOND.0)
}

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// One step of coarseness. Each grain is a multiple of the one before, so segments nest.
#[derive(Debug, PartialEq, Eq)]
pub struct Tier {
    /// History gets here at this age.
    pub age: Nanos,
    /// A segment has those that start within one such stretch of the clock.
    pub grain: Nanos,
    /// And so has a piece.
    pub slot: Nanos,
    /// The grain of a piece's summary.
    pub summary: Nanos,
}

const fn tier(age: u64, grain: u64, slot: u64, summary: u64) -> Tier {
    Tier {
        age: seconds(age),
        grain: seconds(grain),
        slot: seconds(slot),
        summary: seconds(summary),
    }
}

pub const TIERS: [Tier; 5] = [
    tier(0, 1, 5 * MINUTE, 5 * MINUTE),
    tier(HOUR, 10, 30 * MINUTE, 10 * MINUTE),
    tier(3 * HOUR, MINUTE, 2 * HOUR, 30 * MINUTE),
    tier(DAY, 5 * MINUTE, 12 * HOUR, HOUR),
    tier(7 * DAY, HOUR, 2 * DAY, 12 * HOUR),
];

/// Whether both lie in the same stretch of the clock, when that is cut into `length`s.
pub fn share_slot(one: Timestamp, other: Timestamp, length: Nanos) -> bool {
    one.0 / length.0 == other.0 / length.0
}

/// The room that a file of this length takes.
pub fn on_disk(length: u64) -> Bytes {
    Bytes(length.max(1).next_multiple_of(4096))
}

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub keep: Nanos,
    pub max_disk: Bytes,
    pub budget: Budget,
}

impl Retention {
    /// The most that finished pieces and incidents may take.
    pub fn room(self) -> Bytes {
        Bytes(self.max_disk.0 / 16 * 13)
    }

    pub fn room_for_incidents(self) -> Bytes {
        Bytes(self.max_disk.0 / 2)
    }

    /// The most that one piece may take. It is in memory whole while it is folded.
    pub fn piece(self) -> Bytes {
        Bytes(self.max_disk.0 / 16).min(Bytes(self.budget.piece().0 / 2))
    }

    /// The most memory that a segment of this length may take, which is more than its room on disk. That of
    /// the long ones sets how large a week is, and how long it takes to open.
    pub fn segment(self, grain: Nanos) -> Bytes {
        let most = Bytes(self.max_disk.0 / 16);
        if grain == TIERS[0].grain { most } else { most.min(Bytes(128 << 10)) }
    }

    /// The most memory that the segments of an incident may take.
    pub fn incident(self) -> Bytes {
        self.budget.incident().min(Bytes(self.max_disk.0 / 2))
    }

    /// A piece is deleted whole, so it must be short beside `--keep`.
    pub fn slot(self, tier: &Tier) -> Nanos {
        let grains = (self.keep.0 / 8 / tier.grain.0).max(1);
        tier.slot.min(Nanos(grains * tier.grain.0))
    }
}
