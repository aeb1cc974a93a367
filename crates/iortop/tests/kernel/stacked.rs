//! Storage with layers below its filesystem. `cargo xtask vm --full` brings the programs for these.

use crate::causes::assert_stuck_at;
use crate::common::{MIB, prepare};
use crate::device::{Loop, Volume, assert_unknown};
use crate::filesystems::MAKE_EXT4;
use crate::support::{FrozenDisk, Process, Scratch, isolated, needs, steps};

/// Puts an ext4 on `device`, and compares each way of moving data with the counters of `disks`.
fn assert_counts_once(dir: &Scratch, storage: &str, device: &str, disks: &[&str]) {
    prepare(dir, &format!("{MAKE_EXT4} {device}; mkdir -p m; mount -t ext4 {device} m"));
    let volume = Volume { dir, storage, disks, percent: 5 };
    volume.assert_writes_agree("$W fill m/f 8; $W evict m/f");
    volume.assert_reads_agree("reads", "$W read-through m/f; $W evict m/f");
    volume.assert_reads_agree("faults", "$W map-read m/f");
    prepare(dir, "umount m");
}

#[test]
#[ignore = "needs LVM: `cargo xtask vm --full` runs it"]
fn a_striped_logical_volume_counts_what_its_disks_do() {
    needs!(Guest, Program("lvm"));
    isolated(|dir| {
        let [one, two] = ["one", "two"].map(|image| Loop::empty(dir, image));
        let lvm = |words: &str| {
            let config = "activation { udev_sync=0 udev_rules=0 monitoring=0 }";
            prepare(dir, &format!("lvm {words} --config '{config}'"));
        };
        prepare(dir, "modprobe dm_mod");
        lvm(&format!("vgcreate group {} {}", one.path(), two.path()));
        lvm("lvcreate --name volume --size 128M --stripes 2 --zero n group");
        assert_counts_once(dir, "LVM, striped", "/dev/group/volume", &[&one.name, &two.name]);
        lvm("vgremove --force group");
    });
}

#[test]
#[ignore = "needs device-mapper: `cargo xtask vm --full` runs it"]
fn dm_crypt_counts_what_its_disk_does() {
    needs!(Guest, Program("dmsetup"));
    isolated(|dir| {
        let disk = Loop::empty(dir, "image");
        let table =
            format!("0 65536 crypt aes-xts-plain64 {:032x}{:032x} 0 {} 0", 1, 2, disk.path());
        prepare(
            dir,
            &format!("modprobe dm_crypt; dmsetup create secret --table '{table}'; dmsetup mknodes"),
        );
        assert_counts_once(dir, "dm-crypt", "/dev/mapper/secret", &[&disk.name]);
        prepare(dir, "dmsetup remove secret");
    });
}

#[test]
#[ignore = "needs mdadm: `cargo xtask vm --full` runs it"]
fn md_raid_counts_the_data_and_neither_mirrors_nor_parity() {
    needs!(Guest, Program("mdadm"));
    isolated(|dir| {
        for (level, count) in [(0, 2), (1, 2), (5, 3)] {
            let disks =
                Vec::from_iter((0..count).map(|n| Loop::empty(dir, &format!("{level}-{n}"))));
            let paths = Vec::from_iter(disks.iter().map(Loop::path)).join(" ");
            let (array, size) = (format!("md{level}"), if level == 0 { "" } else { "--size 32M" });
            let create = format!("mdadm --create /dev/{array} --run --assume-clean {size}");
            prepare(dir, &format!("modprobe md_mod; {create} -l {level} -n {count} {paths}"));
            // The disks of the other levels move more than the array is asked to.
            let counted = match level {
                0 => Vec::from_iter(disks.iter().map(|disk| &*disk.name)),
                _ => vec![&*array],
            };
            assert_counts_once(dir, &format!("md RAID{level}"), &format!("/dev/{array}"), &counted);
            prepare(dir, &format!("mdadm --stop /dev/{array}"));
        }
    });
}

#[test]
#[ignore = "starts an NFS server: `cargo xtask vm --full` runs it"]
fn nfs_has_exact_bytes_and_unknown_disk_bytes() {
    needs!(Guest, Program("exportfs"));
    isolated(|dir| {
        let disk = Loop::empty(dir, "image");
        let serve = "ip link set lo up; mkdir -p /var/lib/nfs; touch /var/lib/nfs/etab /etc/exports
            mount -t nfsd nfsd /proc/fs/nfsd
            exportfs -o rw,fsid=0,no_root_squash,insecure 127.0.0.1:$PWD/served
            rpc.mountd --no-nfs-version 3 --no-udp --no-tcp
            echo 10 >/proc/fs/nfsd/nfsv4gracetime
            echo '-3 +4' >/proc/fs/nfsd/versions; echo 'tcp 2049' >/proc/fs/nfsd/portlist
            echo 2 >/proc/fs/nfsd/threads";
        let mount =
            format!("{MAKE_EXT4} {0}; mkdir m served; mount -t ext4 {0} served", disk.path());
        prepare(dir, &format!("modprobe nfsd; {mount}; {serve}"));
        let options = c"vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1";
        let flags = rustix::mount::MountFlags::empty();
        rustix::mount::mount("127.0.0.1:/", dir.join("m"), "nfs4", flags, options).unwrap();

        let volume = Volume { dir, storage: "NFS", disks: &[&disk.name], percent: 0 };
        let (recording, [read, written]) = volume.record(
            "$W fill m/f 4; $W evict m/f; $W evict served/f; $W read-through m/f
             $W fill local 1; $W evict local; $W read-through local",
        );
        assert_a_stopped_server_is_remote(dir);
        prepare(dir, "umount m; echo 0 >/proc/fs/nfsd/threads; exportfs -ua");
        let file = recording.by("path,device").on(dir.join("m/f"));
        assert_eq!(file.only().text("device"), "127.0.0.1:/");
        assert_eq!((file.read(), file.written()), (4 * MIB, 4 * MIB));
        assert!(read.min(written) >= 4 * MIB, "the server's disk moved {read} and {written}");
        assert_unknown("NFS", "writes", file.only().disk_write_bytes, written);
        assert_unknown("NFS", "reads", file.only().disk_read_bytes, read);
        let report = recording.ask(&["report"]);
        assert!(report.contains("at least 1.0M to disk"), "{report}");
    });
}

/// The server's threads stop at its frozen filesystem, and answer again once that is thawed.
fn assert_a_stopped_server_is_remote(dir: &Scratch) {
    let writer =
        Process::paused(steps("name writer; open m/g; write 1; pause; fsync").current_dir(dir));
    let screen = ["writer waits", "remote server of 127.0.0.1:/", "1 in flight"];
    let freeze = || FrozenDisk::of(&dir.join("served"));
    assert_stuck_at(freeze, writer, &dir.join("m/g"), "remote", &screen);
}
