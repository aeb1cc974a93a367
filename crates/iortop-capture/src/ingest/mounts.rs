//! Where files live, and what each kind of filesystem can tell of the disk.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use foldhash::HashMap;
use iortop_abi::KERNEL_STATE;
use iortop_profile::model::Mount;
use iortop_profile::{Name, build};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::machine::mountinfo;

/// Whether the probe can measure the bytes that go to or come from the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Disk {
    Measured,
    /// There is no disk: the files are in memory.
    Absent,
    Unknown,
}

#[derive(Debug)]
pub(super) struct Filesystem {
    pub mount: Mount,
    pub reads: Disk,
    pub writes: Disk,
    /// Whether a path on it counts as storage when the file's type is unknown, as for `stat`.
    pub is_storage: bool,
}

impl Filesystem {
    /// The same, for a file of it whose disk bytes cannot be measured.
    pub fn unmeasured(&self) -> Rc<Self> {
        let (reads, writes) = (Disk::Unknown, Disk::Unknown);
        Rc::new(Self { mount: self.mount.clone(), reads, writes, ..*self })
    }
}

/// The mounts by their points: iortop's own, and those on which the probe has met open files.
pub(super) struct Mounts {
    mountinfo: Option<File>,
    by_point: HashMap<Box<[u8]>, Rc<Filesystem>>,
    /// Without its types, the probe misses what btrfs compresses or splits between disks.
    knows_btrfs: bool,
    /// How many of them are iortop's own.
    own_count: usize,
}

impl Mounts {
    const LEARNED_MAX: usize = 4096;

    pub fn new(knows_btrfs: bool) -> Self {
        let mountinfo = File::open(mountinfo::OWN).ok();
        let mut mounts =
            Self { mountinfo, by_point: HashMap::default(), knows_btrfs, own_count: 0 };
        mounts.read();
        mounts
    }

    /// Starts afresh if iortop's mounts have changed.
    pub fn refresh(&mut self) {
        let Some(file) = &self.mountinfo else { return };
        let changed =
            poll(&mut [PollFd::new(file, PollFlags::PRI)], Some(&Timespec::default())) == Ok(1);
        if changed || self.by_point.len() > self.own_count + Self::LEARNED_MAX {
            self.read();
        }
    }

    fn read(&mut self) {
        let mut text = Vec::new();
        if let Some(file) = &mut self.mountinfo {
            // What cannot be read stays unknown.
            let _ = file.rewind().and_then(|()| file.read_to_end(&mut text));
        }
        self.by_point.clear();
        for entry in mountinfo::entries(&text) {
            let point = entry.point.as_os_str().as_bytes();
            // The probe gives `fuse`, where this file has `fuse.sshfs`.
            let fstype = entry.fstype.split(|&byte| byte == b'.').next().unwrap_or_default();
            self.learn(point.strip_suffix(b"/").unwrap_or(point), fstype);
        }
        self.own_count = self.by_point.len();
    }

    /// Adds a mount. `point` has no closing slash, and so is empty, or only a label, for a root.
    pub fn learn(&mut self, point: &[u8], fstype: &[u8]) -> Rc<Filesystem> {
        if let Some(known) = self.by_point.get(point).filter(|known| *known.mount.fstype == *fstype)
        {
            return Rc::clone(known);
        }
        let shown =
            if point.contains(&b'/') { point.into() } else { [point, b"/"].concat().into() };
        let filesystem = self.describe(shown, fstype);
        self.by_point.insert(point.into(), Rc::clone(&filesystem));
        filesystem
    }

    pub fn describe(&self, point: Name, fstype: &[u8]) -> Rc<Filesystem> {
        let (reads, writes) = match fstype {
            b"btrfs" if !self.knows_btrfs => (Disk::Measured, Disk::Unknown),
            b"ext2" | b"ext3" | b"ext4" | b"xfs" | b"btrfs" | b"f2fs" | b"vfat" | b"exfat"
            | b"overlay" | b"squashfs" | b"erofs" | b"iso9660" => (Disk::Measured, Disk::Measured),
            b"tmpfs" | b"ramfs" | b"rootfs" | b"hugetlbfs" => (Disk::Absent, Disk::Absent),
            _ => (Disk::Unknown, Disk::Unknown),
        };
        let shows_state = KERNEL_STATE.iter().any(|(_, name)| name.as_bytes() == fstype);
        // A container's `/dev` is a tmpfs.
        let has_devices = fstype == b"devtmpfs" || *point == *b"/dev" || point.ends_with(b"]/dev");
        let mount = build!(Mount { point, fstype: fstype.into() });
        Rc::new(Filesystem { mount, reads, writes, is_storage: !shows_state && !has_devices })
    }

    /// The deepest mount at or above `path`.
    pub fn find(&self, mut path: &[u8]) -> Option<Rc<Filesystem>> {
        loop {
            if let Some(found) = self.by_point.get(path) {
                return Some(Rc::clone(found));
            }
            path = &path[..path.iter().rposition(|&byte| byte == b'/')?];
        }
    }
}
