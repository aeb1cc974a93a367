//! The limits of the callers' cgroups, and how hard they bite.

mod files;
mod membership;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use iortop_profile::model::Limits;
use iortop_profile::{Actor, Bytes, Nanos, ProcessKey, build};

use self::files::{Directory, Tree};
use self::membership::Memberships;
use super::cgroup::{self, Hierarchy};

/// For how many samples the limits of a cgroup, and the cgroups of a process, are taken to stay as
/// they are.
const FRESH: u64 = 10;
/// The most cgroups of each version that one sample looks at.
const MOST_CGROUPS: usize = 64;
/// The most processes whose cgroups of version 1 it asks for.
const MOST_PROCESSES: usize = 32;

/// Gives the limits of cgroups, with what has happened under them since it was last asked.
pub(crate) struct LimitWatcher {
    trees: HashMap<Tree, Hierarchy>,
    /// Only on a machine that has limits in version 1.
    memberships: Option<Memberships>,
    watched: HashMap<(Tree, PathBuf), Watched>,
    samples: u64,
}

impl LimitWatcher {
    pub fn of_this_machine() -> Self {
        let mounts = cgroup::mounts();
        let v1 = Tree::V1.map(|(tree, name)| (tree, Hierarchy::of_controller(&mounts, name)));
        let all = v1.into_iter().chain([(Tree::Unified, Hierarchy::from_mountinfo(&mounts))]);
        Self::new(all.filter_map(|(tree, hierarchy)| Some((tree, hierarchy?))).collect())
    }

    fn new(trees: HashMap<Tree, Hierarchy>) -> Self {
        let has_v1 = trees.keys().any(|tree| *tree != Tree::Unified);
        let memberships = has_v1.then(Memberships::start).flatten();
        Self { trees, memberships, watched: HashMap::default(), samples: 0 }
    }

    /// Those that hold for `callers`, of which the first matter most.
    pub fn sample(&mut self, callers: &[Arc<Actor>]) -> Vec<Limits> {
        self.samples += 1;
        self.watched.retain(|_, it| it.read_in + 2 * FRESH > self.samples);
        let mut seen = HashSet::default();
        let own = callers.iter().filter_map(|caller| caller.cgroup.as_ref());
        let unified = own.flat_map(|it| Tree::Unified.governing(Path::new(OsStr::from_bytes(it))));
        let unified = unified.filter(|cgroup| seen.insert(*cgroup)).take(MOST_CGROUPS);
        let mut found = Vec::from_iter(unified.filter_map(|it| self.sample_of(Tree::Unified, it)));
        for (tree, cgroup, members) in self.cgroups_of_v1(callers) {
            found.extend(self.sample_of(tree, &cgroup).map(|it| build!(Limits { members, ..it })));
        }
        found
    }

    /// Each with those of the first `callers` for which its limits hold.
    fn cgroups_of_v1(&mut self, callers: &[Arc<Actor>]) -> Vec<(Tree, PathBuf, Vec<ProcessKey>)> {
        let Some(memberships) = &mut self.memberships else { return Vec::new() };
        let mut seen = HashSet::default();
        let processes = callers.iter().filter_map(|it| it.process).filter(|it| seen.insert(*it));
        let processes = Vec::from_iter(processes.take(MOST_PROCESSES));
        memberships.refresh(&processes, self.samples);
        let mut cgroups = Vec::<(Tree, PathBuf, Vec<_>)>::new();
        for process in processes {
            let own = memberships.of(process).iter();
            for (tree, path) in own.flat_map(|(tree, it)| tree.governing(it).map(|it| (*tree, it)))
            {
                match cgroups.iter().position(|it| it.0 == tree && it.1 == path) {
                    Some(at) => cgroups[at].2.push(process),
                    None if cgroups.len() == MOST_CGROUPS => {}
                    None => cgroups.push((tree, path.into(), vec![process])),
                }
            }
        }
        cgroups
    }

    /// `None` if it has no limits.
    fn sample_of(&mut self, tree: Tree, cgroup: &Path) -> Option<Limits> {
        let key = (tree, cgroup.to_owned());
        if !self.watched.contains_key(&key) {
            let directory =
                Directory { tree, path: self.trees.get(&tree)?.directory(cgroup).ok()? };
            let (limits, [throttled, hits, refaulted]) = (directory.limits(cgroup), [None; 3]);
            let read_in = self.samples;
            let watched = Watched { directory, limits, read_in, throttled, hits, refaulted };
            self.watched.insert(key.clone(), watched);
        }
        let watched = self.watched.get_mut(&key)?;
        if watched.read_in + FRESH <= self.samples {
            (watched.limits, watched.read_in) = (watched.directory.limits(cgroup), self.samples);
        }
        (!watched.limits.phrases().is_empty()).then(|| watched.sample())
    }
}

