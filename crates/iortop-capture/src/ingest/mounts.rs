//! Where files live, and what each kind of filesystem can tell of the disk.

use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use foldhash::HashMap;
use iortop_abi::{KERNEL_STATE, ViewNote};
use iortop_profile::model::Mount;
use iortop_profile::{Name, build};

use super::generations::Generations;
use super::labels::Relabelling;
use crate::container::volume_name;
use crate::machine::disks::DeviceNumber;
use crate::machine::host;
use crate::machine::mount_table::{
    Location, MountPoints, MountTable, Mounted, WatchedMounts, trimmed,
};
use crate::machine::mountinfo::{self, Entry};

/// Whether the probe can measure the bytes that go to or come from the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Disk {
    Measured,
    /// There is no disk: the files are in memory.
    Absent,
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Filesystem {
    pub mount: Mount,
    /// What is at its mount point.
    pub source: Option<Location>,
    /// The point of the host's mount that shows it, unless it is that mount itself.
    host_mount: Option<Name>,
    /// Whether it is in the host's mount namespace or in iortop's, so that `--path` can have meant it.
    pub is_beside_iortop: bool,
    pub reads: Disk,
    pub writes: Disk,
    /// Whether a path on it counts as storage when the file's type is unknown, as for `stat`.
    pub is_storage: bool,
}

impl Filesystem {
    /// The same, for a file of it whose disk bytes cannot be measured.
    pub fn unmeasured(&self) -> Rc<Self> {
        let (reads, writes) = (Disk::Unknown, Disk::Unknown);
        Rc::new(Self { reads, writes, ..self.clone() })
    }

    pub fn relabelled(self: &Rc<Self>, change: &Relabelling) -> Rc<Self> {
        let Some(point) = change.apply(&self.mount.point) else { return Rc::clone(self) };
        Rc::new(Self { mount: build!(Mount { point, ..self.mount.clone() }), ..Self::clone(self) })
    }

    fn with_hostpath(&self, hostpath: Option<Name>) -> Rc<Self> {
        Rc::new(Self { mount: build!(Mount { hostpath, ..self.mount.clone() }), ..self.clone() })
    }

    /// The same, for a name that may be on another mount.
    fn unplaced(&self) -> Rc<Self> {
        let mount = build!(Mount { hostpath: None, volume: None, ..self.mount.clone() });
        Rc::new(Self { mount, source: None, ..self.clone() })
    }
}

/// A mount, as the probe or a table has told of it. No path here ends in a slash.
pub(super) struct Sighted<'a> {
    /// For a root it is empty, or only a label.
    pub point: &'a [u8],
    pub fstype: &'a [u8],
    pub number: DeviceNumber,
    /// What it shows, from the top of its filesystem.
    pub source: Option<&'a [u8]>,
    /// Whether it is in the host's mount namespace, or in iortop's.
    pub is_of_host: bool,
    pub is_of_iortop: bool,
}

/// The mounts that a process sees, where those are not the host's.
struct View {
    points: MountPoints<Rc<Filesystem>>,
    is_whole: bool,
}

/// The host's mounts, and those that the probe has met.
pub(super) struct Mounts {
    host: WatchedMounts,
    /// iortop's own, where those are others.
    own: Option<WatchedMounts>,
    /// It changes whenever either does.
    pub version: u64,
    /// By all that was [`Sighted`], as `key` spells it.
    met: HashMap<Box<[u8]>, Rc<Filesystem>>,
    key: Vec<u8>,
    views: Generations<u64, View>,
    /// What the field `device` is for each filesystem that has been met.
    devices: HashMap<DeviceNumber, Name>,
    /// Without its types, the probe misses what btrfs compresses or splits between disks.
    knows_btrfs: bool,
}

impl Mounts {
    const MET_MAX: usize = 8192;
    /// What the views of one generation may take. One that finds no room stays unknown.
    const VIEWS_ROOM: usize = 1 << 20;

