//! Records in, segments out, with no kernel.

use bytemuck::{Zeroable, bytes_of};
use iortop_abi::{ActorId, CallIndex, Marks, PathForm, PathId, TaskSample, Total, TotalKey};
use iortop_profile::model::{Field, Metric, Missing, Profile, Totals};
use iortop_profile::query::Query;
use iortop_profile::{Bytes, Cancel};

use super::*;
use crate::machine::clock::Clock;
use crate::probe::Sizes;
use crate::table::{Architecture, Channel, Kinds};

const SECOND: u64 = Nanos::SECOND.0;
const START: u64 = 100 * SECOND;
const WRITE: CallIndex = CallIndex(1);
const STAT: CallIndex = CallIndex(2);
const AIO_WRITE: CallIndex = CallIndex(3);
const READ: CallIndex = CallIndex(4);
const DATA: PathId = PathId(0x18);
const FILE: PathId = PathId(0x28);
const WRITER: ActorId = ActorId(1);
/// Larger than any pid, so that `/proc` has nothing to add.
const PID: u32 = 1 << 23;

/// An `Ingest` that knows a process and `/data/f`, and the segments that it has sealed.
struct Bench {
    ingest: Ingest,
    profile: Profile,
}

impl Bench {
    fn new() -> Self {
        let mut kinds = Kinds::new();
        kinds.add("write", Channel::Syscall);
        kinds.add("stat", Channel::Syscall);
        kinds.add("aio:write", Channel::Aio);
        kinds.add("read", Channel::Syscall);
        let ingest = Ingest::new(Settings {
            source: Arc::default(),
            clock: Clock::new(),
            start: START,
            architecture: Architecture::named("x86_64").unwrap(),
            kinds,
            sizes: Sizes::new(Bytes(0), false, 1, 1),
            abilities: Abilities {
                growth: None,
                disk_reads: true,
                bios: true,
                disk_writes: true,
                btrfs: true,
                cpu: true,
                causes: true,
                calls: true,
            },
            path: None,
            cgroups: None,
            command: None,
            all: false,
            picks_callers: false,
            lists_idle: true,
            cmdline: true,
            stacks: false,
            each_call: None,
            follows_clock: false,
            first_second: 0,
        });
        let mut bench = Self { ingest, profile: Profile::default() };
        bench.sample_tasks(Some(0), START);
        bench.task(task(TaskEvent::CALLED));
        bench.path(walked(DATA), "data\0");
        bench.path(walked(FILE), "f\0data\0");
        bench
    }

    fn path(&mut self, note: PathNote, text: &str) {
        self.ingest.read_note(&[bytes_of(&note), text.as_bytes()].concat());
    }

    fn task(&mut self, note: TaskNote) {
        self.ingest.read_note(bytes_of(&note));
    }

    /// Finds the process with so much CPU time, or fails.
    fn sample_tasks(&mut self, cpu: Option<u64>, now: u64) {
        let TaskNote { thread, born, pid, comm, .. } = task(TaskEvent::CALLED);
        let seen =
            cpu.map(|cpu| [TaskSample { thread, cpu, born, pid, comm, ..TaskSample::default() }]);
        self.ingest.take_samples(seen.as_ref().map(|seen| &seen[..]), now);
    }

    fn call(&mut self, call: abi::Call) {
        self.ingest.call(&call, |_| {});
    }

    fn seal(&mut self, end: u64) -> Arc<Segment> {
        let segment = Arc::new(self.ingest.seal(end, &[]));
        self.ingest.end_generation();
        self.profile.push(Arc::clone(&segment));
        segment
    }

    fn by(&self, field: Field) -> Vec<(String, Totals)> {
        let table = self.profile.table(&Query::by(&[field]), &Cancel::default()).unwrap();
        let mut rows: Vec<_> =
            table.groups().map(|it| (it.key[0].to_string(), it.totals)).collect();
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        rows
    }

