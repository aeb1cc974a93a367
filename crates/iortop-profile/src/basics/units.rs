//! Numbers that carry their unit. Sums saturate, because figures also come from untrusted files.

use std::ops::{Add, AddAssign};

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }
    };
}

quantity! {
    /// A length of time, in nanoseconds.
    Nanos
}
quantity! {
    /// An amount of data.
    Bytes
}

/// A change in the space that files take, in bytes. It is negative where they shrank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Growth(pub i64);

impl Growth {
    /// The change from `before` to `after`.
    pub fn between(before: Bytes, after: Bytes) -> Self {
        let change = i128::from(after.0) - i128::from(before.0);
        Self(change.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    /// What was gained: nothing, if it is negative.
    pub fn gain(self) -> Bytes {
        Bytes(self.0.max(0).cast_unsigned())
    }
}

impl Add for Growth {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Nanos {
    /// One second.
    pub const SECOND: Self = Self(1_000_000_000);

    /// 24 hours.
    pub const DAY: Self = Self(86_400 * Self::SECOND.0);

    /// The same length in seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

/// A moment, in nanoseconds since the Unix epoch. A capture reads the wall clock once and counts
/// on from there, so its timestamps never jump.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// The time from `earlier` to this moment, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Nanos {
        Nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Nanos> for Timestamp {
    type Output = Self;
    fn add(self, length: Nanos) -> Self {
        Self(self.0.saturating_add(length.0))
    }
}

/// The time from `start` up to, and not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// Its first moment.
    pub start: Timestamp,
    /// The moment after its last.
    pub end: Timestamp,
}

impl Span {
    /// Zero if it ends before it starts.
    pub fn length(self) -> Nanos {
        self.end.since(self.start)
    }

    /// The shortest span that holds both.
    pub fn union(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Whether a query over this span counts a segment of `other`. An import's, which has no times,
    /// is in none.
    pub fn touches(self, other: Self) -> bool {
        let starts_within = (self.start..self.end).contains(&other.start);
        other != Self::default() && (starts_within || self.overlap(other).0 > 0)
    }

    /// How much time lies in both.
    pub fn overlap(self, other: Self) -> Nanos {
        self.end.min(other.end).since(self.start.max(other.start))
    }
}

/// A process or thread id, in the PID namespace that iortop ran in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pid(pub u32);

impl std::fmt::Display for Pid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// Adds `more` to `sum`, which stays unknown only while every part is.
#[inline]
pub(crate) fn add_known<T: Copy + Default + Add<Output = T>>(sum: &mut Option<T>, more: Option<T>) {
    if let Some(more) = more {
        *sum = Some(sum.unwrap_or_default() + more);
    }
}
