//! From what the user typed after `--container` to cgroup directories.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use iortop_profile::error::Failure;
use iortop_profile::{Name, Pid};

use super::group::{Group, Kind, components};
use super::state::State;
use super::wanted::{Fit, Wanted};
use crate::machine::cgroup::{self, Hierarchy};
use crate::machine::host;
use crate::worker::FileJobs;

const MOST_SUGGESTED: usize = 5;

/// What the user means, and where it runs.
#[derive(Debug)]
pub(crate) struct Found {
    pub wanted: Wanted,
    /// Its topmost cgroups; none while it is awaited.
    pub directories: Vec<PathBuf>,
}

impl Found {
    /// One of its processes.
    pub fn process(&self) -> Option<Pid> {
        let mut all = self.directories.iter().flat_map(|top| cgroup::tree(top));
        all.find_map(|(_, directory)| {
            let pids = fs::read_to_string(directory.join("cgroup.procs")).ok()?;
            // One of another PID namespace is listed as 0.
            pids.lines().filter_map(|pid| pid.parse().ok()).find(|pid| *pid != 0).map(Pid)
        })
    }
}

/// Finds a container, a Kubernetes pod or a systemd unit. Unless it may `wait`, it must be running.
pub(crate) fn find(typed: &str, wait: bool) -> Result<Found, Failure> {
    let (hierarchy, typed) = (Hierarchy::mounted()?, typed.to_owned());
    let search = move || {
        host::enter();
        find_in(&hierarchy, &State::default(), &typed, wait)
    };
    FileJobs::reading("the state of containers").run((), search).unwrap_or_else(|_| {
        let cause = "the files of the container runtimes do not answer";
        Err(Failure::new(cause, "--cgroup, with the path after 0:: in /proc/PID/cgroup"))
    })
}

pub(super) fn find_in(
    hierarchy: &Hierarchy,
    state: &State,
    typed: &str,
    wait: bool,
) -> Result<Found, Failure> {
    let running = running(hierarchy, state);
    let mut matches = BTreeMap::<Fit, BTreeMap<String, Found>>::new();
    for (group, directory) in &running {
        if let Some((fit, subject)) =
            Fit::of(group, typed).filter(|it| !wait || it.0.is_sure(typed))
        {
            let new =
                Found { wanted: Wanted::found(group, fit, &subject), directories: Vec::new() };
            let found = matches.entry(fit).or_default().entry(subject).or_insert(new);
            found.directories.push(directory.clone());
        }
    }
    let (shown, mut best) = (Name::from(typed), matches.into_values().next().unwrap_or_default());
    if best.len() > 1 {
        let cause = format!("{} containers match {shown}", best.len());
        return Err(Failure::new(cause, format!("one of {}", list(best.into_keys()))));
    }
    match best.pop_first() {
        Some((_, found)) => Ok(found),
        None if wait && !typed.is_empty() => {
            Ok(Found { wanted: Wanted::Awaited(typed.into()), directories: Vec::new() })
        }
        None => Err(Failure::new(
            format!("there is no running container named {shown}, nor one whose id starts so"),
            suggest(&running, typed),
        )),
    }
}

fn running(hierarchy: &Hierarchy, state: &State) -> Vec<(Group, PathBuf)> {
    let (mut found, mut container) = (Vec::new(), None::<PathBuf>);
    for (_, directory) in cgroup::tree(&hierarchy.top()) {
        let cgroup = hierarchy.cgroup_at(&directory);
        let Some(group) = Group::at(&components(&cgroup.to_string_lossy()), Some(state)) else {
            continue;
        };
        let is_contained = container.as_ref().is_some_and(|it| directory.starts_with(it));
        match group.kind {
            // The units inside a container are not the machine's.
            Kind::Unit if is_contained => continue,
            Kind::Unnamed | Kind::Named if !is_contained => container = Some(directory.clone()),
            _ => {}
        }
        found.push((group, directory));
    }
    found.sort_by(|(_, a), (_, b)| a.cmp(b));
    found
}

fn suggest(running: &[(Group, PathBuf)], wanted: &str) -> String {
    let near: BTreeSet<_> = (running.iter())
        .map(|(group, _)| group.name.to_string())
        .filter(|name| {
            let mut parts = name.trim_end_matches(".service").split('/');
            name.contains(wanted) || parts.any(|part| strsim::jaro(part, wanted) > 0.8)
        })
        .collect();
    let containers: BTreeSet<_> = (running.iter())
        .filter(|(group, _)| group.kind != Kind::Unit)
        .map(|(group, _)| group.name.to_string())
        .collect();
    let unnamed = running.iter().any(|(group, _)| group.kind == Kind::Unnamed);
    let sight = host::is_in_container().then(|| host::files().and(host::processes()));
    if let Some(remedy) = sight.and_then(|sight| sight.err()?.remedy).filter(|_| near.is_empty()) {
        remedy
    } else if !near.is_empty() {
        list(near.into_iter())
    } else if containers.is_empty() {
        "--wait, or --cgroup PATH: no container is running".into()
    } else if unnamed {
        format!("{} (an id stands where a name could not be read)", list(containers.into_iter()))
    } else {
        list(containers.into_iter())
    }
}

fn list(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(MOST_SUGGESTED);
    let listed = names.take(MOST_SUGGESTED).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}
