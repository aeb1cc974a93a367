//! How much memory a reader may fill.

use iortop_profile::Bytes;
use iortop_profile::model::{Builder, Profile};

use crate::error::{Problem, ReadError};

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
