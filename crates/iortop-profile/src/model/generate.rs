//! Made-up profiles for tests and benchmarks: a database, a web server and a build on one host.
//! The same settings always give the same profile.

use std::sync::Arc;

use crate::model::{Builder, Call, KeptCalls, Mount, Profile, RowKey, Sample, Segment, Source};
use crate::{
    Actor, Bytes, Errno, FileKind, Growth, Name, Nanos, Op, OpenFlags, Pid, Process, ProcessKey,
    SourceId, Span, Timestamp,
};

/// The settings of a made-up capture.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Generator {
    /// The same seed gives the same profile.
    pub seed: u64,
    /// The name of the machine.
    pub host: String,
    /// When the first segment begins.
    pub start: Timestamp,
    /// How long it lasts.
    pub seconds: u64,
    /// How many seconds each segment has.
    pub grain: u64,
    /// About how many rows each has.
    pub rows: usize,
    /// How many files each program chooses from; the build's temporary files are always new.
    pub files: u64,
    /// Whether calls have stacks.
    pub stacks: bool,
}

impl Default for Generator {
    fn default() -> Self {
        let start = Timestamp(1_798_207_439 * Nanos::SECOND.0);
        Self {
            seed: 1,
            host: "db1".into(),
            start,
            seconds: 10,
            grain: 1,
            rows: 100,
            files: 200,
            stacks: false,
        }
    }
}

/// SplitMix64, so that a profile does not change with the release of a library.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit.max(1)
    }

    /// Small numbers far more often than large ones.
    fn skewed(&mut self, limit: u64) -> u64 {
        (0..3).fold(limit, |limit, _| self.below(limit) + 1) - 1
    }

    fn latency(&mut self, usual: u64) -> Nanos {
        let tail = if self.below(100) == 0 { 20 } else { 1 };
        Nanos((usual / 2 + self.below(usual)) * tail)
    }
}

/// One kind of call: its program, path (`#` is a file's number, `@` a new one), syscall, operation,
/// usual latency, bytes, most calls a row, and the function that makes it.
type Habit = (&'static str, &'static str, &'static str, Op, u64, u64, u64, &'static str);

#[rustfmt::skip]
const HABITS: [Habit; 12] = [
    ("postgres", "/var/lib/pg/base/16384/#", "pread64", Op::Read, 9_000, 8192, 40, "read_block"),
    ("postgres", "/var/lib/pg/base/16384/#", "pwrite64", Op::Write, 14_000, 8192, 8, "write_block"),
    ("postgres", "/var/lib/pg/wal/0000000100A7", "pwrite64", Op::Write, 12_000, 8192, 6, "flush_log"),
    ("postgres", "/var/lib/pg/wal/0000000100A7", "fdatasync", Op::Sync, 1_500_000, 0, 6, "flush_log"),
    ("nginx", "/srv/www/static/page#.html", "openat", Op::Open, 3_000, 0, 5, "serve"),
    ("nginx", "/srv/www/static/page#.html", "read", Op::Read, 6_000, 20_000, 5, "serve"),
    ("nginx", "/var/log/nginx/access.log", "write", Op::Write, 4_000, 180, 20, "log_request"),
    ("cc1", "/usr/local/include/lib#.h", "openat", Op::Open, 1_500, 0, 1, "find_header"),
    ("cc1", "/usr/include/lib#.h", "read", Op::Read, 5_000, 9_000, 1, "read_header"),
    ("cc1", "/home/dev/src/part#.c", "newfstatat", Op::Stat, 1_200, 0, 1, "open_source"),
    ("cc1", "/tmp/cc@.s", "write", Op::Write, 8_000, 4096, 1, "emit"),
    ("cc1", "/tmp/cc@.s", "unlink", Op::Delete, 25_000, 0, 1, "clean_up"),
];

const MAKE: ProcessKey = ProcessKey { pid: Pid(2000), born: Nanos(1) };

impl Generator {
    /// All its segments.
    pub fn profile(&self) -> Profile {
        self.segments().collect()
    }

