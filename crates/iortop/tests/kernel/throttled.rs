//! A cgroup's limits: reads that are held back and sent on by a kernel thread, and iortop's memory.

use std::fs;

use crate::cgroup::Cgroups;
use crate::common::{MIB, assert_near, prepare};
use crate::device::{Loop, Volume, assert_agrees, assert_unknown, figure};
use crate::filesystems::{MAKE_EXT4, MAKE_SQUASHFS, mount_btrfs, mount_image};
use crate::support::{Scratch, isolated, needs, run, shell};

/// A cgroup that may read a MiB a second from `device`.
fn limited(dir: &Scratch, device: &Loop) -> Cgroups {
    let cgroup = Cgroups::of(dir);
    let number = fs::read_to_string(format!("/sys/block/{}/dev", device.name)).unwrap();
    cgroup.limit("io.max", &format!("{} rbps={MIB}", number.trim()));
    cgroup
}

#[test]
#[ignore = "turns the I/O controller on: `cargo xtask vm --full` runs it"]
fn faults_and_reads_under_an_io_limit_count_once() {
    needs!(Guest);
    isolated(|dir| {
        let device = Loop::empty(dir, "image");
        prepare(dir, &format!("{MAKE_EXT4} {0}; mkdir m; mount -t ext4 {0} m", device.path()));
        let cgroup = limited(dir, &device);
        let volume = Volume { dir, storage: "ext4, io.max", disks: &[&device.name], percent: 5 };
        prepare(dir, "$W fill m/f 2; $W evict m/f");
        let script = "$W map-read m/f; $W evict m/f; $W read-through m/f; $W evict m/f";
        let recording = volume.assert_reads_agree("faults and reads", &cgroup.around(script));
        assert_near(
            recording.by("syscall,path").below(dir).with("syscall", "fault").disk_read(),
            2 * MIB,
            "faults",
        );

        let (recording, _) = volume.record(&cgroup.around("$W write-from-map m/f m/to buffered"));
        let [source, to] = ["m/f", "m/to"]
            .map(|name| figure(&recording, &dir.join(name), |row| row.disk_read_bytes));
        assert_near(source.unwrap(), 2 * MIB, "a buffer's file");
        assert!(to.is_none_or(|read| read < MIB / 10), "the file written has read {to:?}");
    });
}

#[test]
#[ignore = "turns the I/O controller on: `cargo xtask vm --full` runs it"]
fn compressed_faults_on_btrfs_under_an_io_limit_are_counted() {
    needs!(Guest);
    isolated(|dir| {
        let device = Loop::empty(dir, "image");
        mount_btrfs(dir, &[&device], "single", "noatime,compress=zstd:1");
        let cgroup = limited(dir, &device);
        prepare(dir, "$W fill-text m/f 8; $W evict m/f");
        let storage = "btrfs, compress=zstd, io.max";
        let volume = Volume { dir, storage, disks: &[&device.name], percent: 15 };
        volume.assert_reads_agree("faults", &cgroup.around("$W map-read m/f"));
    });
}

#[test]
#[ignore = "turns the I/O controller on: `cargo xtask vm --full` runs it"]
fn faults_on_squashfs_under_an_io_limit_are_right_or_not_known() {
    needs!(Guest);
    isolated(|dir| {
        let device = mount_image(dir, "squashfs", MAKE_SQUASHFS);
        let cgroup = limited(dir, &device);
        let storage = "SquashFS, io.max";
        let volume = Volume { dir, storage, disks: &[&device.name], percent: 10 };
        let (recording, [read, _]) = volume.record(&cgroup.around("$W map-read m/f"));
        let file = recording.by("path").on(dir.join("m/f"));
        let is_whole = *file.only().value("disk_read_partial") == false;
        // A slow machine stays within the limit.
        match file.only().disk_read_bytes.filter(|_| is_whole) {
            None => assert_unknown(storage, "faults", None, read),
            found => assert_agrees(storage, "faults", found, read, volume.percent),
        }
    });
}

#[test]
#[ignore = "turns the memory controller on: `cargo xtask vm --full` runs it"]
fn under_a_memory_limit_the_default_budget_is_smaller() {
    needs!(Guest);
    let dir = Scratch::new();
    let cgroup = Cgroups::of(&dir);
    cgroup.limit("memory.max", &(96 * MIB).to_string());
    let stacks: String = (0..10_000).map(|n| format!("main;{n:01000} 1\n")).collect();
    dir.file("stacks", stacks);
    let script = "iortop report --format json stacks";
    let [free, limited] = [script, &cgroup.around(script)].map(|script| {
        serde_json::from_str::<serde_json::Value>(&run(shell(script).current_dir(&dir))).unwrap()
    });
    assert_eq!((free["folded"].as_str(), limited["folded"].as_str()), (None, Some("paths")));
    assert_eq!(limited["totals"]["count"], 10_000);
}
