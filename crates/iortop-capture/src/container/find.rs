//! From what the user typed after `--container` to cgroup directories.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use iortop_profile::Name;
use iortop_profile::error::Failure;

use super::group::{Group, Kind, SHORT_ID, components};
use super::state::State;
use crate::machine::cgroup::Hierarchy;
use crate::worker::FileJobs;

const MOST_SUGGESTED: usize = 5;

/// The topmost cgroup directories of a running container, Kubernetes pod or systemd unit.
pub(crate) fn find(name_or_id: &str) -> Result<Vec<PathBuf>, Failure> {
    let (hierarchy, wanted) = (Hierarchy::mounted()?, name_or_id.to_owned());
    let search = move || find_in(&hierarchy, &State::default(), &wanted);
    FileJobs::reading("the state of containers").run((), search).unwrap_or_else(|_| {
        let cause = "the files of the container runtimes do not answer";
        Err(Failure::new(cause, "--cgroup, with the path after 0:: in /proc/PID/cgroup"))
    })
}

pub(super) fn find_in(
    hierarchy: &Hierarchy,
    state: &State,
    wanted: &str,
) -> Result<Vec<PathBuf>, Failure> {
    let running = running(hierarchy, state);
    let mut matches = BTreeMap::<Fit, BTreeMap<String, Vec<PathBuf>>>::new();
    for (group, directory) in &running {
        if let Some((fit, subject)) = fit(group, wanted) {
            matches.entry(fit).or_default().entry(subject).or_default().push(directory.clone());
        }
    }
    let shown = Name::from(wanted);
    match matches.into_values().next() {
        Some(best) if best.len() == 1 => Ok(best.into_values().flatten().collect()),
        Some(best) => Err(Failure::new(
            format!("{} containers match {shown}", best.len()),
            format!("one of {}", list(best.into_keys())),
        )),
        None => Err(Failure::new(
            format!("there is no running container named {shown}, nor one whose id starts so"),
            suggest(&running, wanted),
        )),
    }
}

fn running(hierarchy: &Hierarchy, state: &State) -> Vec<(Group, PathBuf)> {
    let mut found = Vec::new();
    let mut pending = vec![(hierarchy.mount.clone(), hierarchy.root.clone(), false)];
    while let Some((directory, cgroup, mut contained)) = pending.pop() {
        if let Some(group) = Group::at(&components(&cgroup.to_string_lossy()), Some(state)) {
            let is_container = group.kind != Kind::Unit;
            // The units inside a container are not the machine's.
            if is_container || !contained {
                found.push((group, directory.clone()));
            }
            contained |= is_container;
        }
        for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push((entry.path(), cgroup.join(entry.file_name()), contained));
            }
        }
    }
    found.sort_by(|(_, a), (_, b)| a.cmp(b));
    found
}

/// From the closest match to the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Name,
    Pod,
    ContainerOfPod,
    Service,
    Id,
}

/// How `wanted` matches, and the words that tell that match apart from others.
fn fit(group: &Group, wanted: &str) -> Option<(Fit, String)> {
    let name = group.name.to_string();
    let subject = match &group.id {
        Some(id) if group.kind == Kind::Named => format!("{} ({name})", &id[..SHORT_ID]),
        _ => name.clone(),
    };
    if let [namespace, pod, container] = name.split('/').collect::<Vec<_>>()[..] {
        let whole_pod = format!("{namespace}/{pod}");
        if wanted == name {
            return Some((Fit::Name, name));
        } else if wanted == whole_pod || wanted == pod {
            return Some((Fit::Pod, whole_pod));
        } else if wanted == container || wanted == format!("{pod}/{container}") {
            return Some((Fit::ContainerOfPod, name));
        }
    }
    let fit = if wanted == name {
        Fit::Name
    } else if group.kind == Kind::Unit && name.strip_suffix(".service") == Some(wanted) {
        Fit::Service
    } else if !wanted.is_empty() && group.id.as_ref()?.starts_with(wanted) {
        Fit::Id
    } else {
        return None;
    };
    Some((fit, subject))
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
    if !near.is_empty() {
        list(near.into_iter())
    } else if containers.is_empty() {
        "starting it first, or --cgroup PATH: no container is running".into()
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
