//! What rows can be weighed and sorted by.

use crate::Count;

/// One figure of a group of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Metric {
    Count,
    Errors,
    Syncs,
    Time,
    Gap,
    Read,
    Write,
    Bytes,
    DiskRead,
    DiskWrite,
    P50,
    P99,
    Max,
}

crate::spelling::named!(Metric, "metric", {
    Count = "count",
    Errors = "errors",
    Syncs = "syncs",
    Time = "time",
    Gap = "gap",
    Read = "read",
    Write = "write",
    Bytes = "bytes",
    DiskRead = "disk-read",
    DiskWrite = "disk-write",
    P50 = "p50",
    P99 = "p99",
    Max = "max",
});

impl Metric {
    /// The figures of an exported row, in order, with their column names.
    pub const COLUMNS: [(Self, &'static str); 12] = [
        (Self::Count, "count"),
        (Self::Errors, "errors"),
        (Self::Syncs, "syncs"),
        (Self::Time, "time_ns"),
        (Self::Gap, "gap_ns"),
        (Self::Read, "read_bytes"),
        (Self::Write, "write_bytes"),
        (Self::DiskRead, "disk_read_bytes"),
        (Self::DiskWrite, "disk_write_bytes"),
        (Self::P50, "p50_ns"),
        (Self::P99, "p99_ns"),
        (Self::Max, "max_ns"),
    ];

    /// What a reader is told that its figure is. That is its name, except that `errors` counts
    /// routine answers such as ENOENT too, and a reader is shown those as misses.
    pub fn label(self) -> &'static str {
        if self == Self::Errors { "failed calls" } else { self.name() }
    }

    pub const fn unit(self) -> Unit {
        match self {
            Self::Count | Self::Errors | Self::Syncs => Unit::Calls,
            Self::Time | Self::Gap | Self::P50 | Self::P99 | Self::Max => Unit::Nanos,
            Self::Read | Self::Write | Self::Bytes | Self::DiskRead | Self::DiskWrite => {
                Unit::Bytes
            }
        }
    }

    /// Whether the figure of a whole is the sum of its parts'. Only then can it be a rate, a share
    /// or the width of a frame.
    pub const fn is_additive(self) -> bool {
        !matches!(self, Self::P50 | Self::P99 | Self::Max)
    }
}

/// What a metric counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Calls,
    Nanos,
    Bytes,
}

impl Unit {
    /// `48.2k`, `4.2ms` or `312M`.
    pub fn format(self, value: u64) -> String {
        match self {
            Self::Calls => Count(value).to_string(),
            Self::Nanos => crate::Nanos(value).to_string(),
            Self::Bytes => crate::Bytes(value).to_string(),
        }
    }

    /// `value` per second of `elapsed`, without the `/s`. A rate that is not zero never shows as 0.
    pub fn format_rate(self, value: u64, elapsed: crate::Nanos) -> String {
        if elapsed.0 == 0 {
            return "-".into();
        }
        let rate = value as f64 / elapsed.seconds();
        match self {
            _ if value == 0 => self.format(0),
            Self::Calls if rate < 0.05 => "<0.1".into(),
            Self::Calls if rate < 9.95 => format!("{rate:.1}").trim_end_matches(".0").into(),
            _ => self.format((rate.round() as u64).max(1)),
        }
    }
}
