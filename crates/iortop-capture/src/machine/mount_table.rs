//! The mounts that can be seen in one namespace, and the paths under which they show a file.
//!
//! No path here ends in a slash, so the root is the empty one.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use iortop_profile::Name;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::disks::DeviceNumber;
use super::mountinfo::{self, Entry};

/// What follows `directory` in `path`, if that is the same or lies below it.
pub(crate) fn below<'a>(directory: &[u8], path: &'a [u8]) -> Option<&'a [u8]> {
    path.strip_prefix(directory).filter(|rest| matches!(rest, [] | [b'/', ..]))
}

pub(crate) fn trimmed(path: &[u8]) -> &[u8] {
    path.strip_suffix(b"/").unwrap_or(path)
}

/// A file whatever is mounted where: its filesystem, and its path from the top of that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub filesystem: DeviceNumber,
    pub path: Name,
}

/// Something for each mount that no other hides.
#[derive(Debug, Default)]
pub(crate) struct MountPoints<T>(HashMap<Box<[u8]>, T>);

impl<T> MountPoints<T> {
    /// The deepest at or above `path`.
    pub fn find(&self, mut path: &[u8]) -> Option<&T> {
        loop {
            if let Some(found) = self.0.get(path) {
                return Some(found);
            }
            path = &path[..path.iter().rposition(|&byte| byte == b'/')?];
        }
    }

    /// Replaces those for which `new` gives another.
    pub fn rename(&mut self, new: impl Fn(&[u8], &T) -> Option<(Name, T)>) {
        let renamed = |(point, old): (Box<[u8]>, T)| match new(&point, &old) {
            Some((point, new)) => ((*point).into(), new),
            None => (point, old),
        };
        self.0 = self.0.drain().map(renamed).collect();
    }
}

/// A mount comes before those on it, and hides all that came earlier at or below its point.
impl<T> FromIterator<(Name, T)> for MountPoints<T> {
    fn from_iter<I: IntoIterator<Item = (Name, T)>>(mounts: I) -> Self {
        let mut visible = BTreeMap::new();
        for (point, mount) in mounts {
            // `0` is the byte after `/`.
            let [from, to] = [b"/", b"0"].map(|next| Name::from([&point, &next[..]].concat()));
            visible.extract_if(from..to, |_, _| true).for_each(drop);
            visible.insert(point, mount);
        }
        Self(visible.into_iter().map(|(point, mount)| ((*point).into(), mount)).collect())
    }
}

#[derive(Debug)]
pub(crate) struct Mounted {
    pub point: Name,
    pub filesystem: DeviceNumber,
    pub fstype: Name,
    /// The directory of the filesystem that it shows. There is one, but for NFS: see [`nfs_roots`].
    roots: Vec<Name>,
}

impl Mounted {
    pub fn root(&self) -> Option<&Name> {
        self.roots.first()
    }

    fn is_nfs(&self) -> bool {
        self.fstype.starts_with(b"nfs")
    }

    fn locations(&self, rest: &[u8]) -> Vec<Location> {
        let location = |root: &Name| Location {
            filesystem: self.filesystem,
            path: [root, rest].concat().into(),
        };
        self.roots.iter().map(location).collect()
    }
}

/// `mountinfo` has `/` as the root of every NFS mount. The true one is some end of the exported path,
/// and can be the empty end only if no other mount of the filesystem lies beside or above this one.
fn nfs_roots(entry: &Entry, all: &[Entry]) -> Vec<Name> {
    fn export<'a>(entry: &'a Entry) -> &'a [u8] {
        let source = entry.source.as_os_str().as_bytes();
        trimmed(&source[source.iter().position(|&byte| byte == b'/').unwrap_or(source.len())..])
    }
    let (own, mut others) = (export(entry), all.iter().filter(|it| it.device == entry.device));
    let may_be_top = others.all(|other| below(own, export(other)).is_some());
    let ends = (0..own.len()).filter(|&at| own[at] == b'/').map(|at| Name::from(&own[at..]));
    ends.chain(may_be_top.then(Name::default)).collect()
}

