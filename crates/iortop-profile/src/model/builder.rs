//! The live tree: rows grow here until they are sealed into a segment.

use std::mem::take;
use std::sync::Arc;

use crate::basics::path;
use crate::model::packed::{Packed, PackedAt};
use crate::model::row::Shape;
use crate::model::segment::{Names, StoredRow};
use crate::model::{
    Blocker, BlockerId, Call, Figures, KeptCalls, Mount, Resources, RowKey, Sample, Segment, Source,
};
use crate::store::{Interner, Map, Pairs, Trie, heap, narrow};
use crate::{
    Actor, ActorId, Detail, MountId, Name, PathId, Process, ProcessKey, RowId, Span, StackId,
    SyscallId,
};

/// The only way to make a [`Segment`]. Equal names get equal ids.
#[derive(Debug, Default)]
pub struct Builder {
    pub(crate) paths: Trie,
    /// That of the last path asked for, which is likely that of the next, and its node.
    last_directory: (Vec<u8>, u32),
    pub(crate) frames: Trie,
    syscalls: Interner<Name>,
    pub(crate) mounts: Interner<Mount>,
    last_mount: u32,
    actors: Interner<Arc<Actor>>,
    pub(crate) blockers: Interner<Blocker>,
    processes: Vec<Process>,
    process_at: Map<ProcessKey, usize>,
    /// The stack of each shape, and the rest of it.
    shapes: Pairs,
    stackless: Interner<Shape>,
    /// That of the last row asked for, which is likely that of the next.
    last_stackless: u32,
    /// The path and the shape of each row, and its figures.
    rows: Pairs,
    slots: Vec<Slot>,
    packed: Packed,
    open: Vec<Figures>,
    /// What the histograms of `open`, the processes and the interned names hold.
    pub(crate) scattered: usize,
    lost: u64,
    calls: KeptCalls,
    resources: Resources,
    detail: Detail,
}

/// Most rows are added to once. Only the second addition gives a row figures that can change.
#[derive(Clone, Copy, Debug)]
enum Slot {
    Empty,
    Packed(PackedAt),
    Open(u32),
}

impl Builder {
    /// The node of `path`. Any bytes will do: each `/` starts a component and is part of it, so
    /// `[web]/var/log` is `[web]`, `/var`, `/log`, and a path is its components put together.
    pub fn path(&mut self, path: &[u8]) -> PathId {
        let below = |paths: &mut Trie, top, path| {
            path::components(path).fold(top, |parent, component| paths.child(parent, component))
        };
        let (directory, name) = path.split_at(path.iter().rposition(|&b| b == b'/').unwrap_or(0));
        let (known, node) = &mut self.last_directory;
        if known != directory {
            directory.clone_into(known);
            *node = below(&mut self.paths, 0, directory);
        }
        PathId(below(&mut self.paths, *node, name))
    }

    /// The node for one more component below `parent`.
    pub fn child(&mut self, parent: PathId, component: &[u8]) -> PathId {
        PathId(self.paths.child(within(parent.0, self.paths.len()), component))
    }

    /// The stack in which `caller` calls `function`.
    pub fn frame(&mut self, caller: StackId, function: &[u8]) -> StackId {
        StackId(self.frames.child(within(caller.0, self.frames.len()), function))
    }

    /// The id of a syscall's name.
    pub fn syscall(&mut self, name: &[u8]) -> SyscallId {
        SyscallId(self.syscalls.intern_with(name, || {
            let name = Name::from(name);
            self.scattered += name.memory();
            name
        }))
    }

    /// The id of a mount.
    pub fn mount(&mut self, mount: &Mount) -> MountId {
        if self.mounts.values().get(self.last_mount as usize) != Some(mount) {
            self.last_mount = self.mounts.intern_with(mount, || {
                self.scattered += mount.memory();
                mount.clone()
            });
        }
        MountId(self.last_mount)
    }

