//! Tests that need a whole machine, or a disk of their own.

use std::fs;

use crate::common::{MIB, assert_near, prepare, written};
use crate::fio;
use crate::support::{Recorder, Scratch, needs, shell};

/// The bytes that a disk has read and written.
fn counters(disk: &str) -> [u64; 2] {
    let stat = fs::read_to_string(format!("/sys/block/{disk}/stat")).unwrap();
    let sectors: Vec<u64> = stat.split_whitespace().map(|word| word.parse().unwrap()).collect();
    [sectors[2] * 512, sectors[6] * 512]
}

fn disk_bytes_match_the_counters(mount: &str, disk: &str) {
    let dir = Scratch::under(mount);
    let fio = fio::all_engines(&dir);
    rustix::fs::sync();
    let before = counters(disk);
    let recording = dir.record(&[], &fio);
    let after = counters(disk);
    let rows = fio::assert_agrees(&dir, &recording).below(mount);
    let [read, written] = [0, 1].map(|way| after[way] - before[way]);
    assert_near(rows.disk_read(), read, "read");
    assert_near(rows.disk_written(), written, "written");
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
    prepare(&dir, "$W fill image 4; losetup /dev/loop0 image");
    let script = "$W steps 'open /dev/loop0 RDWR; write 1048576; fsync'; $W evict /dev/loop0; $W read-through /dev/loop0";
    let recording = dir.record(&[], &shell(script));
    prepare(&dir, "losetup --detach /dev/loop0");
    let rows = recording.by("path");
    let device = rows.on("/dev/loop0");
    assert_eq!((device.written(), device.read()), (MIB, 4 * MIB));
    assert_near(device.disk_read(), 4 * MIB, "read");
    assert_near(device.disk_written(), MIB, "written");
    assert!(rows.on(dir.join("image")).is_empty());
}
