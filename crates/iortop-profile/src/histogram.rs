//! A histogram of durations that can be merged without loss.

use crate::Nanos;

/// Counts of durations. Below 8 ns a bucket is one nanosecond; from there each doubling has 8.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Histogram {}

impl Histogram {
    /// The bucket that `value` falls in.
    pub fn bucket_of(value: Nanos) -> u16 {
        match value.0.checked_ilog2() {
            Some(log @ 3..) => ((log - 2) * 8) as u16 + ((value.0 >> (log - 3)) & 7) as u16,
            _ => value.0 as u16,
        }
    }

    /// Counts `count` more values in `bucket`.
    pub fn add(&mut self, bucket: u16, count: u64) {
        todo!()
    }

    /// The buckets that are not empty, in rising order, with their counts.
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> + '_ {
        std::iter::empty()
    }
}
