//! Disk bytes where a file's data does not go to the disk as its own pages.

use crate::common::{MIB, prepare, while_in_memory};
#[cfg(target_arch = "x86_64")]
use crate::device::assert_unknown;
use crate::device::{Loop, Volume};
use crate::support::{Recording, Scratch, isolated, needs, shell};

/// The share of `m/f` that the report calls cached, as `CACHED` shows it.
fn cached(recording: &Recording) -> Option<String> {
    let report = recording.ask(&["report", "--filter", "name=f"]);
    let line = report.lines().find(|line| line.starts_with("Read")).expect("a line on reads");
    let (before, _) = line.split_once(" cached")?;
    before.rsplit(' ').next().map(str::to_owned)
}

/// `m/f` is compressed, and `remount` makes it cold.
fn assert_compressed_reads_agree(volume: &Volume, remount: &str) {
    prepare(volume.dir, remount);
    volume.assert_reads_agree("faults", "$W map-read m/f");
    prepare(volume.dir, remount);
    let cold = volume.assert_reads_agree("reads", "$W read-through m/f");
    assert!(matches!(cached(&cold).as_deref(), None | Some("0%")), "{:?}", cached(&cold));
    let read = || volume.dir.record(&[], &shell("$W read-through m/f"));
    let warm = while_in_memory(&volume.dir.join("m/f"), read);
    assert_eq!(cached(&warm).as_deref(), Some("100%"));
}

/// Makes an image with one compressible file, `f`, and mounts it on `m`.
pub fn mount_image(dir: &Scratch, fstype: &str, make: &str) -> Loop {
    prepare(dir, &format!("mkdir m tree; $W fill-text tree/f 4; {make}"));
    let device = Loop::on(dir, "image");
    prepare(dir, &format!("mount -t {fstype} -o ro {} m", device.path()));
    device
}

pub const MAKE_SQUASHFS: &str = "mksquashfs tree image -quiet -no-progress -Xcompression-level 1";

fn read_only_image(storage: &str, fstype: &str, make: &str) {
    isolated(|dir| {
        let device = mount_image(dir, fstype, make);
        let volume = Volume { dir, storage, disks: &[&device.name], percent: 10 };
        let remount = format!("umount m; mount -t {fstype} -o ro {} m", device.path());
        assert_compressed_reads_agree(&volume, &remount);
    });
}

#[test]
fn squashfs_counts_its_compressed_bytes_and_is_not_called_cached() {
    needs!(Root, Program("mksquashfs"), Filesystem("squashfs"));
    read_only_image("SquashFS", "squashfs", MAKE_SQUASHFS);
}

#[test]
fn erofs_counts_its_compressed_bytes_and_is_not_called_cached() {
    needs!(Root, Program("mkfs.erofs"), Filesystem("erofs"));
    read_only_image("EROFS, LZ4", "erofs", "mkfs.erofs --quiet -zlz4 image tree");
}

/// Mounts a new btrfs on `m`. Its records are kept small, since they belong to no file.
pub fn mount_btrfs(dir: &Scratch, devices: &[&Loop], data: &str, options: &str) {
    let paths = Vec::from_iter(devices.iter().map(|device| device.path()));
    let named = String::from_iter(paths.iter().map(|path| format!("device={path},")));
    let make = format!("mkfs.btrfs -q -K -n 4096 -m single -d {data} {}", paths.join(" "));
    prepare(dir, &format!("{make}; mkdir m; mount -t btrfs -o {named}{options} {} m", paths[0]));
}

#[test]
fn syncs_on_btrfs_wait_for_its_log() {
    needs!(Root, Program("mkfs.btrfs"), Filesystem("btrfs"));
    isolated(|dir| {
        let device = Loop::empty(dir, "image");
        mount_btrfs(dir, &[&device], "single", "noatime");
        crate::causes::assert_some_syncs_wait_for_the_journal(&Scratch::under(dir.join("m")));
    });
}

#[test]
fn growth_on_btrfs_agrees_with_du() {
    needs!(Root, Program("mkfs.btrfs"), Filesystem("btrfs"));
    isolated(|dir| {
        let device = Loop::empty(dir, "image");
        mount_btrfs(dir, &[&device], "single", "noatime");
        crate::growth::assert_growth_agrees_with_du(&Scratch::under(dir.join("m")));
    });
}

fn compressed_btrfs(storage: &str, options: &str, set_up: &str) {
    isolated(|dir| {
        let device = Loop::empty(dir, "image");
        mount_btrfs(dir, &[&device], "single", options);
        prepare(dir, set_up);
        let volume = Volume { dir, storage, disks: &[&device.name], percent: 15 };
        let written = volume.assert_writes_agree("$W fill-text m/f 8; $W evict m/f");
        assert!(written < 4 * MIB, "it was not compressed: {written}");
        assert_compressed_reads_agree(&volume, "$W evict m/f");
    });
}

