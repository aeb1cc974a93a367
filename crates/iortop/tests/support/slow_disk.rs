//! A disk of known speed, for the tests of findings that depend on how long storage takes.

use std::path::PathBuf;
use std::process::Command;

use rustix::mount::UnmountFlags;
use rustix::thread::UnshareFlags;

use super::{Need, Process, Scratch, isolated, lacks, run, shell, wait_until};

/// Serves `image` from memory, and makes each request wait for a millisecond.
const SERVER: &str = "exec nbdfuse --pidfile ready image --command \
    nbdkit --single --exit-with-parent --filter=delay memory 1G rdelay=1ms wdelay=1ms";

/// Runs `body` as [`isolated`] does, in an ext4 that is as slow on any machine.
pub fn on_slow_disk(body: impl FnOnce(&Scratch)) {
    if lacks(&["nbdfuse", "nbdkit", "mkfs.ext4"].map(Need::Program)) {
        return;
    }
    isolated(|dir| {
        dir.file("image", "");
        let _server = Process::spawn(shell(SERVER).current_dir(dir));
        wait_until("the disk is served", || dir.join("ready").exists().then_some(()));
        // Unmounting waits for the server, so the server must not be the last to hold the mount.
        // SAFETY: only the mounts stop being shared, and not the descriptors.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }.unwrap();
        let disk = Mounted(dir.dir("disk"));
        let make = "PATH=$PATH:/usr/sbin mkfs.ext4 -q -E lazy_itable_init=0 image";
        run(shell(make).current_dir(dir));
        run(Command::new("mount").args(["-o", "loop", "image", "disk"]).current_dir(dir));
        body(&Scratch::borrowed(disk.0.clone()));
    });
}

struct Mounted(PathBuf);

impl Drop for Mounted {
    fn drop(&mut self) {
        let _ = rustix::mount::unmount(&self.0, UnmountFlags::DETACH);
    }
}
