//! What a segment knows of its machine, beyond the calls: how busy its block devices were, who used
//! them, which limits the cgroups of the callers had, and how much space was left.

use std::cmp::Reverse;
use std::hash::Hash;

use super::Space;
use crate::store::{Map, heap};
use crate::{Bytes, Name, Nanos, Pid, ProcessKey};

/// The kernel's counters of one block device, over some time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// The kernel's name for it, such as `vda1` or `dm-3`.
    pub name: Name,
    /// The devices that it lies on: a partition's disk, or the members of a volume or an array.
    pub below: Vec<Name>,
    /// The reads that it completed.
    pub reads: u64,
    /// The writes that it completed.
    pub writes: u64,
    /// The bytes of the reads.
    pub read: Bytes,
    /// The bytes of the writes.
    pub write: Bytes,
    /// The time of the reads and writes, each from its submission to its completion.
    pub time: Nanos,
    /// The same for all requests, flushes and discards too.
    pub queued: Nanos,
    /// The time during which it had any request.
    pub busy: Nanos,
}

/// What one process sent to one device, whether it was in the scope or not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceUser {
    /// The name of the device.
    pub device: Name,
    /// The name of the process.
    pub comm: Name,
    /// `None` for the kernel's threads, and for several processes of one name together.
    pub pid: Option<Pid>,
    /// It is one of the kernel's threads, which work for others.
    pub is_kernel: bool,
    /// How many reads and writes it sent.
    pub requests: u64,
    /// The bytes of the reads.
    pub read: Bytes,
    /// The bytes of the writes, with the writeback of what it had dirtied.
    pub write: Bytes,
    /// That writeback alone.
    pub dirtied: Bytes,
    /// How many of its bytes were no file's data: metadata, the journal, and swap.
    pub no_file: Bytes,
}

/// The limits that one cgroup has, which hold for all below it too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Its path. In cgroup v1 its controller comes first, as in `memory:/app`.
    pub cgroup: Name,
    /// In cgroup v1, the processes for which it was seen to hold. In v2 the
    /// `cgroup` of an actor tells that.
    pub members: Vec<ProcessKey>,
    /// Those of `io.max`, such as `riops=100 on vda`; empty for none.
    pub io: Name,
    /// The lower of `memory.high` and `memory.max`.
    pub memory: Option<Bytes>,
    /// The CPU time that it may use in a second.
    pub cpu: Option<Nanos>,
    /// How much of the page cache it had to read again while it was at its limit of memory.
    pub refaulted: Bytes,
    /// For how long its CPU quota held it back.
    pub throttled: Nanos,
}

/// All of that, for one machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The time that the counters cover; zero if they were not read.
    pub elapsed: Nanos,
    /// Those that were not idle.
    pub devices: Vec<Device>,
    /// The heaviest first.
    pub users: Vec<DeviceUser>,
    /// Of the cgroups of the callers, and of those above them.
    pub limits: Vec<Limits>,
    /// The free space, and the deleted files that are still open.
    pub space: Space,
}

impl DeviceUser {
    /// `backup 4102`, or `[jbd2]` for the kernel's threads, as `ps` shows those.
    pub fn title(&self) -> String {
        match self.pid {
            Some(pid) => format!("{} {pid}", self.comm),
            None if self.is_kernel => format!("[{}]", self.comm),
            None => self.comm.to_string(),
        }
    }

    /// How much it loads a device. A request costs about as much as 16 KiB more in it.
    pub(crate) fn load(&self) -> u64 {
        (self.read + self.write).0.saturating_add(self.requests.saturating_mul(16 << 10))
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.read += other.read;
        self.write += other.write;
        self.dirtied += other.dirtied;
        self.no_file += other.no_file;
    }

    /// Those of one device, name and pid become one. The heaviest come first.
    pub(crate) fn sum_up(users: Vec<Self>) -> Vec<Self> {
        let key = |it: &Self| (it.device.clone(), it.comm.clone(), it.pid, it.is_kernel);
        let mut users = sum_by(users, key, Self::merge);
        users.sort_by_key(|user| Reverse(user.load()));
        users
    }
}

impl Device {
    fn merge(&mut self, later: Self) {
        self.below = later.below;
        self.reads = self.reads.saturating_add(later.reads);
        self.writes = self.writes.saturating_add(later.writes);
        self.read += later.read;
        self.write += later.write;
        self.time += later.time;
        self.queued += later.queued;
        self.busy += later.busy;
    }
}

impl Limits {
    /// Of too many members the oldest stay, since they account for the most time.
    fn merge(&mut self, later: Self) {
        let (refaulted, throttled) =
            (self.refaulted + later.refaulted, self.throttled + later.throttled);
        let mut members = [&self.members[..], &later.members].concat();
        members.sort_by_key(|process| (process.born, process.pid));
        members.dedup();
        members.truncate(Resources::LIMIT);
        *self = Self { members, refaulted, throttled, ..later };
    }

    /// `I/O riops=100 on vda`, `memory 64M` and `CPU 0.5`, for those that it has.
    pub fn phrases(&self) -> Vec<String> {
        let io = (!self.io.is_empty()).then(|| format!("I/O {}", self.io));
        let memory = self.memory.map(|limit| format!("memory {limit}"));
        let cpu = self.cpus().map(|cpus| format!("CPU {cpus}"));
        [io, memory, cpu].into_iter().flatten().collect()
    }

