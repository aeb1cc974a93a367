//! `--max-memory`: its default, and the share of it that each part of iortop gets.
//!
//! | command | shares in use at one time |
//! |---|---|
//! | the live screen | `capture`, `screen`; the rest is for the results of queries |
//! | a replay | `screen`, twice `excerpt`; the rest is for the results of queries |
//! | `record` | `capture`, `backlog`, `summary` |
//! | `trace` | `capture`, `lines` |
//! | `daemon` | `capture`, `backlog`, `incident` for the last minute and for the incidents that wait for the disk, `piece` for one that is folded |
//! | those that read files | `profile`, or twice `diff_side`; the rest is for queries and compaction |
//!
//! The capture divides its share further, in its `Sizes`. `Profile::outgrows` decides when to compact.

use std::fs;
use std::path::Path;

use iortop_profile::Bytes;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const MIB: u64 = 1 << 20;
const USUAL: u64 = 256 * MIB;
const LEAST: u64 = 8 * MIB;
/// What iortop may hold beyond its budget.
const ALLOWANCE: u64 = 64 * MIB;
/// The part of that allowance which an exported flame graph may use.
const FLAME_ALLOWANCE: Bytes = Bytes(24 * MIB);

#[derive(Clone, Copy, Debug)]
pub struct Budget(pub Bytes);

impl Budget {
    /// The budget where none is given, which yields to the memory limit of iortop's cgroup.
    pub fn by_default() -> Self {
        let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        Self(under(lowest_limit(&own, Path::new("/sys/fs/cgroup"))))
    }

    /// For the rings, the kernel's tables and the segment that is being built.
    pub fn capture(self) -> Bytes {
        part(self.0, 1, 4)
    }

    /// For a profile that is read from files. A query, or compacting it, can take as much again.
    pub fn profile(self) -> Bytes {
        part(self.0, 2, 5)
    }

    /// For each of the two profiles of a diff, which also holds a table of each and the names that match them up.
    pub fn diff_side(self) -> Bytes {
        part(self.profile(), 1, 3)
    }

    /// For the screen's profile. The screen holds one result while it works out the next, and a flame
    /// graph of ever new files takes three times what their segments do.
    pub fn screen(self) -> Bytes {
        part(self.0, 1, 4)
    }

    /// For the stretch of a replay that is held in full beside the folded whole, and again for its
    /// baseline. A replay has no capture, whose share these take.
    pub fn excerpt(self) -> Bytes {
        part(self.capture(), 1, 2)
    }

    /// A live profile is compacted beyond this. The rest of `screen` is for the copy that this makes.
    pub fn live_profile(self) -> Bytes {
        part(self.screen(), 1, 2)
    }

    /// Beyond this, a live profile takes no more segments until its compaction is done.
    pub fn live_profile_limit(self) -> Bytes {
        part(self.screen(), 3, 4)
    }

    /// For the segments that wait for `record`'s disk. With less than the minimum, a small budget would
    /// fold what a healthy disk is just about to take.
    pub fn backlog(self) -> Bytes {
        part(self.profile(), 1, 3).max(Bytes(8 * MIB))
    }

    /// For the segments that `record` has written and still holds, to save elsewhere if its disk hangs.
    pub fn backlog_written(self) -> Bytes {
        part(self.backlog(), 1, 2)
    }

    /// For the copy of a short recording from which `record` takes the top file and the findings.
    pub fn summary(self) -> Bytes {
        part(self.profile(), 1, 4).min(Bytes(32 * MIB))
    }

    /// For the segments of an incident.
    pub fn incident(self) -> Bytes {
        part(self.0, 1, 8)
    }

    /// For the segments of one of the daemon's files.
    pub fn piece(self) -> Bytes {
        part(self.0, 1, 8)
    }

    /// For the calls that wait for their line of `trace`. What waits is still printed after Ctrl-C, which
    /// on a terminal must not take minutes.
    pub fn lines(self, to_terminal: bool) -> Bytes {
        if to_terminal { self.profile().min(Bytes(8 * MIB)) } else { self.profile() }
    }

    /// For a profile and its exported flame graph together, when nothing else is in memory.
    pub fn flame_alone(self) -> Bytes {
        self.0 + FLAME_ALLOWANCE
    }
}

/// For a profile of this size and its exported flame graph together, while other things stay in memory.
pub fn flame_beside(profile: Bytes) -> Bytes {
    profile + profile + FLAME_ALLOWANCE
}

fn part(whole: Bytes, numerator: u64, denominator: u64) -> Bytes {
    Bytes(whole.0 / denominator * numerator)
}

/// Has large blocks go back to the kernel when they are freed. Left alone, glibc stops mapping
/// them after the first, and each thread then keeps the most that it has ever held.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets a number of the allocator's.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Takes all the descriptors that the hard limit allows: the probe needs one for each program and map,
/// and an archive one for each file.
pub fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// Half of what a limit leaves: the kernel's tables are charged to the cgroup too, and so is a
/// command that iortop starts.
fn under(limit: Option<u64>) -> Bytes {
    Bytes(limit.map_or(USUAL, |limit| (limit.saturating_sub(ALLOWANCE) / 2).clamp(LEAST, USUAL)))
}

/// The lowest limit on the cgroups that `own` lists, and on those above them.
///
/// A container may have only its own cgroup mounted, under a longer name in `own`. The walk up
/// then finds nothing until it reaches the mount, which is that cgroup.
fn lowest_limit(own: &str, mount: &Path) -> Option<u64> {
    let limit_of_line = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (mount, files) = match controllers {
            "" => (mount.to_owned(), &["memory.max", "memory.high"][..]),
            "memory" => (mount.join("memory"), &["memory.limit_in_bytes"][..]),
            _ => return None,
        };
        let cgroups = Path::new(path.trim_start_matches('/')).ancestors();
        let files = cgroups.flat_map(|cgroup| files.iter().map(|file| cgroup.join(file)));
        files
            .filter_map(|file| fs::read_to_string(mount.join(file)).ok()?.trim().parse().ok())
            .min()
    };
    own.lines().filter_map(limit_of_line).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The budget in MiB, with these files below the mount.
    fn budget(own: &str, files: &[(&str, &str)]) -> u64 {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = mount.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, format!("{text}\n")).unwrap();
        }
        under(lowest_limit(own, mount.path())).0 / MIB
    }

    #[test]
    fn the_default_yields_to_the_lowest_limit_at_or_above_its_cgroup() {
        let (v2, v1) = ("0::/a.slice/b.service\n", "5:cpu:/x\n4:memory:/docker/1\n0::/\n");
        let unlimited = ("a.slice/b.service/memory.max", "max");
        assert_eq!(budget(v2, &[unlimited, ("other/memory.max", "1")]), 256);
        assert_eq!(budget(v2, &[unlimited, ("a.slice/memory.max", "134217728")]), 32);
        assert_eq!(budget(v2, &[unlimited, ("a.slice/b.service/memory.high", "268435456")]), 96);
        assert_eq!(budget(v2, &[("a.slice/memory.max", "1000")]), 8);
        assert_eq!(budget(v1, &[("memory/memory.limit_in_bytes", "134217728")]), 32);
        assert_eq!(budget(v1, &[("memory/memory.limit_in_bytes", "9223372036854771712")]), 256);
    }
}
