//! The memory budget: its default, which yields to the limit of iortop's cgroup, and the allocator.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use iortop_profile::Bytes;

const MIB: u64 = 1 << 20;
const USUAL: u64 = 256 * MIB;
/// What iortop may hold beyond its budget.
const ALLOWANCE: u64 = 64 * MIB;
const LEAST: u64 = 8 * MIB;

/// Has large blocks go back to the kernel when they are freed. Left alone, glibc stops mapping
/// them after the first, and each thread then keeps the most that it has ever held.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets a number of the allocator's.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// The budget where none is given.
pub fn by_default() -> Bytes {
    static BUDGET: LazyLock<Bytes> = LazyLock::new(|| {
        let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        under(lowest_limit(&own, Path::new("/sys/fs/cgroup")))
    });
    *BUDGET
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