    /// Its quota as a number of CPUs, to a hundredth.
    pub(crate) fn cpus(&self) -> Option<f64> {
        self.cpu.map(|quota| (quota.seconds() * 100.0).round() / 100.0)
    }
}

/// Merges the items that have equal keys into the first of them.
fn sum_by<T, K: Eq + Hash>(items: Vec<T>, key: impl Fn(&T) -> K, merge: fn(&mut T, T)) -> Vec<T> {
    let (mut sums, mut places) = (Vec::new(), Map::default());
    for item in items {
        let at = *places.entry(key(&item)).or_insert(sums.len());
        match sums.get_mut(at) {
            Some(sum) => merge(sum, item),
            None => sums.push(item),
        }
    }
    sums
}

impl Resources {
    /// The most devices in a segment, and four times the most users and cgroups.
    pub const LIMIT: usize = 256;

    /// Sums stretches of time on one machine, which are in order.
    pub(crate) fn sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for (at, part) in parts.enumerate() {
            sum.elapsed += part.elapsed;
            sum.devices.extend_from_slice(&part.devices);
            sum.users.extend_from_slice(&part.users);
            sum.limits.extend_from_slice(&part.limits);
            sum.space.extend(&part.space);
            if at % 256 == 255 {
                sum.merge_equals();
                sum.keep_users(16 * Self::LIMIT);
            }
        }
        sum.merge_equals();
        sum
    }

    fn merge_equals(&mut self) {
        use std::mem::take;
        self.devices = sum_by(take(&mut self.devices), |it| it.name.clone(), Device::merge);
        self.limits = sum_by(take(&mut self.limits), |it| it.cgroup.clone(), Limits::merge);
        self.users = DeviceUser::sum_up(take(&mut self.users));
    }

    /// The lightest users lose their pids first, since a build is many processes of a few names.
    fn keep_users(&mut self, most: usize) {
        if self.users.len() > most {
            self.users[most / 2..].iter_mut().for_each(|user| user.pid = None);
            self.users = DeviceUser::sum_up(std::mem::take(&mut self.users));
            self.users.truncate(most);
        }
    }

    /// Cuts it down to what a segment keeps.
    pub(crate) fn trim(&mut self) {
        self.merge_equals();
        self.keep_users(Self::LIMIT / 4);
        if self.devices.len() > Self::LIMIT {
            self.devices.sort_by_key(|device| Reverse(device.busy));
        }
        self.devices.truncate(Self::LIMIT);
        self.limits.truncate(Self::LIMIT / 4);
        self.devices.shrink_to_fit();
        self.users.shrink_to_fit();
        self.limits.shrink_to_fit();
        self.space.trim();
    }

    /// The limits that hold for `process`, which is in `cgroup`, the nearest first.
    pub(crate) fn limits_of(
        &self,
        process: Option<ProcessKey>,
        cgroup: Option<&Name>,
    ) -> Vec<&Limits> {
        let holds = |limits: &&Limits| {
            let above = limits.cgroup.strip_suffix(b"/").unwrap_or(&limits.cgroup);
            let below = cgroup.and_then(|cgroup| cgroup.strip_prefix(above));
            below.is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
                || process.is_some_and(|process| limits.members.contains(&process))
        };
        let mut found: Vec<_> = self.limits.iter().filter(holds).collect();
        found.sort_by_key(|limits| Reverse(limits.cgroup.len()));
        found
    }

    /// `device` and all that it lies on, from the top down.
    pub(crate) fn stack_of(&self, device: &Name) -> Vec<&Device> {
        let find = |name: &Name| self.devices.iter().find(|it| it.name == *name);
        let (mut stack, mut next) = (Vec::from_iter(find(device)), 0);
        while let Some(upper) = stack.get(next).copied() {
            for lower in upper.below.iter().filter_map(find) {
                if stack.iter().all(|known| known.name != lower.name) {
                    stack.push(lower);
                }
            }
            next += 1;
        }
        stack
    }

    /// Those who use `device` or one that lies on it, the heaviest first.
    pub(crate) fn users_of(&self, device: &Name) -> Vec<DeviceUser> {
        let reaches =
            |upper: &&Device| self.stack_of(&upper.name).iter().any(|it| it.name == *device);
        let stacked = self.devices.iter().filter(|it| !it.below.is_empty());
        let above: Vec<_> = stacked.filter(reaches).map(|it| &it.name).chain([device]).collect();
        let users = self.users.iter().filter(|user| above.contains(&&user.device));
        DeviceUser::sum_up(
            users.map(|it| DeviceUser { device: device.clone(), ..it.clone() }).collect(),
        )
    }

    pub(crate) fn memory(&self) -> usize {
        let devices = self.devices.iter().flat_map(|it| it.below.iter().chain([&it.name]));
        let users = self.users.iter().map(|it| &it.comm);
        let limits = self.limits.iter().flat_map(|it| [&it.cgroup, &it.io]);
        let names: usize = devices.chain(users).chain(limits).map(Name::memory).sum();
        let members: usize = self.limits.iter().map(|it| heap(&it.members)).sum();
        let lists = heap(&self.devices) + heap(&self.users) + heap(&self.limits);
        names + members + lists + self.space.memory()
    }
}
