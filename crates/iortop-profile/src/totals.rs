//! The figures of a group of rows, and those derived from them.

use crate::caveats::Caveats;
use crate::figures::add_known;
use crate::segment::StoredRow;
use crate::{Bytes, Figures, Histogram, Metric, Nanos, Op, Segment, Source};

/// The figures of a group of rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    pub figures: Figures,
    /// Failed calls, the routine ones included.
    pub errors: Option<u64>,
    /// The failed calls that are routine answers, such as ENOENT.
    pub misses: Option<u64>,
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
}

impl Totals {
    /// The metric in its own unit (calls, nanoseconds or bytes), or `None` where it is unknown.
    pub fn get(&self, metric: Metric) -> Option<u64> {
        let figures = &self.figures;
        let nanos = |nanos: Option<Nanos>| nanos.map(|nanos| nanos.0);
        let bytes = |bytes: Option<Bytes>| bytes.map(|bytes| bytes.0);
        // "At least 0" says nothing.
        let disk = |disk| bytes(disk).filter(|&sum| sum > 0 || !self.caveats().has_unknown(metric));
        match metric {
            Metric::Count => (!self.uncounted).then_some(figures.count),
            Metric::Errors => self.errors,
            Metric::Syncs => self.syncs,
            Metric::Time => nanos(figures.time),
            Metric::Gap => nanos(figures.gap),
            Metric::Read => bytes(figures.read),
            Metric::Write => bytes(figures.write),
            Metric::Bytes => {
                let mut both = figures.read;
                add_known(&mut both, figures.write);
                bytes(both)
            }
            Metric::DiskRead => disk(figures.disk_read),
            Metric::DiskWrite => disk(figures.disk_write),
            Metric::P50 => nanos(self.percentile(50)),
            Metric::P99 => nanos(self.percentile(99)),
            Metric::Max => nanos(figures.max),
        }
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
        let is_comparable = self.measured_read.0 > 0 && !self.caveats().has_compressed();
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
        self.add_caveats(other.caveats());
    }

    /// The totals of no calls: zero in each sum that one of `sources` records.
    pub(crate) fn zero<'a>(sources: impl Iterator<Item = &'a Source>) -> Self {
        let recorded = sources.fold(0, |recorded, source| recorded | Recorded::by(source).0);
        let zero = |metric| Recorded(recorded).has(metric).then_some(0);
        let figures = Figures {
            time: zero(Metric::Time).map(Nanos),
            gap: zero(Metric::Gap).map(Nanos),
            read: zero(Metric::Read).map(Bytes),
            write: zero(Metric::Write).map(Bytes),
            disk_read: zero(Metric::DiskRead).map(Bytes),
            disk_write: zero(Metric::DiskWrite).map(Bytes),
            ..Figures::default()
        };
        let (errors, syncs) = (zero(Metric::Errors), zero(Metric::Syncs));
        Self { figures, errors, misses: errors, syncs, ..Self::default() }
    }
}

fn add_count(sum: &mut Option<u64>, more: Option<u64>) {
    if let Some(more) = more {
        *sum = Some(sum.unwrap_or(0).saturating_add(more));
    }
}

/// The metrics that a source records, a bit for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Recorded(u16);

impl Recorded {
    const ALL: Self = Self(u16::MAX);

    pub fn by(source: &Source) -> Self {
        Self(source.lacks_metrics.iter().fold(Self::ALL.0, |all, &lack| all & !(1 << lack as u16)))
    }

    fn has(self, metric: Metric) -> bool {
        self.0 & 1 << metric as u16 != 0
    }

    fn hide_the_rest(self, sums: &mut Figures) {
        sums.count *= u64::from(self.has(Metric::Count));
        sums.time.take_if(|_| !self.has(Metric::Time));
        sums.max.take_if(|_| !self.has(Metric::Max));
        sums.gap.take_if(|_| !self.has(Metric::Gap));
        sums.read.take_if(|_| !self.has(Metric::Read));
        sums.write.take_if(|_| !self.has(Metric::Write));
        sums.disk_read.take_if(|_| !self.has(Metric::DiskRead));
        sums.disk_write.take_if(|_| !self.has(Metric::DiskWrite));
    }
}

/// Totals while they are being summed.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    totals: Totals,
    /// Time and calls by operation.
    ops: [(Nanos, u64); Op::ALL.len()],
    /// The operations that had a row, a bit for each.
    seen: u16,
}

impl Tally {
    pub fn add_row(&mut self, segment: &Segment, row: StoredRow) {
        let (totals, recorded, shape) = (&mut self.totals, segment.recorded, segment.shape(row));
        let mut sums = match recorded.has(Metric::P50) {
            true => segment.figures.sums_spilling(row.figures, &mut totals.figures),
            false => segment.figures.sums(row.figures),
        };
        if recorded != Recorded::ALL {
            recorded.hide_the_rest(&mut sums);
        }
        totals.figures.merge_sums(&sums);
        totals.uncounted |= !recorded.has(Metric::Count);
        totals.deleted |= shape.deleted;
        totals.add_caveats(Caveats::of_row(segment, shape, &sums));
        let calls_if = |is: bool| Some(if is { sums.count } else { 0 });
        if recorded.has(Metric::Errors) {
            let is_miss = shape.errno.is_some_and(|errno| segment.meaning(shape).expects(errno));
            add_count(&mut totals.errors, calls_if(shape.errno.is_some()));
            add_count(&mut totals.misses, calls_if(is_miss));
        }
        if recorded.has(Metric::Syncs) {
            add_count(&mut totals.syncs, calls_if(shape.op == Op::Sync));
        }
        if matches!(shape.op, Op::Read | Op::Write | Op::Copy) && shape.errno.is_none() {
            totals.transfers = totals.transfers.saturating_add(sums.count);
        }
        if sums.disk_read.is_some() {
            totals.measured_read += sums.read.unwrap_or_default();
        }
        if segment.source().records_field(crate::Field::Op) {
            self.weigh(shape.op as usize, (sums.time.unwrap_or_default(), sums.count));
        }
    }

    fn weigh(&mut self, op: usize, (time, calls): (Nanos, u64)) {
        self.seen |= 1 << op;
        self.ops[op] = (self.ops[op].0 + time, self.ops[op].1.saturating_add(calls));
    }

    fn seen_ops(&self) -> impl Iterator<Item = usize> + use<> {
        let rest = std::iter::successors(Some(self.seen), |seen| Some(seen & seen.wrapping_sub(1)));
        rest.take_while(|&seen| seen != 0).map(|seen| seen.trailing_zeros() as usize)
    }

    pub fn merge(&mut self, other: &Self) {
        self.totals.merge(&other.totals);
        other.seen_ops().for_each(|op| self.weigh(op, other.ops[op]));
    }

    /// The totals so far.
    pub fn totals(&mut self) -> &Totals {
        self.totals.op = self.seen_ops().max_by_key(|&op| self.ops[op]).map(|op| Op::ALL[op]);
        self.totals.uncounted &= self.totals.figures.count == 0;
        &self.totals
    }

    /// The totals; those of no rows at all are zero in what `sources` record.
    pub fn finish<'a>(mut self, sources: impl Iterator<Item = &'a Source>) -> Totals {
        match self.totals() {
            totals if *totals == Totals::default() => Totals::zero(sources),
            _ => self.totals,
        }
    }
}
