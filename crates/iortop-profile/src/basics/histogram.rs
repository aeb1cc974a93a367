//! A histogram of durations that can be merged without loss.

use std::fmt;
use std::ops::RangeInclusive;

use crate::Nanos;

const FEW: usize = 3;

/// Counts of durations. Below 8 ns a bucket is one nanosecond; from there each doubling has 8.
#[derive(Clone)]
pub struct Histogram {
    counts: Counts,
}

#[derive(Clone)]
enum Counts {
    /// In rising order, the unused places last and all zeros. Most rows never need more.
    Few([(u16, u32); FEW]),
    /// Every bucket from `first` on, so that counting is one addition.
    Dense { first: u16, counts: Box<[u64]> },
    /// Only the buckets that are not empty, for one that is no longer counting.
    Sparse(Box<[(u16, u32)]>),
}

impl Histogram {
    /// How many buckets there are.
    pub const BUCKETS: u16 = 496;

    /// The bucket that `value` falls in.
    #[inline]
    pub fn bucket_of(value: Nanos) -> u16 {
        match value.0.checked_ilog2() {
            Some(log @ 3..) => ((log - 2) * 8) as u16 + ((value.0 >> (log - 3)) & 7) as u16,
            _ => value.0 as u16,
        }
    }

    /// The least and the greatest value of `bucket`.
    pub fn bounds(bucket: u16) -> RangeInclusive<Nanos> {
        let bucket = u64::from(bucket.min(Self::BUCKETS - 1));
        let Some(shift) = (bucket / 8).checked_sub(1) else { return Nanos(bucket)..=Nanos(bucket) };
        let least = (8 + bucket % 8) << shift;
        Nanos(least)..=Nanos(least + ((1 << shift) - 1))
    }

    /// The value that stands for `bucket`. It is within 6.25 % of any other in it.
    pub fn middle(bucket: u16) -> Nanos {
        let bounds = Self::bounds(bucket);
        Nanos(bounds.start().0.midpoint(bounds.end().0))
    }

    /// One with these buckets and counts. A long list in rising order is kept as it is, which is far
    /// quicker than to [`add`](Self::add) each.
    pub fn of_buckets(buckets: impl ExactSizeIterator<Item = (u16, u64)>) -> Self {
        let (mut histogram, is_long) = (Self::default(), buckets.len() > FEW);
        let mut listed = Vec::with_capacity(if is_long { buckets.len() } else { 0 });
        for (bucket, count) in buckets {
            let is_next =
                bucket < Self::BUCKETS && listed.last().is_none_or(|&(last, _)| last < bucket);
            match u32::try_from(count) {
                Ok(count @ 1..) if is_long && is_next => listed.push((bucket, count)),
                _ => histogram.add(bucket, count),
            }
        }
        if listed.is_empty() {
            return histogram;
        }
        let mut sparse = Self { counts: Counts::Sparse(listed.into()) };
        sparse.merge(&histogram);
        sparse
    }

    /// Counts one value.
    #[inline]
    pub fn record(&mut self, value: Nanos) {
        self.add(Self::bucket_of(value), 1);
    }

    /// Counts `count` more values in `bucket`. A bucket past the last is the last.
    #[inline]
    pub fn add(&mut self, bucket: u16, count: u64) {
        if let Counts::Dense { first, counts } = &mut self.counts
            && let Some(sum) = counts.get_mut(usize::from(bucket.wrapping_sub(*first)))
        {
            *sum = sum.saturating_add(count);
        } else if let (Counts::Few([first @ (_, 0), ..]), 1, ..Self::BUCKETS) =
            (&mut self.counts, count, bucket)
        {
            *first = (bucket, 1);
        } else if count > 0 {
            self.insert(bucket.min(Self::BUCKETS - 1), count);
        }
    }

