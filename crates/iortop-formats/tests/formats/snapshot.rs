use std::io::{self, Write};
use std::sync::Arc;

use iortop_formats::export::notes;
use iortop_formats::input::read;
use iortop_formats::snapshot::{SnapshotWriter, write_snapshot};
use iortop_profile::model::generate::Generator;
use iortop_profile::model::{
    Builder, Call, Field, InFlight, KeptCalls, Metric, Mount, Profile, RowKey, Sample, Source,
    UNNAMED,
};
use iortop_profile::query::Query;
use iortop_profile::{
    Actor, Bytes, Cancel, Detail, Errno, FileKind, Nanos, Op, OpenFlags, Pid, Process, ProcessKey,
    SourceId, Span, StackId, build,
};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;
use crate::{any, version_1};

proptest! {
    #![proptest_config(any::seeded(96))]

    #[test]
    fn any_profile_survives_saving_and_loading(
        profile in any::profile(),
        view in vec(any::<(String, String)>(), 0..3),
    ) {
        let mut file = Vec::new();
        write_snapshot(&mut file, &profile, &view).unwrap();
        let (loaded, extras) = try_open(&file).unwrap();
        prop_assert_eq!(loaded, profile);
        prop_assert_eq!(extras.view, view);
        prop_assert!(extras.warnings.is_empty());
    }

    #[test]
    fn any_file_of_version_1_is_migrated_whole(
        profile in any::profile(),
        view in vec(any::<(String, String)>(), 0..3),
    ) {
        let file = version_1::frames(&profile, &view);
        let (loaded, extras) = try_open(&file.concat()).unwrap();
        // What the profile has beyond version 1 is not in the file, so the files are compared.
        prop_assert_eq!(version_1::frames(&loaded, &extras.view), file);
        prop_assert!(extras.warnings.is_empty());
        prop_assert_eq!(open(saved(&loaded)), loaded);
    }
}

/// What the source of the samples recorded. It lacks all else, whatever has been added since.
const RECORDED: &str = "path dir name ext mount fstype syscall op comm thread pid tid user cgroup \
    host cmdline ppid flags errno stack count errors time gap read write bytes disk-read \
    disk-write p50 p99 max";

fn unrecorded<T: Copy + ToString>(all: &[T]) -> Vec<T> {
    all.iter()
        .copied()
        .filter(|it| !RECORDED.split(' ').any(|name| name == it.to_string()))
        .collect()
}

/// What `samples/version-*.ior.zst` were saved from: no two of its parts have the same value.
fn sampled() -> Profile {
    let source = Arc::new(build!(Source {
        id: SourceId(0x0102_0304_0506_0708_090a_0b0c_0d0e_0f10),
        host: Some("db1".into()),
        boot_id: Some("boot".into()),
        kernel: Some("6.12.0".into()),
        scope: "--pid 912".into(),
        lacks_fields: unrecorded(Field::ALL),
        lacks_metrics: unrecorded(Metric::ALL),
        notes: vec!["stacks were sampled".into()]
    }));
    let key = ProcessKey { pid: Pid(912), born: Nanos(77) };
    let actor = Arc::new(Actor {
        process: Some(key),
        ppid: Some(Pid(900)),
        tid: Some(Pid(913)),
        comm: Some("shopd".into()),
        thread: Some("worker".into()),
        cmdline: Some("shopd -v".into()),
        user: Some("shop".into()),
        cgroup: Some("/shop.service".into()),
        container: Some("web".into()),
    });
    let mount = build!(Mount { point: "/var".into(), fstype: "xfs".into() });
    let mut builder = Builder::default();
    let main = builder.frame(StackId(0), b"main");
    let written = build!(RowKey {
        path: builder.path(b"/var/orders\xff.db"),
        mount: Some(builder.mount(&mount)),
        kind: FileKind::Regular,
        deleted: true,
        syscall: builder.syscall(b"splice"),
        op: Op::Copy,
        actor: builder.actor(&actor),
        flags: Some(OpenFlags(0o2001)),
        errno: None,
        stack: builder.frame(main, b"commit"),
    });
    let sample = |latency| {
        build!(Sample {
            latency: Some(Nanos(latency)),
            gap: Some(Nanos(300)),
            read: Bytes(10),
            write: Bytes(20),
            disk_read: Some(Bytes(512)),
            disk_write: Some(Bytes(4096)),
            sequential: true,
            file_size: Bytes(99_999),
        })
    };
    let row = builder.row(written);
    [1000, 2000, 9000].into_iter().for_each(|latency| builder.record(row, &sample(latency)));
    let row = builder.row(build!(RowKey { errno: Some(Errno(28)), ..written }));
    builder.record(row, &sample(500));
    builder.process(Process {
        key,
        parent: Some(ProcessKey { pid: Pid(900), born: Nanos(66) }),
        comm: "shopd".into(),
        cmdline: Some("shopd -v".into()),
        started: Some(START + Nanos(1)),
        exited: Some(START + Nanos(2)),
        cpu: Some(Nanos(4444)),
    });
    let call = |latency| {
        build!(Call {
            began: START + Nanos(5),
            latency: Some(Nanos(latency)),
            actor: actor.clone(),
            syscall: "splice".into(),
            op: Op::Copy,
            path: "/var/to".into(),
            other_path: Some("/var/from".into()),
            mount: Some(mount.clone()),
            deleted: true,
            flags: Some(OpenFlags(1)),
            fd: Some(7),
            ret: Some(-28),
            errno: Some(Errno(28)),
            read: Bytes(11),
            write: Bytes(12),
            stack: ["main".into()].into(),
        })
    };
    let in_flight = vec![build!(InFlight { call: call(3), age: Nanos(1_500_000_000) })];
    builder.keep(build!(KeptCalls {
        latest: vec![call(500)],
        slowest: vec![call(9000)],
        in_flight
    }));
    builder.lose(6);
    builder.set_detail(Detail::TimeFolded);
    let second = |n: u64| START + Nanos(n * Nanos::SECOND.0);
    let busy = builder.seal(source.clone(), Span { start: START, end: second(2) });
    let idle = Builder::default().seal(source, Span { start: second(2), end: second(3) });
    [busy, idle].map(Arc::new).into_iter().collect()
}

