//! Arbitrary names and profiles, with every part of the model filled in.

use std::sync::Arc;

use iortop_profile::model::{
    Blocker, Builder, Call, Cause, Device, DeviceUser, Field, Figures, HeldFile, InFlight,
    KeptCalls, Limits, Metric, Mount, MountSpace, Profile, Resources, RowKey, Sample, Source,
    Space,
};
use iortop_profile::{
    Actor, Bytes, Detail, Errno, FileKind, Growth, Histogram, Name, Nanos, Op, OpenFlags, Origin,
    Pid, Process, ProcessKey, SourceId, Span, StackId, Timestamp, build,
};
use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Any bytes, and mostly those that mean something to one of the formats.
pub fn name() -> BoxedStrategy<Name> {
    const PIECES: &[&str] = &[
        "a", "/", ";", " ", "7", ".", "e5", "#", "{", "\"", "}", "\\", "x41", "//", "/*", "*/",
        "\n", "\t", "\u{a0}", "\u{feff}", "語", "_[k]", "IORREC", "-",
    ];
    let piece = prop_oneof![
        6 => select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => vec(any::<u8>(), 1..3),
    ];
    vec(piece, 0..5).prop_map(|pieces| pieces.concat().into()).boxed()
}

/// Of every magnitude.
fn number() -> BoxedStrategy<u64> {
    (any::<u64>(), 0..64).prop_map(|(bits, shift)| bits >> shift).boxed()
}

fn nanos() -> BoxedStrategy<Option<Nanos>> {
    of(number().prop_map(Nanos)).boxed()
}

fn bytes() -> BoxedStrategy<Option<Bytes>> {
    of(number().prop_map(Bytes)).boxed()
}

fn process_key() -> impl Strategy<Value = ProcessKey> {
    (any::<u32>(), number()).prop_map(|(pid, born)| ProcessKey { pid: Pid(pid), born: Nanos(born) })
}

fn mount() -> impl Strategy<Value = Option<Mount>> {
    // Version 1 has only the point and the type, so two mounts must not differ in the rest alone.
    of((name(), name()).prop_map(|(point, fstype)| {
        let [device, hostpath, volume] = [2, 3, 4].map(|every| {
            (point.len() % every == 0).then(|| [&*fstype, &*point].repeat(every).concat().into())
        });
        build!(Mount { point, fstype, device, hostpath, volume })
    }))
}

fn blocker() -> impl Strategy<Value = Blocker> {
    (name(), name())
        .prop_map(|(holder, wchan)| build!(Blocker { holder, wchan }))
        .prop_filter("an empty one is none", |it| *it != Blocker::default())
}

fn resources() -> BoxedStrategy<Resources> {
    let numbers = || prop::array::uniform7(number());
    let device = (name(), vec(name(), 0..2), numbers()).prop_map(|(name, below, numbers)| {
        let [reads, writes, read, write, time, queued, busy] = numbers;
        let ([read, write], [time, queued, busy]) =
            ([read, write].map(Bytes), [time, queued, busy].map(Nanos));
        build!(Device { name, below, reads, writes, read, write, time, queued, busy })
    });
    let user = (name(), name(), any::<(Option<u32>, bool)>(), numbers()).prop_map(
        |(device, comm, (pid, is_kernel), numbers)| {
            let (pid, [read, write, dirtied, no_file, ..]) = (pid.map(Pid), numbers.map(Bytes));
            build!(DeviceUser {
                device,
                comm,
                pid,
                is_kernel,
                requests: numbers[6],
                read,
                write,
                dirtied,
                no_file
            })
        },
    );
    let limits = (name(), name(), bytes(), nanos(), number(), number(), vec(process_key(), 0..3))
        .prop_map(|(cgroup, io, memory, cpu, refaulted, throttled, members)| {
            build!(Limits {
                cgroup,
                members,
                io,
                memory,
                cpu,
                refaulted: Bytes(refaulted),
                throttled: Nanos(throttled)
            })
        });
    (number(), vec(device, 0..3), vec(user, 0..3), vec(limits, 0..2), space())
        .prop_map(|(elapsed, devices, users, limits, space)| {
            build!(Resources { elapsed: Nanos(elapsed), devices, users, limits, space })
        })
        .boxed()
}

