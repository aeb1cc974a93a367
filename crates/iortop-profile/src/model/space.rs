//! What a segment knows of its machine's free space, and of the deleted files that still take some.

use std::cmp::Reverse;

use crate::store::heap;
use crate::{Bytes, Growth, Name, Nanos, Pid};

/// How full one filesystem is, as `df` has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MountSpace {
    /// Where the host has mounted it; the first place, if there are several.
    pub point: Name,
    /// The kernel's name for its block device; empty if it has none.
    pub device: Name,
    /// How much it can hold.
    pub size: Bytes,
    /// What users other than root could still write, at the last reading.
    pub free: Bytes,
    /// By how much the space in use rose, whoever took it.
    pub growth: Growth,
    /// The time that `growth` covers.
    pub time: Nanos,
}

/// A file that has been deleted, and keeps its space because it is still open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeldFile {
    /// The name that it had, as its first holder saw it.
    pub path: Name,
    /// Tells it from other files that had that name.
    pub inode: u64,
    /// The [`MountSpace::point`] of its filesystem; empty if that is unknown.
    pub mount: Name,
    /// What it takes.
    pub space: Bytes,
    /// By how much that rose while it was seen deleted.
    pub growth: Growth,
    /// The first few processes that have it open, with their names.
    pub holders: Vec<(Pid, Name)>,
    /// It was no longer held at the end. The rest is as it was last seen.
    pub is_closed: bool,
}

/// Both, for one machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Space {
    /// Its local filesystems, those that change most first.
    pub mounts: Vec<MountSpace>,
    /// What processes in the scope held: those that are still open first, and then the largest.
    pub held: Vec<HeldFile>,
    /// How long before the end that list was made; `None` if nobody has looked.
    pub held_age: Option<Nanos>,
}

impl MountSpace {
    /// Whether it is the filesystem of a row with this `device` and `mount`.
    pub fn is_at(&self, device: Option<&Name>, point: &Name) -> bool {
        match device.filter(|device| !device.is_empty() && !self.device.is_empty()) {
            Some(device) => *device == self.device,
            None => *point == self.point,
        }
    }

    pub(crate) fn followed_by(self, later: &Self) -> Self {
        Self { growth: self.growth + later.growth, time: self.time + later.time, ..later.clone() }
    }

    /// When it will be full if it goes on as it has; `None` if it is not filling.
    pub fn time_left(&self) -> Option<Nanos> {
        let gain = Some(self.growth.gain().0).filter(|&gain| gain > 0 && self.time.0 > 0)?;
        let left = u128::from(self.free.0) * u128::from(self.time.0) / u128::from(gain);
        Some(Nanos(left.try_into().unwrap_or(u64::MAX)))
    }
}

impl HeldFile {
    /// `nginx 912, nginx 913`, as inert text.
    pub fn held_by(&self) -> String {
        let holders = self.holders.iter().map(|(pid, comm)| format!("{comm} {pid}"));
        holders.collect::<Vec<_>>().join(", ") + if self.is_closed { " (closed since)" } else { "" }
    }
}

impl Space {
    /// The most mounts, and the most held files, in a segment.
    pub const LIMIT: usize = 32;
    /// The most holders that a file lists.
    pub const HOLDERS: usize = 4;

    /// Goes on with a later stretch of time.
    pub fn extend(&mut self, later: &Self) {
        for mount in &later.mounts {
            match self.mounts.iter_mut().find(|it| it.point == mount.point) {
                Some(sum) => *sum = std::mem::take(sum).followed_by(mount),
                None => self.mounts.push(mount.clone()),
            }
        }
        if self.mounts.len() > 16 * Self::LIMIT {
            self.keep_mounts(8 * Self::LIMIT);
        }
        if later.held_age.is_some() {
            self.held_age = later.held_age;
            self.held.iter_mut().for_each(|file| file.is_closed = true);
            for file in &later.held {
                let is_it = |it: &&mut HeldFile| (it.inode, &it.path) == (file.inode, &file.path);
                match self.held.iter_mut().find(is_it) {
                    Some(sum) => {
                        *sum = HeldFile { growth: sum.growth + file.growth, ..file.clone() }
                    }
                    None => self.held.push(file.clone()),
                }
            }
            self.keep_held();
        }
    }

    fn keep_held(&mut self) {
        self.held.sort_by_key(|file| (file.is_closed, Reverse(file.space)));
        self.held.truncate(Self::LIMIT);
    }

    fn keep_mounts(&mut self, most: usize) {
        self.mounts.sort_by_key(|it| Reverse((it.growth.0.unsigned_abs(), !it.device.is_empty())));
        self.mounts.truncate(most);
    }

    /// Cuts it down to what a segment keeps.
    pub(crate) fn trim(&mut self) {
        self.keep_mounts(Self::LIMIT);
        self.keep_held();
        self.held.iter_mut().for_each(|file| file.holders.truncate(Self::HOLDERS));
        self.mounts.shrink_to_fit();
        self.held.shrink_to_fit();
    }

    pub(crate) fn memory(&self) -> usize {
        let mounts = self.mounts.iter().flat_map(|it| [&it.point, &it.device]);
        let files = self.held.iter().flat_map(|it| [&it.path, &it.mount]);
        let holders = self.held.iter().flat_map(|it| &it.holders).map(|(_, comm)| comm);
        let names: usize = mounts.chain(files).chain(holders).map(Name::memory).sum();
        let lists: usize = self.held.iter().map(|it| heap(&it.holders)).sum();
        names + lists + heap(&self.mounts) + heap(&self.held)
    }
}
