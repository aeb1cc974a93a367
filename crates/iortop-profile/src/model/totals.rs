//! The figures of a group of rows, and those derived from them.

use super::metric::MetricSet;
use super::partial::Partial;
use crate::basics::units::add_known;
use crate::model::{Causes, Figures, Metric, Source};
use crate::{Bytes, Histogram, Nanos, Op};

/// The figures of a group of rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// The sums and histograms of its rows.
    pub figures: Figures,
    /// Failed calls, the routine ones included.
    pub errors: Option<u64>,
    /// The failed calls that are routine answers, such as ENOENT.
    pub misses: Option<u64>,
    /// The calls that sync.
    pub syncs: Option<u64>,
    /// The reads, writes and copies that succeeded.
    pub transfers: u64,
    /// The bytes read by calls whose disk bytes are known.
    pub measured_read: Bytes,
    /// The operation that took the most time, or where that is unknown, made the most calls.
    pub op: Option<Op>,
    /// Some of the calls were on a deleted file.
    pub deleted: bool,
    /// No source of these rows counted calls.
    pub uncounted: bool,
    /// Where the time went.
    pub causes: Causes,
    pub(crate) partial: Partial,
}

impl Totals {
    /// The metric in its own unit (calls, nanoseconds or bytes), or `None` where it is unknown.
    /// Growth that is negative is 0 here: see [`Self::net`].
    pub fn get(&self, metric: Metric) -> Option<u64> {
        let figures = &self.figures;
        let nanos = |nanos: Option<Nanos>| nanos.map(|nanos| nanos.0);
        match metric {
            Metric::Count => (!self.uncounted).then_some(figures.count),
            Metric::Errors => self.errors,
            Metric::Syncs => self.syncs,
            Metric::Bytes => {
                let mut both = figures.read;
                add_known(&mut both, figures.write);
                both.map(|bytes| bytes.0)
            }
            // "At least 0" says nothing.
            Metric::DiskRead | Metric::DiskWrite => {
                figures.sum(metric).filter(|&sum| sum > 0 || !self.partial.has_unknown(metric))
            }
            Metric::Growth => figures.growth.map(|growth| growth.gain().0),
            Metric::P50 => nanos(self.percentile(50)),
            Metric::P99 => nanos(self.percentile(99)),
            Metric::Max => nanos(figures.max),
            _ => figures.sum(metric),
        }
    }

    /// The metric with its sign, or `None` where it is unknown.
    pub fn net(&self, metric: Metric) -> Option<i128> {
        match metric {
            Metric::Growth => self.figures.growth.map(|growth| growth.0.into()),
            _ => self.get(metric).map(i128::from),
        }
    }

    /// Whether the metric is a lower bound, because it is unknown for some of the rows.
    pub fn is_partial(&self, metric: Metric) -> bool {
        self.partial.has_unknown(metric) && self.get(metric).is_some()
    }

    /// A percentile of the latency. It is exact where it falls on the slowest call.
    pub fn percentile(&self, percent: u8) -> Option<Nanos> {
        let Figures { latencies, max, .. } = &self.figures;
        let near = latencies.percentile(percent)?;
        let is_slowest = u128::from(latencies.count()) * u128::from(100 - percent.min(100)) < 100;
        Some(match *max {
            Some(max) if is_slowest && Histogram::bucket_of(max) == Histogram::bucket_of(near) => {
                max
            }
            Some(max) => near.min(max),
            None => near,
        })
    }

    /// Whether all its rows are from captures of only the waits. An import without counts has a single metric.
    pub fn has_only_waits(&self) -> bool {
        self.uncounted && self.figures.blocked.is_some() && self.figures.time.is_some()
    }

    /// Whether there was any call or, where only the waits were recorded, any of those.
    pub fn has_calls(&self) -> bool {
        self.figures.count > 0 || self.has_only_waits() && self.figures.time > Some(Nanos(0))
    }

    /// ERR: the failed calls that are not routine.
    pub fn failures(&self) -> Option<u64> {
        Some(self.errors?.saturating_sub(self.misses.unwrap_or(0)))
    }

    /// SIZE: the bytes that a read, write or copy moved on average.
    pub fn size(&self) -> Option<Bytes> {
        self.get(Metric::Bytes)?
            .saturating_add(self.transfers / 2)
            .checked_div(self.transfers)
            .map(Bytes)
    }

    /// SEQ: the share of reads, writes and copies that were sequential, from 0 to 1.
    pub fn sequential(&self) -> Option<f64> {
        // Only a source that times each call also sees where it began.
        let known = self.transfers > 0 && !self.figures.latencies.is_empty();
        known.then(|| self.sequential_share())
    }

    pub(crate) fn sequential_share(&self) -> f64 {
        (self.figures.sequential as f64 / self.transfers as f64).min(1.0)
    }

    /// CACHED: the share of the bytes read that did not come from storage, from 0 to 1. Where
    /// [`Metric::DiskRead`] is [partial](Self::is_partial), it is of the reads that know theirs.
    pub fn cached(&self) -> Option<f64> {
        let is_comparable = self.measured_read.0 > 0 && !self.partial.has_compressed();
        let disk = self.get(Metric::DiskRead).filter(|_| is_comparable)?;
        Some((1.0 - disk as f64 / self.measured_read.0 as f64).max(0.0))
    }

    /// Adds another group. The operation is that of the side that took more time.
    pub fn merge(&mut self, other: &Self) {
        let weight =
            |totals: &Self| (totals.op.is_some(), totals.figures.time, totals.figures.count);
        if weight(other) > weight(self) {
            self.op = other.op;
        }
        self.figures.merge(&other.figures);
        self.uncounted = (self.uncounted || other.uncounted) && self.figures.count == 0;
        add_count(&mut self.errors, other.errors);
        add_count(&mut self.misses, other.misses);
        add_count(&mut self.syncs, other.syncs);
        self.transfers = self.transfers.saturating_add(other.transfers);
        self.measured_read += other.measured_read;
        self.deleted |= other.deleted;
        self.causes.merge(&other.causes);
        self.partial |= other.partial;
    }

    /// The totals of no calls: zero in each sum that one of `sources` records.
    pub(crate) fn zero<'a>(sources: impl Iterator<Item = &'a Source>) -> Self {
        let recorded = sources.map(Source::metrics).fold(MetricSet::default(), MetricSet::union);
        let zero = |metric| recorded.has(metric).then_some(0);
        let mut figures = Figures::default();
        figures.replace_sums(|metric, _| zero(metric));
        let (errors, syncs) = (zero(Metric::Errors), zero(Metric::Syncs));
        let is_timed = recorded.has(Metric::Time) && recorded.has(Metric::Blocked);
        let uncounted = is_timed && !recorded.has(Metric::Count);
        Self { figures, errors, misses: errors, syncs, uncounted, ..Self::default() }
    }
}

pub(super) fn add_count(sum: &mut Option<u64>, more: Option<u64>) {
    if let Some(more) = more {
        *sum = Some(sum.unwrap_or(0).saturating_add(more));
    }
}
