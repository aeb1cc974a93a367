//! Half a minute of a made-up server, with figures that can be worked out by hand.

use std::ops::Range;
use std::sync::Arc;

use iortop_profile::model::{
    Builder, Call, Cause, Device, DeviceUser, InFlight, KeptCalls, Mount, Profile, Resources,
    RowKey, Sample, Segment, Source,
};
use iortop_profile::{
    Actor, Bytes, Errno, FileKind, Nanos, Op, Pid, Process, ProcessKey, Span, Timestamp, build,
};

/// 14:02:00 UTC.
const START: u64 = 1_772_373_720;
pub const SECONDS: u64 = 30;

/// Pid, parent, comm, command line, and milliseconds of CPU in each second.
const PROCESSES: [(u32, u32, &str, &str, u64); 7] = [
    (1, 0, "systemd", "/sbin/init", 0),
    (310, 1, "cron", "/usr/sbin/cron -f", 0),
    (912, 1, "postgres", "postgres -D /var/lib/pg", 140),
    (930, 1, "shop", "/opt/shop/bin/shop --workers 4", 620),
    (4100, 310, "backup.sh", "/bin/sh /etc/cron.hourly/backup.sh", 0),
    (4102, 4100, "tar", "tar cf /backup/media.tar /srv/media", 90),
    (4107, 4100, "sh", "sh -c echo done >>/var/log/backup.log", 1),
];

/// Pid, syscall, path, the seconds that it goes on for, and in each of them the number of calls,
/// their bytes and microseconds, and their errno.
type Activity = (u32, &'static str, &'static str, Range<u64>, u64, u64, u64, u16);

const ACTIVITIES: [Activity; 11] = [
    (912, "pwrite64", "/var/lib/pg/wal/0000000100A7", 0..30, 100, 8192, 20, 0),
    (912, "fdatasync", "/var/lib/pg/wal/0000000100A7", 0..30, 100, 0, 4000, 0),
    (912, "pread64", "/var/lib/pg/base/16384/2619", 0..30, 400, 8192, 40, 0),
    (930, "write", "/var/log/shop/access.log", 0..30, 200, 16, 5, 0),
    (930, "openat", "/etc/shop/local.conf", 0..30, 20, 0, 3, 2),
    (930, "openat", "/etc/shop/secret.key", 10..30, 2, 0, 4, 13),
    (930, "write", "/tmp/upload-7", 5..12, 10, 65536, 90, 0),
    (4102, "read", "/srv/media/2024/photo-#.jpg", 20..30, 64, 65536, 9000, 0),
    (4102, "write", "/backup/media.tar", 20..30, 64, 65536, 300, 0),
    (4107, "write", "/var/log/backup.log", 20..21, 1, 5, 12, 0),
    (930, "read", "/srv/media/猫 <b>\u{1b}[2J\n.png", 0..30, 1, 4096, 15, 0),
];

pub fn moment(second: u64) -> Timestamp {
    Timestamp((START + second) * Nanos::SECOND.0)
}

fn key(pid: u32) -> ProcessKey {
    ProcessKey { pid: Pid(pid), born: Nanos(pid.into()) }
}

fn actor(pid: u32) -> Arc<Actor> {
    let (_, parent, comm, cmdline, _) =
        PROCESSES.into_iter().find(|process| process.0 == pid).unwrap();
    Arc::new(Actor {
        process: Some(key(pid)),
        ppid: Some(Pid(parent)),
        tid: Some(Pid(pid)),
        comm: Some(comm.into()),
        thread: Some(comm.into()),
        cmdline: Some(cmdline.into()),
        user: Some(if pid < 1000 { comm } else { "root" }.into()),
        cgroup: Some("/".into()),
        container: Some("".into()),
    })
}

/// The disk is a tenth busy with the database's log, and nine tenths once tar runs.
fn resources(second: u64) -> Resources {
    let user = |comm: &str, pid, requests, read, write| {
        let (pid, read, write) = (Some(Pid(pid)), Bytes(read), Bytes(write));
        build!(DeviceUser { device: "vda".into(), comm: comm.into(), pid, requests, read, write })
    };
    let mut users = vec![user("postgres", 912, 100, 0, 800 << 10)];
    users.extend((second >= 20).then(|| user("tar", 4102, 64, 4 << 20, 0)));
    let (reads, busy) =
        if second >= 20 { (64, Nanos(900_000_000)) } else { (0, Nanos(100_000_000)) };
    let (read, write) = (Bytes(reads << 16), Bytes(800 << 10));
    let device = build!(Device {
        name: "vda".into(),
        reads,
        writes: 100,
        read,
        write,
        time: busy,
        queued: busy,
        busy
    });
    build!(Resources { elapsed: Nanos::SECOND, devices: vec![device], users })
}

