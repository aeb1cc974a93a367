//! Single calls: the lines of `trace`, and the few that a segment keeps.

use std::sync::Arc;

use crate::{Actor, Bytes, Errno, Mount, Name, Nanos, Op, OpenFlags, Timestamp};

/// One call, with its names spelled out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    pub began: Timestamp,
    pub latency: Option<Nanos>,
    pub actor: Arc<Actor>,
    pub syscall: Name,
    pub op: Op,
    pub path: Name,
    /// The source of a copy, or the target of a rename or link.
    pub other_path: Option<Name>,
    pub mount: Option<Mount>,
    pub deleted: bool,
    pub flags: Option<OpenFlags>,
    pub fd: Option<i32>,
    /// What it returned; minus the error number on failure. `None` while it has not.
    pub ret: Option<i64>,
    pub errno: Option<Errno>,
    pub read: Bytes,
    pub write: Bytes,
    /// The caller's functions, outermost first.
    pub stack: Arc<[Name]>,
}

/// A call that had not returned at the end of a segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InFlight {
    pub call: Call,
    pub age: Nanos,
}

/// The calls that a segment keeps whole. Each list is bounded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeptCalls {
    /// Oldest first.
    pub latest: Vec<Call>,
    /// Slowest first.
    pub slowest: Vec<Call>,
    /// Those that had been blocked for over a second, oldest first. They are in no row yet.
    pub in_flight: Vec<InFlight>,
}
