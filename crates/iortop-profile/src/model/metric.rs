//! The one description of each metric. Its value is one of the sums of `figures.rs`, or is worked out from
//! those in [`Totals::get`](super::Totals::get).

use crate::Unit::{self, Bytes, Calls, Nanos};
use crate::basics::spelling::named;

struct About {
    unit: Unit,
    is_additive: bool,
    is_signed: bool,
    heading: &'static str,
    short_heading: &'static str,
    description: &'static str,
    caption: &'static str,
    column: Option<&'static str>,
    partial_column: Option<&'static str>,
    edition: u8,
}

/// A metric that adds up, and has the same words everywhere.
const fn sum(unit: Unit, heading: &'static str, words: &'static str, edition: u8) -> About {
    About {
        unit,
        is_additive: true,
        is_signed: false,
        heading,
        short_heading: heading,
        description: words,
        caption: words,
        column: None,
        partial_column: None,
        edition,
    }
}

const fn latency(heading: &'static str, words: &'static str, edition: u8) -> About {
    About { is_additive: false, ..sum(Nanos, heading, words, edition) }
}

impl About {
    const fn short(self, short_heading: &'static str) -> Self {
        Self { short_heading, ..self }
    }

    const fn caption(self, caption: &'static str) -> Self {
        Self { caption, ..self }
    }

    const fn signed(self) -> Self {
        Self { is_signed: true, ..self }
    }

    const fn column(self, name: &'static str) -> Self {
        Self { column: Some(name), ..self }
    }

    const fn partial_column(self, name: &'static str) -> Self {
        Self { partial_column: Some(name), ..self }
    }
}

named! {
    /// One figure of a group of calls, by which it can be weighed and sorted.
    #[non_exhaustive]
    pub enum Metric: "metric" => About {
        Count = "count" => sum(Calls, "CALLS", "calls", 1).column("count"),
        Errors = "errors" => sum(Calls, "FAILED", "errors and misses", 1)
            .caption("failed calls").column("errors"),
        Syncs = "syncs" => sum(Calls, "SYNCS", "calls that sync", 1).caption("syncs").column("syncs"),
        Time = "time" => sum(Nanos, "TIME", "time in calls", 1).column("time_ns"),
        Gap = "gap" => sum(Nanos, "GAP", "time between calls", 1).column("gap_ns"),
        Read = "read" => sum(Bytes, "READ", "bytes read", 1).caption("read").column("read_bytes"),
        Write = "write" => sum(Bytes, "WRITE", "bytes written", 1)
            .caption("written").column("write_bytes"),
        Bytes = "bytes" => sum(Bytes, "BYTES", "read and written", 1),
        DiskRead = "disk-read" => sum(Bytes, "DISK-READ", "fetched from disk", 1)
            .short("DISK-R").caption("read from disk")
            .column("disk_read_bytes").partial_column("disk_read_partial"),
        DiskWrite = "disk-write" => sum(Bytes, "DISK-WRITE", "sent to disk", 1)
            .short("DISK-W").caption("written to disk")
            .column("disk_write_bytes").partial_column("disk_write_partial"),
        P50 = "p50" => latency("P50", "median latency", 1).column("p50_ns"),
        P99 = "p99" => latency("P99", "tail latency", 1).caption("p99 latency").column("p99_ns"),
        Max = "max" => latency("MAX", "worst latency", 1).column("max_ns"),
        Blocked = "blocked" => sum(Nanos, "BLOCKED", "time off the CPU", 3).column("blocked_ns"),
        Growth = "growth" => sum(Bytes, "GROWTH", "change in space taken", 4)
            .signed().caption("growth").column("growth_bytes"),
    }
}

impl Metric {
    /// Every one, in the order of the manual.
    pub const ALL: &[Self] = &Self::LIST;

    /// Those that take seeing each call return. A capture of only the waits lacks them.
    pub const OF_CALLS: &[Self] = {
        use Metric::{Bytes, Count, Errors, Gap, Growth, Read, Syncs, Write};
        &[Count, Errors, Syncs, Gap, Read, Write, Bytes, Growth]
    };

    /// Its name in a sentence. `errors` is `failed calls` there, since it includes the misses.
    pub fn label(self) -> &'static str {
        if self == Self::Errors { self.caption() } else { self.name() }
    }

    /// A few words that explain its name, as in a menu.
    pub const fn description(self) -> &'static str {
        self.about().description
    }

    /// What stands beside its figure in a list of totals.
    pub const fn caption(self) -> &'static str {
        self.about().caption
    }

    /// What it counts.
    pub const fn unit(self) -> Unit {
        self.about().unit
    }

    /// Whether the figure of a whole is the sum of its parts'. Only then can it be a rate, a share
    /// or the width of a frame.
    pub const fn is_additive(self) -> bool {
        self.about().is_additive
    }

    /// Whether it can be negative. [`Totals::net`](super::Totals::net) gives it with its sign.
    pub const fn is_signed(self) -> bool {
        self.about().is_signed
    }

    /// Its column in exported rows; `None` if it only follows from others.
    pub const fn column(self) -> Option<&'static str> {
        self.about().column
    }

    /// The exported column that says whether it is only a lower bound, if it can be one. These
    /// columns are of the edition after its own.
    pub const fn partial_column(self) -> Option<&'static str> {
        self.about().partial_column
    }

    /// As [`Field::edition`](super::Field::edition).
    pub const fn edition(self) -> u8 {
        self.about().edition
    }

    /// Its heading, and that for a narrow table.
    pub(crate) const fn headings(self) -> [&'static str; 2] {
        [self.about().heading, self.about().short_heading]
    }
}

/// Some of the metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct MetricSet(u32);

impl MetricSet {
    pub const ALL: Self = Self((1 << Metric::ALL.len()) - 1);

    #[inline]
    pub fn has(self, metric: Metric) -> bool {
        self.0 & 1 << metric as u32 != 0
    }

    pub fn without(self, metric: Metric) -> Self {
        Self(self.0 & !(1 << metric as u32))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
