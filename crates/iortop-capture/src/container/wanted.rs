//! The container, pod or unit that the user means, through all its restarts.

use iortop_profile::Name;

use super::group::{Group, Kind, SHORT_ID};
use super::state::State;

/// From the closest match to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Name,
    Pod,
    ContainerOfPod,
    Service,
    Id,
}

impl Fit {
    /// How `typed` matches, and the words that tell that match apart from others.
    pub fn of(group: &Group, typed: &str) -> Option<(Self, String)> {
        let name = group.name.to_string();
        let subject = match &group.id {
            Some(id) if group.kind == Kind::Named => format!("{} ({name})", &id[..SHORT_ID]),
            _ => name.clone(),
        };
        if let [namespace, pod, container] = name.split('/').collect::<Vec<_>>()[..] {
            let whole_pod = format!("{namespace}/{pod}");
            if typed == name {
                return Some((Self::Name, name));
            } else if typed == whole_pod || typed == pod {
                return Some((Self::Pod, whole_pod));
            } else if typed == container || typed == format!("{pod}/{container}") {
                return Some((Self::ContainerOfPod, name));
            }
        }
        let fit = if typed == name {
            Self::Name
        } else if group.kind == Kind::Unit && name.strip_suffix(".service") == Some(typed) {
            Self::Service
        } else if !typed.is_empty() && group.id.as_ref()?.starts_with(typed) {
            Self::Id
        } else {
            return None;
        };
        Some((fit, subject))
    }

    /// For what may not have started yet. A name such as `db` also starts the id of one container in 256.
    pub fn is_sure(self, typed: &str) -> bool {
        self != Self::Id || typed.len() >= SHORT_ID
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Wanted {
    /// As it was typed. Nothing has matched so far.
    Awaited(String),
    /// A restart keeps the id in some runtimes, and the name in all.
    Named { name: Name, id: Option<String> },
    /// `NAMESPACE/POD/`, with which the names of its containers start.
    Pod(String),
}

/// Whether a cgroup belongs to what is [`Wanted`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Belonging {
    Inside,
    Outside,
    /// It is of a container whose name cannot be read.
    Unknown,
}

impl Wanted {
    pub(super) fn found(group: &Group, fit: Fit, subject: &str) -> Self {
        match fit {
            Fit::Pod => Self::Pod(format!("{subject}/")),
            _ => Self::Named { name: group.name.clone(), id: group.id.clone() },
        }
    }

    /// Judges a cgroup that is new. The first one that fits settles what was awaited.
    pub(super) fn judge_in(&mut self, state: &State, cgroup: &str) -> Belonging {
        let groups = Group::along(cgroup, state);
        if let Self::Awaited(typed) = self {
            let found = groups.iter().find_map(|group| {
                let (fit, subject) = Fit::of(group, typed).filter(|it| it.0.is_sure(typed))?;
                Some(Self::found(group, fit, &subject))
            });
            found.into_iter().for_each(|found| *self = found);
        }
        let is_it = |group: &Group| match &*self {
            Self::Awaited(_) => false,
            Self::Named { name, id } => group.name == *name || id.is_some() && group.id == *id,
            Self::Pod(pod) => group.name.starts_with(pod.as_bytes()),
        };
        if groups.iter().any(is_it) {
            Belonging::Inside
        } else if groups.iter().any(|group| group.kind == Kind::Unnamed) {
            Belonging::Unknown
        } else {
            Belonging::Outside
        }
    }

    /// The same from the host's state files. Only for a job of `FileJobs`.
    pub fn judge(&mut self, cgroup: &str) -> Belonging {
        crate::machine::host::enter();
        self.judge_in(&State::default(), cgroup)
    }
}
