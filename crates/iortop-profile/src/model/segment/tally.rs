//! Summing a segment's rows.

use super::{Segment, StoredRow};
use crate::basics::meaning::Role;
use crate::model::metric::MetricSet;
use crate::model::totals::add_count;
use crate::model::{Field, Metric, Source, Totals};
use crate::{Nanos, Op};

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
        if recorded != MetricSet::ALL {
            sums.count *= u64::from(recorded.has(Metric::Count));
            sums.max.take_if(|_| !recorded.has(Metric::Max));
            sums.replace_sums(|metric, sum| sum.filter(|_| recorded.has(metric)));
        }
        totals.figures.merge_sums(&sums);
        totals.uncounted |= !recorded.has(Metric::Count);
        totals.deleted |= shape.deleted;
        totals.partial |= segment.partial(row, &sums);
        let calls_if = |is: bool| Some(if is { sums.count } else { 0 });
        if recorded.has(Metric::Errors) {
            let is_miss = shape.errno.is_some_and(|errno| segment.meaning(shape).expects(errno));
            add_count(&mut totals.errors, calls_if(shape.errno.is_some()));
            add_count(&mut totals.misses, calls_if(is_miss));
        }
        if recorded.has(Metric::Syncs) {
            add_count(&mut totals.syncs, calls_if(shape.op == Op::Sync));
        }
        totals.causes.add(shape.cause, sums.time.unwrap_or_default());
        let moves = matches!(shape.op, Op::Read | Op::Write | Op::Copy) && shape.errno.is_none();
        if moves && segment.meaning(shape).role() != Role::Fault {
            totals.transfers = totals.transfers.saturating_add(sums.count);
        }
        if sums.disk_read.is_some() {
            totals.measured_read += sums.read.unwrap_or_default();
        }
        if segment.source().records_field(Field::Op) {
            self.weigh(shape.op as usize, (sums.time.unwrap_or_default(), sums.count));
        }
    }

    /// Starts again. Most of `ops` is zero already.
    pub fn clear(&mut self) {
        self.seen_ops().for_each(|op| self.ops[op] = Default::default());
        (self.totals, self.seen) = Default::default();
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