fn segment(source: &Arc<Source>, second: u64) -> Arc<Segment> {
    let (mut builder, mut kept) = (Builder::default(), KeptCalls::default());
    for (pid, parent, comm, cmdline, cpu) in PROCESSES {
        builder.process(Process {
            key: key(pid),
            parent: (parent > 0).then(|| key(parent)),
            comm: comm.into(),
            cmdline: Some(cmdline.into()),
            started: (pid > 1000).then(|| moment(20)),
            exited: (pid == 4107).then(|| moment(21)),
            cpu: Some(Nanos(if pid < 1000 || second >= 20 { cpu * 1_000_000 } else { 0 })),
        });
    }
    for (at, (pid, syscall, path, _, calls, bytes, micros, errno)) in
        (1..).zip(ACTIVITIES).filter(|(_, it)| it.3.contains(&second))
    {
        let op = match syscall {
            "read" | "pread64" => Op::Read,
            "write" | "pwrite64" => Op::Write,
            "openat" => Op::Open,
            _ => Op::Sync,
        };
        let moved = |direction| Bytes(if op == direction { bytes } else { 0 });
        let cause = Some(match (op, pid) {
            (Op::Sync, _) => Cause::Journal,
            (Op::Read, 4102) => Cause::Disk,
            _ => Cause::Cpu,
        });
        let disk =
            build!(Mount { point: "/".into(), fstype: "ext4".into(), device: Some("vda".into()) });
        let disk = match path.starts_with("/backup") {
            true => build!(Mount {
                point: "/backup".into(),
                hostpath: Some("/var/lib/docker/volumes/nightly/_data".into()),
                volume: Some("nightly".into()),
                ..disk
            }),
            false => disk,
        };
        let call = build!(Call {
            cause,
            began: moment(second) + Nanos(at * 70_000_000),
            latency: Some(Nanos(micros * 1000)),
            actor: actor(pid),
            syscall: syscall.into(),
            op,
            path: path.replace('#', &second.to_string()).as_str().into(),
            deleted: path.starts_with("/tmp"),
            fd: (errno == 0).then_some(3),
            ret: Some(bytes as i64 - i64::from(errno)),
            errno: (errno > 0).then_some(Errno(errno)),
            read: moved(Op::Read),
            write: moved(Op::Write)
        });
        let key = build!(RowKey {
            path: builder.path(&call.path),
            kind: FileKind::Regular,
            mount: Some(builder.mount(&disk)),
            cause,
            deleted: call.deleted,
            syscall: builder.syscall(&call.syscall),
            op,
            actor: builder.actor(&call.actor),
            errno: call.errno
        });
        let row = builder.row(key);
        for index in 0..calls {
            // Half of the calls take half as long, and half of them half as long again.
            let share = if calls == 1 { 2 } else { [1, 3][index as usize % 2] };
            let sample = build!(Sample {
                latency: Some(Nanos(micros * 500 * share)),
                gap: Some(Nanos(1_000_000_000 / calls)),
                read: call.read,
                write: call.write,
                disk_read: Some(if pid == 4102 { call.read } else { Bytes(0) }),
                disk_write: Some(Bytes(if op == Op::Sync { 8192 } else { 0 })),
                sequential: syscall != "pread64" && bytes > 0,
                file_size: Bytes(1 << 30),
            });
            builder.record(row, &sample);
        }
        kept.latest.push(call);
    }
    kept.slowest = kept
        .latest
        .iter()
        .filter(|call| call.latency > Some(Nanos(1_000_000)))
        .rev()
        .cloned()
        .collect();
    if second >= 27 {
        let call = build!(Call {
            began: moment(26),
            actor: actor(930),
            syscall: "read".into(),
            op: Op::Read,
            cause: Some(Cause::Remote),
            path: "/mnt/nfs/prices.csv".into()
        });
        kept.in_flight.push(build!(InFlight { call, age: moment(second + 1).since(moment(26)) }));
    }
    builder.keep(kept);
    builder.set_resources(resources(second));
    Arc::new(builder.seal(source.clone(), Span { start: moment(second), end: moment(second + 1) }))
}

pub fn segments() -> Vec<Arc<Segment>> {
    let source = Arc::new(build!(Source { host: Some("db1".into()) }));
    (0..SECONDS).map(|second| segment(&source, second)).collect()
}

/// Its first seconds.
pub fn until(second: usize) -> Profile {
    static SEGMENTS: std::sync::LazyLock<Vec<Arc<Segment>>> = std::sync::LazyLock::new(segments);
    SEGMENTS[..second].iter().cloned().collect()
}