#[derive(Debug, Default)]
pub(crate) struct MountTable {
    /// In the order in which they were made, with the hidden ones.
    mounts: Vec<Mounted>,
    by_point: MountPoints<usize>,
    /// The visible mounts of each filesystem, the one that gives the most natural paths first.
    by_filesystem: HashMap<DeviceNumber, Vec<usize>>,
}

impl MountTable {
    /// From the text of a `mountinfo`.
    pub fn parse(text: &[u8]) -> Self {
        let entries = Vec::from_iter(mountinfo::entries(text));
        let name = |path: &Path| Name::from(trimmed(path.as_os_str().as_bytes()));
        let mounts = Vec::from_iter(entries.iter().map(|entry| {
            // The probe gives `fuse`, where this file has `fuse.sshfs`.
            let fstype = entry.fstype.split(|&byte| byte == b'.').next().unwrap_or_default();
            let is_nfs = matches!(fstype, b"nfs" | b"nfs4");
            let roots = if is_nfs { nfs_roots(entry, &entries) } else { vec![name(&entry.root)] };
            let (point, filesystem) = (name(&entry.point), entry.device);
            Mounted { point, filesystem, fstype: fstype.into(), roots }
        }));
        let in_order = depth_first(&entries).into_iter();
        let by_point: MountPoints<_> = in_order.map(|at| (mounts[at].point.clone(), at)).collect();

        let mut visible = Vec::from_iter(by_point.0.values().copied());
        // A bind mount comes after its source. But the subvolumes of btrfs are mounted in their own right.
        visible.sort_by_key(|&at| {
            let mount = &mounts[at];
            let depth = mount.root().filter(|_| *mount.fstype != *b"btrfs").map(|it| it.len());
            (!mount.point.is_empty(), depth, at)
        });
        let mut by_filesystem = HashMap::<_, Vec<_>>::default();
        for at in visible {
            by_filesystem.entry(mounts[at].filesystem).or_default().push(at);
        }
        Self { mounts, by_point, by_filesystem }
    }

    /// The mount that `path` is on.
    pub fn find(&self, path: &[u8]) -> Option<&Mounted> {
        self.by_point.find(path).map(|&at| &self.mounts[at])
    }

    fn of(&self, filesystem: DeviceNumber) -> impl Iterator<Item = &Mounted> {
        self.by_filesystem.get(&filesystem).into_iter().flatten().map(|&at| &self.mounts[at])
    }

    /// Each path that leads to `location`, the most natural first.
    pub fn paths_of(&self, location: &Location) -> impl Iterator<Item = Vec<u8>> {
        self.of(location.filesystem).filter_map(|mount| {
            let rest = mount.roots.iter().find_map(|root| below(root, &location.path))?;
            let path = [&mount.point, rest].concat();
            self.find(&path).is_some_and(|found| std::ptr::eq(found, mount)).then_some(path)
        })
    }

    /// For a directory that has no path: whether something in it may have one all the same.
    pub fn may_show_part_of(&self, directory: &Location) -> bool {
        let is_inside = |root: &Name| below(&directory.path, root).is_some_and(|it| !it.is_empty());
        self.of(directory.filesystem).any(|it| it.is_nfs() || it.roots.iter().any(is_inside))
    }

    /// What `path` leads to, and the root of each mount below it.
    pub fn locations_within(&self, path: &[u8]) -> Vec<Location> {
        let own = self.find(path).map(|mount| mount.locations(&path[mount.point.len()..]));
        let visible = self.by_point.0.values().map(|&at| &self.mounts[at]);
        let inner = visible.filter(|it| below(path, &it.point).is_some_and(|it| !it.is_empty()));
        own.into_iter().chain(inner.map(|mount| mount.locations(b""))).flatten().collect()
    }
}

/// The positions of `entries`, each followed by all that is mounted on it. The order of the file does
/// not do: a mount that has been moved, as `/dev` is at boot, comes before its parent.
fn depth_first(entries: &[Entry]) -> Vec<usize> {
    let ids: HashSet<_> = entries.iter().map(|entry| entry.id).collect();
    let (mut children, mut pending) = (HashMap::<_, Vec<_>>::default(), Vec::new());
    for (at, entry) in entries.iter().enumerate().rev() {
        match entry.parent != entry.id && ids.contains(&entry.parent) {
            true => children.entry(entry.parent).or_default().push(at),
            false => pending.push(at),
        }
    }
    let mut order = Vec::with_capacity(entries.len());
    while let Some(at) = pending.pop() {
        order.push(at);
        pending.extend(children.remove(&entries[at].id).unwrap_or_default());
    }
    order
}

