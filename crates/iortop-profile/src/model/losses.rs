//! The calls that were counted, but without all that iortop usually knows of a call.

use std::fmt;

use crate::words::Percent;

/// Stands for a name that a capture has lost: a whole path, a file in a directory, or a thread.
pub const UNNAMED: &str = "[unnamed]";

/// The one frame of the stack of a call whose stack was wanted, and not taken.
pub const NOT_SAMPLED: &str = "[not sampled]";

/// What a call can be counted without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// The name of its file. Its directory may still be known.
    Name,
    /// Who made it.
    Process,
    /// Which thread of its process made it.
    Thread,
    /// How long it took.
    Time,
}

impl Missing {
    /// Every one.
    pub const ALL: &[Self] = &[Self::Name, Self::Process, Self::Thread, Self::Time];

    /// What messages and snapshots call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Process => "process",
            Self::Thread => "thread",
            Self::Time => "time",
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How many calls lost what. The notes of their source say why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// All calls, whether they lost anything or not.
    pub calls: u64,
    pub(super) missing: [u64; Missing::ALL.len()],
}

impl Losses {
    /// Each thing that a call can lose, with the share of all calls that have, from 0 to 1.
    pub fn shares(self) -> impl Iterator<Item = (Missing, f64)> {
        let share = move |calls: u64| calls as f64 / self.calls.max(1) as f64;
        Missing::ALL.iter().copied().zip(self.missing.map(share))
    }

    /// How many of the calls lost `what`.
    pub fn without_mut(&mut self, what: Missing) -> &mut u64 {
        &mut self.missing[what as usize]
    }

    /// Adds those of other calls.
    pub fn merge(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        for (sum, more) in self.missing.iter_mut().zip(other.missing) {
            *sum = sum.saturating_add(more);
        }
    }

    /// `12% of the calls lost their name, 3% their time`; `None` if none has lost anything.
    pub fn sentence(self) -> Option<String> {
        let mut shares = self.shares().filter(|(_, share)| *share > 0.0);
        let (first, share) = shares.next()?;
        let rest: String =
            shares.map(|(what, share)| format!(", {} their {what}", Percent(share))).collect();
        Some(format!("{} of the calls lost their {first}{rest}", Percent(share)))
    }
}

impl std::iter::Sum for Losses {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum.merge(part));
        sum
    }
}