#[test]
fn a_file_of_version_1_opens_for_ever() {
    assert_is_sampled(&sample("version-1.ior.zst"));
}

#[test]
fn a_file_of_version_2_opens_for_ever() {
    assert_is_sampled(&sample("version-2.ior.zst"));
}

#[test]
fn the_tests_write_version_1_as_its_release_did() {
    let content = |file: Vec<u8>| zstd::decode_all(&*file).unwrap();
    let written = version_1::frames(&sampled(), &[("view".into(), "flame".into())]);
    assert_eq!(content(written.concat()), content(sample("version-1.ior.zst")));
}

#[track_caller]
fn assert_is_sampled(file: &[u8]) {
    let (profile, extras) = try_open(file).unwrap();
    assert_eq!(profile, sampled());
    assert_eq!(extras.view, [("view".into(), "flame".into())]);
    assert_eq!(notes(&profile), ["stacks were sampled", "6 calls were lost, and are in no figure"]);
    let [row] = &rows(&profile, "path,tid,flags,stack")[..] else { panic!("not one row") };
    let expected = json!({
        "path": r"/var/orders\xff.db", "tid": 913, "flags": "O_WRONLY|O_APPEND",
        "stack": "main;commit", "count": 4, "errors": 1, "time_ns": 12_500, "gap_ns": 1200,
        "read_bytes": 40, "write_bytes": 80, "disk_read_bytes": 2048, "disk_write_bytes": 16_384,
        "max_ns": 9000,
    });
    for (column, value) in expected.as_object().unwrap() {
        assert_eq!(&row[column], value, "{column}");
    }
}

/// A recording of three segments, and the length of the file after each.
fn recording() -> (Profile, Vec<u8>, Vec<usize>) {
    let profile = build!(Generator { seconds: 3, rows: 4 }).profile();
    let mut writer = SnapshotWriter::new(Vec::new(), &Vec::new()).unwrap();
    let append = |segment: &Arc<_>| {
        writer.append(segment).unwrap();
        writer.get_ref().len()
    };
    let ends = profile.segments().iter().map(append).collect();
    (profile, writer.finish().unwrap(), ends)
}

#[track_caller]
fn assert_opens_with(file: &[u8], profile: &Profile, whole: usize) {
    let (loaded, extras) = try_open(file).unwrap();
    assert_eq!(loaded.segments(), &profile.segments()[..whole]);
    assert!(extras.warnings[0].starts_with("its end is missing"));
}

#[test]
fn cut_at_any_byte_the_whole_frames_open() {
    let (profile, file, ends) = recording();
    for cut in 1..file.len() {
        match ends.partition_point(|&end| end <= cut) {
            0 => assert!(refusal(&file[..cut]).starts_with("it is cut short"), "at {cut}"),
            whole => assert_opens_with(&file[..cut], &profile, whole),
        }
    }
}

#[test]
fn the_zeros_that_a_power_cut_leaves_are_a_cut() {
    let (profile, file, ends) = recording();
    for cut in (ends[0]..ends[2]).step_by(7) {
        let torn = [&file[..cut], &[0; 4096]].concat();
        let intact = file.iter().zip(&torn).take_while(|(a, b)| a == b).count();
        assert_opens_with(&torn, &profile, ends.partition_point(|&end| end <= intact));
    }
}

#[test]
fn a_file_of_a_newer_release_says_so() {
    let message = refusal(zstd(b"IORTOP\0\0\x03\0\0\0anything"));
    assert_eq!(message, "it is from a newer release of iortop: its format is version 3");
}

