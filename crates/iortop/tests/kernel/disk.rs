//! What reached the disk, as against what was read and written.

use crate::common::{MIB, assert_near, overlay, prepare, summary};
use crate::support::{Scratch, emulated, isolated, mount, needs, shell, workload};

#[test]
fn a_cold_file_read_twice_comes_from_disk_once() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "$W fill f 16; $W evict f");
    let rows = dir.record(&[], &shell("$W read-through f; $W read-through f")).by("path,pid");
    let file = rows.on(dir.join("f"));
    assert_eq!((file.read(), file.disk_written()), (32 * MIB, 0));
    assert_near(file.disk_read(), 16 * MIB, "from disk");
    assert_eq!(file.filter(|row| row.disk_read_bytes == Some(0)).read(), 16 * MIB);
}

#[test]
fn rewriting_a_cached_block_hardly_touches_the_disk() {
    needs!(Root);
    let dir = Scratch::new();
    let file = dir.record(&[], &workload("rewrite f")).by("path").on(dir.join("f"));
    assert_eq!((file.read(), file.written()), (163_840_000, 163_840_000));
    assert_eq!(file.only().disk_read_bytes, Some(0));
    assert!(file.only().disk_write_bytes.is_some_and(|bytes| bytes < MIB));
}

#[test]
fn writeback_is_charged_to_the_file_and_to_the_process_that_dirtied_it() {
    needs!(Root);
    let dir = Scratch::new();
    let size = if emulated() { 16 } else { 64 };
    let script = format!(
        "set -e; $W fill f {size}; $W steps 'open f; fsync'; $W overwrite-sync f
         $W steps 'open doomed; write 1000000; unlink doomed; close; open f; fsync'"
    );
    let rows = dir.record(&[], &shell(&script)).by("path,syscall,cmdline");
    let by = |workload| rows.on(dir.join("f")).filter(|row| row.text("cmdline").contains(workload));
    assert_near(by(" fill ").disk_written(), size * MIB, "the process that has gone");
    assert_eq!(by(" steps ").disk_written(), 0);
    assert_near(by(" overwrite-sync ").disk_written(), 400 << 10, "the overwrites");
    assert_eq!(rows.on(dir.join("doomed")).disk_written(), 0);
    let writeback = rows.with("syscall", "writeback");
    assert_eq!((writeback.count(), writeback.disk_written()), (0, rows.disk_written()));
}

#[test]
fn a_rename_before_writeback_loses_no_disk_bytes() {
    needs!(Root);
    let dir = Scratch::new();
    let script = "$W fill log 2; $W steps 'rename log log.1; open log.1; fsync'; $W fill log 1; $W evict log";
    let rows = dir.record(&[], &shell(script)).by("path").below(&dir);
    assert_near(rows.disk_written(), 3 * MIB, "both files");
}

#[test]
fn direct_io_is_all_disk_and_counted_once() {
    needs!(Root);
    let dir = Scratch::new();
    let rows = dir.record(&[], &workload("direct f")).by("path");
    let file = rows.on(dir.join("f"));
    assert_eq!((file.written(), file.read()), (MIB, MIB / 2));
    assert_near(file.disk_written(), MIB, "written");
    assert_near(file.disk_read(), MIB / 2, "read");
}

#[test]
fn faults_on_a_mapped_file_are_calls_that_read_from_disk() {
    needs!(Root);
    isolated(|dir| {
        dir.dir("merged.lower");
        prepare(dir, "for f in plain merged.lower/f; do $W fill $f 16; $W evict $f; done");
        overlay(dir, "merged");
        let rows =
            dir.record(&[], &shell("$W map-read plain; $W map-read merged/f")).by("path,syscall");
        let faults = rows.below(dir).with("syscall", "fault");
        assert_eq!(
            faults.values("path"),
            ["merged/f", "plain"].map(|name| dir.join(name).display().to_string())
        );
        for name in ["plain", "merged/f"] {
            assert_near(rows.on(dir.join(name)).disk_read(), 16 * MIB, name);
        }
        // Each fault reads ahead.
        assert!((2..=32 * MIB / 4096).contains(&faults.count()) && faults.read() == 0);
        assert!(faults.iter().all(|row| row.time_ns > Some(0) && row.p50_ns > Some(0)));
    });
}

#[test]
fn writes_through_a_mapping_or_an_overlay_reach_the_disk_under_their_path() {
    needs!(Root);
    isolated(|dir| {
        overlay(dir, "merged");
        prepare(dir, "for f in mapped merged/mapped; do $W fill $f 4; $W evict $f; done");
        let script = "$W map-write mapped; $W map-write merged/mapped; $W fill merged/f 4; $W evict merged/f";
        let rows = dir.record(&[], &shell(script)).by("path");
        for name in ["mapped", "merged/mapped", "merged/f"] {
            assert_near(rows.on(dir.join(name)).disk_written(), 4 * MIB, name);
        }
        assert!(rows.below(dir.join("merged.upper")).is_empty());
    });
}

#[test]
fn a_file_in_memory_has_no_disk_bytes() {
    needs!(Root);
    isolated(|dir| {
        mount("tmpfs", dir.join("t"), "");
        let rows =
            dir.record(&[], &shell("$W fill t/f 2; $W evict t/f; $W map-read t/f")).by("path");
        assert_eq!(summary(&rows, dir, |row| row.write_bytes), format!("t/f={}", 2 * MIB));
        assert_eq!((rows.below(dir).disk_read(), rows.below(dir).disk_written()), (0, 0));
    });
}

#[test]
fn a_program_that_is_loaded_from_disk_has_its_own_command_line() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "cp $W cold; $W evict cold");
    let rows = dir.record(&[], &shell("./cold write f 3 1; true")).by("path,cmdline");
    assert!(rows.on(dir.join("cold")).disk_read() > 0);
    assert_eq!(rows.on(dir.join("f")).values("cmdline"), ["./cold write f 3 1"]);
}
