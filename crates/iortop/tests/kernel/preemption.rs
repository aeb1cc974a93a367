//! More busy threads than CPUs, so that a kernel that can preempt the probe does.

use std::collections::BTreeMap;

use crate::common::{assert_same, notes};
use crate::support::{Process, Recording, Scratch, emulated, needs, workload};

const WRITERS: u64 = 6;

/// Records the writers, beside busy threads that are outside the scope. Returns how many writes
/// each has made.
fn record_writers(dir: &Scratch, way: &str, hooks: &str) -> (Recording, u64) {
    let count = if emulated() { 2_000 } else { 20_000 };
    let _outside = Process::paused(&mut workload("busy 1"));
    let mut writers = workload(&format!("writers {way} {WRITERS} {count}"));
    (dir.record(&[], writers.env("IORTOP_HOOKS", hooks)), count)
}

/// For the file of each writer, by its number: the writes and the bytes.
fn writes(recording: &Recording, dir: &Scratch) -> BTreeMap<u64, (u64, u64)> {
    let rows = recording.by("path,op").with("op", "write");
    let of = |size: u64| rows.on(dir.join(size.to_string()));
    (1..=WRITERS).map(|size| (size, (of(size).count(), of(size).written()))).collect()
}

fn every_write_is_on_its_file(way: &str, hooks: &str) {
    let dir = Scratch::in_memory();
    let (recording, count) = record_writers(&dir, way, hooks);
    let expected = (1..=WRITERS).map(|size| (size, (count, count * size))).collect();
    assert_same(&writes(&recording, &dir), &expected);
}

#[test]
fn no_syscall_is_lost_among_more_busy_threads_than_cpus() {
    needs!(Root);
    every_write_is_on_its_file("syscall", "");
}

#[test]
fn no_io_uring_request_is_lost_among_more_busy_threads_than_cpus() {
    needs!(Root);
    every_write_is_on_its_file("uring", "");
}

#[test]
fn the_hooks_for_kernels_that_preempt_are_exact_on_any_kernel() {
    needs!(Root);
    every_write_is_on_its_file("syscall", "perf");
    every_write_is_on_its_file("uring", "kprobe");
}

#[test]
fn on_hooks_that_the_kernel_may_skip_no_result_lands_on_another_file() {
    needs!(Root);
    let dir = Scratch::in_memory();
    let (recording, count) = record_writers(&dir, "syscall", "btf");
    let mut missing = 0;
    for (size, (calls, bytes)) in writes(&recording, &dir) {
        assert!(calls <= count && bytes == calls * size, "{size}: {calls} calls, {bytes} bytes");
        missing += count - calls;
    }
    let report = recording.report();
    assert!(report["lost"].as_u64() >= Some(missing), "{missing} are missing: {}", report["lost"]);
    assert!(missing == 0 || notes(&report).contains("the kernel skipped"), "{}", notes(&report));
}