    pub fn new(knows_btrfs: bool) -> Self {
        let other = host::other_mounts();
        let mut mounts = Self {
            host: WatchedMounts::open(other.unwrap_or(mountinfo::OWN)),
            own: other.map(|_| WatchedMounts::open(mountinfo::OWN)),
            version: 0,
            met: HashMap::default(),
            key: Vec::new(),
            views: Generations::new(ViewNote::GENERATIONS as usize + 3),
            devices: HashMap::default(),
            knows_btrfs,
        };
        mounts.start_afresh();
        mounts
    }

    /// The host's mounts, and iortop's own where those are others.
    pub fn tables(&self) -> (&MountTable, Option<&MountTable>) {
        (&self.host.table, self.own.as_ref().map(|own| &own.table))
    }

    /// Starts afresh if either has changed.
    pub fn refresh(&mut self) {
        let has_changed = self.host.refresh() | self.own.as_mut().is_some_and(|own| own.refresh());
        if has_changed || self.met.len() > Self::MET_MAX {
            self.start_afresh();
        }
    }

    fn start_afresh(&mut self) {
        self.version += 1;
        self.met.clear();
        self.devices.clear();
        let all = [&self.host].into_iter().chain(&self.own);
        for entry in all.flat_map(|mounts| mountinfo::entries(&mounts.text)) {
            let device =
                self.source_of(&entry).filter(|_| !self.devices.contains_key(&entry.device));
            self.devices.extend(device.map(|device| (entry.device, device)));
        }
    }

    pub fn age(&mut self) {
        self.views.age();
    }

    /// The device of a mount whose number does not name one.
    fn source_of(&self, entry: &Entry) -> Option<Name> {
        if entry.device.is_block_device() {
            return None;
        }
        if entry.fstype == b"overlay" {
            let layers = entry.option(b"upperdir").or_else(|| entry.option(b"lowerdir"))?;
            let top = layers.as_os_str().as_bytes().split(|&byte| byte == b':').next()?;
            let below = self.host.table.find(top)?;
            return match below.filesystem {
                number if number.is_block_device() => Some(number.name()),
                _ if matches!(&*below.fstype, b"tmpfs" | b"ramfs") => Some(Name::default()),
                number => self.devices.get(&number).cloned(),
            };
        }
        let is_block_device =
            entry.source.starts_with("/dev") && !entry.fstype.starts_with(b"fuse.");
        if !is_block_device {
            return Some(entry.source.as_os_str().into());
        }
        host::device_name(&entry.source)
    }

    pub fn learn(&mut self, mount: &Sighted) -> Rc<Filesystem> {
        let Sighted { point, fstype, number, source, is_of_host, is_of_iortop } = *mount;
        self.key.clear();
        self.key.extend(number.0.to_ne_bytes());
        self.key.extend([source.is_some(), is_of_host, is_of_iortop].map(u8::from));
        for text in [point, fstype, source.unwrap_or_default()] {
            self.key.extend_from_slice(text);
            self.key.push(0);
        }
        if let Some(known) = self.met.get(&*self.key) {
            return Rc::clone(known);
        }
        // The host may have made it, or its source, a moment ago.
        self.refresh();
        let source = source.map(|path| Location { filesystem: number, path: path.into() });
        let table = &self.host.table;
        let paths = Vec::from_iter(source.iter().flat_map(|source| table.paths_of(source)));
        let label = point.split(|&byte| byte == b'/').next().unwrap_or_default();
        let hostpath = match paths.first() {
            Some(path) => Some(with_slash(path)),
            // It has been unmounted since, or lies above the root of an iortop in a `chroot`.
            None if is_of_host && label.is_empty() => Some(with_slash(point)),
            None => {
                source.as_ref().filter(|it| !table.may_show_part_of(it)).map(|_| Name::default())
            }
        };
        let volume = if label.is_empty() { Name::default() } else { volume_name(label, &paths) };
        let host_mount = paths.first().filter(|path| !is_of_host || *path != point);
        let host_mount = host_mount.and_then(|path| Some(table.find(path)?.point.clone()));

        let plain = self.describe(with_slash(point), fstype, number);
        let filesystem = Rc::new(Filesystem {
            mount: build!(Mount { hostpath, volume: Some(volume), ..plain.mount }),
            source,
            host_mount,
            is_beside_iortop: is_of_host || is_of_iortop,
            ..plain
        });
        self.met.insert(self.key.as_slice().into(), Rc::clone(&filesystem));
        filesystem
    }