    /// The id of a blocker.
    pub fn blocker(&mut self, blocker: &Blocker) -> BlockerId {
        BlockerId(self.blockers.intern_with(blocker, || {
            self.scattered += blocker.memory();
            blocker.clone()
        }))
    }

    /// The id of an actor.
    pub fn actor(&mut self, actor: &Arc<Actor>) -> ActorId {
        ActorId(self.actors.intern_with(actor, || {
            self.scattered += actor.memory();
            actor.clone()
        }))
    }

    /// Lists a process. Listed again, its CPU time is added and what is now known replaces the rest.
    pub fn process(&mut self, process: Process) {
        let at = *self.process_at.entry(process.key).or_insert(self.processes.len());
        match self.processes.get_mut(at) {
            Some(earlier) => earlier.update(process),
            None => {
                self.scattered += process.memory();
                self.processes.push(process);
            }
        }
    }

    /// The row of `key`, whose ids must come from this builder.
    pub fn row(&mut self, key: RowKey) -> RowId {
        let shape = self.shape(Shape { path: PathId(0), ..key });
        let row = self.rows.intern(within(key.path.0, self.paths.len()), shape);
        self.slots.resize(self.rows.len(), Slot::Empty);
        RowId(row)
    }

    /// The row of a call that has not returned, and so has no result and no stack.
    pub fn row_in_flight(&mut self, call: &Call) -> RowId {
        let key = RowKey {
            path: self.path(&call.path),
            mount: call.mount.as_ref().map(|mount| self.mount(mount)),
            deleted: call.deleted,
            syscall: self.syscall(&call.syscall),
            op: call.op,
            actor: self.actor(&call.actor),
            flags: call.flags,
            cause: call.cause,
            blocker: call.blocker.as_ref().map(|blocker| self.blocker(blocker)),
            ..RowKey::default()
        };
        self.row(key)
    }

    /// An id that was never handed out, as in a default key, stands for the empty name.
    pub(crate) fn shape(&mut self, mut shape: Shape) -> u32 {
        if shape.actor.0 as usize >= self.actors.values().len() {
            shape.actor = self.actor(&Arc::default());
        }
        if shape.syscall.0 as usize >= self.syscalls.values().len() {
            shape.syscall = self.syscall(b"");
        }
        shape.mount.take_if(|mount| mount.0 as usize >= self.mounts.values().len());
        shape.blocker.take_if(|blocker| blocker.0 as usize >= self.blockers.values().len());
        let stack = within(take(&mut shape.stack).0, self.frames.len());
        if self.stackless.values().get(self.last_stackless as usize) != Some(&shape) {
            self.last_stackless = self.stackless.intern(&shape);
        }
        self.shapes.intern(stack, self.last_stackless)
    }

    /// Counts one call. This is the hot path of a capture.
    #[inline]
    pub fn record(&mut self, row: RowId, sample: &Sample) {
        if let Slot::Open(at) = self.slots[row.0 as usize] {
            let figures = &mut self.open[at as usize];
            let before = figures.heap();
            figures.record(sample);
            self.scattered += figures.heap() - before;
        } else {
            self.record_early(row, sample);
        }
    }

    #[inline(never)]
    fn record_early(&mut self, row: RowId, sample: &Sample) {
        let mut figures = Figures::default();
        figures.record(sample);
        self.add(row, &figures);
    }

    /// Adds figures that are already summed.
    pub fn add(&mut self, row: RowId, figures: &Figures) {
        let slot = &mut self.slots[row.0 as usize];
        match *slot {
            Slot::Empty => *slot = Slot::Packed(self.packed.push(figures)),
            Slot::Packed(at) => {
                let mut sum = self.packed.figures(at);
                sum.merge(figures);
                self.scattered += sum.heap();
                *slot = Slot::Open(narrow(self.open.len()));
                self.open.push(sum);
            }
            Slot::Open(at) => {
                let sum = &mut self.open[at as usize];
                let before = sum.heap();
                sum.merge(figures);
                self.scattered += sum.heap() - before;
            }
        }
    }

