//! What rows can be weighed and sorted by.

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