    fn counts(&self, field: Field) -> String {
        let rows =
            self.by(field).into_iter().map(|(key, it)| format!("{key}={}", it.figures.count));
        rows.collect::<Vec<_>>().join(" ")
    }

    fn notes(&self) -> String {
        self.profile.overview(None).notes.join("\n")
    }
}

fn walked(id: PathId) -> PathNote {
    let (kind, fstype) = (NoteKind::PATH, *b"ext4\0\0\0\0\0\0\0\0\0\0\0\0");
    PathNote {
        kind,
        id,
        storage: 1,
        mode: 0o100_000,
        below_mount: 99,
        fstype,
        ..PathNote::default()
    }
}

fn task(event: TaskEvent) -> TaskNote {
    let comm = *b"writer\0\0\0\0\0\0\0\0\0\0";
    TaskNote {
        kind: NoteKind::TASK,
        event,
        actor: WRITER,
        thread: 7,
        born: START,
        pid: PID,
        tid: PID,
        comm,
        thread_name: comm,
        ..TaskNote::zeroed()
    }
}

fn write(latency: u64, bytes: i64) -> abi::Call {
    let (began, ended) = (START, START + latency);
    abi::Call {
        began,
        ended,
        ret: bytes,
        path: FILE,
        actor: WRITER,
        index: WRITE,
        ..Default::default()
    }
}

#[test]
fn calls_and_the_kernels_totals_add_up_on_one_row() {
    let mut bench = Bench::new();
    bench.call(write(1000, 10));
    bench.call(write(3000, 20));
    let latency_bucket = abi::latency_bucket(2000);
    let key =
        TotalKey { path: FILE, actor: WRITER, index: WRITE, latency_bucket, ..TotalKey::default() };
    let total = Total { count: 5, time: 10_000, max: 2000, moved: 500, ..Total::default() };
    bench.ingest.interval.count_total(&key, &total, &mut bench.ingest.names);
    assert_eq!(bench.seal(START + SECOND).rows().len(), 1);
    let [(path, Totals { figures, .. })] = &bench.by(Field::Path)[..] else { panic!("one path") };
    assert_eq!((&**path, figures.count, figures.latencies.count()), ("/data/f", 7, 7));
    assert_eq!((figures.write, figures.time), (Some(Bytes(530)), Some(Nanos(14_000))));
    assert_eq!(bench.notes(), "");
}

#[test]
fn a_call_that_is_read_before_its_name_waits_for_it() {
    let (mut bench, id) = (Bench::new(), PathId(0x38));
    let argument = PathNote { form: PathForm::ARGUMENT, base: DATA, ..walked(id) };
    let note = [bytes_of(&argument), b"./logs//g"].concat();
    bench
        .ingest
        .call(&abi::Call { path: id, index: STAT, ..write(1, 0) }, |it| it.read_note(&note));
    bench.seal(START + SECOND);
    assert_eq!(bench.counts(Field::Path), "/data/logs/g=1");
}

#[test]
fn a_path_that_comes_before_its_cgroup_is_labelled_with_that_container() {
    let (mut bench, id, cgroup) = (Bench::new(), PathId(0x38), 77);
    bench.path(PathNote { root: 1 << 32, cgroup, ..walked(id) }, "f\0data\0");
    let note = CgroupNote { kind: NoteKind::CGROUP, is_beyond: 0, id: cgroup };
    bench.ingest.read_note(&[bytes_of(&note), b"lxc.payload.web\0"].concat());
    bench.call(abi::Call { path: id, ..write(1, 1) });
    bench.seal(START + SECOND);
    assert_eq!(bench.counts(Field::Path), "[web]/data/f=1");
}

