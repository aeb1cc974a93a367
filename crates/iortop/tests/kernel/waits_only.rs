//! What is particular to `--waits-only`. The tests of the causes compare it with full tracing.

use std::fs;

use crate::causes::stuck;
use crate::common::{MIB, assert_near, assert_within, prepare, waits};
use crate::support::pty::Pty;
use crate::support::{
    Process, Recorder, Scratch, iortop, needs, on_slow_disk, run, shell, steps, workload,
};
use crate::timing::await_blocked;

const ONLY: &[&str] = &["--waits-only"];

#[test]
fn nothing_is_attached_to_syscalls_and_a_call_that_does_not_sleep_is_in_no_row() {
    needs!(Root);
    let dir = Scratch::in_memory();
    let script = "$W write f 1 4096; $W pread f 2000 4096; $W steps pause";
    let mut recorder = Recorder::around(&dir, ONLY, &shell(script));
    recorder.process.await_pause();
    let links = fs::read_dir(format!("/proc/{}/fdinfo", recorder.process.pid())).unwrap();
    let links = String::from_iter(links.filter_map(|fd| fs::read_to_string(fd.ok()?.path()).ok()));
    assert!(links.contains("sched_switch"), "{links}");
    assert!(!links.contains("sys_enter") && !links.contains("sys_exit"), "{links}");
    assert!(recorder.finish().by("path").below(&dir).is_empty());
}

#[test]
fn the_first_sleep_of_a_new_thread_is_timed_and_what_was_not_seen_is_unknown() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(ONLY, &shell("$W blocked-locks; true"));
    let rows = recording.by("path,syscall,errno");
    for (name, waited) in ["flock", "fcntl"].into_iter().zip(waits(&recording)) {
        let sleeps = rows.on(dir.join(name)).with("syscall", name);
        let row = sleeps.only();
        assert_within(row.time_ns, &waited);
        assert_eq!([row.max_ns, row.value("blocked_ns").as_u64()], [row.time_ns; 2]);
        let unknown =
            [row.count, row.errors, row.syncs, row.gap_ns, row.read_bytes, row.write_bytes];
        assert!(unknown == [None; 6] && row.value("errno").is_null(), "{row:?}");
    }
    assert_eq!(recording.report()["lost"], 0);
}

#[test]
fn a_pipe_counts_only_with_all() {
    needs!(Root);
    let dir = Scratch::new();
    let reads = |scope: &[&str], name: &str| {
        let recording = dir.record(scope, &workload(&format!("blocked-reads {name} 50")));
        (recording.by("path,op").on(dir.join(name)).with("op", "read"), waits(&recording))
    };
    assert!(reads(ONLY, "a").0.is_empty());
    let (rows, waited) = reads(&["--waits-only", "--all"], "b");
    assert_within(rows.only().time_ns, &waited[0]);
}

#[test]
fn a_sleep_has_the_name_that_its_file_has_then() {
    needs!(Root);
    on_slow_disk(|dir| {
        let syncs = "write 1; fsync; ".repeat(5);
        let script = format!("mkdir a; mkdir a/d; open a/d/f; {syncs} rename a b; {syncs} close");
        let rows = dir.record(ONLY, &steps(&script)).by("path,syscall").with("syscall", "fsync");
        let names = ["a/d/f", "b/d/f"].map(|name| dir.join(name).display().to_string());
        assert_eq!(rows.values("path"), names);
    });
}

#[test]
fn disk_bytes_are_on_their_files() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "for f in read mapped; do $W fill $f 4; $W evict $f; done");
    let script = "$W read-through read; $W map-read mapped; $W direct direct
        $W fill written 2; $W evict written";
    let rows = dir.record(ONLY, &shell(script)).by("path");
    let expected = [
        ("read", 4 * MIB, 0),
        ("mapped", 4 * MIB, 0),
        ("direct", MIB / 2, MIB),
        ("written", 0, 2 * MIB),
    ];
    for (name, read, written) in expected {
        let file = rows.on(dir.join(name));
        // A write can fetch the filesystem's own records.
        if read > 0 {
            assert_near(file.disk_read(), read, name);
        }
        assert_near(file.disk_written(), written, name);
    }
}

