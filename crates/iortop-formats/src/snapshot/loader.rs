//! Builds what one record holds from its items, whichever version they were decoded from. Their
//! number is only a claim, so memory is counted as it fills, and what finds no room is folded.

use std::mem::take;
use std::sync::Arc;

use iortop_profile::compact::BoundedBuilder;
use iortop_profile::model::{
    Blocker, BlockerId, Call, Device, DeviceUser, HeldFile, InFlight, KeptCalls, Limits, Losses,
    Mount, MountSpace, Resources, Row, Segment, Source, Space,
};
use iortop_profile::{
    Actor, ActorId, Detail, MountId, Name, PathId, Process, Span, StackId, SyscallId,
};

use super::cell::Context;
use super::ids::{IdList, Node, Tree};
use crate::error::ReadError;
use crate::room::Room;

type Result<T = ()> = std::result::Result<T, ReadError>;

/// The view that a snapshot opens in, as the screen's own names and values.
pub type SavedView = Vec<(String, String)>;

/// Takes an item, or what it needs of it: the next one is decoded over what it leaves.
pub(super) type Load<T> = fn(&mut Loader, &mut T) -> Result;

/// What a record begins with, which says what kind it is.
#[derive(Default)]
pub(super) enum Record {
    Header(Header),
    Segment(Head),
    End(End),
    /// It is from a newer release.
    #[default]
    Unknown,
}

