//! Containers and systemd units, named from cgroup paths and state files, with no daemon.

mod find;
mod layout;
mod state;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use hashbrown::HashMap;
use iortop_profile::Name;

pub(crate) use self::find::find;
use self::layout::Mark;
use self::state::State;
use crate::file_jobs::FileJobs;

const MOST_CACHED: usize = 4096;
/// A runtime may write a container's name only after it has started the container.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// As `docker ps` shows an id.
const SHORT_ID: usize = 12;

#[derive(Debug, Default)]
pub(crate) struct Containers {
    state: State,
    jobs: FileJobs<()>,
    cache: HashMap<Box<[u8]>, Cached>,
}

#[derive(Debug)]
struct Cached {
    name: Option<Name>,
    retry: Option<Instant>,
}

impl Containers {
    /// The container that a cgroup belongs to or, outside any, its systemd unit.
    pub fn name_of(&mut self, cgroup_path: &[u8]) -> Option<Name> {
        if let Some(cached) = self.cache.get(cgroup_path)
            && cached.retry.is_none_or(|retry| Instant::now() < retry)
        {
            return cached.name.clone();
        }
        let path = String::from_utf8_lossy(cgroup_path).into_owned();
        let (state, its_path) = (self.state.clone(), path.clone());
        let group = (self.jobs.run((), move || Group::around(&its_path, Some(&state))))
            .unwrap_or_else(|_| Group::around(&path, None));

        let unnamed = group.as_ref().is_some_and(|group| group.kind == Kind::Unnamed);
        let name = group.map(|group| group.name);
        if self.cache.len() >= MOST_CACHED {
            self.cache.clear();
        }
        let retry = unnamed.then(|| Instant::now() + RETRY_AFTER);
        self.cache.insert(cgroup_path.into(), Cached { name: name.clone(), retry });
        name
    }
}

/// A container or a unit.
#[derive(Debug)]
struct Group {
    kind: Kind,
    name: Name,
    id: Option<String>,
}

/// From the worst name for a process to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Unit,
    /// A container known only by its id.
    Unnamed,
    Named,
}

impl Group {
    /// The innermost of the best kind, as containers hold units and other containers.
    fn around(path: &str, state: Option<&State>) -> Option<Self> {
        let components = components(path);
        (1..=components.len())
            .filter_map(|depth| Self::at(&components[..depth], state))
            .max_by_key(|group| group.kind)
    }

    /// The group whose topmost cgroup this is.
    fn at(components: &[&str], state: Option<&State>) -> Option<Self> {
        let (last, above) = components.split_last()?;
        let parent = above.last().unwrap_or(&"");
        let (kind, name, id) = match Mark::of(parent, last) {
            Some(Mark::Id(id)) => {
                match state.and_then(|state| state.name(id, layout::owner(above))) {
                    Some(name) => (Kind::Named, name.as_str().into(), Some(id.to_owned())),
                    None => (Kind::Unnamed, id[..SHORT_ID].into(), Some(id.to_owned())),
                }
            }
            Some(Mark::Machine(name)) => (Kind::Named, name, None),
            Some(Mark::Unit(unit)) => (Kind::Unit, Name::unescape(unit.as_bytes()), None),
            None if above.len() == 1 && state?.is_containerd_task(parent, last) => {
                (Kind::Named, (*last).into(), None)
            }
            None => return None,
        };
        Some(Self { kind, name, id })
    }
}

/// Seen from a cgroup namespace, the path of a cgroup outside it starts with `/..`.
fn components(path: &str) -> Vec<&str> {
    path.split('/').filter(|component| !matches!(*component, "" | "." | "..")).collect()
}
