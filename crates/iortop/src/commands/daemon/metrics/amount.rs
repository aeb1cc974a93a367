//! The value of one series.

use std::ops::AddAssign;

use iortop_profile::{Histogram, Nanos};

/// The upper bounds of a histogram's buckets, in seconds.
pub const BOUNDS: [f64; 10] =
    [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0, f64::INFINITY];

/// Calls, bytes or nanoseconds. They are summed as integers, so that weeks of them lose nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub sum: i128,
    /// For a histogram, the calls above the bound before each of [`BOUNDS`], up to that one.
    pub buckets: [u64; BOUNDS.len()],
}

impl Amount {
    pub fn of(sum: impl Into<i128>) -> Self {
        Self { sum: sum.into(), ..Self::default() }
    }

    pub fn of_latencies(time: Nanos, latencies: &Histogram) -> Self {
        let mut amount = Self::of(time.0);
        for (bucket, calls) in latencies.buckets() {
            let seconds = Histogram::middle(bucket).seconds();
            amount.buckets[BOUNDS.partition_point(|bound| *bound < seconds)] += calls;
        }
        amount
    }

    /// How much it matters beside the others of its family.
    pub fn weight(&self) -> f64 {
        self.sum.unsigned_abs() as f64
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        self.sum += more.sum;
        self.buckets.iter_mut().zip(more.buckets).for_each(|(calls, more)| *calls += more);
    }
}
