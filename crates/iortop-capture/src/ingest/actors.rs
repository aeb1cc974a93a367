//! What the probe's actor ids stand for.

use std::rc::Rc;
use std::sync::Arc;

use iortop_abi::{ActorId, CgroupNote, TaskNote};
use iortop_profile::model::UNNAMED;
use iortop_profile::{Actor, Name, Pid};

use super::decode::{push_components, until_zero};
use super::generations::{Dictionary, Generations};
use super::processes::ProcessState;
use super::settings::Settings;
use crate::container::{Containers, Owner};
use crate::machine::users;
use crate::scope::CgroupScope;
use crate::worker::TimeoutRunner;

/// Roughly the bytes that an actor holds with its process and its names, not counting its cgroup's.
const HEAP: usize = 800;

#[derive(Clone)]
pub(super) struct ResolvedActor {
    pub actor: Arc<Actor>,
    pub process: Rc<ProcessState>,
    /// Whether it is in scope. In a cgroup that is new, only ingest can tell.
    counts: bool,
}

impl ResolvedActor {
    fn heap(&self) -> usize {
        HEAP + self.actor.cgroup.as_ref().map_or(0, |cgroup| cgroup.len())
    }
}

pub(super) struct Actors {
    known: Dictionary<ActorId, ResolvedActor>,
    /// The path of each, and whether that starts outside the host's cgroup namespace.
    cgroups: Generations<u64, (Name, bool)>,
    pub scope: Option<CgroupScope>,
    users: Generations<u32, Name>,
    containers: Containers,
    runner: TimeoutRunner,
}

impl Actors {
    pub fn new(settings: &mut Settings) -> Self {
        Self {
            known: Dictionary::new(settings.sizes.pinned),
            cgroups: Generations::new(3),
            scope: settings.cgroups.take(),
            users: Generations::new(60),
            containers: Containers::default(),
            runner: TimeoutRunner::default(),
        }
    }

    pub fn get(&mut self, id: ActorId) -> Option<&ResolvedActor> {
        self.known.get(&id)
    }

    /// Whether the probe has let calls of this actor through that do not count.
    pub fn is_outside(&mut self, id: ActorId) -> bool {
        self.scope.is_some() && self.get(id).is_some_and(|known| !known.counts)
    }

    pub fn pin(&mut self, id: ActorId) {
        self.known.pin(id, ResolvedActor::heap);
    }

    pub fn age(&mut self) {
        self.known.age();
        self.cgroups.age();
        self.users.age();
    }

    pub fn memory(&self) -> usize {
        self.known.memory()
    }

    pub fn define_cgroup(&mut self, note: &CgroupNote, text: &[u8]) {
        let mut path = Vec::new();
        push_components(&mut path, text);
        let path = if path.is_empty() { "/".into() } else { path.into() };
        self.cgroups.insert(note.id, (path, note.is_beyond != 0), 0);
    }

    pub fn knows_cgroup(&mut self, cgroup: u64) -> bool {
        self.cgroups.get(&cgroup).is_some()
    }

    pub fn owner_of(&mut self, cgroup: u64) -> Option<Owner> {
        self.containers.owner_of(&self.cgroups.get(&cgroup)?.0)
    }

    pub fn define(&mut self, note: &TaskNote, process: Rc<ProcessState>) {
        let cgroup = self.cgroups.get(&note.cgroup).cloned();
        let counts = (self.scope.as_mut().zip(cgroup.as_ref()))
            .is_none_or(|(scope, (path, is_beyond))| scope.holds(note.cgroup, path, *is_beyond));
        let cgroup = cgroup.map(|(path, _)| path);
        let actor = {
            let process = process.info();
            Actor {
                process: Some(process.key),
                ppid: process.parent.map(|parent| parent.pid),
                tid: (note.coarse == 0).then_some(Pid(note.tid)),
                comm: Some(process.comm.clone()),
                thread: Some(if note.coarse == 0 {
                    until_zero(&note.thread_name).into()
                } else {
                    UNNAMED.into()
                }),
                cmdline: process.cmdline.clone(),
                user: Some(self.user(note.uid)),
                container: cgroup
                    .as_ref()
                    .map(|cgroup| self.containers.name_of(cgroup).unwrap_or_default()),
                cgroup,
            }
        };
        // An actor is defined again in every generation; its segments can share one copy.
        let same = self.known.get(&note.actor).filter(|known| *known.actor == actor);
        let actor = same.map_or_else(|| Arc::new(actor.clone()), |known| Arc::clone(&known.actor));
        let resolved = ResolvedActor { actor, process, counts };
        let heap = resolved.heap();
        self.known.insert(note.actor, resolved, heap);
    }

    fn user(&mut self, uid: u32) -> Name {
        if let Some(name) = self.users.get(&uid) {
            return name.clone();
        }
        // The answer may have to come from a directory server that is down.
        let name = self.runner.run(move || users::name_of(uid)).flatten();
        let name = Name::from(&*name.unwrap_or_else(|| uid.to_string()));
        self.users.insert(uid, name.clone(), 0);
        name
    }
}