    /// Made one at a time, so that a day of them need not be in memory at once.
    pub fn segments(&self) -> impl Iterator<Item = Arc<Segment>> + use<> {
        let host =
            self.host.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(257) ^ u64::from(byte));
        let source = Arc::new(Source {
            id: SourceId(u128::from(host) << 64 | u128::from(self.seed)),
            host: Some(self.host.as_str().into()),
            boot_id: Some(format!("boot-{}", self.host).as_str().into()),
            kernel: Some("6.12.0".into()),
            lacks_fields: if self.stacks { Vec::new() } else { vec![crate::model::Field::Stack] },
            ..Source::default()
        });
        let (settings, mut dice) = (self.clone(), Dice(self.seed));
        let starts = (0..self.seconds).step_by(self.grain.max(1) as usize);
        starts.map(move |second| Arc::new(settings.segment(&source, second, &mut dice)))
    }

    fn segment(&self, source: &Arc<Source>, second: u64, dice: &mut Dice) -> Segment {
        let start = self.start + Nanos(second * Nanos::SECOND.0);
        let span = Span { start, end: start + Nanos(self.grain * Nanos::SECOND.0) };
        let mut builder = Builder::default();
        let mount = Mount {
            point: "/".into(),
            fstype: "ext4".into(),
            device: Some("vda".into()),
            hostpath: Some("/".into()),
            volume: Some(Default::default()),
        };
        let cast = cast(&mut builder, second, span);
        let mut calls = Vec::new();
        for _ in 0..self.rows {
            let (comm, path, syscall, op, usual, bytes, most, function) =
                HABITS[dice.below(12) as usize];
            let is_missing = path.starts_with("/usr/local");
            let path = path.replace('#', &dice.skewed(self.files).to_string());
            let path = path.replace('@', &format!("{:08x}", dice.below(1 << 32)));
            let actors: Vec<_> =
                cast.iter().filter(|it| it.comm.as_deref() == Some(comm.as_bytes())).collect();
            let actor = actors[dice.skewed(actors.len() as u64) as usize];
            let functions = if self.stacks { &["main", "run", function][..] } else { &[] };
            let has_file = !is_missing && !matches!(op, Op::Stat | Op::Delete);
            let key = RowKey {
                path: builder.path(path.as_bytes()),
                mount: has_file.then(|| builder.mount(&mount)),
                kind: if has_file { FileKind::Regular } else { FileKind::Unknown },
                syscall: builder.syscall(syscall.as_bytes()),
                op,
                actor: builder.actor(actor),
                flags: has_file.then_some(OpenFlags(if comm == "postgres" {
                    2
                } else {
                    (op == Op::Write).into()
                })),
                errno: is_missing.then_some(Errno(2)),
                stack: functions
                    .iter()
                    .fold(Default::default(), |at, f| builder.frame(at, f.as_bytes())),
                deleted: false,
                cause: Some(if op == Op::Sync { super::Cause::Journal } else { super::Cause::Cpu }),
                blocker: None,
            };
            let (row, mut sample) = (builder.row(key), Sample::default());
            let moved = |direction| Bytes(if op == direction { bytes } else { 0 });
            for _ in 0..=dice.below(most) {
                let is_cold = dice.below(20) == 0;
                let latency = Some(dice.latency(if is_cold { usual * 8 } else { usual }));
                sample = Sample {
                    latency,
                    apart: Nanos(0),
                    blocked: if op == Op::Sync { latency } else { Some(Nanos(0)) },
                    gap: Some(dice.latency(200_000)),
                    read: moved(Op::Read),
                    write: moved(Op::Write),
                    disk_read: Some(if is_cold { moved(Op::Read) } else { Bytes(0) }),
                    disk_write: Some(Bytes(if op == Op::Sync { 8192 } else { 0 })),
                    growth: Some(Growth(match op {
                        Op::Write if !path.contains("/base/") => bytes.cast_signed(),
                        Op::Delete => -8192,
                        _ => 0,
                    })),
                    sequential: bytes > 0 && !path.contains("/base/"),
                    file_size: Bytes(if has_file { 1 << 30 } else { 0 }),
                };
                builder.record(row, &sample);
            }
            if calls.len() < 8 {
                calls.push(Call {
                    began: start + Nanos(calls.len() as u64 * 100_000_000),
                    latency: sample.latency,
                    actor: actor.clone(),
                    syscall: syscall.into(),
                    op,
                    path: path.as_str().into(),
                    mount: has_file.then(|| mount.clone()),
                    flags: key.flags,
                    fd: has_file.then_some(7),
                    ret: Some(if is_missing { -2 } else { bytes as i64 }),
                    errno: key.errno,
                    cause: key.cause,
                    read: sample.read,
                    write: sample.write,
                    stack: functions.iter().map(|&function| Name::from(function)).collect(),
                    ..Call::default()
                });
            }
        }
        let slowest = calls.iter().max_by_key(|call| call.latency).cloned().into_iter().collect();
        builder.keep(KeptCalls { latest: calls, slowest, in_flight: Vec::new() });
        builder.seal(source.clone(), span)
    }
}