fn space() -> impl Strategy<Value = Space> {
    let parts = || (name(), name(), prop::array::uniform3(number()), any::<i64>().prop_map(Growth));
    let mount = parts().prop_map(|(point, device, [size, free, time], growth)| {
        let (size, free, time) = (Bytes(size), Bytes(free), Nanos(time));
        build!(MountSpace { point, device, size, free, growth, time })
    });
    let holders = vec((any::<u32>().prop_map(Pid), name()), 0..2);
    let file =
        (parts(), holders).prop_map(|((path, mount, [inode, space, other], growth), holders)| {
            build!(HeldFile {
                path,
                inode,
                mount,
                space: Bytes(space),
                growth,
                holders,
                is_closed: other % 2 == 1
            })
        });
    (vec(mount, 0..2), vec(file, 0..2), nanos())
        .prop_map(|(mounts, held, held_age)| build!(Space { mounts, held, held_age }))
}

prop_compose! {
    fn actor()(
        process in of(process_key()),
        pids in any::<[Option<u32>; 2]>(),
        names in prop::array::uniform6(of(name())),
    ) -> Arc<Actor> {
        let [ppid, tid] = pids.map(|pid| pid.map(Pid));
        let [comm, thread, cmdline, user, cgroup, container] = names;
        Arc::new(Actor { process, ppid, tid, comm, thread, cmdline, user, cgroup, container })
    }
}

prop_compose! {
    fn process()(
        key in process_key(), parent in of(process_key()), comm in name(), cmdline in of(name()),
        times in any::<[Option<u64>; 2]>(), cpu in nanos(),
    ) -> Process {
        let [started, exited] = times.map(|time| time.map(Timestamp));
        Process { key, parent, comm, cmdline, started, exited, cpu }
    }
}

prop_compose! {
    fn call()(
        (began, read, write) in (number(), number(), number()),
        (latency, actor, op, mount) in (nanos(), actor(), select(&Op::ALL), mount()),
        (syscall, path, other_path, stack) in (name(), name(), of(name()), vec(name(), 0..4)),
        (cause, blocker) in (of(select(Cause::ALL)), of(blocker().prop_map(Arc::new))),
        (deleted, flags, fd, ret, errno) in any::<(bool, Option<u32>, Option<i32>, Option<i64>, Option<u16>)>(),
    ) -> Call {
        let (began, read, write) = (Timestamp(began), Bytes(read), Bytes(write));
        let (flags, errno, stack) = (flags.map(OpenFlags), errno.map(Errno), stack.into());
        build!(Call {
            began, latency, actor, syscall, op, path, other_path, mount, deleted, flags, fd, ret,
            errno, read, write, stack, cause, blocker,
        })
    }
}

fn histogram() -> impl Strategy<Value = Histogram> {
    vec((0..Histogram::BUCKETS, number()), 0..8).prop_map(|buckets| {
        let mut histogram = Histogram::default();
        buckets.into_iter().for_each(|(bucket, count)| histogram.add(bucket, count));
        histogram
    })
}

prop_compose! {
    fn summed()(
        (count, sequential, size) in (number(), number(), number()),
        (time, max, gap, blocked) in (nanos(), nanos(), nanos(), nanos()),
        (read, write, disk_read, disk_write) in (bytes(), bytes(), bytes(), bytes()),
        growth in proptest::option::of(number().prop_map(|it| Growth(it.cast_signed()))),
        latencies in histogram(), gaps in histogram(),
    ) -> Figures {
        let file_size = Bytes(size);
        build!(Figures {
            count, time, max, gap, read, write, disk_read, disk_write, sequential, file_size,
            latencies, gaps, blocked, growth,
        })
    }
}

