//! Snapshots whose every figure is written down here, for the commands that only read.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use iortop_profile::model::{Builder, Profile, RowKey, Sample, Source};
use iortop_profile::{
    Actor, Bytes, Detail, Errno, FileKind, Nanos, Op, Pid, Process, ProcessKey, SourceId, Span,
    Timestamp, build,
};

use crate::support::Scratch;

/// 2026-12-25 14:00:00 UTC.
pub const START: Timestamp = Timestamp(1_798_207_200 * Nanos::SECOND.0);

/// Calls that are all alike.
#[derive(Clone, Copy, Debug)]
pub struct Calls<'a> {
    pub comm: &'a [u8],
    pub pid: u32,
    pub syscall: &'a str,
    pub op: Op,
    pub path: &'a [u8],
    pub count: u64,
    /// Each call's, like `bytes`.
    pub micros: u64,
    pub bytes: u64,
    pub errno: Option<Errno>,
}

pub fn calls<'a>(count: u64, syscall: &'a str, op: Op, path: &'a str) -> Calls<'a> {
    let path = path.as_bytes();
    Calls { comm: b"db", pid: 10, syscall, op, path, count, micros: 10, bytes: 0, errno: None }
}

/// A recording, made a second at a time.
pub struct Fixture {
    source: Arc<Source>,
    profile: Profile,
    now: Timestamp,
}

impl Fixture {
    pub fn new(id: u128, host: &str) -> Self {
        Self::of(build!(Source { id: SourceId(id), host: Some(host.into()) }))
    }

    pub fn of(source: Source) -> Self {
        Self { source: source.into(), profile: Profile::default(), now: START }
    }

    pub fn second(self, all: &[Calls]) -> Self {
        self.second_with(all, |_| ())
    }

    /// Goes on this many seconds after [`START`].
    pub fn at(self, second: u64) -> Self {
        Self { now: START + Nanos(second * Nanos::SECOND.0), ..self }
    }

    pub fn second_with(self, all: &[Calls], more: impl FnOnce(&mut Builder)) -> Self {
        self.segment(1, all, more)
    }

    /// One segment that this many seconds were folded into.
    pub fn folded(self, seconds: u64, all: &[Calls]) -> Self {
        self.segment(seconds, all, |builder| builder.set_detail(Detail::TimeFolded))
    }

    fn segment(mut self, seconds: u64, all: &[Calls], more: impl FnOnce(&mut Builder)) -> Self {
        let mut builder = Builder::default();
        all.iter().for_each(|calls| add(&mut builder, calls));
        more(&mut builder);
        let span = Span { start: self.now, end: self.now + Nanos(seconds * Nanos::SECOND.0) };
        self.profile.push(builder.seal(self.source.clone(), span).into());
        self.now = span.end;
        self
    }

    pub fn save(&self, path: impl AsRef<Path>) {
        let file = File::create(path).unwrap();
        iortop_formats::snapshot::write_snapshot(file, &self.profile, &Vec::new()).unwrap();
    }
}

pub fn actor(comm: &[u8], pid: u32) -> Arc<Actor> {
    Arc::new(Actor {
        process: Some(ProcessKey { pid: Pid(pid), born: Nanos(1) }),
        tid: Some(Pid(pid)),
        comm: Some(comm.into()),
        thread: Some(comm.into()),
        cmdline: Some([comm, b" --serve"].concat().into()),
        ..Actor::default()
    })
}

fn add(builder: &mut Builder, calls: &Calls) {
    let actor = actor(calls.comm, calls.pid);
    builder.process(Process {
        key: actor.process.unwrap(),
        comm: calls.comm.into(),
        cmdline: actor.cmdline.clone(),
        started: Some(START),
        cpu: Some(Nanos(1_000_000)),
        ..Process::default()
    });
    let key = build!(RowKey {
        path: builder.path(calls.path),
        syscall: builder.syscall(calls.syscall.as_bytes()),
        actor: builder.actor(&actor),
        kind: if calls.errno.is_some() { FileKind::Unknown } else { FileKind::Regular },
        op: calls.op,
        errno: calls.errno
    });
    let bytes = |op| Bytes(if calls.op == op { calls.bytes } else { 0 });
    let sample = build!(Sample {
        latency: Some(Nanos(calls.micros * 1000)),
        read: bytes(Op::Read),
        write: bytes(Op::Write),
        sequential: true
    });
    let row = builder.row(key);
    (0..calls.count).for_each(|_| builder.record(row, &sample));
}

/// Three seconds on `db1`: 167 calls that take 502 ms, read 409,600 bytes and write 6,000.
pub fn shop() -> Fixture {
    let web = |calls| Calls { comm: b"web", pid: 20, ..calls };
    Fixture::new(1, "db1")
        .second(&[Calls { bytes: 4096, ..calls(100, "pread64", Op::Read, "/srv/db/table") }])
        .second(&[
            Calls { bytes: 200, ..calls(25, "write", Op::Write, "/srv/db/wal") },
            Calls { micros: 20_000, ..calls(25, "fsync", Op::Sync, "/srv/db/wal") },
        ])
        .second(&[
            web(Calls {
                bytes: 100,
                micros: 68,
                ..calls(10, "write", Op::Write, "/var/log/web.log")
            }),
            web(Calls { errno: Some(Errno(2)), ..calls(4, "openat", Op::Open, "/etc/web.conf") }),
            web(Calls { errno: Some(Errno(13)), ..calls(3, "openat", Op::Open, "/etc/secret") }),
        ])
}

/// A directory that has [`shop`] as `shop.ior.zst`.
pub fn with_shop() -> Scratch {
    let dir = Scratch::new();
    shop().save(dir.join("shop.ior.zst"));
    dir
}

/// Two seconds, in each of which `db` writes 100 bytes and syncs them for 1 ms, 800 times.
pub fn eager_syncs(path: &[u8]) -> Fixture {
    let second = [
        Calls { path, bytes: 100, ..calls(800, "write", Op::Write, "") },
        Calls { path, micros: 1000, ..calls(800, "fsync", Op::Sync, "") },
    ];
    Fixture::new(3, "db1").second(&second).second(&second)
}

/// One second with a call on each of `files` paths below `/data`.
pub fn crowd(files: usize) -> Fixture {
    let paths: Vec<_> = (0..files).map(|number| format!("/data/file-{number}")).collect();
    let all = paths.iter().map(|path| Calls { bytes: 3, ..calls(1, "write", Op::Write, path) });
    Fixture::new(2, "db2").second(&all.collect::<Vec<_>>())
}

/// `db` writes to `/wal` once a second, through these `seconds` after [`START`], which are stored
/// `width` to a segment.
pub fn steady(source: u128, seconds: Range<u64>, width: u64) -> Fixture {
    let fixture = Fixture::new(source, "db1").at(seconds.start);
    let writes = [calls(width, "write", Op::Write, "/wal")];
    seconds.step_by(width as usize).fold(fixture, |fixture, _| match width {
        1 => fixture.second(&writes),
        _ => fixture.folded(width, &writes),
    })
}

/// A directory whose `history` is as a daemon leaves it: 14:00 to 14:20 in two segments, then two
/// minutes in two, and after a restart 14:25 to 14:26 in seconds. That is 1,380 calls.
pub fn with_history() -> Scratch {
    let dir = Scratch::new();
    let history = dir.dir("history");
    steady(1, 0..1200, 600).save(history.join("z.ior.zst"));
    steady(1, 1200..1320, 60).save(history.join("y.ior.zst"));
    steady(2, 1500..1560, 1).save(history.join("x.ior.zst"));
    dir
}