#[test]
fn an_index_that_points_nowhere_is_damage() {
    let mut content = zstd::decode_all(&*sample("version-1.ior.zst")).unwrap();
    let commit = content.windows(7).position(|bytes| bytes == b"\x06commit").unwrap();
    content[commit - 1] = 9;
    let expected = "segment 1: it is damaged: it refers to stack 9, which is not there";
    assert_eq!(refusal(content), expected);
}

#[test]
fn it_opens_decompressed_compressed_again_and_joined_by_cat() {
    let (mut profile, file, _) = recording();
    let content = zstd::decode_all(&*file).unwrap();
    for form in [gzip(&content), gzip(&file), zstd(&content), content] {
        assert_eq!(open(form), profile);
    }
    profile.merge(&shop("web1"));
    assert_eq!(open([file, saved(&shop("web1"))].concat()), profile);
}

#[test]
fn the_versions_can_be_joined_and_what_both_hold_counts_once() {
    let (old, (mut both, new, _)) = (sample("version-1.ior.zst"), recording());
    both.merge(&sampled());
    assert_eq!(open([&*old, &new].concat()), both);
    assert_eq!(open([&*new, &old, &sample("version-2.ior.zst")].concat()), both);
}

#[test]
fn what_calls_lost_is_still_known_after_folding_and_saving() {
    let note = Source::loss_note("the test says so");
    let source = Arc::new(build!(Source { notes: vec![note.as_str().into()] }));
    let mut builder = Builder::default();
    for (thread, calls) in [(UNNAMED, 1), ("worker", 3)] {
        let actor =
            Actor { comm: Some("db".into()), thread: Some(thread.into()), ..Actor::default() };
        let key = build!(RowKey { actor: builder.actor(&actor.into()) });
        let row = builder.row(key);
        (0..calls).for_each(|_| builder.record(row, &build!(Sample { latency: Some(Nanos(5)) })));
    }
    let segment = builder.seal(source, Span { start: START, end: START + Nanos::SECOND });
    let folded = Profile::from_iter([Arc::new(segment)]).compact(Bytes(0));
    assert!(folded.segments()[0].actors().iter().all(|actor| actor.thread.is_none()));
    let sentence = open(saved(&folded)).losses(None).sentence();
    assert_eq!(sentence.as_deref(), Some("25% of the calls lost their thread"));
}

#[test]
fn a_segment_larger_than_any_buffer_loads_whole_or_not_at_all() {
    let mut profile = shop("web1");
    let start = START + Nanos(5 * Nanos::SECOND.0);
    let generator = build!(Generator { start, seconds: 1, rows: 1 });
    let head = generator.segments().next().unwrap();
    let mut builder = Builder::default();
    for file in 0..3000u64 {
        let path = builder.path(format!("/{:01500}", file.wrapping_mul(0x9e37_79b9)).as_bytes());
        builder.row(build!(RowKey { path }));
    }
    profile.push(Arc::new(builder.seal(head.source().clone(), head.span())));
    let file = saved(&profile);
    assert_eq!(open(&file), profile);
    assert_opens_with(&file[..file.len() - 40], &profile, 1);
}

/// A disk that is full once, after `room` bytes.
struct Disk {
    held: Vec<u8>,
    room: usize,
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.held.len() == self.room {
            self.room = usize::MAX;
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.held.write(&bytes[..bytes.len().min(self.room - self.held.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn after_a_failed_write_nothing_is_added_that_would_spoil_the_file() {
    let (profile, _, ends) = recording();
    let mut disk = Disk { held: Vec::new(), room: ends[0] + 50 };
    let mut writer = SnapshotWriter::new(&mut disk, &Vec::new()).unwrap();
    writer.append(&profile.segments()[0]).unwrap();
    let failure = writer.append(&profile.segments()[1]).unwrap_err();
    assert_eq!(failure.kind(), io::ErrorKind::StorageFull);
    assert!(writer.append(&profile.segments()[2]).is_err());
    assert!(writer.finish().is_err());
    assert_opens_with(&disk.held, &profile, 1);
}

#[test]
fn a_long_recording_loads_within_the_budget_with_its_totals() {
    let whole = build!(Generator { seconds: 400, rows: 60 }).profile();
    let (budget, mut loaded) = (Bytes(1 << 20), Profile::default());
    assert!(whole.memory() as u64 > 3 * budget.0);
    read(&*saved(&whole), &mut loaded, budget).unwrap();
    assert!(loaded.memory() as u64 <= budget.0, "{}", loaded.memory());
    let figures = |profile: &Profile| {
        profile.table(&Query::default(), &Cancel::default()).unwrap().totals().figures.clone()
    };
    assert_eq!(figures(&loaded), figures(&whole));
    assert_eq!(open(saved(&loaded)), loaded);
}
