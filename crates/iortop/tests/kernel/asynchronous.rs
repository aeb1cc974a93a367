//! io_uring and Linux AIO.

use std::fs::File;

use rustix::fs::{Advice, fadvise};

use crate::common::{MIB, assert_near, assert_within, prepare, waits};
use crate::support::{Rows, Scratch, needs, workload};

fn cold_sources(dir: &Scratch, ways: &str) {
    prepare(dir, &format!("for way in {ways}; do $W fill $way.in 1; $W evict $way.in; done"));
}

/// Each way read 1 MiB from disk and wrote 1 MiB to it, in 256 requests each.
fn assert_mebibyte_each_way(rows: &Rows, dir: &Scratch, interface: &str, ways: &str) {
    for way in ways.split(' ') {
        let (source, target) =
            (rows.on(dir.join(format!("{way}.in"))), rows.on(dir.join(format!("{way}.out"))));
        let reads = source.with("syscall", format!("{interface}:read")).with("op", "read");
        let writes = target.with("syscall", format!("{interface}:write")).with("op", "write");
        assert_eq!((reads.count(), reads.read(), source.read()), (256, MIB, MIB), "{way}");
        assert_eq!((writes.count(), writes.written(), target.written()), (256, MIB, MIB), "{way}");
        for requests in [&reads, &writes] {
            assert_eq!(requests.sum(|row| row.time_ns) == 0, way == "skipped", "{way}");
            assert_eq!(requests.values("comm"), ["workloads"], "{way}");
        }
        assert_near(source.disk_read(), MIB, &format!("{way}, from disk"));
        assert_near(target.disk_written(), MIB, &format!("{way}, to disk"));
    }
}

#[test]
fn io_uring_requests_are_counted_however_they_are_made() {
    needs!(Root);
    let dir = Scratch::new();
    let ways = "plain vectored registered buffers sqpoll async direct skipped";
    cold_sources(&dir, ways);
    let rows = dir.record(&[], &workload(&format!("uring {ways}"))).by("path,syscall,op,comm");
    assert_mebibyte_each_way(&rows, &dir, "io_uring", ways);
}

#[test]
fn io_uring_opens_stats_syncs_and_errors_have_their_rows() {
    needs!(Root);
    let dir = Scratch::new();
    dir.file("f", [0; 10]);
    let rows =
        dir.record(&[], &workload("uring-names")).by("path,name,syscall,op,errno").below(&dir);
    let line = |row: &crate::support::Row| {
        let words = ["name", "syscall", "op", "errno"].map(|field| row.text(field)).join(" ");
        format!("{} {}", row.count.unwrap(), words.trim_end())
    };
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    lines.sort();
    let expected = [
        "1 f io_uring:fsync sync",
        "1 f io_uring:openat open",
        "1 f io_uring:read read",
        "1 f io_uring:statx stat",
        "1 f io_uring:write write EBADF",
        "1 missing io_uring:openat open ENOENT",
    ];
    assert_eq!(Vec::from_iter(lines.iter().filter(|line| !line.contains("writeback"))), expected);
    assert_eq!((rows.read(), rows.written(), rows.sum(|row| row.syncs)), (10, 0, 1));
}

#[test]
fn an_io_uring_request_takes_from_its_submission_to_its_completion() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&["--all"], &workload("uring-blocked"));
    let reads = recording.by("path,syscall").on(dir.join("fifo")).with("syscall", "io_uring:read");
    assert_within(reads.only().time_ns, &waits(&recording)[0]);
}

#[test]
fn linux_aio_requests_are_counted() {
    needs!(Root);
    let dir = Scratch::new();
    let ways = "plain direct vectored";
    cold_sources(&dir, ways);
    let short = dir.file("short", [0; 10]);
    let rows = dir.record(&[], &workload("aio")).by("path,syscall,op,comm");
    assert_mebibyte_each_way(&rows, &dir, "aio", ways);
    assert_eq!(rows.with("syscall", "aio:fsync").sum(|row| row.syncs), 3);
    assert_eq!(rows.on(short).read(), 10);
}

#[test]
fn each_of_many_files_in_one_aio_batch_has_its_disk_bytes() {
    needs!(Root);
    let dir = Scratch::new();
    for n in 0..40 {
        let file = File::open(dir.file(format!("{n}.in"), [1; 4096])).unwrap();
        file.sync_all().unwrap();
        fadvise(file, 0, None, Advice::DontNeed).unwrap();
    }
    let rows = dir.record(&[], &workload("aio-batch 40")).by("path");
    for n in 0..40 {
        let [source, target] = ["in", "out"].map(|end| rows.on(dir.join(format!("{n}.{end}"))));
        assert_eq!((source.disk_read(), target.disk_written()), (4096, 4096), "file {n}");
    }
}