/// A `mountinfo` that is read again when it changes. What cannot be read stays unknown.
pub(crate) struct WatchedMounts {
    file: Option<File>,
    pub text: Vec<u8>,
    pub table: MountTable,
}

impl WatchedMounts {
    pub fn open(path: &str) -> Self {
        let (file, text, table) = (File::open(path).ok(), Vec::new(), MountTable::default());
        let mut mounts = Self { file, text, table };
        mounts.read();
        mounts
    }

    /// Returns whether they have changed.
    pub fn refresh(&mut self) -> bool {
        let has_changed = self.file.as_ref().is_some_and(|file| {
            poll(&mut [PollFd::new(file, PollFlags::PRI)], Some(&Timespec::default())) == Ok(1)
        });
        if has_changed {
            self.read();
        }
        has_changed
    }

    fn read(&mut self) {
        self.text.clear();
        if let Some(file) = &mut self.file {
            let _ = file.rewind().and_then(|()| file.read_to_end(&mut self.text));
        }
        self.table = MountTable::parse(&self.text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOUNTS: &[u8] = b"2 9 0:6 / /dev rw - devtmpfs udev rw\n\
        9 1 0:30 /@ / rw - btrfs /dev/vda rw\n\
        10 9 0:30 /@home /home rw - btrfs /dev/vda rw\n\
        11 9 0:30 / /mnt/pool rw - btrfs /dev/vda rw\n\
        12 9 8:1 /pg /var/lib/pg rw - ext4 /dev/sda1 rw\n\
        13 9 8:1 / /data rw - ext4 /dev/sda1 rw\n\
        14 13 0:40 / /data/old/cache rw - tmpfs none rw\n\
        15 13 0:41 / /data/old rw - tmpfs none rw\n\
        16 9 0:50 / /nfs/a rw - nfs4 files:/export/a rw\n\
        17 9 0:50 / /nfs/b rw - nfs4 files:/export/b rw\n\
        18 9 0:51 / /nfs/c rw - nfs [::1]:/c rw\n";

    fn location(device: &str, path: &str) -> Location {
        Location { filesystem: DeviceNumber::parse(device).unwrap(), path: path.into() }
    }

    #[test]
    fn a_file_has_each_path_that_no_mount_hides_and_the_most_natural_first() {
        let table = MountTable::parse(MOUNTS);
        for (device, path, expected) in [
            ("0:6", "/null", "/dev/null"),
            ("0:30", "/@/etc", "/etc /mnt/pool/@/etc"),
            ("0:30", "/@home/me", "/home/me /mnt/pool/@home/me"),
            ("0:30", "/@/home/hidden", "/mnt/pool/@/home/hidden"),
            ("8:1", "/pg/f", "/data/pg/f /var/lib/pg/f"),
            ("8:1", "/pg2", "/data/pg2"),
            ("8:1", "/old/f", ""),
            ("0:40", "/f", ""),
            ("0:50", "/b/f", "/nfs/b/f"),
            ("0:50", "/export/a/f", "/nfs/a/f"),
            ("0:50", "/f", ""),
            ("0:51", "/f", "/nfs/c/f"),
        ] {
            let paths = Vec::from_iter(table.paths_of(&location(device, path)));
            assert_eq!(paths.join(&b' '), expected.as_bytes(), "{path} on {device}");
        }
    }

    #[test]
    fn a_directory_takes_in_the_visible_mounts_below_it() {
        let table = MountTable::parse(MOUNTS);
        assert_eq!(table.locations_within(b"/data"), [location("8:1", ""), location("0:41", "")]);
        assert_eq!(table.locations_within(b"/var/lib/pg/wal"), [location("8:1", "/pg/wal")]);
    }
}