    /// Makes what a row has fetched so far unknown, because some of its calls did not know theirs.
    pub fn forget_disk_read(&mut self, row: RowId) {
        // A second addition opens a row that is packed.
        self.add(row, &Figures::default());
        if let Slot::Open(at) = self.slots[row.0 as usize] {
            self.open[at as usize].disk_read = None;
        }
    }

    /// Notes calls that were made and are in no row.
    pub fn lose(&mut self, calls: u64) {
        self.lost = self.lost.saturating_add(calls);
    }

    /// Sets the calls that are kept whole.
    pub fn keep(&mut self, calls: KeptCalls) {
        self.calls = calls;
        self.calls.truncate(KeptCalls::LIMIT);
    }

    /// Sets what is known of the machine's devices and cgroups.
    pub fn set_resources(&mut self, resources: Resources) {
        self.resources = resources;
        self.resources.trim();
    }

    /// Notes that the rows were folded before they came here.
    pub fn set_detail(&mut self, detail: Detail) {
        self.detail = self.detail.max(detail);
    }

    /// The memory that it holds, in bytes.
    pub fn memory(&self) -> usize {
        let names = self.paths.memory() + self.frames.memory() + self.syscalls.memory();
        let names = names + self.blockers.memory();
        let actors = self.mounts.memory() + self.actors.memory() + self.stackless.memory();
        let rows = self.shapes.memory() + self.rows.memory() + heap(&self.slots);
        let figures = self.packed.memory() + heap(&self.open);
        names + actors + rows + figures + self.process_at.allocation_size() + self.scattered
    }

    /// Makes the segment that `source` recorded during `span`.
    pub fn seal(mut self, source: Arc<Source>, span: Span) -> Segment {
        let (mut packed, open) = (take(&mut self.packed), take(&mut self.open));
        // In a file that is read, each row comes once, so its figures lie as they should already.
        let mut last = None;
        let is_tidy = self.slots.iter().all(|slot| match *slot {
            Slot::Packed(at) => last.replace(at) < Some(at),
            _ => false,
        });
        let mut figures = if is_tidy { take(&mut packed) } else { Packed::default() };
        let rows = take(&mut self.rows).into_values().zip(take(&mut self.slots));
        let rows = rows.map(|((path, shape), slot)| StoredRow {
            path,
            shape,
            figures: match slot {
                Slot::Empty => figures.push(&Figures::default()),
                Slot::Packed(at) if is_tidy => at,
                Slot::Packed(at) => figures.copy(&packed, at),
                Slot::Open(at) => figures.push(&open[at as usize]),
            },
        });
        let rows = rows.collect();
        drop((packed, open));
        self.seal_rows(source, span, rows, figures)
    }

    /// Seals its names with rows that were summed elsewhere.
    pub(crate) fn seal_rows(
        mut self,
        source: Arc<Source>,
        span: Span,
        rows: Vec<StoredRow>,
        figures: Packed,
    ) -> Segment {
        self.processes.shrink_to_fit();
        let stackless = self.stackless.values();
        let shape = |(stack, rest)| Shape { stack: StackId(stack), ..stackless[rest as usize] };
        let names = Names {
            paths: self.paths.into_labels(),
            frames: self.frames.into_labels(),
            meanings: self
                .syscalls
                .values()
                .iter()
                .map(|name| crate::model::Meaning::of(name))
                .collect(),
            syscalls: self.syscalls.into_values(),
            mounts: self.mounts.into_values(),
            actors: self.actors.into_values(),
            shapes: self.shapes.into_values().map(shape).collect(),
            processes: self.processes,
            calls: self.calls,
            blockers: self.blockers.into_values(),
            resources: self.resources,
        };
        Segment::new(source, span, (self.detail, self.lost), names, rows, figures)
    }
}

/// `node`, or the root if a tree of `nodes` has no such node.
fn within(node: u32, nodes: usize) -> u32 {
    if (node as usize) < nodes { node } else { 0 }
}
