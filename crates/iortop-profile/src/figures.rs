//! The figures of one call and of one row.

use crate::{Bytes, Histogram, Nanos};

/// One call's figures. `None` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub latency: Option<Nanos>,
    pub gap: Option<Nanos>,
    pub read: Bytes,
    pub write: Bytes,
    pub disk_read: Option<Bytes>,
    pub disk_write: Option<Bytes>,
    /// It began where the previous read or write of the file ended, or it appended.
    pub sequential: bool,
    pub file_size: Bytes,
}

/// One row's figures. A sum is `None` when none of its calls knew it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub count: u64,
    pub time: Option<Nanos>,
    pub max: Option<Nanos>,
    pub gap: Option<Nanos>,
    pub read: Option<Bytes>,
    pub write: Option<Bytes>,
    pub disk_read: Option<Bytes>,
    pub disk_write: Option<Bytes>,
    /// How many of the calls were sequential.
    pub sequential: u64,
    /// The largest size that the file was seen to have.
    pub file_size: Bytes,
    pub latencies: Histogram,
    pub gaps: Histogram,
}

/// Adds `more` to `sum`, which stays unknown only while every part is.
#[inline]
pub(crate) fn add_known<T: Copy + Default + std::ops::Add<Output = T>>(
    sum: &mut Option<T>,
    more: Option<T>,
) {
    if let Some(more) = more {
        *sum = Some(sum.unwrap_or_default() + more);
    }
}

impl Figures {
    /// Counts one more call.
    #[inline]
    pub fn record(&mut self, sample: &Sample) {
        self.count = self.count.saturating_add(1);
        if let Some(latency) = sample.latency {
            add_known(&mut self.time, Some(latency));
            self.max = self.max.max(Some(latency));
            self.latencies.record(latency);
        }
        if let Some(gap) = sample.gap {
            add_known(&mut self.gap, Some(gap));
            self.gaps.record(gap);
        }
        add_known(&mut self.read, Some(sample.read));
        add_known(&mut self.write, Some(sample.write));
        add_known(&mut self.disk_read, sample.disk_read);
        add_known(&mut self.disk_write, sample.disk_write);
        self.sequential = self.sequential.saturating_add(sample.sequential.into());
        self.file_size = self.file_size.max(sample.file_size);
    }

    pub fn merge(&mut self, other: &Self) {
        self.merge_sums(other);
        self.latencies.merge(&other.latencies);
        self.gaps.merge(&other.gaps);
    }

    /// Merges all but the histograms.
    #[inline]
    pub(crate) fn merge_sums(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        add_known(&mut self.time, other.time);
        self.max = self.max.max(other.max);
        add_known(&mut self.gap, other.gap);
        add_known(&mut self.read, other.read);
        add_known(&mut self.write, other.write);
        add_known(&mut self.disk_read, other.disk_read);
        add_known(&mut self.disk_write, other.disk_write);
        self.sequential = self.sequential.saturating_add(other.sequential);
        self.file_size = self.file_size.max(other.file_size);
    }

    pub(crate) fn shrink(&mut self) {
        self.latencies.shrink();
        self.gaps.shrink();
    }

    /// The memory that it holds outside itself.
    pub(crate) fn heap(&self) -> usize {
        self.latencies.heap() + self.gaps.heap()
    }
}
