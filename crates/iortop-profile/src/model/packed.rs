//! Figures as bytes: about a dozen for a row of one call, where [`Figures`] takes 200.
//!
//! A record is a word of flags, then the count, the sums that are known, and the histograms, all as
//! LEB128. What follows from the rest (the maximum and the histograms of a single call) is left out.

use super::partial::Partial;
use crate::model::{Causes, Figures, Totals};
use crate::store::{heap, narrow};
use crate::{Bytes, Histogram, Nanos, Op};

/// Where a record starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PackedAt(u32);

/// Records, one after the other.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Packed(Vec<u8>);

const MAX_IS_TIME: u16 = 1;
const MAX_FOLLOWS: u16 = 1 << 1;
const LATENCY_IS_TIME: u16 = 1 << 2;
const LATENCIES_FOLLOW: u16 = 1 << 3;
const GAP_IS_SUM: u16 = 1 << 4;
const GAPS_FOLLOW: u16 = 1 << 5;
/// From this bit on, the flags say which sums are known.
const FIRST_SUM: u16 = 6;
const _: () = assert!(FIRST_SUM as usize + Figures::SUMS.len() <= 16, "widen the flags");

/// Moves the sign to the lowest bit, so that a small negative number is short too.
fn zigzag(signed: u64) -> u64 {
    signed << 1 ^ (signed >> 63).wrapping_neg()
}

#[inline(always)]
fn unzigzag(stored: u64) -> u64 {
    stored >> 1 ^ (stored & 1).wrapping_neg()
}

impl Packed {
    pub fn push(&mut self, figures: &Figures) -> PackedAt {
        let at = self.0.len();
        self.0.extend([0, 0]);
        self.put(figures.count);
        self.put(figures.sequential);
        self.put(figures.file_size.0);
        let (mut flags, mut bit) = (0, FIRST_SUM);
        figures.for_each_sum(|metric, sum| {
            if let Some(sum) = sum {
                flags |= 1 << bit;
                self.put(if metric.is_signed() { zigzag(sum) } else { sum });
            }
            bit += 1;
        });
        match figures.max {
            max if max == figures.time => flags |= MAX_IS_TIME,
            Some(max) => {
                flags |= MAX_FOLLOWS;
                self.put(max.0);
            }
            None => {}
        }
        flags |= self.put_histogram(&figures.latencies, figures.time, LATENCY_IS_TIME);
        flags |= self.put_histogram(&figures.gaps, figures.gap, GAP_IS_SUM);
        self.0[at..at + 2].copy_from_slice(&flags.to_le_bytes());
        PackedAt(narrow(at))
    }

    /// Returns the flag `implied`, the one after it if buckets were written, or none.
    #[inline]
    fn put_histogram(&mut self, histogram: &Histogram, sum: Option<Nanos>, implied: u16) -> u16 {
        if sum.is_some_and(|sum| histogram.is_only(sum)) {
            return implied;
        }
        if histogram.is_empty() {
            return 0;
        }
        let mut previous = 0;
        histogram.buckets().for_each(|(bucket, count)| {
            self.put(count);
            self.put((bucket - previous).into());
            previous = bucket;
        });
        self.put(0);
        implied << 1
    }

    /// Adds a copy of the figures at `at` in `other`.
    pub fn copy(&mut self, other: &Self, at: PackedAt) -> PackedAt {
        let mut reader = other.reader(at);
        let whole = reader.0;
        let flags = reader.flags();
        let numbers = 3 + (flags >> FIRST_SUM).count_ones() + (flags & MAX_FOLLOWS).count_ones();
        (0..numbers).for_each(|_| _ = reader.number());
        for _ in 0..(flags & (LATENCIES_FOLLOW | GAPS_FOLLOW)).count_ones() {
            reader.buckets(|_, _| ());
        }
        let to = PackedAt(narrow(self.0.len()));
        self.0.extend_from_slice(&whole[..whole.len() - reader.0.len()]);
        to
    }

    #[inline]
    pub fn push_totals(&mut self, totals: &Totals) -> PackedAt {
        let at = PackedAt(narrow(self.0.len()));
        let op = totals.op.map_or(0, |op| op as u16 + 1);
        let mut flags = op << 8 | u16::from(totals.deleted) << 7 | u16::from(totals.uncounted) << 6;
        flags |= u16::from(totals.partial.0) << 3;
        let counts = [totals.errors, totals.misses, totals.syncs];
        counts.iter().enumerate().for_each(|(bit, n)| flags |= u16::from(n.is_some()) << bit);
        self.0.extend(flags.to_le_bytes());
        counts.into_iter().flatten().for_each(|count| self.put(count));
        [totals.transfers, totals.measured_read.0].into_iter().for_each(|number| self.put(number));
        let times = &totals.causes.0;
        let mut left = times.iter().rfold(0, |causes, time| causes << 1 | u64::from(time.0 > 0));
        self.put(left);
        while left != 0 {
            self.put(times[left.trailing_zeros() as usize].0);
            left &= left - 1;
        }
        self.push(&totals.figures);
        at
    }