#[derive(Clone, Default)]
pub(super) struct Header {
    /// The release that wrote the file.
    pub writer: String,
    pub view: SavedView,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Head {
    pub span: Span,
    pub detail: Detail,
    pub lost: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct End {
    /// How many came since the header.
    pub segments: u64,
}

pub(super) struct Loader {
    pub record: Record,
    pub source: Option<Source>,
    pub context: Context,
    pub room: Room,
    builder: BoundedBuilder,
    paths: Tree<PathId>,
    stacks: Tree<StackId>,
    syscalls: IdList<SyscallId>,
    mounts: IdList<Option<MountId>>,
    actors: IdList<ActorId>,
    blockers: IdList<Option<BlockerId>>,
    pub resources: Resources,
    syscall_memory: usize,
    losses: Option<Losses>,
    calls: KeptCalls,
    /// How much memory had been handed out when the list that is being read began.
    before_list: usize,
}

impl Loader {
    pub fn new(room: Room) -> Self {
        Self {
            record: Record::Unknown,
            source: None,
            context: Context::default(),
            room,
            builder: BoundedBuilder::new(room.limit()),
            paths: Tree::new("path", room),
            stacks: Tree::new("stack", room),
            syscalls: IdList::new("syscall", room),
            mounts: IdList::new("mount", room),
            actors: IdList::new("actor", room),
            blockers: IdList::new("blocker", room),
            resources: Resources::default(),
            syscall_memory: 0,
            losses: None,
            calls: KeptCalls::default(),
            before_list: 0,
        }
    }

    pub fn load<T>(&mut self, load: Load<T>, item: &mut T) -> Result {
        self.context.shared.keep_within(self.room.part(8));
        load(self, item)
    }

    pub fn begin(&mut self, record: Record) -> Result {
        match take(&mut self.record) {
            Record::Unknown => self.record = record,
            _ => return Err(ReadError::damaged("a record begins twice")),
        }
        Ok(())
    }

    pub fn source(&mut self, source: &mut Source) -> Result {
        self.source = Some(take(source));
        Ok(())
    }

    pub fn losses(&mut self, losses: &mut Losses) -> Result {
        self.losses = Some(*losses);
        Ok(())
    }

    pub fn path(&mut self, node: &mut Node) -> Result {
        self.paths.push(node.parent, |parent| match parent {
            Some(parent) => self.builder.child(parent, &node.label),
            None => self.builder.any_other().0,
        })
    }

    pub fn stack(&mut self, node: &mut Node) -> Result {
        self.stacks.push(node.parent, |caller| match caller {
            Some(caller) => self.builder.frame(caller, &node.label),
            None => self.builder.any_other().1,
        })
    }

    pub fn syscall(&mut self, name: &mut Name) -> Result {
        self.syscall_memory += name.len() + 64;
        self.room.part(4).check(self.syscall_memory)?;
        self.syscalls.push(self.builder.syscall(name));
        self.room.require(!self.syscalls.is_full())
    }

    pub fn mount(&mut self, mount: &mut Mount) -> Result {
        self.mounts.push(self.builder.mount(mount));
        self.room.require(!self.mounts.is_full())
    }

    pub fn actor(&mut self, actor: &mut Actor) -> Result {
        self.actors.push(self.builder.actor(&self.context.shared.actor(actor)));
        self.room.require(!self.actors.is_full())
    }

    pub fn blocker(&mut self, blocker: &mut Blocker) -> Result {
        self.blockers.push(self.builder.blocker(blocker));
        self.room.require(!self.blockers.is_full())
    }

    pub fn device(&mut self, device: &mut Device) -> Result {
        let has_room = self.has_room(self.resources.devices.len(), Resources::LIMIT);
        self.resources.devices.extend(has_room.then(|| device.clone()));
        Ok(())
    }

    pub fn device_user(&mut self, user: &mut DeviceUser) -> Result {
        let has_room = self.has_room(self.resources.users.len(), Resources::LIMIT);
        self.resources.users.extend(has_room.then(|| user.clone()));
        Ok(())
    }

    pub fn limits(&mut self, limits: &mut Limits) -> Result {
        let has_room = self.has_room(self.resources.limits.len(), Resources::LIMIT);
        self.resources.limits.extend(has_room.then(|| limits.clone()));
        Ok(())
    }

    pub fn mount_space(&mut self, mount: &mut MountSpace) -> Result {
        let has_room = self.has_room(self.resources.space.mounts.len(), Space::LIMIT);
        self.resources.space.mounts.extend(has_room.then(|| mount.clone()));
        Ok(())
    }

    pub fn held_file(&mut self, file: &mut HeldFile) -> Result {
        file.holders.truncate(Space::HOLDERS);
        let has_room = self.has_room(self.resources.space.held.len(), Space::LIMIT);
        self.resources.space.held.extend(has_room.then(|| file.clone()));
        Ok(())
    }

    pub fn process(&mut self, process: &mut Process) -> Result {
        self.builder.process(process.clone());
        Ok(())
    }

    /// Its key has the indexes of the file, which become the ids of the builder.
    pub fn row(&mut self, row: &mut Row) -> Result {
        let key = &mut row.key;
        key.path = self.paths.ids.get(key.path.0)?;
        key.mount = key.mount.map(|mount| self.mounts.get(mount.0)).transpose()?.flatten();
        key.syscall = self.syscalls.get(key.syscall.0)?;
        key.actor = self.actors.get(key.actor.0)?;
        key.stack = self.stacks.ids.get(key.stack.0)?;
        key.blocker =
            key.blocker.map(|blocker| self.blockers.get(blocker.0)).transpose()?.flatten();
        self.room.require(self.builder.add(row))
    }

    pub fn latest(&mut self, call: &mut Call) -> Result {
        let has_room = self.admit(call, self.calls.latest.len());
        self.calls.latest.extend(has_room.then(|| call.clone()));
        Ok(())
    }

    pub fn slowest(&mut self, call: &mut Call) -> Result {
        let has_room = self.admit(call, self.calls.slowest.len());
        self.calls.slowest.extend(has_room.then(|| call.clone()));
        Ok(())
    }

    pub fn in_flight(&mut self, blocked: &mut InFlight) -> Result {
        let has_room = self.admit(&mut blocked.call, self.calls.in_flight.len());
        self.calls.in_flight.extend(has_room.then(|| blocked.clone()));
        Ok(())
    }

    /// Shares the actor of `call`, and says whether a list of `listed` calls has room for it.
    fn admit(&mut self, call: &mut Call, listed: usize) -> bool {
        call.actor = self.context.shared.actor(&call.actor);
        self.has_room(listed, KeptCalls::LIMIT)
    }

    /// Whether a list of `listed` items can take one more. Single calls and resources are in no total,
    /// so those that find no room are left out.
    fn has_room(&mut self, listed: usize, most: usize) -> bool {
        let handed_out = self.context.shared.handed_out;
        if listed == 0 {
            self.before_list = handed_out;
        }
        listed < most && handed_out - self.before_list < self.room.part(4).bytes()
    }

    pub fn seal(self, head: Head, source: Arc<Source>) -> Segment {
        // Sealing needs memory too.
        drop((self.context, self.paths, self.stacks, self.actors));
        let mut builder = self.builder.finish();
        builder.keep(self.calls);
        builder.set_resources(self.resources);
        builder.lose(head.lost);
        builder.set_detail(head.detail);
        let segment = builder.seal(source, head.span);
        match self.losses {
            Some(losses) => segment.with_losses(|| losses),
            None => segment,
        }
    }
}