#[test]
fn a_root_that_another_process_meets_first_still_gets_the_name_of_its_container() {
    for visitor in ["\0", "containerd.service\0system.slice\0"] {
        let (mut bench, [top, early, late, name]) =
            (Bench::new(), [0x38, 0x48, 0x58, 0x68].map(PathId));
        for (id, path) in [(1, visitor), (2, "lxc.payload.web\0")] {
            let note = CgroupNote { kind: NoteKind::CGROUP, is_beyond: 0, id };
            bench.ingest.read_note(&[bytes_of(&note), path.as_bytes()].concat());
        }
        let (root, view) = (1 << 32, 7);
        bench.path(PathNote { root, cgroup: 1, ..walked(top) }, "");
        let note = ViewNote { kind: NoteKind::VIEW, is_whole: 1, id: view };
        bench.ingest.read_note(&[bytes_of(&note), bytes_of(&top)].concat());
        bench.path(PathNote { root, cgroup: 1, ..walked(early) }, "early\0");
        bench.path(PathNote { root, cgroup: 2, ..walked(late) }, "late\0");
        // The visitor does not take the name back.
        bench.path(PathNote { root, cgroup: 1, ..walked(late) }, "late\0");
        bench.path(
            PathNote { form: PathForm::ARGUMENT, base: top, root: view, ..walked(name) },
            "name",
        );
        [early, late, name]
            .into_iter()
            .for_each(|path| bench.call(abi::Call { path, ..write(1, 1) }));
        bench.seal(START + SECOND);
        assert_eq!(bench.counts(Field::Path), "[web]/early=1 [web]/late=1 [web]/name=1");
        assert_eq!(bench.counts(Field::Mount), "[web]/=3");
    }
}

#[test]
fn each_loss_is_told_with_its_share_and_cause() {
    let (mut bench, directory, process) = (Bench::new(), PathId(0x48), ActorId(2));
    bench.path(PathNote { coarse: 1, ..walked(directory) }, "data\0");
    bench.task(TaskNote { actor: process, coarse: 1, ..task(TaskEvent::CALLED) });
    let marks = Marks::UNTIMED.union(Marks::TURNED_AWAY);
    for (count, call) in [
        (9, write(1, 1)),
        (1, abi::Call { path: PathId::UNNAMED, ..write(1, 1) }),
        (3, abi::Call { path: directory, ..write(1, 1) }),
        (1, abi::Call { actor: ActorId::UNKNOWN, ..write(1, 1) }),
        (4, abi::Call { actor: process, ..write(1, 1) }),
        (2, abi::Call { index: AIO_WRITE, marks, ..write(0, 1) }),
    ] {
        (0..count).for_each(|_| bench.call(call));
    }
    bench.ingest.lag = LossCause::Starved;
    let segment = bench.seal(START + SECOND);
    assert_eq!(bench.counts(Field::Path), "/data/[unnamed]=3 /data/f=16 [unnamed]=1");
    let shares = [
        (Missing::Name, 0.2),
        (Missing::Process, 0.05),
        (Missing::Thread, 0.2),
        (Missing::Time, 0.1),
    ];
    assert_eq!(Vec::from_iter(segment.losses().shares()), shares);
    let sentence =
        "20% of the calls lost their name, 5% their process, 20% their thread, 10% their time";
    assert_eq!(
        bench.notes(),
        [sentence, &LossCause::Starved.note(), &LossCause::TooManyRequests.note()].join("\n")
    );
    assert_eq!(segment.detail(), iortop_profile::Detail::Whole);
    assert_eq!(Vec::from_iter(bench.profile.compact(Bytes(0)).losses(None).shares()), shares);
}

#[test]
fn a_name_that_the_probe_no_longer_uses_is_forgotten() {
    let mut bench = Bench::new();
    for second in 1..=5 {
        bench.call(write(1, 1));
        bench.seal(START + second * SECOND);
    }
    assert!(bench.ingest.retain(&write(1, 1)));
    assert!(!bench.ingest.retain(&abi::Call { path: DATA, ..write(1, 1) }));
}

