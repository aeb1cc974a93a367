//! The weights of imported flame graphs, which may have decimals.

use std::ops::Add;

use crate::error::{Problem, ReadError};

/// In billionths, so that whole numbers stay exact and decimals add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Weight(u128);

const ONE: u128 = 1_000_000_000;

impl Weight {
    pub(super) fn whole(value: u64) -> Self {
        Self(u128::from(value) * ONE)
    }

    pub(super) fn decimal(value: f64) -> Option<Self> {
        let fraction = (value.fract() * ONE as f64).round() as u128;
        (0.0..u64::MAX as f64).contains(&value).then(|| Self::whole(value as u64) + Self(fraction))
    }

    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        match text.parse() {
            Ok(whole) => Some(Self::whole(whole)),
            Err(_) => Self::decimal(text.parse().ok()?),
        }
    }

    /// Good enough to rank by.
    pub(super) fn approximate(self) -> f32 {
        (self.0 as f64 / ONE as f64) as f32
    }

    pub(super) fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// Whether this is at least `parts`, allowing for the rounding of whoever wrote decimals.
    pub(super) fn covers(self, parts: Self) -> bool {
        let exact = self.0.is_multiple_of(ONE) && parts.0.is_multiple_of(ONE);
        parts.minus(self).0 <= if exact { 0 } else { self.0 / 1000 }
    }
}

impl Add for Weight {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// Makes weights whole, and keeps track of what that changes.
#[derive(Debug, Default)]
pub(super) struct Rounding {
    total: Weight,
    moved: Weight,
}

impl Rounding {
    pub(super) fn round(&mut self, weight: Weight) -> u64 {
        let whole = u64::try_from(weight.0.saturating_add(ONE / 2) / ONE).unwrap_or(u64::MAX);
        self.total = self.total + weight;
        self.moved = self.moved + Weight(weight.0.abs_diff(Weight::whole(whole).0));
        whole
    }

    /// What both have changed together.
    pub(super) fn and(&self, other: &Self) -> Self {
        Self { total: self.total + other.total, moved: self.moved + other.moved }
    }

    /// A warning if any weight was changed; an error if the picture was.
    pub(super) fn verdict(&self) -> Result<Option<String>, ReadError> {
        if self.moved.0 > self.total.0 / 100 {
            return Err(Problem::Fractions.into());
        }
        Ok((self.moved.0 > 0).then(|| "its weights were rounded to whole numbers".to_owned()))
    }
}