#[test]
fn btrfs_that_is_mounted_with_compression_counts_compressed_bytes() {
    needs!(Root, Program("mkfs.btrfs"), Filesystem("btrfs"));
    compressed_btrfs("btrfs, compress=zstd", "noatime,compress=zstd:1", "true");
}

#[test]
fn a_btrfs_file_that_asks_for_compression_counts_compressed_bytes() {
    needs!(Root, Program("mkfs.btrfs"), Program("chattr"), Filesystem("btrfs"));
    compressed_btrfs("btrfs, chattr +c", "noatime", "chattr +c m");
}

#[test]
fn plain_btrfs_knows_what_was_cached_and_counts_direct_writes_once() {
    needs!(Root, Program("mkfs.btrfs"), Filesystem("btrfs"));
    isolated(|dir| {
        let device = Loop::empty(dir, "image");
        mount_btrfs(dir, &[&device], "single", "noatime");
        let volume = Volume { dir, storage: "btrfs", disks: &[&device.name], percent: 5 };
        volume.assert_writes_agree("$W fill m/f 8; $W evict m/f");
        let twice = volume.assert_reads_agree("reads", "$W read-through m/f; $W read-through m/f");
        assert_eq!(cached(&twice).as_deref(), Some("50%"));
        // The first write leaves the file with an owner, whom the direct one must not reach.
        let volume = Volume { storage: "btrfs, direct", ..volume };
        volume.assert_writes_agree(
            "$W steps 'open m/f RDWR; write 4096; fsync'
             dd if=/dev/zero of=m/f bs=1M count=8 oflag=direct conv=notrunc,fsync",
        );
    });
}

#[test]
fn btrfs_raid0_counts_what_goes_to_each_of_its_disks() {
    needs!(Root, Program("mkfs.btrfs"), Filesystem("btrfs"));
    isolated(|dir| {
        let [one, two] = ["one", "two"].map(|image| Loop::empty(dir, image));
        mount_btrfs(dir, &[&one, &two], "raid0", "noatime");
        let disks = &[&*one.name, &two.name];
        let volume = Volume { dir, storage: "btrfs RAID0", disks, percent: 5 };
        volume.assert_writes_agree("$W fill m/f 8; $W evict m/f");
        volume.assert_reads_agree("faults", "$W map-read m/f");
    });
}

/// Makes an ext4 that writes nothing in the background.
pub const MAKE_EXT4: &str = "mke2fs -q -t ext4 -b 4096 -O ^has_journal -E lazy_itable_init=0";

#[test]
#[ignore = "needs a kernel with fscrypt: `cargo xtask vm --full` runs it"]
fn an_encrypted_file_counts_its_ciphertext() {
    needs!(Guest);
    isolated(|dir| {
        let device = Loop::empty(dir, "image");
        let mount = format!("mount -t ext4 -o test_dummy_encryption {} m", device.path());
        prepare(dir, &format!("{MAKE_EXT4} -O encrypt {}; mkdir m; {mount}", device.path()));
        let volume = Volume { dir, storage: "ext4, fscrypt", disks: &[&device.name], percent: 5 };
        volume.assert_writes_agree("$W fill m/f 2; $W evict m/f");
        volume.assert_reads_agree("faults", "$W map-read m/f");
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs persistent memory: `cargo xtask vm --full` runs it"]
fn a_dax_file_has_unknown_disk_bytes_and_its_neighbour_known_ones() {
    needs!(Guest);
    isolated(|dir| {
        prepare(dir, "modprobe nd_e820; modprobe nd_pmem");
        crate::support::wait_until("there is a pmem0", || std::fs::metadata("/dev/pmem0").ok());
        let mount = "mount -t ext4 -o dax=inode /dev/pmem0 m";
        prepare(
            dir,
            &format!("{MAKE_EXT4} /dev/pmem0; mkdir m; {mount}; mkdir m/d; chattr +x m/d"),
        );
        let script = "for f in m/d/f m/f; do $W fill $f 2; $W evict $f; $W map-read $f; done";
        let rows = dir.record(&[], &shell(script)).by("path");
        let [dax, plain] = ["m/d/f", "m/f"].map(|name| rows.on(dir.join(name)));
        // Its device counts nothing either: this is the file's size.
        assert_unknown("ext4, DAX", "writes", dax.only().disk_write_bytes, 2 * MIB);
        assert_unknown("ext4, DAX", "faults", dax.only().disk_read_bytes, 2 * MIB);
        assert_eq!((plain.disk_written(), plain.disk_read()), (2 * MIB, 2 * MIB));
    });
}
