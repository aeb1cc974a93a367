//! Latency, gaps, and calls that have not returned.

use std::fs::File;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::fs::FlockOperation;

use crate::common::{assert_within, waits};
use crate::support::{Process, Recorder, Recording, Scratch, needs, steps, wait_until, workload};

#[test]
fn a_blocked_read_takes_as_long_as_it_waited() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&["--all"], &workload("blocked-reads fifo 200"));
    let reads = recording.by("path,op").on(dir.join("fifo")).with("op", "read");
    let (read, waited) = (reads.only(), &waits(&recording)[0]);
    assert_within(read.time_ns, waited);
    assert_eq!(read.max_ns, read.time_ns);
}

#[test]
fn percentiles_are_within_seven_percent_and_the_maximum_is_exact() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&["--all"], &workload("blocked-reads fifo 5 150 37 9 37 37 80"));
    let reads = recording.by("path,op").on(dir.join("fifo")).with("op", "read");
    let (mut least, mut most): (Vec<_>, Vec<_>) =
        waits(&recording).into_iter().map(|wait| wait.into_inner()).unzip();
    least.sort();
    most.sort();
    let row = reads.only();
    assert_within(row.time_ns, &(least.iter().sum()..=most.iter().sum()));
    assert_within(row.max_ns, &(least[6]..=most[6]));
    assert_within(row.p50_ns, &(least[3] * 93 / 100..=most[3] * 107 / 100));
    assert_within(row.p99_ns, &(least[6] * 93 / 100..=most[6]));
}

#[test]
fn the_wait_for_a_lock_is_charged_to_its_file() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&[], &workload("blocked-locks"));
    let locks = recording.by("path,op,syscall").with("op", "lock");
    for (name, waited) in ["flock", "fcntl"].into_iter().zip(waits(&recording)) {
        assert_within(locks.on(dir.join(name)).with("syscall", name).only().time_ns, &waited);
    }
}

#[test]
fn the_gap_is_the_time_since_the_previous_call() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&[], &workload("gap"));
    let writes = recording.by("path,op").with("op", "write");
    assert_within(writes.on(dir.join("second")).only().gap_ns, &waits(&recording)[0]);
}

/// Waits until a process sleeps in this syscall.
pub fn await_blocked(process: &Process, syscall: libc::c_long) {
    let state = format!("/proc/{}/syscall", process.pid());
    let blocked = || std::fs::read_to_string(&state).unwrap().starts_with(&format!("{syscall} "));
    wait_until("it blocks", || blocked().then_some(()));
}

/// The age in seconds of the one call in flight, which must be this one.
#[track_caller]
fn age(recording: &Recording, file: &std::path::Path, syscall: &str, process: &Process) -> f64 {
    let report = recording.report();
    let [call] = &report["in_flight"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!([&call["path"], &call["syscall"]], [file.to_str().unwrap(), syscall]);
    assert_eq!(call["pid"], process.pid());
    call["age_ns"].as_f64().unwrap() / 1e9
}

#[test]
fn a_read_that_has_not_returned_is_in_flight_with_its_file_and_age() {
    needs!(Root);
    let dir = Scratch::new();
    let fifo = dir.join("fifo");
    rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, 0o600.into()).unwrap();
    let mut reader =
        Process::paused(steps("open fifo; pause; name reader; read 1").current_dir(&dir));
    let recorder = Recorder::start(&["--all", "--pid", &reader.pid().to_string()]);
    let began = Instant::now();
    reader.resume();
    // The pause is a read too.
    let comm = format!("/proc/{}/comm", reader.pid());
    wait_until("it goes on", || (std::fs::read(&comm).unwrap() == b"reader\n").then_some(()));
    await_blocked(&reader, libc::SYS_read);
    sleep(Duration::from_secs(10));
    let recording = recorder.stop();
    let most = began.elapsed().as_secs_f64();
    let age = age(&recording, &fifo, "read", &reader);
    assert!((10.0..=most).contains(&age), "{age} s");
    assert_eq!(recording.by("path").on(&fifo).count(), 0);
}

#[test]
fn a_call_that_was_stuck_before_tracing_began_is_in_flight() {
    needs!(Root);
    let dir = Scratch::new();
    let file = dir.file("f", "");
    let holder = File::open(&file).unwrap();
    rustix::fs::flock(&holder, FlockOperation::LockExclusive).unwrap();
    let waiter = Process::spawn(steps("open f; lock").current_dir(&dir));
    await_blocked(&waiter, libc::SYS_flock);
    let recorder = Recorder::start(&["--pid", &waiter.pid().to_string()]);
    sleep(Duration::from_secs(2));
    assert!(age(&recorder.stop(), &file, "flock", &waiter) >= 2.0);
}