/// Lists the processes of one second and returns their threads. Each second has a new compiler.
fn cast(builder: &mut Builder, second: u64, span: Span) -> Vec<Arc<Actor>> {
    let old = |pid| ProcessKey { pid: Pid(pid), born: Nanos(1) };
    let compiler =
        ProcessKey { pid: Pid(3000 + (second % 29_000) as u32), born: Nanos(2 + second) };
    let programs = [
        (old(900), None, "postgres", "postgres -D /var/lib/pg", "postgres", 1),
        (old(912), Some(old(900)), "postgres", "postgres: app shop [local]", "postgres", 1),
        (old(913), Some(old(900)), "postgres", "postgres: checkpointer", "postgres", 1),
        (old(1400), None, "nginx", "nginx: worker process", "www-data", 3),
        (MAKE, None, "make", "make -j2", "dev", 0),
        (compiler, Some(MAKE), "cc1", "cc1 -O2 part.c", "dev", 1),
    ];
    let mut actors = Vec::new();
    for (key, parent, comm, cmdline, user, threads) in programs {
        let is_brief = key == compiler;
        builder.process(Process {
            key,
            parent,
            comm: comm.into(),
            cmdline: Some(cmdline.into()),
            started: is_brief.then_some(span.start),
            exited: is_brief.then_some(span.start + Nanos(900_000_000)),
            cpu: Some(Nanos(if is_brief { 800_000_000 } else { 40_000_000 * u64::from(threads) })),
        });
        actors.extend((0..threads).map(|thread| {
            Arc::new(Actor {
                process: Some(key),
                ppid: Some(parent.map_or(Pid(1), |parent| parent.pid)),
                tid: Some(Pid(key.pid.0 + thread)),
                comm: Some(comm.into()),
                thread: Some(comm.into()),
                cmdline: Some(cmdline.into()),
                user: Some(user.into()),
                cgroup: Some(format!("/system.slice/{user}.service").as_str().into()),
                container: Some(Name::default()),
            })
        }));
    }
    actors
}

/// One second in which a process writes once to each of `files` files, a thousand to a directory.
pub fn unique_files(files: u64) -> Profile {
    let (Generator { start, .. }, mut dice) = (Generator::default(), Dice(files));
    let (span, mut builder) = (Span { start, end: start + Nanos::SECOND }, Builder::default());
    let compiler = cast(&mut builder, 0, span).pop().unwrap_or_default();
    let (actor, syscall) = (builder.actor(&compiler), builder.syscall(b"write"));
    let key =
        RowKey { actor, syscall, op: Op::Write, kind: FileKind::Regular, ..RowKey::default() };
    for file in 0..files {
        let path =
            builder.path(format!("/data/dir{:04}/file{file:08}.dat", file / 1000).as_bytes());
        let row = builder.row(RowKey { path, ..key });
        let (latency, gap) = (Some(dice.latency(9_000)), Some(dice.latency(2_000)));
        builder.record(
            row,
            &Sample { latency, gap, write: Bytes(file % 97 + 1), ..Sample::default() },
        );
    }
    let source = Source { host: Some("db1".into()), ..Source::default() };
    [Arc::new(builder.seal(Arc::new(source), span))].into_iter().collect()
}
