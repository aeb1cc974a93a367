//! Builds one segment of any size within a limit of memory.

use std::sync::Arc;

use super::rewrite::NAMED_KINDS;
use crate::basics::path;
use crate::model::{Blocker, BlockerId, Builder, Mount, Profile, Row, RowKey, Segment};
use crate::store::NodeCopies;
use crate::{Actor, ActorId, Bytes, Detail, MountId, PathId, Process, Span, StackId, SyscallId};

impl Builder {
    /// If it holds more than `limit`, folds its coldest names away to make room for more rows. The
    /// ids that it gave before then mean nothing any more. It returns false if that made no room.
    #[must_use]
    pub fn fit(&mut self, limit: Bytes) -> bool {
        let limit = usize::try_from(limit.0).unwrap_or(usize::MAX);
        if self.memory() <= limit {
            return true;
        }
        *self = Self::folded(std::mem::take(self).seal_alone(), limit);
        self.can_grow_within(limit)
    }

    /// With less room than this, it would be folded again after every few rows.
    fn can_grow_within(&self, limit: usize) -> bool {
        self.memory() <= limit / 4 * 3
    }

    fn seal_alone(self) -> Arc<Segment> {
        Arc::new(self.seal(Arc::default(), Span::default()))
    }

    /// A builder with the totals of `segment`, and room to grow within `limit`.
    fn folded(segment: Arc<Segment>, limit: usize) -> Self {
        // A builder takes up to three times what its segment does.
        let compact = Profile::from_iter([segment]).into_compact(Bytes(limit as u64 / 5));
        let mut builder = Self::default();
        for segment in compact.segments() {
            let mut names = Translation::of(segment.clone());
            segment.rows().for_each(|row| names.add(&row, &mut builder));
            segment.processes().iter().for_each(|process| builder.process(process.clone()));
            builder.keep(segment.calls().clone());
            builder.set_resources(segment.resources().clone());
            builder.lose(segment.lost());
            builder.set_detail(segment.detail());
        }
        builder
    }
}

/// Puts rows that have the ids of one segment into a builder.
struct Translation {
    from: Arc<Segment>,
    paths: NodeCopies,
    frames: NodeCopies,
    actors: Vec<Option<ActorId>>,
}

impl Translation {
    fn of(from: Arc<Segment>) -> Self {
        let actors = vec![None; from.actors().len()];
        Self { from, paths: NodeCopies::default(), frames: NodeCopies::default(), actors }
    }

    fn add(&mut self, Row { key, figures }: &Row, to: &mut Builder) {
        let names = &self.from.names;
        let path = self.paths.copy(&names.paths, key.path.0, |parent, node| {
            to.child(PathId(parent), names.paths.label(node)).0
        });
        let stack = self.frames.copy(&names.frames, key.stack.0, |caller, node| {
            to.frame(StackId(caller), names.frames.label(node)).0
        });
        let actor = key.actor.0 as usize;
        let key = RowKey {
            path: PathId(path),
            stack: StackId(stack),
            actor: *self.actors[actor].get_or_insert_with(|| to.actor(&names.actors[actor])),
            syscall: to.syscall(&names.syscalls[key.syscall.0 as usize]),
            mount: key.mount.map(|mount| to.mount(&names.mounts[mount.0 as usize])),
            blocker: self.from.blocker(key).map(|blocker| to.blocker(blocker)),
            ..*key
        };
        let row = to.row(key);
        to.add(row, figures);
    }
}

/// A [`Builder`] for a stored segment, which gives all its names before its first row.
///
/// While there is room it builds the segment exactly. A name that finds none is folded as it comes,
/// since nothing says yet how hot it is. Rows that find none are folded coldest first.
pub struct BoundedBuilder {
    builder: Builder,
    limit: usize,
    /// Once the rows have outgrown the limit: the names that the caller's ids refer to.
    names: Option<Translation>,
}

impl BoundedBuilder {
    /// It holds about `limit` at most.
    pub fn new(limit: Bytes) -> Self {
        let limit = usize::try_from(limit.0).unwrap_or(usize::MAX);
        Self { builder: Builder::default(), limit, names: None }
    }

    /// Names may take two thirds of the limit. A kind of name that comes late, and holds only
    /// `own` so far, gets a little even after that.
    fn has_room(&self, own: usize) -> bool {
        own < self.limit / 16 || self.builder.memory() < self.limit / 3 * 2
    }