    fn insert(&mut self, bucket: u16, count: u64) {
        if let Counts::Few(few) = &mut self.counts
            && let Some(at) = few.iter().position(|&(other, count)| count == 0 || other >= bucket)
            && let Ok(count) = u32::try_from(count)
        {
            if few[at].0 == bucket || few[at].1 == 0 {
                if let Some(sum) = few[at].1.checked_add(count) {
                    few[at] = (bucket, sum);
                    return;
                }
            } else if few[FEW - 1].1 == 0 {
                few.copy_within(at..FEW - 1, at + 1);
                few[at] = (bucket, count);
                return;
            }
        }
        let (low, high) =
            self.buckets().fold((bucket, bucket), |(low, high), (b, _)| (low.min(b), high.max(b)));
        // Two doublings to spare on each side make growing rare.
        let (first, end) = (low.saturating_sub(16), (high + 17).min(Self::BUCKETS));
        let mut counts = vec![0u64; usize::from(end - first)].into_boxed_slice();
        for (bucket, count) in self.buckets().chain([(bucket, count)]) {
            let sum = &mut counts[usize::from(bucket - first)];
            *sum = sum.saturating_add(count);
        }
        self.counts = Counts::Dense { first, counts };
    }

    /// Adds the values of another.
    pub fn merge(&mut self, other: &Self) {
        match &other.counts {
            Counts::Few(few) => {
                few.iter().for_each(|&(bucket, count)| self.add(bucket, count.into()))
            }
            _ => other.buckets().for_each(|(bucket, count)| self.add(bucket, count)),
        }
    }

    /// The buckets that are not empty, in rising order, with their counts.
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> + '_ {
        let (listed, first, dense): (&[_], _, &[_]) = match &self.counts {
            Counts::Few(listed) => (listed, 0, &[]),
            Counts::Sparse(listed) => (listed, 0, &[]),
            Counts::Dense { first, counts } => (&[], *first, counts),
        };
        let listed = listed.iter().map(|&(bucket, count)| (bucket, u64::from(count)));
        listed.chain((first..).zip(dense.iter().copied())).filter(|&(_, count)| count > 0)
    }

    /// Gives back the room that it keeps for counting on.
    pub(crate) fn shrink(&mut self) {
        let listed = self.buckets().map(|(bucket, count)| Some((bucket, count.try_into().ok()?)));
        if let (Counts::Dense { .. }, Some(listed)) = (&self.counts, listed.collect()) {
            self.counts = Counts::Sparse(listed);
        }
    }

    /// Whether it holds no value.
    pub fn is_empty(&self) -> bool {
        match &self.counts {
            Counts::Few([(_, count), ..]) => *count == 0,
            _ => self.buckets().next().is_none(),
        }
    }

    /// Whether it holds `value`'s bucket once, and nothing else.
    #[inline]
    pub(crate) fn is_only(&self, value: Nanos) -> bool {
        let bucket = Self::bucket_of(value);
        match &self.counts {
            Counts::Few(few) => few[0] == (bucket, 1) && few[1].1 == 0,
            _ => self.buckets().eq([(bucket, 1)]),
        }
    }

    /// How many values it holds.
    pub fn count(&self) -> u64 {
        self.buckets().fold(0, |sum, (_, count)| sum.saturating_add(count))
    }

    /// The least value that `percent` of the values do not exceed, within 7 %.
    pub fn percentile(&self, percent: u8) -> Option<Nanos> {
        let total: u128 = self.buckets().map(|(_, count)| u128::from(count)).sum();
        let rank = (total * u128::from(percent.min(100))).div_ceil(100);
        let mut seen = 0;
        self.buckets().find_map(|(bucket, count)| {
            seen += u128::from(count);
            (seen >= rank).then(|| Self::middle(bucket))
        })
    }

    /// The memory that it holds outside itself.
    pub(crate) fn heap(&self) -> usize {
        match &self.counts {
            Counts::Few(_) => 0,
            Counts::Sparse(listed) => size_of_val(&**listed),
            Counts::Dense { counts, .. } => size_of_val(&**counts),
        }
    }
}

impl Default for Histogram {
    #[inline]
    fn default() -> Self {
        Self { counts: Counts::Few([(0, 0); FEW]) }
    }
}

impl PartialEq for Histogram {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.counts, &other.counts) {
            (Counts::Few(own), Counts::Few(others)) => own == others,
            _ => self.buckets().eq(other.buckets()),
        }
    }
}

impl Eq for Histogram {}

impl fmt::Debug for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.buckets()).finish()
    }
}
