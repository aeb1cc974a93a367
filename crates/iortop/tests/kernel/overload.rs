//! A process that floods iortop loses its own detail first, and the loss is told.

use rustix::process::Signal;

use crate::common::{notes, suspend};
use crate::support::{
    Process, Recorder, Recording, Rows, Scratch, find_program, iortop_path, needs, shell,
    wait_until, workload, workloads_path,
};

const SMALL: [&str; 2] = ["--max-memory", "32MiB"];
/// It makes files, and makes requests, only once the noisy process has taken all that it can.
const QUIET: &str =
    "for n in 1 2 3; do ./quiet write quiet-$n 5 1; done; ./quiet aio-reaped quiet-4 5";

fn scratch() -> Scratch {
    let dir = Scratch::in_memory();
    std::os::unix::fs::symlink(workloads_path(), dir.join("quiet")).unwrap();
    dir
}

/// iortop is stopped meanwhile, so that the flood is certain however fast the machine is. Long names
/// are the quickest way to fill most of the ring first.
fn record_flood(dir: &Scratch, noise: &str) -> Recording {
    let script = format!(
        "set -e; $W steps pause; $W stat-long-names 400; $W {noise}; {QUIET}; $SLEEP 1.5; $W steps pause"
    );
    // Searches for programs and libraries would add to the flood, by how the tests were started.
    let mut command = shell(&script);
    command.env("LD_LIBRARY_PATH", "").env("SLEEP", find_program("sleep").unwrap());
    let mut recorder = Recorder::around(dir, &SMALL, &command);
    let iortop = &mut recorder.process;
    iortop.await_pause();
    suspend(iortop);
    iortop.resume();
    iortop.await_pause();
    iortop.signal(Signal::CONT);
    recorder.finish()
}

#[track_caller]
fn assert_quiet_is_whole(rows: &Rows, dir: &Scratch) {
    for n in 1..=4 {
        let writes = rows.on(dir.join(format!("quiet-{n}"))).with("op", "write");
        let row = writes.only();
        assert_eq!(
            (row.count, row.text("comm"), row.text("thread")),
            (Some(5), "quiet".into(), "quiet".into())
        );
        assert!(row.time_ns > Some(0), "{row:?}");
    }
}

/// The report and the summary must both give the share of `lost` calls, and name `cause`.
#[track_caller]
fn assert_told(recording: &Recording, what: &str, lost: u64, cause: &str) {
    let report = recording.report();
    let share = lost as f64 / report["totals"]["count"].as_f64().unwrap();
    assert!(
        share > 0.1 && (report["lost_detail"][what].as_f64().unwrap() - share).abs() < 0.05,
        "{share}: {}",
        report["lost_detail"]
    );
    assert_eq!((&report["lost"], &report["folded"]), (&0.into(), &serde_json::Value::Null));
    for text in [&notes(&report), &recording.stderr] {
        assert!(text.contains(&format!("their {what}")) && text.contains(cause), "{text}");
    }
}

const FIELDS: &str = "path,op,comm,thread";

#[test]
fn a_process_that_renames_itself_or_has_many_threads_loses_only_its_own_threads() {
    needs!(Root);
    for noise in ["rename-self", "brief-threads"] {
        let (dir, count) = (scratch(), if noise == "rename-self" { 4_000 } else { 2_000 });
        let recording = record_flood(&dir, &format!("{noise} {count}"));
        let rows = recording.by(FIELDS);
        assert_quiet_is_whole(&rows, &dir);
        let writes = rows.on(dir.join("noise")).with("op", "write");
        assert_eq!(writes.count(), count, "{noise}");
        assert_told(
            &recording,
            "thread",
            writes.with("thread", "[unnamed]").count(),
            "was stopped",
        );
    }
}

#[test]
fn a_process_that_forks_without_end_and_its_children_lose_only_their_own_detail() {
    needs!(Root);
    let (dir, count) = (scratch(), 1_000);
    let recording = record_flood(&dir, &format!("many-children noise {count} >/dev/null"));
    let rows = recording.by(FIELDS);
    assert_quiet_is_whole(&rows, &dir);
    assert_eq!(rows.with("op", "write").filter(|row| row.text("comm") != "quiet").count(), count);
    assert_told(&recording, "process", rows.with("comm", "").count(), "was stopped");
}

#[test]
fn a_process_with_long_names_loses_only_its_own_names() {
    needs!(Root);
    let dir = scratch();
    let recording = record_flood(&dir, "stat-long-names 1000");
    let rows = recording.by(FIELDS);
    assert_quiet_is_whole(&rows, &dir);
    let stats = rows.with("op", "stat").with("comm", "workloads");
    let unnamed = stats.filter(|row| row.text("path").contains("[unnamed]")).count();
    assert_eq!(unnamed + stats.filter(|row| row.text("path").len() > 4000).count(), 1400);
    assert_told(&recording, "name", unnamed, "was stopped");
}

#[test]
fn a_process_that_reaps_no_requests_loses_only_its_own_times() {
    needs!(Root);
    let dir = scratch();
    let script = format!("($W aio-unreaped 6000 <&3 | (read ready; {QUIET}; echo ready)) 3<&0");
    let mut recorder = Recorder::around(&dir, &SMALL, &shell(&script));
    recorder.process.await_pause();
    let recording = recorder.finish();
    let rows = recording.by(FIELDS);
    assert_quiet_is_whole(&rows, &dir);
    let writes = rows.on(dir.join("noise")).with("op", "write");
    assert_eq!((writes.count(), writes.written(), writes.only().time_ns), (6000, 6000, None));
    assert_told(&recording, "time", 6000, "never reaped");
    assert!(recording.stderr.contains("than iortop has room for"), "{}", recording.stderr);
}

/// Whether each thread of a process is favoured over ordinary ones, by its policy or by its nice.
fn favoured(pid: u32) -> Vec<bool> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let stats =
        threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("stat")).ok());
    let priority =
        |stat: String| stat.rsplit_once(") ").unwrap().1.split(' ').nth(15).unwrap().parse::<i32>();
    stats.map(|stat| priority(stat).unwrap() < 1).collect()
}

#[test]
fn on_a_crowded_cpu_iortop_is_favoured_unless_it_was_made_nice_and_its_command_never_is() {
    needs!(Root, Program("taskset"));
    // The crowd is as nice as can be, and so leaves the other tests their share.
    let on_one_cpu = |nice: i32, program| {
        let by = nice - rustix::process::getpriority_process(None).unwrap();
        let mut command = std::process::Command::new("taskset");
        command.args(["1", "nice", "-n", &by.to_string()]).arg(program);
        command
    };
    let _crowd = Process::paused(on_one_cpu(19, workloads_path().into()).args(["busy", "8"]));
    let paused = workload("steps self;pause");
    let tail: Vec<_> =
        ["--".as_ref(), paused.get_program()].into_iter().chain(paused.get_args()).collect();

    let mut recorder = Recorder::launch(on_one_cpu(0, iortop_path()), &[], &tail);
    let command = recorder.process.line().parse().unwrap();
    let is_favoured = || favoured(recorder.process.pid()).iter().filter(|it| **it).count() > 2;
    wait_until("iortop's threads are favoured", || is_favoured().then_some(()));
    assert_eq!(favoured(command), [false]);
    recorder.finish();

    let recorder = Recorder::launch(on_one_cpu(1, iortop_path()), &[], &tail);
    assert!(!favoured(recorder.process.pid()).contains(&true));
    recorder.finish();
}
