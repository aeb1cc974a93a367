//! The figures of one call and of one row.

use crate::basics::units::add_known;
use crate::model::{Meaning, Metric};
use crate::{Bytes, Growth, Histogram, Nanos};

/// One call's figures. `None` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// How long it took.
    pub latency: Option<Nanos>,
    /// How much of that is counted on the rows of other causes.
    pub apart: Nanos,
    /// How long a thread was off the CPU for it, on this row.
    pub blocked: Option<Nanos>,
    /// The time since its thread's previous call returned.
    pub gap: Option<Nanos>,
    /// The bytes that it read.
    pub read: Bytes,
    /// The bytes that it wrote.
    pub write: Bytes,
    /// What was fetched from storage for it.
    pub disk_read: Option<Bytes>,
    /// What was sent to storage for it.
    pub disk_write: Option<Bytes>,
    /// The change in the space that its file takes.
    pub growth: Option<Growth>,
    /// It began where the previous read or write of the file ended, or it appended.
    pub sequential: bool,
    /// The size of its file.
    pub file_size: Bytes,
}

/// Declares [`Figures`] with these sums, and all that treats every sum alike.
macro_rules! figures {
    ($($(#[$doc:meta])* $sum:ident: $unit:ident = $metric:ident,)*) => {
        /// One row's figures. A sum is `None` when none of its calls knew it.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Figures {
            /// How many calls there were.
            pub count: u64,
            $($(#[$doc])* pub $sum: Option<$unit>,)*
            /// The latency of the slowest call.
            pub max: Option<Nanos>,
            /// How many of the calls were sequential.
            pub sequential: u64,
            /// The largest size that the file was seen to have.
            pub file_size: Bytes,
            /// The latency of each call.
            pub latencies: Histogram,
            /// The gap before each call.
            pub gaps: Histogram,
        }

        impl Figures {
            /// The metrics that a row keeps a sum of.
            pub const SUMS: &[Metric] = &[$(Metric::$metric),*];

            /// One of [`Self::SUMS`] in its own unit. `None` if it is unknown, or none of them.
            /// One that [is signed](Metric::is_signed) is in two's complement.
            #[inline]
            pub fn sum(&self, metric: Metric) -> Option<u64> {
                match metric {
                    $(Metric::$metric => self.$sum.map(|sum| sum.0 as u64),)*
                    // `Totals::get` works these out.
                    Metric::Count | Metric::Errors | Metric::Syncs | Metric::Bytes => None,
                    Metric::P50 | Metric::P99 | Metric::Max => None,
                }
            }

            /// Sets one of [`Self::SUMS`]. Other metrics are not stored, and so cannot be set.
            #[inline]
            pub fn set_sum(&mut self, metric: Metric, sum: Option<u64>) {
                match metric {
                    $(Metric::$metric => self.$sum = sum.map(|sum| $unit(sum as _)),)*
                    _ => {}
                }
            }

            /// In the order of [`Self::SUMS`]. The compiler does not unroll a loop over them.
            #[inline(always)]
            pub(crate) fn for_each_sum(&self, mut each: impl FnMut(Metric, Option<u64>)) {
                $(each(Metric::$metric, self.sum(Metric::$metric));)*
            }

            /// Has `new` give each sum for its metric, in the order of [`Self::SUMS`].
            #[inline(always)]
            pub(crate) fn replace_sums(
                &mut self,
                mut new: impl FnMut(Metric, Option<u64>) -> Option<u64>,
            ) {
                $(self.set_sum(Metric::$metric, new(Metric::$metric, self.sum(Metric::$metric)));)*
            }

            /// Merges all but the histograms.
            #[inline(always)]
            pub(crate) fn merge_sums(&mut self, other: &Self) {
                self.count = self.count.saturating_add(other.count);
                $(add_known(&mut self.$sum, other.$sum);)*
                self.max = self.max.max(other.max);
                self.sequential = self.sequential.saturating_add(other.sequential);
                self.file_size = self.file_size.max(other.file_size);
            }
        }
    };
}

figures! {
    /// The time in the calls.
    time: Nanos = Time,
    /// The time between them.
    gap: Nanos = Gap,
    /// What they read.
    read: Bytes = Read,
    /// What they wrote.
    write: Bytes = Write,
    /// What was fetched from storage for them.
    disk_read: Bytes = DiskRead,
    /// What was sent to storage for them.
    disk_write: Bytes = DiskWrite,
    /// The time that threads were off the CPU for them.
    blocked: Nanos = Blocked,
    /// The net change in the space that their files take.
    growth: Growth = Growth,
}

impl Figures {
    /// Counts one more call.
    #[inline]
    pub fn record(&mut self, sample: &Sample) {
        let Sample {
            latency,
            apart,
            blocked,
            gap,
            read,
            write,
            disk_read,
            disk_write,
            growth,
            sequential,
            file_size,
        } = *sample;
        self.count = self.count.saturating_add(1);
        if let Some(latency) = latency {
            add_known(&mut self.time, Some(Nanos(latency.0.saturating_sub(apart.0))));
            self.max = self.max.max(Some(latency));
            self.latencies.record(latency);
        }
        if let Some(gap) = gap {
            add_known(&mut self.gap, Some(gap));
            self.gaps.record(gap);
        }
        add_known(&mut self.read, Some(read));
        add_known(&mut self.write, Some(write));
        add_known(&mut self.blocked, blocked);
        add_known(&mut self.disk_read, disk_read);
        add_known(&mut self.disk_write, disk_write);
        add_known(&mut self.growth, growth);
        self.sequential = self.sequential.saturating_add(sequential.into());
        self.file_size = self.file_size.max(file_size);
    }

    /// Adds the figures of other calls.
    pub fn merge(&mut self, other: &Self) {
        self.merge_sums(other);
        self.latencies.merge(&other.latencies);
        self.gaps.merge(&other.gaps);
    }

    /// How long the calls held their thread up. Asynchronous ones overlap, and do so only while it
    /// waits for them.
    pub(crate) fn time_of_thread(&self, meaning: Meaning) -> Nanos {
        if meaning.is_asynchronous() { self.blocked } else { self.time }.unwrap_or_default()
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
