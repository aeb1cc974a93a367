//! The limits of cgroups in the unified hierarchy, and how hard they bite.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use iortop_profile::model::Limits;
use iortop_profile::{Bytes, Name, Nanos, build};

use super::cgroup::Hierarchy;
use super::disks::DeviceNumber;

/// For how many samples the limits of a cgroup are taken to stay as they are.
const FRESH: u64 = 10;
/// The most cgroups that one sample looks at.
const MOST: usize = 64;

struct Watched {
    directory: PathBuf,
    limits: Limits,
    /// The sample in which they were read.
    read_in: u64,
    /// The counters as they were last seen.
    throttled: Option<u64>,
    hits: Option<u64>,
    refaults: Option<u64>,
}

/// Gives the limits of cgroups, with what has happened under them since it was last asked.
pub(crate) struct LimitWatcher {
    hierarchy: Option<Hierarchy>,
    watched: HashMap<PathBuf, Watched>,
    samples: u64,
}

impl LimitWatcher {
    pub fn new(hierarchy: Option<Hierarchy>) -> Self {
        Self { hierarchy, watched: HashMap::default(), samples: 0 }
    }

    /// Those that hold for `cgroups`, of which the first matter most.
    pub fn sample<'a>(&mut self, cgroups: impl Iterator<Item = &'a Name>) -> Vec<Limits> {
        let Some(hierarchy) = &self.hierarchy else { return Vec::new() };
        self.samples += 1;
        self.watched.retain(|_, it| it.read_in + 2 * FRESH > self.samples);
        let mut seen = HashSet::default();
        let all = cgroups.flat_map(|cgroup| Path::new(OsStr::from_bytes(cgroup)).ancestors());
        let mut found = Vec::new();
        for cgroup in all.filter(|cgroup| seen.insert(*cgroup)).take(MOST) {
            if !self.watched.contains_key(cgroup) {
                let Ok(directory) = hierarchy.directory(cgroup) else { continue };
                let limits = read_limits(&directory, cgroup);
                let (read_in, [throttled, hits, refaults]) = (self.samples, [None; 3]);
                let watched = Watched { directory, limits, read_in, throttled, hits, refaults };
                self.watched.insert(cgroup.into(), watched);
            }
            let Some(watched) = self.watched.get_mut(cgroup) else { continue };
            if watched.read_in + FRESH <= self.samples {
                (watched.limits, watched.read_in) =
                    (read_limits(&watched.directory, cgroup), self.samples);
            }
            found.extend((!watched.limits.phrases().is_empty()).then(|| watched.sample()));
        }
        found
    }
}

impl Watched {
    fn sample(&mut self) -> Limits {
        let growth = |last: &mut Option<u64>, file: &str, keys: &[&str]| {
            let text = read(&self.directory, file);
            let pairs = text.lines().filter_map(|line| line.split_once(' '));
            let now = pairs
                .filter(|(key, _)| keys.contains(key))
                .flat_map(|(_, it)| it.parse::<u64>())
                .sum();
            last.replace(now).map(|before| now.saturating_sub(before))
        };
        let mut limits = self.limits.clone();
        if limits.cpu.is_some() {
            let micros = growth(&mut self.throttled, "cpu.stat", &["throttled_usec"]);
            limits.throttled = Nanos(micros.unwrap_or(0).saturating_mul(1000));
        }
        // Reading `memory.stat` makes the kernel sum over all CPUs, so that waits for a reason.
        if limits.memory.is_some()
            && growth(&mut self.hits, "memory.events", &["high", "max"]) != Some(0)
        {
            let pages = growth(&mut self.refaults, "memory.stat", &["workingset_refault_file"]);
            limits.refaulted =
                Bytes(pages.unwrap_or(0).saturating_mul(rustix::param::page_size() as u64));
        }
        limits
    }
}

/// A controller that is not turned on has no files.
fn read(directory: &Path, file: &str) -> String {
    fs::read_to_string(directory.join(file)).unwrap_or_default()
}

fn read_limits(directory: &Path, cgroup: &Path) -> Limits {
    let bytes = |file| read(directory, file).trim().parse().ok().map(Bytes);
    let cpu = || {
        let text = read(directory, "cpu.max");
        let (quota, period) = text.trim().split_once(' ')?;
        let quota = quota.parse::<u64>().ok()?.saturating_mul(Nanos::SECOND.0);
        quota.checked_div(period.parse().ok()?).map(Nanos)
    };
    let io: Vec<_> = read(directory, "io.max").lines().filter_map(io_limit).collect();
    build!(Limits {
        cgroup: cgroup.as_os_str().into(),
        io: io.join(", ").as_str().into(),
        memory: ["memory.high", "memory.max"].into_iter().filter_map(bytes).min(),
        cpu: cpu(),
    })
}

/// `riops=100 wbps=1.0M on vda`, from a line of `io.max`.
fn io_limit(line: &str) -> Option<String> {
    let (device, settings) = line.split_once(' ')?;
    let setting = |word: &str| {
        let (name, value) = word.split_once('=')?;
        let value: u64 = value.parse().ok()?;
        Some(if name.ends_with("bps") {
            format!("{name}={}", Bytes(value))
        } else {
            word.to_owned()
        })
    };
    let settings: Vec<_> = settings.split(' ').filter_map(setting).collect();
    let device = DeviceNumber::parse(device).filter(|_| !settings.is_empty())?;
    Some(format!("{} on {}", settings.join(" "), device.name()))
}

#[cfg(test)]
mod tests {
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
        let mut watcher =
            LimitWatcher::new(Some(Hierarchy { mount: mount.clone(), root: "/".into() }));
        let mut sample = || watcher.sample([Name::from("/pod/app"), "/gone".into()].iter());
        let phrases = Vec::from_iter(sample().iter().flat_map(Limits::phrases));
        assert_eq!(phrases, ["I/O wbps=1.0M riops=100 on 4095:7", "memory 64M", "CPU 0.5"]);

        set("pod/cpu.stat", "usage_usec 99\nthrottled_usec 3000\n");
        set("pod/app/memory.events", "low 7\nhigh 2\nmax 0\n");
        set("pod/app/memory.stat", "workingset_refault_file 8\n");
        let [app, pod] = &sample()[..] else { panic!("two cgroups have limits") };
        assert_eq!(app.refaulted.0, 3 * rustix::param::page_size() as u64);
        assert_eq!(pod.throttled, Nanos(2_000_000));
    }
}