struct Watched {
    directory: Directory,
    limits: Limits,
    /// The sample in which they were read.
    read_in: u64,
    /// The counters as they were last seen.
    throttled: Option<u64>,
    hits: Option<u64>,
    refaulted: Option<u64>,
}

impl Watched {
    fn sample(&mut self) -> Limits {
        let growth = |last: &mut Option<u64>, now: u64| {
            last.replace(now).map(|before| now.saturating_sub(before))
        };
        let (mut limits, files) = (self.limits.clone(), &self.directory);
        if limits.cpu.is_some() {
            limits.throttled = Nanos(growth(&mut self.throttled, files.throttled()).unwrap_or(0));
        }
        // Reading `memory.stat` makes the kernel sum over all CPUs, so that waits for a reason.
        if limits.memory.is_some() && growth(&mut self.hits, files.memory_hits()) != Some(0) {
            limits.refaulted = Bytes(growth(&mut self.refaulted, files.refaulted()).unwrap_or(0));
        }
        limits
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn limits_are_found_above_a_cgroup_with_what_happened_since_the_last_sample() {
        let dir = tempfile::tempdir().unwrap();
        let mount = dir.path().canonicalize().unwrap();
        fs::create_dir_all(mount.join("pod/app")).unwrap();
        let set = |file: &str, text: &str| fs::write(mount.join(file), text).unwrap();
        set("pod/cpu.max", "50000 100000\n");
        set("pod/cpu.stat", "usage_usec 9\nthrottled_usec 1000\n");
        set("pod/app/cpu.max", "max 100000\n");
        set("pod/app/memory.max", "max\n");
        set("pod/app/memory.high", "67108864\n");
        set("pod/app/io.max", "4095:7 rbps=max wbps=1048576 riops=100 wiops=max\n");
        set("pod/app/memory.stat", "workingset_refault_file 5\n");
        let hierarchy = Hierarchy { mount: mount.clone(), root: "/".into() };
        let mut watcher = LimitWatcher::new([(Tree::Unified, hierarchy)].into_iter().collect());
        let caller =
            |cgroup: &str| Arc::new(Actor { cgroup: Some(cgroup.into()), ..Actor::default() });
        let mut sample = || watcher.sample(&["/pod/app", "/gone"].map(caller));
        let phrases = Vec::from_iter(sample().iter().flat_map(Limits::phrases));
        assert_eq!(phrases, ["I/O wbps=1.0M riops=100 on 4095:7", "memory 64M", "CPU 0.5"]);

        set("pod/cpu.stat", "usage_usec 99\nthrottled_usec 3000\n");
        set("pod/app/memory.events", "low 7\nhigh 2\nmax 0\n");
        set("pod/app/memory.stat", "workingset_refault_file 8\n");
        let [app, pod] = &sample()[..] else { panic!("two cgroups have limits") };
        assert_eq!(app.refaulted.0, 3 * rustix::param::page_size() as u64);
        assert_eq!(pod.throttled, Nanos(2_000_000));
    }

    #[test]
    fn version_1_has_the_same_limits_in_other_files() {
        let dir = tempfile::tempdir().unwrap();
        let set = |file: &str, text: &str| fs::write(dir.path().join(file), text).unwrap();
        let of = |tree| Directory { tree, path: dir.path().into() };
        let limits = || Tree::V1.map(|(tree, _)| of(tree).limits(Path::new("/app")));
        set("cpu.cfs_period_us", "100000\n");
        set("cpu.cfs_quota_us", "-1\n");
        set("memory.limit_in_bytes", "9223372036854771712\n");
        assert!(limits().iter().all(|it| it.phrases().is_empty()));

        set("cpu.cfs_quota_us", "50000\n");
        set("memory.limit_in_bytes", "67108864\n");
        set("blkio.throttle.read_iops_device", "4095:7 100\n4095:8 5\n");
        set("blkio.throttle.write_bps_device", "4095:7 1048576\n");
        let said = limits().map(|it| format!("{} {}", it.cgroup, it.phrases().join(", ")));
        let io = "blkio:/app I/O wbps=1.0M riops=100 on 4095:7, riops=5 on 4095:8";
        assert_eq!(said, ["cpu:/app CPU 0.5", "memory:/app memory 64M", io]);
    }
}