#[test]
fn cpu_time_is_unknown_until_two_runs_of_the_task_iterator_in_a_row_succeed() {
    let mut bench = Bench::new();
    let mut cpu = Vec::new();
    for (second, used) in (1..).zip([Some(10), None, Some(50), Some(55)]) {
        bench.call(write(1, 1));
        bench.sample_tasks(used, START + second * SECOND);
        cpu.push(bench.seal(START + second * SECOND).processes()[0].cpu.map(|cpu| cpu.0));
    }
    assert_eq!(cpu, [Some(10), None, None, Some(5)]);
    assert_eq!(bench.notes(), NO_TASK_SAMPLES);
}

#[test]
fn the_cpu_time_of_a_stall_is_spread_over_its_seconds() {
    let mut bench = Bench::new();
    bench.sample_tasks(Some(2 * SECOND), START + 4 * SECOND);
    for second in 1..=4 {
        assert_eq!(bench.seal(START + second * SECOND).processes()[0].cpu, Some(Nanos(SECOND / 2)));
    }
}

#[test]
fn a_process_lives_at_least_as_long_as_a_thread_of_it_has_run() {
    let mut bench = Bench::new();
    bench.task(TaskNote { at: START + 400, cpu: 0, ..task(TaskEvent::PROCESS_EXITED) });
    bench.task(TaskNote { cpu: 1000, ..task(TaskEvent::FREED) });
    bench.ingest.take_samples(Some(&[]), START + SECOND);
    let process = bench.seal(START + SECOND).processes()[0].clone();
    let life = process.exited.unwrap().since(process.started.unwrap());
    assert_eq!((process.cpu, life), (Some(Nanos(1000)), Nanos(1000)));
}

#[test]
fn a_thread_that_gets_the_id_of_a_dead_one_has_its_own_cpu_time_whenever_it_is_sampled() {
    let first = |event, cpu| TaskNote { cpu, ..task(event) };
    let second = |event, cpu| TaskNote { pid: first(event, cpu).pid + 1, ..first(event, cpu) };
    let notes = [
        first(TaskEvent::PROCESS_EXITED, 4000),
        first(TaskEvent::FREED, 5000),
        second(TaskEvent::PROCESS_EXITED, 300),
        second(TaskEvent::FREED, 700),
    ];
    let TaskNote { thread, born, pid, .. } = notes[2];
    let sample = TaskSample { thread, born, pid, cpu: 200, ..TaskSample::default() };
    for read_before in 0..=2 {
        let mut bench = Bench::new();
        notes[..read_before].iter().for_each(|note| bench.task(*note));
        bench.ingest.take_samples(Some(&[sample]), START + SECOND);
        notes[read_before..].iter().for_each(|note| bench.task(*note));
        let segment = bench.seal(START + SECOND);
        let cpu = |pid| segment.processes().iter().find(|it| it.key.pid == Pid(pid))?.cpu;
        assert_eq!(
            [pid - 1, pid].map(cpu),
            [5000, 700].map(|cpu| Some(Nanos(cpu))),
            "{read_before}"
        );
    }
}

#[test]
fn a_title_goes_on_over_the_environment_but_never_into_a_variable() {
    for (arguments, rest, is_kept) in [
        ("nginx: wor", "ker process", true),
        ("app: pool us", "er=bob idle", true),
        ("app: idle", "SECRET=two words", false),
        ("app: idle", "http_proxy=user:secret@proxy", false),
    ] {
        let (mut bench, text) = (Bench::new(), [arguments, rest].concat());
        let mut note = task(TaskEvent::CALLED);
        note.cmdline[..text.len()].copy_from_slice(text.as_bytes());
        (note.cmdline_len, note.arguments_len) = (text.len() as u16, arguments.len() as u16);
        bench.task(note);
        bench.call(write(1, 1));
        bench.seal(START + SECOND);
        assert_eq!(bench.by(Field::Cmdline)[0].0, if is_kept { &text } else { arguments });
    }
}

