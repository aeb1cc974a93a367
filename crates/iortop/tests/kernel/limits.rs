//! The causes that come of a limit, and the findings that name it.

use std::fs;

use crate::cgroup::{Cgroups, Limit};
use crate::common::{MIB, prepare};
use crate::support::{Need, Recording, Scratch, Waits, needs, on_slow_disk, shell};

/// The full recording of a script that works on `f`. Both it and that of the waits have `finding`.
fn record(dir: &Scratch, script: &str, finding: &str, parts: &[&str]) -> Recording {
    let waits = Waits::watch();
    let recording = dir.record(&[], &shell(script));
    recording.finding(finding, parts);
    waits.agree_with(&recording, &[dir.join("f")]).finding(finding, parts);
    recording
}

/// Runs `body` on a block device that may be limited. A guest's slow one takes one test at a time.
fn on_a_disk(body: impl FnOnce(&Scratch)) {
    if Need::Guest.is_met() { body(&Scratch::under("/mnt/ext4")) } else { on_slow_disk(body) }
}

#[test]
fn a_reader_under_an_io_limit_is_throttled_and_not_told_to_get_memory() {
    needs!(Root, Controller(["blkio", "io"]));
    on_a_disk(|dir| {
        prepare(dir, "$W fill f 8; $W evict f");
        let cgroup = Cgroups::under(&Limit::Reads(dir, 50));
        let script = cgroup.around("exec $W random-reads f 3 16");
        let recording = record(dir, &script, "throttled", &[&cgroup.name, "riops=50"]);
        recording.assert_cause(dir.join("f"), "throttle");
        assert_eq!(recording.finding_ids(), ["throttled"]);
        recording.assert_first_screen(&["for the I/O limit of", "throttle"]);
    });
}

#[test]
fn a_reader_under_a_memory_limit_is_told_of_that_limit() {
    needs!(Root, Controller(["memory", "memory"]));
    on_slow_disk(|dir| {
        prepare(dir, "$W fill f 8; $W evict f");
        let cgroup = Cgroups::under(&Limit::Memory(4 * MIB));
        // After this, whatever it fetches is something that it has had before.
        prepare(dir, &cgroup.around("$W read-through f"));
        let script = cgroup.around("exec $W random-reads f 4 16");
        let recording = record(dir, &script, "memory-pressure", &[&cgroup.name, "4.0M"]);
        recording.assert_explained();
        assert!(recording.by("cause").with("cause", "memory").only().time_ns > Some(0));
        assert!(!recording.finding_ids().contains(&"cache-miss".into()));
        recording.assert_first_screen(&["memory limit of"]);
    });
}

#[test]
fn a_committer_under_a_cpu_quota_is_told_of_that_quota() {
    needs!(Root, Controller(["cpu", "cpu"]));
    on_a_disk(|dir| {
        let cgroup = Cgroups::under(&Limit::Cpu(10));
        let script = "while :; do :; done & trap \"kill $!\" EXIT; $W commits f 3 0";
        let recording = dir.record(&[], &shell(&cgroup.around(script)));
        recording.assert_explained();
        recording.assert_first_screen(&["the CPU quota of"]);
        let report = recording.report();
        let verdict = report["verdict"].as_str().unwrap();
        assert!(verdict.contains(&format!("{} (0.1 CPUs)", cgroup.name)), "{verdict}");
        // It has no time to idle, so what is not in its calls is a kernel that stops it outside them.
        if report["processes"][0]["wait"].as_f64() > Some(0.6) {
            recording.assert_cause(dir.join("f"), "runqueue");
            recording.finding("cpu-starved", &["quota", &cgroup.name]);
        }
    });
}

#[test]
#[ignore = "changes the machine's dirty limit: `cargo xtask vm` runs it"]
fn a_writer_over_the_dirty_limit_is_paused() {
    needs!(Guest);
    on_slow_disk(|dir| {
        let ratio = fs::read("/proc/sys/vm/dirty_ratio").unwrap();
        fs::write("/proc/sys/vm/dirty_bytes", MIB.to_string()).unwrap();
        let recording =
            record(dir, "exec $W fill f 32", "dirty-throttled", &["dirtied by workloads"]);
        fs::write("/proc/sys/vm/dirty_ratio", ratio).unwrap();
        recording.assert_cause(dir.join("f"), "dirty");
        recording.assert_first_screen(&["for dirty pages to be written"]);
    });
}
