//! Which cgroups lie within `--cgroup` and `--container`, now and after a restart.
//!
//! The probe passes over the cgroups that are known to be outside, and counts in all others. Ingest
//! judges a new one when its first calls arrive, and drops those if it is outside. So no call is missed,
//! however briefly the new instance lives.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use iortop_profile::error::Failure;

use crate::container::{self, Belonging, Wanted};
use crate::machine::cgroup::{self, Hierarchy};
use crate::machine::mount_table::{below, trimmed};
use crate::options::Scope;
use crate::worker::FileJobs;

/// Beyond this many, those that began during the capture are forgotten, and judged again if they return.
const MOST_REMEMBERED: usize = 4096;
/// How often the name of a container is looked for again, and for how long.
const RETRY_AFTER: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct CgroupScope {
    /// That of `--cgroup`.
    cgroup: Option<CgroupPath>,
    container: Option<Wanted>,
    /// Whether each is inside, by its id: those from before the start, and those since.
    first: HashMap<u64, bool>,
    later: HashMap<u64, Judged>,
    jobs: FileJobs<()>,
    /// Those that the probe has yet to be told of.
    pub outside: Vec<u64>,
    /// Whether calls were left out that may belong to the container.
    pub has_doubted: bool,
}

/// As the probe spells it.
#[derive(Debug)]
struct CgroupPath {
    path: PathBuf,
    /// It lies outside the host's cgroup namespace.
    is_beyond: bool,
}

#[derive(Clone, Copy, Debug)]
struct Judged {
    belonging: Belonging,
    first: Instant,
    last: Instant,
}

impl CgroupScope {
    /// `None` if `scope` names neither.
    pub fn new(scope: &Scope) -> Result<Option<Self>, Failure> {
        if scope.cgroup.is_none() && scope.container.is_none() {
            return Ok(None);
        }
        let hierarchy = Hierarchy::mounted()?;
        // Listed first: one that starts during the search for the container is then judged as new.
        let all = cgroup::tree(&hierarchy.top());
        let place =
            |path| if scope.wait { hierarchy.place(path) } else { hierarchy.directory(path) };
        let directory = scope.cgroup.as_deref().map(place).transpose()?;
        let find = |typed: &str| container::find(typed, scope.wait);
        let found = scope.container.as_deref().map(find).transpose()?;

        let is_inside = |cgroup: &Path| {
            let mut tops = found.iter().flat_map(|found| &found.directories);
            directory.as_ref().is_none_or(|top| cgroup.starts_with(top))
                && (found.is_none() || tops.any(|top| cgroup.starts_with(top)))
        };
        let first: HashMap<_, _> = all.iter().map(|(id, it)| (*id, is_inside(it))).collect();
        if let (Some(directory), Some(found)) = (&directory, &found) {
            let overlaps = |top: &PathBuf| top.starts_with(directory) || directory.starts_with(top);
            if !found.directories.is_empty() && !found.directories.iter().any(overlaps) {
                let remedy = "only one of --container and --cgroup";
                return Err(Failure::new("that container is not in that cgroup", remedy));
            }
        }
        let cgroup = directory.map(|directory| {
            let path = hierarchy.cgroup_at(&directory);
            let parts = path.iter().filter(|part| *part != "..");
            CgroupPath { is_beyond: path.starts_with("/.."), path: parts.collect() }
        });
        Ok(Some(Self {
            cgroup,
            container: found.map(|found| found.wanted),
            outside: first.iter().filter(|(_, is_inside)| !**is_inside).map(|it| *it.0).collect(),
            first,
            later: HashMap::default(),
            jobs: FileJobs::reading("the state of containers"),
            has_doubted: false,
        }))
    }

    /// Whether none of its cgroups was there at the start.
    pub fn is_waiting(&self) -> bool {
        !self.first.values().any(|is_inside| *is_inside)
    }

    /// Whether calls in this cgroup count. The probe has let one through.
    pub fn holds(&mut self, id: u64, path: &[u8], is_beyond: bool) -> bool {
        let belonging = match self.first.get(&id) {
            Some(true) => Belonging::Inside,
            Some(false) => Belonging::Outside,
            None => self.judge_new(id, path, is_beyond),
        };
        // The probe may have been told before, and have given the place to another.
        if belonging == Belonging::Outside && self.outside.last() != Some(&id) {
            self.outside.push(id);
        }
        self.has_doubted |= belonging == Belonging::Unknown;
        belonging == Belonging::Inside
    }

    fn judge_new(&mut self, id: u64, path: &[u8], is_beyond: bool) -> Belonging {
        let (now, known) = (Instant::now(), self.later.get(&id).copied());
        let stands =
            |it: &Judged| it.belonging != Belonging::Unknown || now < it.last + RETRY_AFTER;
        if let Some(known) = known.filter(stands) {
            return known.belonging;
        }
        let first = known.map_or(now, |known| known.first);
        let belonging = match self.judge(path, is_beyond) {
            Belonging::Unknown if now > first + PATIENCE => Belonging::Outside,
            belonging => belonging,
        };
        if self.later.len() >= MOST_REMEMBERED {
            self.later.clear();
        }
        self.later.insert(id, Judged { belonging, first, last: now });
        belonging
    }

    fn judge(&mut self, path: &[u8], is_beyond: bool) -> Belonging {
        if let Some(top) = &self.cgroup {
            let is_below = below(trimmed(top.path.as_os_str().as_bytes()), trimmed(path)).is_some();
            if !is_below || top.is_beyond != is_beyond {
                return Belonging::Outside;
            }
        }
        let Some(mut wanted) = self.container.clone() else { return Belonging::Inside };
        let path = String::from_utf8_lossy(path).into_owned();
        let Ok((belonging, wanted)) = self.jobs.run((), move || (wanted.judge(&path), wanted))
        else {
            return Belonging::Unknown;
        };
        self.container = Some(wanted);
        belonging
    }
}
