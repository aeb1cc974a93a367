//! A disk of known speed, for the tests that depend on how long storage takes.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::mount::UnmountFlags;
use rustix::thread::UnshareFlags;

use super::{Need, Process, Scratch, isolated, lacks, run, shell, wait_until};

/// Serves `image` from memory, and takes a millisecond for each request, one at a time.
const SERVER: &str = "exec nbdfuse --pidfile ready image --command \
    nbdkit --single --threads 1 --exit-with-parent --filter=delay memory 1G rdelay=1ms wdelay=1ms";
/// QEMU slows this one down.
const OF_A_GUEST: &str = "/mnt/slow";

/// Runs `body` as [`isolated`] does, in an ext4 of its own that is as slow on any machine.
pub fn on_slow_disk(body: impl FnOnce(&Scratch)) {
    if !Need::Guest.is_met() {
        return on_slow_disk_with("mkfs.ext4", "-E lazy_itable_init=0", body);
    }
    isolated(|_| {
        take_precedence();
        let turn = File::open(OF_A_GUEST).unwrap();
        turn.lock().unwrap();
        rustix::fs::syncfs(&turn).unwrap();
        body(&Scratch::under(OF_A_GUEST));
    });
}

/// As [`on_slow_disk`], in what `mkfs` makes. The disk's image, on FUSE, is `../image`.
pub fn on_slow_disk_with(mkfs: &'static str, options: &str, body: impl FnOnce(&Scratch)) {
    if lacks(&["nbdfuse", "nbdkit", mkfs].map(Need::Program)) {
        return;
    }
    isolated(|dir| {
        take_precedence();
        dir.file("image", "");
        let _server = Process::spawn(shell(SERVER).current_dir(dir));
        wait_until("the disk is served", || dir.join("ready").exists().then_some(()));
        // Unmounting waits for the server, so the server must not be the last to hold the mount.
        // SAFETY: only the mounts stop being shared, and not the descriptors.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }.unwrap();
        let disk = Mounted(dir.dir("disk"));
        run(shell(&format!("PATH=$PATH:/usr/sbin {mkfs} -q {options} image")).current_dir(dir));
        // The image is not to be cached. A device that is detached while mounted goes with its mount.
        let mount = "PATH=$PATH:/usr/sbin; device=$(losetup --find --show --direct-io=on image)
            mount $device disk; mounted=$?; losetup --detach $device; exit $mounted";
        run(shell(mount).current_dir(dir));
        body(&Scratch::borrowed(disk.0.clone()));
    });
}

/// So that what this thread starts does not wait for a CPU that other tests have.
pub fn take_precedence() {
    rustix::process::setpriority_process(None, -10).unwrap();
}

/// The name and the numbers, as `8:0`, of the block device that `dir` is on.
pub fn device_of(dir: &Path) -> (String, String) {
    let device = dir.metadata().unwrap().dev();
    let numbers = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let place = fs::read_link(format!("/sys/dev/block/{numbers}")).unwrap();
    (place.file_name().unwrap().to_str().unwrap().into(), numbers)
}

struct Mounted(PathBuf);

impl Drop for Mounted {
    fn drop(&mut self) {
        let _ = rustix::mount::unmount(&self.0, UnmountFlags::DETACH);
    }
}
