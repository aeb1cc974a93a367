//! Containers and systemd units, named from cgroup paths and state files, with no daemon.

mod find;
mod group;
mod layout;
mod state;
#[cfg(test)]
mod tests;
mod volume;
mod wanted;

use std::time::{Duration, Instant};

use hashbrown::HashMap;
use iortop_profile::Name;

pub(crate) use self::find::{Found, find};
use self::group::{Group, Kind};
use self::state::State;
pub(crate) use self::volume::volume_name;
pub(crate) use self::wanted::{Belonging, Wanted};
use crate::machine::host;
use crate::worker::FileJobs;

const MOST_CACHED: usize = 4096;
/// A runtime may write a container's name only after it has started the container.
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// A container's name as it stands in the `[label]` of a path, where it must be one component.
pub(crate) fn label_of(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if byte == b'/' { b':' } else { byte }).collect()
}

#[derive(Debug)]
pub(crate) struct Containers {
    state: State,
    jobs: FileJobs<()>,
    cache: HashMap<Box<[u8]>, Cached>,
}

/// The container that a cgroup belongs to or, outside any, its systemd unit.
#[derive(Clone, Debug)]
pub(crate) struct Owner {
    pub name: Name,
    pub is_unit: bool,
}

#[derive(Debug)]
struct Cached {
    owner: Option<Owner>,
    retry: Option<Instant>,
}

impl Default for Containers {
    fn default() -> Self {
        Self {
            state: State::default(),
            jobs: FileJobs::reading("the state of containers"),
            cache: HashMap::new(),
        }
    }
}

impl Containers {
    pub fn name_of(&mut self, cgroup_path: &[u8]) -> Option<Name> {
        self.owner_of(cgroup_path).map(|owner| owner.name)
    }

    pub fn owner_of(&mut self, cgroup_path: &[u8]) -> Option<Owner> {
        if let Some(cached) = self.cache.get(cgroup_path)
            && cached.retry.is_none_or(|retry| Instant::now() < retry)
        {
            return cached.owner.clone();
        }
        let path = String::from_utf8_lossy(cgroup_path).into_owned();
        let (state, its_path) = (self.state.clone(), path.clone());
        let look = move || {
            host::enter();
            Group::around(&its_path, Some(&state))
        };
        let group = self.jobs.run((), look).unwrap_or_else(|_| Group::around(&path, None));

        let unnamed = group.as_ref().is_some_and(|group| group.kind == Kind::Unnamed);
        let owner = group.map(|it| Owner { name: it.name, is_unit: it.kind == Kind::Unit });
        if self.cache.len() >= MOST_CACHED {
            self.cache.clear();
        }
        let retry = unnamed.then(|| Instant::now() + RETRY_AFTER);
        self.cache.insert(cgroup_path.into(), Cached { owner: owner.clone(), retry });
        owner
    }
}
