//! The files in which each version of cgroups keeps its limits and counters.

use std::fs;
use std::path::{Path, PathBuf};

use iortop_profile::model::Limits;
use iortop_profile::{Bytes, Nanos, build};

use crate::machine::disks::DeviceNumber;

/// Version 1 gives a number near 2⁶³ for no limit of memory.
const UNLIMITED: u64 = 1 << 62;

/// A hierarchy in which limits are set: that of version 2, or one controller's of version 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tree {
    Unified,
    Cpu,
    Memory,
    Blkio,
}

impl Tree {
    /// Those of version 1, by the names of their controllers.
    pub const V1: [(Self, &str); 3] =
        [(Self::Cpu, "cpu"), (Self::Memory, "memory"), (Self::Blkio, "blkio")];

    /// The cgroups whose limits hold for `cgroup`. Version 1 does not hand an I/O limit down.
    pub fn governing(self, cgroup: &Path) -> impl Iterator<Item = &Path> {
        cgroup.ancestors().take(if self == Self::Blkio { 1 } else { usize::MAX })
    }

    /// `/app`, or `memory:/app` in version 1, where each controller may have an `/app` of its own.
    fn name_of(self, cgroup: &Path) -> Vec<u8> {
        let controller = Self::V1.iter().find(|(tree, _)| *tree == self);
        let prefix = controller.map(|(_, name)| format!("{name}:")).unwrap_or_default();
        [prefix.as_bytes(), cgroup.as_os_str().as_encoded_bytes()].concat()
    }
}

/// The directory of one cgroup.
pub(super) struct Directory {
    pub tree: Tree,
    pub path: PathBuf,
}

impl Directory {
    pub fn limits(&self, cgroup: &Path) -> Limits {
        let io = self.io_limits().into_iter().map(|(device, settings)| {
            let settings = Vec::from_iter(settings.into_iter().map(|(name, value)| match value {
                _ if name.ends_with("bps") => format!("{name}={}", Bytes(value)),
                _ => format!("{name}={value}"),
            }));
            format!("{} on {}", settings.join(" "), device.name())
        });
        build!(Limits {
            cgroup: self.tree.name_of(cgroup).into(),
            io: Vec::from_iter(io).join(", ").as_str().into(),
            memory: self.memory_limit(),
            cpu: self.cpu_quota(),
        })
    }

    fn memory_limit(&self) -> Option<Bytes> {
        let files = match self.tree {
            Tree::Unified => &["memory.high", "memory.max"][..],
            Tree::Memory => &["memory.limit_in_bytes"],
            Tree::Cpu | Tree::Blkio => &[],
        };
        files.iter().filter_map(|it| self.number(it)).filter(|it| *it < UNLIMITED).min().map(Bytes)
    }

    fn cpu_quota(&self) -> Option<Nanos> {
        let (quota, period): (u64, u64) = match self.tree {
            Tree::Unified => {
                let text = self.read("cpu.max");
                let (quota, period) = text.trim().split_once(' ')?;
                (quota.parse().ok()?, period.parse().ok()?)
            }
            Tree::Cpu => (self.number("cpu.cfs_quota_us")?, self.number("cpu.cfs_period_us")?),
            Tree::Memory | Tree::Blkio => return None,
        };
        quota.saturating_mul(Nanos::SECOND.0).checked_div(period).map(Nanos)
    }

    /// The settings of each device that has any, by the names that `io.max` gives them.
    fn io_limits(&self) -> Vec<(DeviceNumber, Vec<(&'static str, u64)>)> {
        const SETTINGS: [(&str, &str); 4] = [
            ("rbps", "blkio.throttle.read_bps_device"),
            ("wbps", "blkio.throttle.write_bps_device"),
            ("riops", "blkio.throttle.read_iops_device"),
            ("wiops", "blkio.throttle.write_iops_device"),
        ];
        let mut devices = Vec::<(DeviceNumber, Vec<_>)>::new();
        let all = if self.tree == Tree::Unified { self.read("io.max") } else { String::new() };
        for (name, file) in SETTINGS {
            let (text, prefix) = match self.tree {
                Tree::Blkio => (&self.read(file), String::new()),
                _ => (&all, format!("{name}=")),
            };
            let setting = |line: &str| {
                let mut words = line.split(' ');
                let device = DeviceNumber::parse(words.next()?)?;
                Some((device, words.find_map(|it| it.strip_prefix(&prefix)?.parse().ok())?))
            };
            for (device, value) in text.lines().filter_map(setting) {
                match devices.iter_mut().find(|(known, _)| *known == device) {
                    Some((_, settings)) => settings.push((name, value)),
                    None => devices.push((device, vec![(name, value)])),
                }
            }
        }
        devices
    }

    /// The nanoseconds for which its CPU quota has held it back.
    pub fn throttled(&self) -> u64 {
        match self.tree {
            Tree::Unified => self.sum("cpu.stat", &["throttled_usec"]).saturating_mul(1000),
            _ => self.sum("cpu.stat", &["throttled_time"]),
        }
    }

    /// How often it has reached its limit of memory.
    pub fn memory_hits(&self) -> u64 {
        match self.tree {
            Tree::Unified => self.sum("memory.events", &["high", "max"]),
            // The limit of memory and swap together is tried first.
            _ => ["memory.failcnt", "memory.memsw.failcnt"]
                .iter()
                .flat_map(|it| self.number(it))
                .sum(),
        }
    }

    /// The bytes of the page cache that it has read again, soon after it lost them.
    pub fn refaulted(&self) -> u64 {
        let pages = match self.tree {
            Tree::Unified => self.sum("memory.stat", &["workingset_refault_file"]),
            _ => self.sum("memory.stat", &["total_workingset_refault_file"]),
        };
        pages.saturating_mul(rustix::param::page_size() as u64)
    }

    /// A controller that is not turned on has no files.
    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path.join(file)).unwrap_or_default()
    }

    fn number(&self, file: &str) -> Option<u64> {
        self.read(file).trim().parse().ok()
    }

    fn sum(&self, file: &str, keys: &[&str]) -> u64 {
        let text = self.read(file);
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        pairs.filter(|(key, _)| keys.contains(key)).flat_map(|(_, it)| it.parse::<u64>()).sum()
    }
}
