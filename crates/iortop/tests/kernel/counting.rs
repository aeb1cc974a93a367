//! Calls and bytes.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;

use crate::common::{MIB, assert_same, calls, prepare, summary, written};
use crate::support::{Scratch, emulated, needs, shell, steps, workload, workloads_path};

#[test]
fn bytes_are_those_moved_not_those_asked_for() {
    needs!(Root);
    let dir = Scratch::new();
    dir.file("small", [0; 10]);
    let script = "$W steps 'open small; read 131072; read 131072' && $W partial";
    let rows = dir.record(&[], &shell(script)).by("path,syscall,errno");
    assert_eq!(summary(&rows, &dir, |row| row.read_bytes), "small=10 vectors=100");
    assert_eq!(written(&rows, &dir), "short=3000 vectors=100");
    assert_eq!(calls(&rows.with("syscall", "read"), &dir), "small=2");
    assert_eq!(calls(&rows.with("errno", "EFBIG"), &dir), "short=1");
    assert_eq!(rows.below(&dir).errors(), 1);
}

#[test]
fn a_restarted_call_is_no_error_and_an_abandoned_one_is_eintr() {
    needs!(Root);
    let dir = Scratch::new();
    let rows = dir.record(&["--all"], &workload("interrupted")).by("path,syscall,errno");
    let reads = rows.with("syscall", "read");
    let restarted = reads.on(dir.join("restarted"));
    assert_eq!((restarted.read(), restarted.errors()), (5, 0));
    assert_eq!(restarted.values("errno"), [""]);
    let abandoned = reads.on(dir.join("abandoned"));
    assert_eq!((abandoned.only().text("errno").as_str(), abandoned.errors()), ("EINTR", 1));
}

#[test]
fn a_copy_credits_both_ends_and_counts_once() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "for way in sendfile splice copy_file_range; do $W fill $way.in 1; done");
    let rows = dir.record(&[], &workload("copies")).by("path,op").with("op", "copy");
    let each = |end| format!("copy_file_range.{end}={MIB} sendfile.{end}={MIB} splice.{end}={MIB}");
    assert_eq!(summary(&rows, &dir, |row| row.read_bytes), each("in"));
    assert_eq!(written(&rows, &dir), each("out"));
    // The other end of each `splice` is a pipe, which is not storage.
    assert_eq!(
        calls(&rows, &dir),
        "copy_file_range.out=1 sendfile.out=1 splice.in=16 splice.out=16"
    );
    assert_eq!((rows.count(), rows.read(), rows.written()), (34, 3 * MIB, 3 * MIB));
    assert_eq!(rows.on(dir.join("sendfile.in")).sum(|row| row.time_ns), 0);
}

#[test]
fn every_call_of_many_threads_is_counted() {
    needs!(Root);
    let dir = Scratch::new();
    let file = dir.file("f", "x");
    let each: u64 = if emulated() { 5_000 } else { 100_000 };
    let recording = dir.record(&[], &workload(&format!("many-threads f 32 {each}")));
    let reads = recording.by("path,syscall,comm,thread,tid").on(&file).with("syscall", "pread64");
    let expected = (0..32).map(|n| (format!("reader-{n}"), each)).collect();
    assert_same(&reads.tally("thread", |row| row.count), &expected);
    assert_eq!((reads.read(), reads.values("tid").len()), (32 * each, 32));
    assert_eq!(reads.values("comm"), ["workloads"]);
}

#[test]
fn children_that_live_a_millisecond_are_each_known() {
    needs!(Root);
    let dir = Scratch::new();
    let count = if emulated() { 500 } else { 2_000 };
    let recording = dir.record(&[], &workload(&format!("many-children f {count}")));
    let rows = recording.by("path,op,comm,pid,ppid,cmdline").on(dir.join("f"));
    let writes = rows.with("op", "write");
    let found = writes.iter().map(|row| (row.text("comm"), (row.text("pid"), row.write_bytes)));
    let pids = recording.stdout.lines().enumerate();
    let expected = pids.map(|(n, pid)| (format!("child-{n}"), (pid.to_owned(), Some(3))));
    assert_same(&BTreeMap::from_iter(found), &expected.collect());
    assert_eq!(writes.count(), count);
    assert_eq!(writes.values("ppid"), rows.with("op", "create").values("pid"));
    let cmdline = format!("{} many-children f {count}", workloads_path().display());
    assert_eq!(writes.values("cmdline"), [cmdline]);
}

#[test]
fn exec_from_a_second_thread_keeps_the_process_and_changes_its_name() {
    needs!(Root);
    let dir = Scratch::new();
    symlink(workloads_path(), dir.join("successor")).unwrap();
    let recording = dir.record(&[], &workload("exec-from-thread ./successor write after 2 3"));
    let rows = recording.by("path,op,syscall,comm,thread,pid,tid,cmdline");
    let (writes, pid) = (rows.with("op", "write"), recording.stdout.trim());
    assert_eq!(written(&writes, &dir), "after=6 before=5");
    let who = |name| {
        let rows = writes.on(dir.join(name));
        ["comm", "thread", "pid", "tid", "cmdline"].map(|field| rows.only().text(field))
    };
    let before = who("before");
    assert_eq!(before[..3], ["workloads", "second", pid]);
    assert_ne!(before[3], pid);
    assert_eq!(who("after"), ["successor", "successor", pid, pid, "./successor write after 2 3"]);
    assert_eq!(rows.with("syscall", "execve").count(), 2);
}

#[test]
fn a_call_that_seccomp_denies_does_not_repeat_the_one_before() {
    needs!(Root);
    let dir = Scratch::new();
    let rows = dir.record(&[], &workload("denied-by-seccomp")).by("path,syscall");
    let writes = rows.with("syscall", "write");
    assert_eq!((writes.count(), writes.written(), writes.errors()), (10, 70, 0));
}

#[test]
fn an_open_is_a_create_only_when_it_made_the_file() {
    needs!(Root);
    let dir = Scratch::new();
    dir.file("old", "x");
    let script =
        "open new; open new; open old WRONLY|CREATE|TRUNC; fail open old WRONLY|CREATE|EXCL;
                  fail open no/f; open only WRONLY|CREATE|EXCL";
    let rows = dir.record(&[], &steps(script)).by("path,op");
    assert_eq!(calls(&rows.with("op", "create"), &dir), "new=1 only=1");
    assert_eq!(calls(&rows.with("op", "open"), &dir), "new=1 no/f=1 old=2");
}