    #[inline]
    fn put(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn reader(&self, at: PackedAt) -> Reader<'_> {
        Reader(&self.0[at.0 as usize..])
    }

    pub fn figures(&self, at: PackedAt) -> Figures {
        self.reader(at).figures(true)
    }

    /// The figures without their histograms.
    #[inline(always)]
    pub fn sums(&self, at: PackedAt) -> Figures {
        self.reader(at).sums().1
    }

    /// The figures, whose histograms go straight into those of `into` and so need no memory.
    #[inline(always)]
    pub fn sums_spilling(&self, at: PackedAt, into: &mut Figures) -> Figures {
        let mut reader = self.reader(at);
        let (flags, sums) = reader.sums();
        reader.histograms(flags, [sums.time, sums.gap], into);
        sums
    }

    /// Reading the histograms takes most of the time, so it is optional.
    #[inline(always)]
    pub fn totals(&self, at: PackedAt, histograms: bool) -> Totals {
        let mut reader = self.reader(at);
        let flags = reader.flags();
        Totals {
            partial: Partial(flags as u8 >> 3 & 7),
            op: usize::from(flags >> 8).checked_sub(1).map(|op| Op::ALL[op]),
            deleted: flags & 1 << 7 != 0,
            uncounted: flags & 1 << 6 != 0,
            errors: reader.optional(flags, 0),
            misses: reader.optional(flags, 1),
            syncs: reader.optional(flags, 2),
            transfers: reader.number(),
            measured_read: Bytes(reader.number()),
            causes: reader.causes(),
            figures: reader.figures(histograms),
        }
    }

    pub fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }

    pub fn memory(&self) -> usize {
        heap(&self.0)
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    #[inline]
    fn byte(&mut self) -> u8 {
        let byte = self.0[0];
        self.0 = &self.0[1..];
        byte
    }

    fn flags(&mut self) -> u16 {
        u16::from_le_bytes([self.byte(), self.byte()])
    }

    #[inline]
    fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte();
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number;
            }
            shift += 7;
        }
    }

    #[inline]
    fn optional(&mut self, flags: u16, bit: u16) -> Option<u64> {
        (flags & 1 << bit != 0).then(|| self.number())
    }

    /// Every query decodes every row, and copying the result out of a call costs a tenth of its time.
    #[inline(always)]
    fn sums(&mut self) -> (u16, Figures) {
        let flags = self.flags();
        let (count, sequential, file_size) = (self.number(), self.number(), Bytes(self.number()));
        let mut sums = Figures { count, sequential, file_size, ..Figures::default() };
        let mut bit = FIRST_SUM;
        sums.replace_sums(|metric, _| {
            bit += 1;
            let sum = self.optional(flags, bit - 1)?;
            Some(if metric.is_signed() { unzigzag(sum) } else { sum })
        });
        sums.max = match flags {
            _ if flags & MAX_IS_TIME != 0 => sums.time,
            _ => (flags & MAX_FOLLOWS != 0).then(|| Nanos(self.number())),
        };
        (flags, sums)
    }

    /// A bit for each cause that has time, and then those times.
    #[inline(always)]
    fn causes(&mut self) -> Causes {
        let (mut causes, mut left) = (Causes::default(), self.number());
        while left != 0 {
            causes.0[left.trailing_zeros() as usize] = Nanos(self.number());
            left &= left - 1;
        }
        causes
    }

    #[inline(always)]
    fn figures(&mut self, histograms: bool) -> Figures {
        let (flags, mut figures) = self.sums();
        if histograms {
            self.histograms(flags, [figures.time, figures.gap], &mut figures);
        }
        figures
    }

    fn histograms(&mut self, flags: u16, [time, gap]: [Option<Nanos>; 2], into: &mut Figures) {
        let both =
            [(&mut into.latencies, time, LATENCY_IS_TIME), (&mut into.gaps, gap, GAP_IS_SUM)];
        for (histogram, sum, implied) in both {
            match sum {
                Some(sum) if flags & implied != 0 => histogram.record(sum),
                _ if flags & implied << 1 != 0 => self.buckets(|b, n| histogram.add(b, n)),
                _ => {}
            }
        }
    }

    fn buckets(&mut self, mut each: impl FnMut(u16, u64)) {
        let mut bucket = 0;
        while let count @ 1.. = self.number() {
            bucket += self.number() as u16;
            each(bucket, count);
        }
    }
}
