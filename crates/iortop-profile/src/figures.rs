//! The figures of one call, of one row, and of a group of rows.

use crate::{Bytes, Histogram, Metric, Nanos};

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

/// The figures of a group of rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    pub figures: Figures,
    /// Failed calls, the routine ones included.
    pub errors: Option<u64>,
    /// The failed calls that are routine answers, such as ENOENT.
    pub misses: Option<u64>,
    pub syncs: Option<u64>,
}

impl Totals {
    /// The metric in its own unit (calls, nanoseconds or bytes), or `None` where it is unknown.
    pub fn get(&self, metric: Metric) -> Option<u64> {
        todo!()
    }
}