fn figures() -> BoxedStrategy<Figures> {
    let single = (nanos(), nanos(), bytes()).prop_map(|(latency, gap, disk_read)| {
        let mut figures = Figures::default();
        figures.record(&build!(Sample { latency, gap, disk_read }));
        figures
    });
    prop_oneof![single, summed()].boxed()
}

prop_compose! {
    fn source()(
        id in any::<u128>(),
        origin in select(&[Origin::Capture, Origin::IoRiot, Origin::FlameGraph]),
        (host, boot_id, kernel, scope) in (of(name()), of(name()), of(name()), name()),
        lacks_fields in subsequence(Field::ALL, 0..5),
        lacks_metrics in subsequence(Metric::ALL, 0..5),
        notes in vec(name(), 0..3),
    ) -> Arc<Source> {
        let id = SourceId(id);
        build!(Source { id, origin, host, boot_id, kernel, scope, lacks_fields, lacks_metrics, notes }).into()
    }
}

/// A segment without its source and span. Each row takes its key from a call.
#[derive(Clone, Debug)]
struct Contents {
    rows: Vec<(Call, FileKind, Figures)>,
    processes: Vec<Process>,
    calls: KeptCalls,
    detail: Detail,
    lost: u64,
    resources: Resources,
}

fn contents() -> BoxedStrategy<Contents> {
    use Detail::{PathsFolded, ProcessesFolded, ThreadsFolded, TimeFolded, Whole};
    use FileKind::{BlockDevice, Directory, Link, NotStorage, Regular, Unknown};
    let kind = select(&[Unknown, Regular, Directory, Link, BlockDevice, NotStorage]);
    let detail = select(&[Whole, TimeFolded, ThreadsFolded, ProcessesFolded, PathsFolded]);
    let call = call().boxed();
    let blocked =
        (call.clone(), number()).prop_map(|(call, age)| build!(InFlight { call, age: Nanos(age) }));
    let calls = (vec(call.clone(), 0..3), vec(call.clone(), 0..3), vec(blocked, 0..2))
        .prop_map(|(latest, slowest, in_flight)| build!(KeptCalls { latest, slowest, in_flight }));
    (vec((call, kind, figures()), 0..8), vec(process(), 0..3), calls, detail, number(), resources())
        .prop_map(|(rows, processes, calls, detail, lost, resources)| Contents {
            resources,
            rows,
            processes,
            calls,
            detail,
            lost,
        })
        .boxed()
}

impl Contents {
    fn build(self) -> Builder {
        let mut builder = Builder::default();
        for (call, kind, figures) in self.rows {
            let stack = call.stack.iter().fold(StackId(0), |at, name| builder.frame(at, name));
            let key = build!(RowKey {
                path: builder.path(&call.path),
                mount: call.mount.map(|mount| builder.mount(&mount)),
                kind,
                deleted: call.deleted,
                syscall: builder.syscall(&call.syscall),
                op: call.op,
                actor: builder.actor(&call.actor),
                flags: call.flags,
                errno: call.errno,
                cause: call.cause,
                blocker: call.blocker.map(|blocker| builder.blocker(&blocker)),
                stack,
            });
            let row = builder.row(key);
            builder.add(row, &figures);
        }
        self.processes.into_iter().for_each(|process| builder.process(process));
        builder.keep(self.calls);
        builder.set_detail(self.detail);
        builder.lose(self.lost);
        builder.set_resources(self.resources);
        builder
    }
}

/// Several sources that take turns.
pub fn profile() -> impl Strategy<Value = Profile> {
    let segments = vec((any::<Index>(), contents()), 0..5);
    (vec(source(), 1..4), segments).prop_map(|(sources, segments)| {
        let seal = |(second, (source, contents)): (u64, (Index, Contents))| {
            let start = Timestamp(second * Nanos::SECOND.0);
            let span = Span { start, end: start + Nanos::SECOND };
            Arc::new(contents.build().seal(source.get(&sources).clone(), span))
        };
        (1..).zip(segments).map(seal).collect()
    })
}
