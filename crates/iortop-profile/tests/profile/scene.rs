//! A short way to write down a profile.

use std::sync::Arc;

use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{
    Actor, Bytes, Cancel, FileKind, Nanos, Op, OpenFlags, Pid, ProcessKey, SourceId, Span, StackId,
    Timestamp, build,
};

/// Not on a round number of seconds, as a real capture's start is not.
pub const EPOCH: Timestamp = Timestamp(1_798_207_437_250_000_000);

pub fn seconds(from: u64, to: u64) -> Span {
    let at = |second| EPOCH + Nanos(second * Nanos::SECOND.0);
    Span { start: at(from), end: at(to) }
}

pub fn process(pid: u32) -> ProcessKey {
    ProcessKey { pid: Pid(pid), born: Nanos(1) }
}

pub fn actor(comm: &str, pid: u32, tid: u32) -> Arc<Actor> {
    let (process, tid, comm) = (Some(process(pid)), Some(Pid(tid)), Some(comm.into()));
    Arc::new(Actor { process, tid, comm, ..Actor::default() })
}

/// A call of 10 µs by `app`, pid 100, in the first second.
pub fn call(op: Op, path: &str) -> Call {
    let (syscall, has_file) = match op {
        Op::Open | Op::Create => ("openat", true),
        Op::Stat => ("statx", false),
        Op::Delete => ("unlink", false),
        Op::Sync => ("fsync", true),
        other => (other.name(), true),
    };
    build!(Call {
        began: EPOCH,
        latency: Some(Nanos(10_000)),
        actor: actor("app", 100, 100),
        syscall: syscall.into(),
        op,
        path: path.into(),
        flags: has_file.then_some(OpenFlags((op == Op::Write).into()))
    })
}

pub fn write(path: &str, bytes: u64) -> Call {
    build!(Call { write: Bytes(bytes), ..call(Op::Write, path) })
}

pub fn read(path: &str, bytes: u64) -> Call {
    build!(Call { read: Bytes(bytes), ..call(Op::Read, path) })
}

pub fn failing(errno: &str, call: Call) -> Call {
    build!(Call { errno: Some(errno.parse().unwrap()), ..call })
}

pub fn taking(latency: &str, call: Call) -> Call {
    build!(Call { latency: Some(latency.parse().unwrap()), ..call })
}

pub fn by(comm: &str, pid: u32, call: Call) -> Call {
    build!(Call { actor: actor(comm, pid, pid), ..call })
}

pub fn at(second: u64, call: Call) -> Call {
    build!(Call { began: seconds(second, second).start, ..call })
}

pub struct Scene {
    pub source: Source,
    pub builders: Vec<Builder>,
}

impl Scene {
    pub fn lasting(seconds: usize) -> Self {
        let source = build!(Source { id: SourceId(1), host: Some("db1".into()) });
        Self { source, builders: (0..seconds).map(|_| Builder::default()).collect() }
    }

    pub fn call(&mut self, call: &Call) {
        self.repeat(1, call);
    }

    pub fn repeat(&mut self, times: u64, call: &Call) {
        self.repeat_as(times, call, FileKind::Regular, build!(Sample { sequential: true }));
    }

    /// `rest` has what a call does not say.
    pub fn repeat_as(&mut self, times: u64, call: &Call, kind: FileKind, rest: Sample) {
        let builder = &mut self.builders[(call.began.since(EPOCH).0 / Nanos::SECOND.0) as usize];
        let key = build!(RowKey {
            path: builder.path(&call.path),
            mount: call.mount.as_ref().map(|mount| builder.mount(mount)),
            kind,
            deleted: call.deleted,
            syscall: builder.syscall(&call.syscall),
            op: call.op,
            actor: builder.actor(&call.actor),
            flags: call.flags,
            errno: call.errno,
            cause: call.cause,
            stack: call.stack.iter().fold(StackId(0), |caller, frame| builder.frame(caller, frame)),
        });
        let row = builder.row(key);
        let sample =
            build!(Sample { latency: call.latency, read: call.read, write: call.write, ..rest });
        (0..times).for_each(|_| builder.record(row, &sample));
    }

    pub fn profile(self) -> Profile {
        let source = Arc::new(self.source);
        let seal =
            |(at, builder): (u64, Builder)| builder.seal(source.clone(), seconds(at, at + 1));
        (0..).zip(self.builders).map(seal).map(Arc::new).collect()
    }
}

/// Each call so many times, in a profile that lasts to the last of them.
pub fn profile_of(calls: impl IntoIterator<Item = (u64, Call)>) -> Profile {
    let calls: Vec<_> = calls.into_iter().collect();
    let last = calls.iter().map(|(_, call)| call.began.since(EPOCH).0 / Nanos::SECOND.0).max();
    let mut scene = Scene::lasting(last.unwrap_or(0) as usize + 1);
    calls.iter().for_each(|(times, call)| scene.repeat(*times, call));
    scene.profile()
}

pub fn filtered(text: &str) -> Query {
    build!(Query { filter: Filter::parse(text).unwrap_or_else(|e| panic!("{text}: {e}")) })
}

pub fn table(profile: &Profile, fields: &[Field]) -> Table {
    profile.table(&Query::by(fields), &Cancel::default()).unwrap()
}

pub fn totals(profile: &Profile, filter: &str) -> Totals {
    profile.totals(&filtered(filter), &Cancel::default()).unwrap()
}

/// The first field of each line, in the table's order.
pub fn keys(table: &Table) -> Vec<String> {
    table.groups().map(|group| group.key[0].to_string()).collect()
}