#[test]
fn a_note_that_is_cut_short_anywhere_is_harmless() {
    let notes = [
        [bytes_of(&walked(PathId(0x58))), b"g\0"].concat(),
        bytes_of(&task(TaskEvent::FORKED)).into(),
    ];
    let mut bench = Bench::new();
    for note in &notes {
        (0..note.len()).for_each(|len| bench.ingest.read_note(&note[..len]));
    }
    bench.call(write(1, 1));
    bench.seal(START + SECOND);
    assert_eq!(bench.counts(Field::Path), "/data/f=1");
}

#[test]
fn what_the_probe_doubts_of_disk_reads_is_unknown() {
    let (mut bench, dax, compressed) = (Bench::new(), PathId(0x38), PathId(0x48));
    let plain = walked(dax);
    bench.path(PathNote { mode: plain.mode | PathNote::UNMEASURABLE, ..plain }, "dax\0");
    bench.path(walked(compressed), "compressed\0");
    let none = Marks::default();
    for (path, marks) in
        [(FILE, Marks::DISK_UNKNOWN), (FILE, none), (dax, none), (compressed, Marks::COMPRESSED)]
    {
        bench.call(abi::Call { path, marks, index: READ, disk: 25, ..write(1, 100) });
    }
    bench.seal(START + SECOND);
    let disk = |(_, it): &(String, Totals)| (it.get(Metric::DiskRead), it.cached());
    let found = Vec::from_iter(bench.by(Field::Path).iter().map(disk));
    assert_eq!(found, [(Some(25), None), (None, None), (None, None)]);
    assert!(bench.notes().contains("compressed data on ext4"), "{}", bench.notes());
}

/// Makes a `stat` of each name below `base`, and gives the peaks of the interval and of the names.
fn stat_each(bench: &mut Bench, base: PathId, names: impl Iterator<Item = String>) -> [usize; 2] {
    let mut most = [0; 2];
    for (number, name) in (0x100..).zip(names) {
        let id = PathId(number << 4 | 8);
        bench.path(PathNote { form: PathForm::ARGUMENT, base, ..walked(id) }, &name);
        bench.ingest.seal_if_large(START, &mut |event| {
            if let Event::Segment(segment) = event {
                bench.profile.push(segment);
            }
        });
        bench.call(abi::Call { path: id, index: STAT, ..write(1, 0) });
        let held = [bench.ingest.interval.memory(), bench.ingest.names.paths.memory()];
        most = [0, 1].map(|at| most[at].max(held[at]));
    }
    bench.seal(START + SECOND);
    most
}

#[test]
fn an_interval_is_sealed_when_it_is_large_though_no_time_has_passed() {
    let mut bench = Bench::new();
    let [interval, _] =
        stat_each(&mut bench, DATA, (0..300).map(|n| n.to_string() + &"/d".repeat(1900)));
    assert!(interval < 2 * bench.ingest.names.settings.sizes.interval, "{interval}");
    assert_eq!((bench.counts(Field::Name), bench.notes()), ("d=300".into(), "".into()));
    assert_eq!(bench.profile.overview(None).elapsed, Some(Nanos::SECOND));
}

#[test]
fn short_names_below_a_long_directory_are_given_up_before_they_outgrow_their_room() {
    let (mut bench, long) = (Bench::new(), PathId(0x38));
    bench.path(walked(long), &format!("{}\0", "d".repeat(250)).repeat(16));
    let [_, names] = stat_each(&mut bench, long, (0..5000).map(|n| n.to_string()));
    assert!(names < 3 * bench.ingest.names.settings.sizes.interval, "{names}");
    let [(_, directory)] = &bench.by(Field::Dir)[..] else { panic!("not one directory") };
    assert_eq!(directory.figures.count, 5000);
    assert!(bench.notes().contains("of the calls lost their name"));
}
