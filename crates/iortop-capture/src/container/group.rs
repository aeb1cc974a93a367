//! The container or systemd unit that a cgroup's path stands for.

use iortop_profile::Name;

use super::layout::{self, Mark};
use super::state::State;

/// As `docker ps` shows an id.
pub(super) const SHORT_ID: usize = 12;

/// A container or a unit.
#[derive(Debug)]
pub(super) struct Group {
    pub kind: Kind,
    pub name: Name,
    pub id: Option<String>,
}

/// From the worst name for a process to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Unit,
    /// A container known only by its id.
    Unnamed,
    Named,
}

impl Group {
    /// The innermost of the best kind, as containers hold units and other containers.
    pub fn around(path: &str, state: Option<&State>) -> Option<Self> {
        let components = components(path);
        (1..=components.len())
            .filter_map(|depth| Self::at(&components[..depth], state))
            .max_by_key(|group| group.kind)
    }

    /// All that a cgroup is part of, from the outermost on. The units inside a container are not the
    /// machine's, and are left out.
    pub fn along(path: &str, state: &State) -> Vec<Self> {
        let (components, mut is_contained) = (components(path), false);
        let all =
            (1..=components.len()).filter_map(|depth| Self::at(&components[..depth], Some(state)));
        all.filter(|group| {
            is_contained |= group.kind != Kind::Unit;
            group.kind != Kind::Unit || !is_contained
        })
        .collect()
    }

    /// The group whose topmost cgroup this is.
    pub fn at(components: &[&str], state: Option<&State>) -> Option<Self> {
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
pub(super) fn components(path: &str) -> Vec<&str> {
    path.split('/').filter(|component| !matches!(*component, "" | "." | "..")).collect()
}