    /// An `[other]` takes memory too. Where there is none, one at the top stands for all the rest.
    fn has_room_for_other(&self) -> bool {
        self.builder.memory() < self.limit / 8 * 7
    }

    /// Like [`Builder::child`], or the `[other]` that stands for it.
    pub fn child(&mut self, parent: PathId, component: &[u8]) -> PathId {
        if self.has_room(self.builder.paths.memory()) {
            return self.builder.child(parent, component);
        }
        self.builder.set_detail(Detail::PathsFolded);
        match path::is_other(self.builder.paths.label(parent.0)) {
            true => parent,
            false if !self.has_room_for_other() => self.builder.child(PathId(0), path::BARE_OTHER),
            false => self.builder.child(parent, path::other_for(parent.0, component)),
        }
    }

    /// Like [`Builder::frame`], or the `[other]` that stands for it.
    pub fn frame(&mut self, caller: StackId, function: &[u8]) -> StackId {
        if self.has_room(self.builder.frames.memory()) {
            return self.builder.frame(caller, function);
        }
        self.builder.set_detail(Detail::PathsFolded);
        match path::is_other(self.builder.frames.label(caller.0)) {
            true => caller,
            false if !self.has_room_for_other() => self.builder.frame(StackId(0), path::BARE_OTHER),
            false => self.builder.frame(caller, path::BARE_OTHER),
        }
    }

    /// The path and the stack that stand for any other, for a caller with no room to tell which.
    pub fn any_other(&mut self) -> (PathId, StackId) {
        self.builder.set_detail(Detail::PathsFolded);
        let path = self.builder.child(PathId(0), path::BARE_OTHER);
        (path, self.builder.frame(StackId(0), path::BARE_OTHER))
    }

    /// Like [`Builder::syscall`]. These are never folded.
    pub fn syscall(&mut self, name: &[u8]) -> SyscallId {
        self.builder.syscall(name)
    }

    /// Like [`Builder::mount`], or unknown.
    pub fn mount(&mut self, mount: &Mount) -> Option<MountId> {
        if self.builder.mounts.values().len() < NAMED_KINDS || self.has_room(usize::MAX) {
            return Some(self.builder.mount(mount));
        }
        self.builder.set_detail(Detail::PathsFolded);
        None
    }

    /// Like [`Builder::blocker`], or none.
    pub fn blocker(&mut self, blocker: &Blocker) -> Option<BlockerId> {
        if self.builder.blockers.values().len() < NAMED_KINDS || self.has_room(usize::MAX) {
            return Some(self.builder.blocker(blocker));
        }
        self.builder.set_detail(Detail::ProcessesFolded);
        None
    }

    /// Like [`Builder::actor`], or an actor of which nothing is known.
    pub fn actor(&mut self, actor: &Arc<Actor>) -> ActorId {
        if self.has_room(self.builder.scattered) {
            return self.builder.actor(actor);
        }
        self.builder.set_detail(Detail::ProcessesFolded);
        self.builder.actor(&Arc::default())
    }

    /// Like [`Builder::process`], or it leaves the process unlisted.
    pub fn process(&mut self, process: Process) {
        match self.has_room(self.builder.scattered / 2) {
            true => self.builder.process(process),
            false => self.builder.set_detail(Detail::ProcessesFolded),
        }
    }

    /// Adds a row, after which no more names may be added. It returns false if the rows have
    /// outgrown the limit and folding does not help.
    ///
    /// # Panics
    ///
    /// It may, if an id of the row did not come from this builder.
    #[must_use]
    pub fn add(&mut self, row: &Row) -> bool {
        // The names are kept beside the rows from then on, so these get less.
        let rest = self.limit / 2;
        let (folded, names) = match &mut self.names {
            Some(names) => {
                names.add(row, &mut self.builder);
                if self.builder.memory() <= rest {
                    return true;
                }
                (std::mem::take(&mut self.builder).seal_alone(), names.from.clone())
            }
            None => {
                let id = self.builder.row(row.key);
                self.builder.add(id, &row.figures);
                if self.builder.memory() <= self.limit {
                    return true;
                }
                let so_far = std::mem::take(&mut self.builder).seal_alone();
                (so_far.clone(), so_far)
            }
        };
        self.builder = Builder::folded(folded, rest);
        self.names = Some(Translation::of(names));
        self.builder.can_grow_within(rest)
    }

    /// The builder, to be given what is left of the segment and sealed.
    pub fn finish(self) -> Builder {
        self.builder
    }
}
