//! Block devices: their numbers and names, what they lie on, and the counters that `iostat` shows.

use std::path::PathBuf;
use std::{fmt, fs};

use foldhash::HashMap;
use iortop_profile::model::Device;
use iortop_profile::{Bytes, Name, Nanos, build};

/// A major and a minor number, packed as inside the kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct DeviceNumber(pub u32);

impl DeviceNumber {
    const MINOR_BITS: u32 = 20;

    pub fn new(major: u32, minor: u32) -> Self {
        Self(major << Self::MINOR_BITS | minor)
    }

    /// From `8:1`.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once(':')?;
        Some(Self::new(major.parse().ok()?, minor.parse().ok()?))
    }

    /// False for the number that the kernel makes up for a filesystem such as tmpfs, NFS or btrfs.
    pub fn is_block_device(self) -> bool {
        self.0 >> Self::MINOR_BITS != 0
    }

    fn directory(self) -> PathBuf {
        format!("/sys/dev/block/{self}").into()
    }

    /// The kernel's name for it, or its number where `/sys` does not tell.
    pub fn name(self) -> Name {
        let directory = fs::read_link(self.directory()).ok();
        let name = directory.as_deref().and_then(|it| it.file_name()).map(Name::from);
        name.unwrap_or_else(|| self.to_string().as_str().into())
    }

    /// A partition's disk, or the members of a volume or an array.
    fn below(self) -> Vec<Name> {
        let directory = self.directory();
        if directory.join("partition").exists() {
            let whole = fs::read_link(directory).ok();
            return Vec::from_iter(whole.and_then(|it| it.parent()?.file_name().map(Name::from)));
        }
        let members = fs::read_dir(directory.join("slaves")).into_iter().flatten().flatten();
        members.map(|member| member.file_name().as_os_str().into()).collect()
    }
}

impl fmt::Display for DeviceNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0 >> Self::MINOR_BITS, self.0 & ((1 << Self::MINOR_BITS) - 1))
    }
}

/// The figures after a device's name in `/proc/diskstats`, up to its time in the queue.
type Counters = [u64; 11];

/// Gives what the devices have done since it was last asked.
#[derive(Default)]
pub(crate) struct Disks {
    counters: HashMap<DeviceNumber, Counters>,
    below: HashMap<DeviceNumber, Vec<Name>>,
    samples: u64,
}

impl Disks {
    /// Devices are stacked anew seldom enough to look only after this many samples.
    const RESTACKING: u64 = 60;

    /// Those that were not idle; `None` if the counters cannot be read.
    pub fn sample(&mut self) -> Option<HashMap<DeviceNumber, Device>> {
        self.samples += 1;
        if self.samples.is_multiple_of(Self::RESTACKING) {
            self.below.clear();
        }
        let mut devices = self.changes(&fs::read_to_string("/proc/diskstats").ok()?);
        for (number, device) in &mut devices {
            device.below = self.below.entry(*number).or_insert_with(|| number.below()).clone();
        }
        Some(devices)
    }

    fn changes(&mut self, diskstats: &str) -> HashMap<DeviceNumber, Device> {
        let before = std::mem::take(&mut self.counters);
        let change = |line: &str| {
            let mut words = line.split_ascii_whitespace();
            let number =
                DeviceNumber::new(words.next()?.parse().ok()?, words.next()?.parse().ok()?);
            let name = words.next()?;
            let now: Vec<u64> = words.take(11).map_while(|word| word.parse().ok()).collect();
            let now = Counters::try_from(now).ok()?;
            self.counters.insert(number, now);
            // A device that is new has started from zero.
            let then = before.get(&number).filter(|it| it[0] <= now[0] && it[4] <= now[4]);
            let then = then.copied().unwrap_or_default();
            let count = |at: usize| now[at].saturating_sub(then[at]);
            // Milliseconds are kept in 32 bits, and wrap.
            let time =
                |at: usize| Nanos(u64::from(now[at].wrapping_sub(then[at]) as u32) * 1_000_000);
            let device = build!(Device {
                name: name.into(),
                reads: count(0),
                writes: count(4),
                read: Bytes(count(2) * 512),
                write: Bytes(count(6) * 512),
                time: time(3) + time(7),
                busy: time(9),
                queued: time(10),
            });
            (device.reads + device.writes + device.busy.0 > 0).then_some((number, device))
        };
        diskstats.lines().filter_map(change).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_given_for_what_has_changed_even_if_its_times_wrap() {
        let mut disks = Disks::default();
        disks.changes(
            "8 0 sda 10 0 80 4294967290 1 0 8 3 0 100 200 0 0\n7 0 loop0 5 0 40 1 0 0 0 0 0 1 1\n",
        );
        let changes = disks.changes(
            "8 0 sda 14 0 96 4 3 0 24 8 2 350 900 0 0\n7 0 loop0 5 0 40 1 0 0 0 0 0 1 1\nnoise\n",
        );
        let ms = |ms: u64| Nanos(ms * 1_000_000);
        let sda = build!(Device {
            name: "sda".into(),
            reads: 4,
            writes: 2,
            read: Bytes(8192),
            write: Bytes(8192),
            time: ms(15),
            busy: ms(250),
            queued: ms(700),
        });
        assert_eq!(Vec::from_iter(changes), [(DeviceNumber::parse("8:0").unwrap(), sda)]);
    }
}
