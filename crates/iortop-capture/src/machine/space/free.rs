//! How full the host's local filesystems are.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use foldhash::HashMap;
use iortop_profile::model::MountSpace;
use iortop_profile::{Bytes, Growth, Name, Nanos, build};

use crate::machine::disks::DeviceNumber;
use crate::machine::host;
use crate::machine::mount_table::{WatchedMounts, trimmed};
use crate::machine::mountinfo::{self, Entry};
use crate::worker::FileJobs;

/// Those that can fill up, and answer without a server. Asking one of the others each second would load
/// its server, and keep it from being unmounted while that is down.
const LOCAL: [&[u8]; 12] = [
    b"ext2",
    b"ext3",
    b"ext4",
    b"xfs",
    b"btrfs",
    b"f2fs",
    b"vfat",
    b"exfat",
    b"ntfs3",
    b"zfs",
    b"bcachefs",
    b"tmpfs",
];
const MOST: usize = 256;

struct Filesystem {
    number: DeviceNumber,
    point: PathBuf,
    device: Name,
}

pub(super) struct Filesystems {
    mounts: WatchedMounts,
    /// Each once, however often it is mounted.
    local: Vec<Filesystem>,
    /// The filesystem of each mount, by the mount's id.
    numbers: HashMap<u64, DeviceNumber>,
    /// How much of each was in use at the last reading, and when that was.
    used: HashMap<DeviceNumber, (Bytes, Instant)>,
    jobs: FileJobs<()>,
}

impl Filesystems {
    pub fn new() -> Self {
        let mounts = WatchedMounts::open(host::other_mounts().unwrap_or(mountinfo::OWN));
        let (local, numbers, used) = Default::default();
        let mut this = Self { mounts, local, numbers, used, jobs: FileJobs::reading("free space") };
        this.list();
        this
    }

    fn list(&mut self) {
        let entries = Vec::from_iter(mountinfo::entries(&self.mounts.text));
        self.numbers = entries.iter().map(|entry| (entry.id.into(), entry.device)).collect();
        let mounted_at = |path: &Path| self.mounts.table.find(trimmed(path.as_os_str().as_bytes()));
        let has_server = |path| {
            mounted_at(path).is_some_and(|it| {
                [&b"fuse"[..], b"nfs", b"cifs", b"smb", b"ceph", b"9p", b"autofs"]
                    .iter()
                    .any(|remote| it.fstype.starts_with(remote))
            })
        };
        let mut wanted = Vec::from_iter(entries.iter().filter(|entry| {
            LOCAL.contains(&entry.fstype)
                && mounted_at(&entry.point).is_some_and(|it| it.filesystem == entry.device)
                && !entry.point.ancestors().any(has_server)
        }));
        wanted.sort_by_key(|it| (it.fstype == b"tmpfs", it.root != Path::new("/")));
        self.local.clear();
        for entry in wanted {
            if self.local.len() < MOST && self.local.iter().all(|it| it.number != entry.device) {
                let (number, point) = (entry.device, entry.point.clone());
                self.local.push(Filesystem { number, point, device: device_of(entry) });
            }
        }
        // A new filesystem can get the number of one that is gone.
        self.used.retain(|number, _| self.local.iter().any(|it| it.number == *number));
    }

    /// Each one that holds anything, with its growth since the last reading.
    pub fn read(&mut self) -> Vec<MountSpace> {
        if self.mounts.refresh() {
            self.list();
        }
        let points = Vec::from_iter(self.local.iter().map(|it| host::path(&it.point)));
        let ask = move || Vec::from_iter(points.iter().map(|it| rustix::fs::statvfs(it).ok()));
        let (answers, now) = (self.jobs.run((), ask).unwrap_or_default(), Instant::now());
        let read = self.local.iter().zip(answers).filter_map(|(filesystem, answer)| {
            let answer = answer?;
            let bytes = |blocks: u64| Bytes(blocks.saturating_mul(answer.f_frsize));
            let used = bytes(answer.f_blocks.saturating_sub(answer.f_bfree));
            let (before, then) =
                self.used.insert(filesystem.number, (used, now)).unwrap_or((used, now));
            (used.0 > 0 || before.0 > 0).then(|| {
                build!(MountSpace {
                    point: filesystem.point.as_os_str().into(),
                    device: filesystem.device.clone(),
                    size: bytes(answer.f_blocks),
                    free: bytes(answer.f_bavail),
                    growth: Growth::between(before, used),
                    time: Nanos((now - then).as_nanos() as u64),
                })
            })
        });
        read.collect()
    }

    /// The point of the filesystem that has this mount or, in another namespace, this number.
    pub fn point_of(&self, mount: u64, number: DeviceNumber) -> Option<Name> {
        let number = self.numbers.get(&mount).copied().unwrap_or(number);
        self.local.iter().find(|it| it.number == number).map(|it| it.point.as_os_str().into())
    }
}

/// As rows name it.
fn device_of(entry: &Entry) -> Name {
    match entry.device.is_block_device() {
        true => entry.device.name(),
        false => entry
            .source
            .starts_with("/dev")
            .then(|| host::device_name(&entry.source))
            .flatten()
            .unwrap_or_default(),
    }
}