#[test]
fn waiting_for_aio_with_no_request_under_way_is_no_wait() {
    needs!(Root);
    on_slow_disk(|dir| {
        prepare(dir, "$W fill f 1; $W evict f");
        let recording = dir.record(ONLY, &workload("aio-then-idle f"));
        let reads = recording.by("path,syscall").on(dir.join("f")).with("syscall", "aio:read");
        assert_eq!(reads.disk_read(), 100 * 4096);
        assert_within(reads.only().time_ns, &(1..=recording.stdout.trim().parse().unwrap()));
    });
}

#[test]
fn a_stuck_call_is_in_flight_whether_it_began_before_iortop_or_after() {
    needs!(Root);
    let dir = Scratch::new();
    let holder = Process::paused(steps("name holder; open f; lock; pause").current_dir(&dir));
    let mut waiter = Process::paused(steps("open f; pause; lock").current_dir(&dir));
    let scope = ["--waits-only", "--pid", &waiter.pid().to_string()];
    let early = Recorder::start(&scope);
    waiter.resume();
    await_blocked(&waiter, libc::SYS_flock);
    for recorder in [Recorder::start(&scope), early] {
        let (_, call) = stuck(recorder, "lock", &waiter);
        assert_eq!(call["holder"], format!("holder {}", holder.pid()));
        assert_eq!(call["path"].as_str(), dir.join("f").to_str());
    }
}

#[test]
fn the_screen_names_the_mode_and_every_output_works() {
    needs!(Root);
    let dir = Scratch::in_memory();
    let mut record = iortop();
    record.args(["record", "--waits-only", "--output-dir", "out", "--"]);
    run(record.arg(crate::support::workloads_path()).arg("blocked-locks").current_dir(&dir));
    assert!(dir.join("out/by-time.folded").exists() && !dir.join("out/by-count.folded").exists());
    let snapshot = dir.join("out/profile.ior.zst");
    for format in ["folded", "svg", "html", "csv", "jsonl"] {
        let text = run(iortop().args(["export", "--format", format]).arg(&snapshot));
        assert!(text.contains("flock"), "{format}: {text}");
    }
    let full = dir.record(&[], &workload("write f 300000 1"));
    full.finding("small-writes", &[]);
    let diff = run(iortop().arg("diff").args([&full.file, &snapshot]));
    assert!(diff.contains("Changes in blocked") && diff.contains("flock"), "{diff}");
    assert!(diff.contains("with --waits-only") && !diff.contains("small-writes"), "{diff}");

    let mut screen = Pty::spawn(iortop().arg("--replay").arg(&snapshot), 100, 30);
    screen.sees("waits only").sees_line(&["flock", "lock"]);
    assert!(!screen.lines().concat().contains("CALLS"));
    screen.press("\r").sees("1 sleep, taking");
    screen.press("5").sees("Latency of sleeps");
    screen.quit();
}

#[test]
fn a_line_of_trace_has_a_time_and_no_result() {
    needs!(Root);
    let dir = Scratch::new();
    let mut trace = iortop();
    trace.args(["trace", "--waits-only", "--format", "jsonl", "-o", "lines", "--"]);
    run(trace.arg(crate::support::workloads_path()).arg("blocked-locks").current_dir(&dir));
    let lines = fs::read_to_string(dir.join("lines")).unwrap();
    let mut calls = lines.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    let call = calls.find(|call| call["syscall"] == "flock").expect("the wait for the lock");
    assert!(call["latency_ns"].as_u64() >= Some(100_000_000) && call["cause"] == "lock", "{call}");
    let unknown = ["ret", "errno", "read_bytes", "write_bytes"];
    assert!(unknown.iter().all(|key| call.get(key).is_some_and(|it| it.is_null())), "{call}");
}
