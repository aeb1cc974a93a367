//! Single calls: the lines of `trace`, and the few that a segment keeps.

use std::sync::Arc;

use crate::model::{Blocker, Cause, Metric, Mount};
use crate::store::Set;
use crate::{Actor, Bytes, Errno, Name, Nanos, Op, OpenFlags, Timestamp};

/// One call, with its names spelled out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// When it was entered or submitted.
    pub began: Timestamp,
    /// How long it took.
    pub latency: Option<Nanos>,
    /// Who made it.
    pub actor: Arc<Actor>,
    /// Its name, such as `pread` or `io_uring:read`.
    pub syscall: Name,
    /// Its family.
    pub op: Op,
    /// The file that it was made on.
    pub path: Name,
    /// The source of a copy, or the target of a rename or link.
    pub other_path: Option<Name>,
    /// Where that file lives.
    pub mount: Option<Mount>,
    /// That file had been deleted.
    pub deleted: bool,
    /// The flags that the file was opened with.
    pub flags: Option<OpenFlags>,
    /// The descriptor that it was given or returned.
    pub fd: Option<i32>,
    /// What it returned; minus the error number on failure. `None` while it has not.
    pub ret: Option<i64>,
    /// Why it failed.
    pub errno: Option<Errno>,
    /// The bytes that it read.
    pub read: Bytes,
    /// The bytes that it wrote.
    pub write: Bytes,
    /// The caller's functions, outermost first.
    pub stack: Arc<[Name]>,
    /// What took most of its time or, while it has not returned, what it is waiting for.
    pub cause: Option<Cause>,
    /// What kept it waiting.
    pub blocker: Option<Arc<Blocker>>,
}

/// A call that had not returned at the end of a segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InFlight {
    /// All that is known of it so far.
    pub call: Call,
    /// How long it had lasted.
    pub age: Nanos,
}

/// The calls that a segment keeps whole. Each list holds at most [`KeptCalls::LIMIT`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeptCalls {
    /// Oldest first.
    pub latest: Vec<Call>,
    /// Slowest first.
    pub slowest: Vec<Call>,
    /// Those that had been blocked for over a second, oldest first. They are in no row yet.
    pub in_flight: Vec<InFlight>,
}

impl Call {
    /// The metrics that a single call has a figure of. Each is a column of a trace.
    pub const METRICS: &[Metric] = &[Metric::Time, Metric::Read, Metric::Write];

    /// One of [`Self::METRICS`] in its own unit. `None` if it is unknown, or none of them.
    pub fn figure(&self, metric: Metric) -> Option<u64> {
        match metric {
            Metric::Time => self.latency.map(|latency| latency.0),
            Metric::Read => Some(self.read.0),
            Metric::Write => Some(self.write.0),
            _ => None,
        }
    }

    /// Whether it is a stretch of a call that has ended without a result: one of its sleeps, or the
    /// part before a signal had it start again.
    pub fn is_sleep(&self) -> bool {
        self.latency.is_some() && self.ret.is_none()
    }

    /// Its cause, and its blocker if it has one: `lock held by pg 912`.
    pub fn why(&self) -> Option<String> {
        let cause = self.cause?;
        Some(
            self.blocker
                .as_ref()
                .map_or(cause.to_string(), |it| format!("{cause} {}", it.phrase())),
        )
    }

    /// When it returned, or when it began if that is not known.
    pub fn ended(&self) -> Timestamp {
        self.began + self.latency.unwrap_or_default()
    }

    /// What its names hold, but for the actor, which many calls share.
    fn heap(&self) -> usize {
        let names = [&self.path, &self.syscall].into_iter().chain(&self.other_path);
        let blocker = self.blocker.as_ref().map_or(0, |it| size_of::<Blocker>() + it.memory());
        names.chain(self.stack.iter()).map(Name::memory).sum::<usize>()
            + size_of_val(&*self.stack)
            + blocker
    }
}

impl KeptCalls {
    /// The most calls in one list.
    pub const LIMIT: usize = 256;

    /// The calls of `parts`, which are in order of time, with at most `limit` in each list.
    pub(crate) fn joined(parts: &[&Self], limit: usize) -> Self {
        let latest: Vec<_> = parts.iter().flat_map(|part| &part.latest).collect();
        let mut slowest: Vec<_> = parts.iter().flat_map(|part| &part.slowest).collect();
        slowest.sort_by_key(|call| std::cmp::Reverse(call.latency));
        let in_flight = parts.last().map_or(&[][..], |last| &last.in_flight);
        let (too_old, owned) = (latest.len().saturating_sub(limit), |call: &&Call| (*call).clone());
        Self {
            latest: latest[too_old..].iter().map(owned).collect(),
            slowest: slowest.iter().take(limit).map(owned).collect(),
            in_flight: in_flight.iter().take(limit).cloned().collect(),
        }
    }

    pub(crate) fn truncate(&mut self, limit: usize) {
        self.latest.drain(..self.latest.len().saturating_sub(limit));
        self.slowest.truncate(limit);
        self.in_flight.truncate(limit);
        self.latest.shrink_to_fit();
        self.slowest.shrink_to_fit();
        self.in_flight.shrink_to_fit();
    }

    pub(crate) fn memory(&self) -> usize {
        let in_flight = self.in_flight.iter().map(|stuck| &stuck.call);
        let calls = self.latest.iter().chain(&self.slowest).chain(in_flight);
        // The rows share the actors too, but only until they are folded.
        let mut seen = Set::default();
        let actor = |call: &&Call| seen.insert(Arc::as_ptr(&call.actor));
        let actors: usize = calls.clone().filter(actor).map(|call| call.actor.memory()).sum();
        actors + calls.map(|call| size_of::<InFlight>() + call.heap()).sum::<usize>()
    }
}