    /// `filesystem`, for its file at `path`, which the host may have hidden below another mount.
    pub fn for_file(&self, filesystem: Rc<Filesystem>, path: &[u8]) -> Rc<Filesystem> {
        let is_hidden = filesystem.host_mount.as_ref().is_some_and(|point| {
            let Some(hostpath) = filesystem.mount.hostpath_of(path) else { return false };
            // A mount point keeps its name: it is made a moment before something is mounted on it.
            let covers = |it: &Mounted| it.point != *point && *it.point != *hostpath;
            self.host.table.find(&hostpath).is_some_and(covers)
        });
        if is_hidden { filesystem.with_hostpath(Some(Name::default())) } else { filesystem }
    }

    /// `points` are the root and the mounts of a process; `None` for one that has no name.
    pub fn define_view(&mut self, note: &ViewNote, points: Vec<Option<Rc<Filesystem>>>) {
        if self.views.memory() > Self::VIEWS_ROOM {
            return;
        }
        let (is_whole, heap) =
            (note.is_whole != 0 && points.iter().all(Option::is_some), 96 * points.len());
        let mut points =
            points.into_iter().flatten().map(|it| (Name::from(trimmed(&it.mount.point)), it));
        let Some(root) = points.next() else { return };
        // A process keeps its root whatever is mounted on that.
        let top = root.0.clone();
        let points = [root].into_iter().chain(points.filter(|(point, _)| *point != top)).collect();
        self.views.insert(note.id, View { points, is_whole }, heap);
    }

    pub fn relabel(&mut self, change: &Relabelling) {
        for view in self.views.values_mut() {
            view.points.rename(|point, it| Some((change.apply(point)?, it.relabelled(change))));
        }
    }

    /// A mount that is nowhere on the host.
    pub fn describe(&mut self, point: Name, fstype: &[u8], number: DeviceNumber) -> Filesystem {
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
        let (hostpath, volume) = (Some(Name::default()), Some(Name::default()));
        Filesystem {
            mount: build!(Mount { point, fstype: fstype.into(), device, hostpath, volume }),
            source: None,
            host_mount: None,
            is_beside_iortop: false,
            reads,
            writes,
            is_storage: !shows_state && !has_devices,
        }
    }

    /// `filesystem`, for a file of it that is itself the block device `number`.
    pub fn for_device(&mut self, filesystem: &Filesystem, number: DeviceNumber) -> Rc<Filesystem> {
        let mount =
            build!(Mount { device: Some(self.name_of(number)), ..filesystem.mount.clone() });
        Rc::new(Filesystem { mount, ..filesystem.clone() })
    }

    fn name_of(&mut self, block_device: DeviceNumber) -> Name {
        self.devices.entry(block_device).or_insert_with(|| block_device.name()).clone()
    }

    /// The deepest mount at or above `path` in a view, which is 0 for the host's. If the view is not
    /// all known, it is a likely one, with no source and no path on the host.
    pub fn find(&mut self, view: u64, path: &[u8]) -> Option<Rc<Filesystem>> {
        let known = if view == 0 { None } else { self.views.get(&view) };
        let (found, is_sure) = match known {
            Some(known) => (known.points.find(path).cloned(), known.is_whole),
            None => (self.find_on_host(path), view == 0),
        };
        let found = self.for_file(found?, path);
        Some(if is_sure { found } else { found.unplaced() })
    }

    fn find_on_host(&mut self, path: &[u8]) -> Option<Rc<Filesystem>> {
        let mount = self.host.table.find(path)?;
        let (point, fstype, source) =
            (mount.point.clone(), mount.fstype.clone(), mount.root().cloned());
        Some(self.learn(&Sighted {
            point: &point,
            fstype: &fstype,
            number: mount.filesystem,
            source: source.as_deref(),
            is_of_host: true,
            is_of_iortop: false,
        }))
    }
}

/// A path as it is shown, where a root has a slash.
fn with_slash(path: &[u8]) -> Name {
    if path.contains(&b'/') { path.into() } else { [path, b"/"].concat().into() }
}
