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

use crate::machine::disks::DeviceNumber;
use crate::machine::mountinfo::{self, Entry};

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
    number: DeviceNumber,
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
    /// What the field `device` is for each filesystem that has been met.
    devices: HashMap<DeviceNumber, Name>,
    /// Without its types, the probe misses what btrfs compresses or splits between disks.
    knows_btrfs: bool,
    /// How many of them are iortop's own.
    own_count: usize,
}

impl Mounts {
    const LEARNED_MAX: usize = 4096;

    pub fn new(knows_btrfs: bool) -> Self {
        let mountinfo = File::open(mountinfo::OWN).ok();
        let mut mounts = Self {
            mountinfo,
            by_point: HashMap::default(),
            devices: HashMap::default(),
            knows_btrfs,
            own_count: 0,
        };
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
        self.devices.clear();
        for entry in mountinfo::entries(&text) {
            let point = entry.point.as_os_str().as_bytes();
            // The probe gives `fuse`, where this file has `fuse.sshfs`.
            let fstype = entry.fstype.split(|&byte| byte == b'.').next().unwrap_or_default();
            let device = self.source_of(&entry);
            self.devices.extend(device.map(|device| (entry.device, device)));
            self.learn(point.strip_suffix(b"/").unwrap_or(point), fstype, Some(entry.device));
        }
        self.own_count = self.by_point.len();
    }

    /// The device of a mount whose number does not name one.
    fn source_of(&self, entry: &Entry) -> Option<Name> {
        if entry.device.is_block_device() {
            return None;
        }
        if entry.fstype == b"overlay" {
            let layers = entry.option(b"upperdir").or_else(|| entry.option(b"lowerdir"))?;
            let top = layers.as_os_str().as_bytes().split(|&byte| byte == b':').next()?;
            return self.find(top)?.mount.device.clone();
        }
        let is_block_device =
            entry.source.starts_with("/dev") && !entry.fstype.starts_with(b"fuse.");
        if !is_block_device {
            return Some(entry.source.as_os_str().into());
        }
        // `/dev/mapper/root` is a link to `dm-0`.
        let source = entry.source.canonicalize().unwrap_or_else(|_| entry.source.clone());
        source.file_name().map(Name::from)
    }

    /// Adds a mount. `point` has no closing slash, and so is empty, or only a label, for a root. Without
    /// a `number`, it is taken to be the one that is known there.
    pub fn learn(
        &mut self,
        point: &[u8],
        fstype: &[u8],
        number: Option<DeviceNumber>,
    ) -> Rc<Filesystem> {
        let is_it = |known: &&Rc<Filesystem>| {
            *known.mount.fstype == *fstype && number.is_none_or(|it| it == known.number)
        };
        if let Some(known) = self.by_point.get(point).filter(is_it) {
            return Rc::clone(known);
        }
        let shown =
            if point.contains(&b'/') { point.into() } else { [point, b"/"].concat().into() };
        let filesystem = self.describe(shown, fstype, number.unwrap_or_default());
        self.by_point.insert(point.into(), Rc::clone(&filesystem));
        filesystem
    }

    pub fn describe(&mut self, point: Name, fstype: &[u8], number: DeviceNumber) -> Rc<Filesystem> {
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
        let device = match number.is_block_device() {
            true => Some(self.name_of(number)),
            false if reads == Disk::Absent || shows_state || has_devices || point.is_empty() => {
                Some(Name::default())
            }
            false => self.devices.get(&number).cloned(),
        };
        let mount = build!(Mount { point, fstype: fstype.into(), device });
        Rc::new(Filesystem {
            mount,
            number,
            reads,
            writes,
            is_storage: !shows_state && !has_devices,
        })
    }

    /// `filesystem`, for a file of it that is itself the block device `number`.
    pub fn for_device(&mut self, filesystem: &Filesystem, number: DeviceNumber) -> Rc<Filesystem> {
        let mount =
            build!(Mount { device: Some(self.name_of(number)), ..filesystem.mount.clone() });
        Rc::new(Filesystem { mount, ..*filesystem })
    }

    fn name_of(&mut self, block_device: DeviceNumber) -> Name {
        self.devices.entry(block_device).or_insert_with(|| block_device.name()).clone()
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
