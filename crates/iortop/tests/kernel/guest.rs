//! Tests that need a whole machine, or a disk of their own.

use crate::common::{MIB, assert_near, prepare, written};
use crate::device::{Loop, assert_agrees, moved_by};
use crate::fio;
use crate::support::{Recorder, Scratch, needs, shell};

fn disk_bytes_match_the_counters(mount: &str, disk: &str) {
    let dir = Scratch::under(mount);
    let fio = fio::all_engines(&dir);
    rustix::fs::sync();
    let (recording, [read, written]) = moved_by(&[disk], || dir.record(&[], &fio));
    let rows = fio::assert_agrees(&dir, &recording).below(mount);
    let fstype = mount.trim_start_matches("/mnt/");
    assert_agrees(fstype, "fio's reads", Some(rows.disk_read()), read, 5);
    assert_agrees(fstype, "fio's writes", Some(rows.disk_written()), written, 5);
}

#[test]
#[ignore = "needs a disk of its own: `cargo xtask vm` runs it"]
fn disk_bytes_on_ext4_are_within_five_percent_of_the_counters() {
    needs!(Guest);
    disk_bytes_match_the_counters("/mnt/ext4", "vda");
}

#[test]
#[ignore = "needs a disk of its own: `cargo xtask vm` runs it"]
fn disk_bytes_on_xfs_are_within_five_percent_of_the_counters() {
    needs!(Guest);
    disk_bytes_match_the_counters("/mnt/xfs", "vdb");
}

#[test]
#[ignore = "needs a disk of its own: `cargo xtask vm` runs it"]
fn growth_on_xfs_agrees_with_du() {
    needs!(Guest);
    crate::growth::assert_growth_agrees_with_du(&Scratch::under("/mnt/xfs"));
}

#[test]
#[ignore = "traces and syncs the whole machine: `cargo xtask vm` runs it"]
fn with_no_scope_it_traces_the_machine_and_sees_the_flusher_write() {
    needs!(Guest);
    let dir = Scratch::under("/mnt/xfs");
    let recorder = Recorder::start(&[]);
    let tracer = recorder.process.pid();
    prepare(&dir, "$W fill f 8; $W steps 'unshare; fork; open nested; write 2'; sync");
    let rows = recorder.stop().by("path,syscall,comm,pid,fstype,mount");
    assert_eq!(written(&rows, &dir), format!("f={} nested=2", 8 * MIB));
    let file = rows.on(dir.join("f"));
    assert_near(file.disk_written(), 8 * MIB, "written back");
    assert_eq!(
        ["comm", "fstype", "mount"].map(|field| file.values(field).join(" ")),
        ["workloads", "xfs", "/mnt/xfs"]
    );
    assert_eq!(rows.with("syscall", "sync").on("").sum(|row| row.syncs), 1);
    assert!(rows.with("pid", tracer).is_empty());
}

#[test]
#[ignore = "makes a loop device: `cargo xtask vm` runs it"]
fn a_block_device_is_storage_and_a_stacked_one_counts_once() {
    needs!(Guest);
    let dir = Scratch::new();
    prepare(&dir, "$W fill image 4");
    let device = Loop::on(&dir, "image");
    let path = device.path();
    let script = format!(
        "$W steps 'open {path} RDWR; write 1048576; fsync'; $W evict {path}; $W read-through {path}"
    );
    let rows = dir.record(&[], &shell(&script)).by("path");
    let device = rows.on(path);
    assert_eq!((device.written(), device.read()), (MIB, 4 * MIB));
    assert_near(device.disk_read(), 4 * MIB, "read");
    assert_near(device.disk_written(), MIB, "written");
    assert!(rows.on(dir.join("image")).is_empty());
}
