use std::sync::Arc;

use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{Actor, Cancel, Nanos, Process, ProcessKey, SourceId, build};

use crate::scene::*;

fn listed(comm: &str, pid: u32, parent: Option<u32>) -> Process {
    Process {
        key: process(pid),
        parent: parent.map(process),
        comm: comm.into(),
        ..Process::default()
    }
}

fn processes(profile: &Profile) -> Vec<ProcessRow> {
    profile.processes(&Query::default(), &Cancel::default()).unwrap()
}

#[test]
fn wait_is_the_busiest_threads_share_of_the_life_within_the_window() {
    let mut scene = Scene::lasting(4);
    let (life, cpu) = (seconds(1, 3), Some(Nanos(250_000_000)));
    scene.builders[1].process(Process {
        started: Some(life.start),
        cpu,
        ..listed("app", 100, None)
    });
    scene.builders[2].process(Process { exited: Some(life.end), cpu, ..listed("app", 100, None) });
    scene.repeat(2, &at(1, taking("750ms", write("/f", 1))));
    scene.call(&build!(Call {
        actor: actor("app", 100, 101),
        ..at(2, taking("1s", write("/f", 1)))
    }));
    scene.repeat(
        9,
        &build!(Call { syscall: "io_uring:write".into(), ..at(2, taking("1s", write("/f", 1))) }),
    );
    let [app] = &processes(&scene.profile())[..] else { panic!("one process") };
    assert_eq!(
        (app.life, app.wait, app.cpu_share()),
        (Some(life.length()), Some(0.75), Some(0.25))
    );
}

#[test]
fn ancestors_come_first_and_sum_their_descendants() {
    let mut scene = Scene::lasting(1);
    let family = [("cc", 3, Some(2)), ("sh", 2, Some(1)), ("make", 1, None), ("idle", 9, None)];
    family
        .into_iter()
        .for_each(|(comm, pid, parent)| scene.builders[0].process(listed(comm, pid, parent)));
    scene.repeat(5, &by("cc", 3, write("/f", 1)));
    scene.repeat(2, &by("make", 1, write("/f", 1)));
    let rows = processes(&scene.profile());
    let shown = rows
        .iter()
        .map(|it| (it.key.unwrap().pid.0, it.parent, it.has_rows, it.subtree.figures.count));
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [(1, None, true, 7), (2, Some(0), false, 5), (3, Some(1), true, 5)]
    );
}

#[test]
fn a_process_that_is_its_own_ancestor_ends_the_line() {
    let mut scene = Scene::lasting(1);
    scene.builders[0].process(listed("a", 1, Some(2)));
    scene.builders[0].process(listed("b", 2, Some(1)));
    scene.call(&by("a", 1, write("/f", 1)));
    assert_eq!(
        processes(&scene.profile()).iter().map(|it| it.parent).collect::<Vec<_>>(),
        [None, Some(0)]
    );
}

#[test]
fn a_reused_pid_and_another_hosts_pid_are_other_processes() {
    let reborn =
        Actor { process: Some(ProcessKey { born: Nanos(9), ..process(100) }), ..Actor::default() };
    let mut profile = profile_of([
        (1, write("/f", 1)),
        (1, build!(Call { actor: Arc::new(reborn), ..write("/f", 1) })),
    ]);
    let mut other = Scene::lasting(1);
    (other.source.id, other.source.host) = (SourceId(2), Some("db2".into()));
    other.call(&write("/f", 1));
    profile.merge(&other.profile());
    assert_eq!(processes(&profile).len(), 3);
}
