//! A sealed stretch of time.

mod losses;
mod tally;
mod unfinished;

use std::sync::{Arc, OnceLock};

pub(crate) use self::tally::Tally;
use super::metric::MetricSet;
use super::partial::Partial;
use crate::basics::path;
use crate::model::field_values::FieldValues;
use crate::model::packed::{Packed, PackedAt};
use crate::model::row::Shape;
use crate::model::{
    Blocker, Figures, KeptCalls, Losses, Meaning, Mount, Resources, Row, RowKey, Source, Totals,
    UNNAMED,
};
use crate::store::{Labels, heap};
use crate::{Actor, Detail, Name, PathId, Process, Span, StackId};

/// The calls that returned within one span. It is immutable and refers to nothing but its source.
#[derive(Debug)]
pub struct Segment {
    source: Arc<Source>,
    span: Span,
    detail: Detail,
    lost: u64,
    pub(crate) names: Names,
    pub(crate) rows: Vec<StoredRow>,
    pub(crate) figures: Packed,
    recorded: MetricSet,
    memory: usize,
    /// The totals of all rows, once someone has asked.
    totals: OnceLock<Packed>,
    losses: OnceLock<Losses>,
}

/// What a segment's rows refer to, and what it keeps beside them.
#[derive(Debug, PartialEq)]
pub(crate) struct Names {
    pub paths: Labels,
    pub frames: Labels,
    pub syscalls: Vec<Name>,
    /// One for each of `syscalls`.
    pub meanings: Vec<Meaning>,
    pub mounts: Vec<Mount>,
    pub actors: Vec<Arc<Actor>>,
    pub shapes: Vec<Shape>,
    pub processes: Vec<Process>,
    pub calls: KeptCalls,
    pub blockers: Vec<Blocker>,
    pub resources: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StoredRow {
    pub path: u32,
    pub shape: u32,
    pub figures: PackedAt,
}

impl Names {
    fn memory(&self) -> usize {
        let mounts =
            self.mounts.iter().map(Mount::memory).chain(self.blockers.iter().map(Blocker::memory));
        let names: usize = mounts.chain(self.syscalls.iter().map(Name::memory)).sum();
        let actors: usize = self.actors.iter().map(|actor| actor.memory()).sum();
        let processes: usize = self.processes.iter().map(Process::memory).sum();
        let lists =
            heap(&self.syscalls) + heap(&self.meanings) + heap(&self.mounts) + heap(&self.actors);
        let trees = self.paths.memory() + self.frames.memory();
        let beside = heap(&self.blockers) + self.calls.memory() + self.resources.memory();
        names + actors + processes + lists + trees + heap(&self.shapes) + beside
    }
}

impl Segment {
    /// The allocator's share of a segment's dozen lists, and room for its totals.
    const OVERHEAD: usize = 512;
    /// A query takes about as much for each node of a path or stack as the segment does for a row,
    /// though the node itself can be ten bytes. The nodes beyond one a row are charged the rest, or
    /// a budget's worth of deep paths would take ten budgets to query or to fold.
    const DEEP_NODE: usize = 56;

    pub(crate) fn new(
        source: Arc<Source>,
        span: Span,
        (detail, lost): (Detail, u64),
        names: Names,
        mut rows: Vec<StoredRow>,
        mut figures: Packed,
    ) -> Self {
        rows.shrink_to_fit();
        figures.shrink();
        let deep_nodes = (names.paths.len() + names.frames.len()).saturating_sub(rows.len());
        let fixed = size_of::<Self>() + Self::OVERHEAD + deep_nodes * Self::DEEP_NODE;
        let memory = fixed + names.memory() + heap(&rows) + figures.memory();
        let (recorded, totals, losses) = (source.metrics(), OnceLock::new(), OnceLock::new());
        Self { source, span, detail, lost, names, rows, figures, recorded, memory, totals, losses }
    }

    /// Where it came from.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Empty for an import, which has no times.
    pub fn span(&self) -> Span {
        self.span
    }

    /// What it has given up to fit in memory.
    pub fn detail(&self) -> Detail {
        self.detail
    }

    /// How many calls were made and are in no row.
    pub fn lost(&self) -> u64 {
        self.lost
    }

    /// The parent and component of nodes 1, 2, …; a parent comes before its children.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = (PathId, &[u8])> {
        self.names.paths.iter().map(|(parent, component)| (PathId(parent), component))
    }

    /// The caller and function of stacks 1, 2, …; a caller comes before its callees.
    pub fn frames(&self) -> impl ExactSizeIterator<Item = (StackId, &[u8])> {
        self.names.frames.iter().map(|(caller, function)| (StackId(caller), function))
    }

    /// The whole path of one of its nodes.
    pub fn path(&self, id: PathId) -> Name {
        self.names.paths.spell(id.0).into()
    }

    /// The functions of one of its stacks, outermost first.
    pub fn stack(&self, id: StackId) -> Vec<Name> {
        self.names.frames.trail(id.0).into_iter().map(Name::from).collect()
    }

    /// The names, by [`SyscallId`](crate::SyscallId).
    pub fn syscalls(&self) -> &[Name] {
        &self.names.syscalls
    }

    /// By [`MountId`](crate::MountId).
    pub fn mounts(&self) -> &[Mount] {
        &self.names.mounts
    }

    /// By [`ActorId`](crate::ActorId).
    pub fn actors(&self) -> &[Arc<Actor>] {
        &self.names.actors
    }

    /// By [`BlockerId`](crate::model::BlockerId).
    pub fn blockers(&self) -> &[Blocker] {
        &self.names.blockers
    }

    /// What it knows of its machine's devices and cgroups.
    pub fn resources(&self) -> &Resources {
        &self.names.resources
    }

    /// The processes of its actors, their ancestors, and others that ran or exited.
    pub fn processes(&self) -> &[Process] {
        &self.names.processes
    }

    /// Unpacks its rows, one at a time.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row> + '_ {
        self.rows.iter().map(|&row| Row {
            key: RowKey { path: PathId(row.path), ..*self.shape(row) },
            figures: self.figures.figures(row.figures),
        })
    }

    /// The few calls that it keeps whole.
    pub fn calls(&self) -> &KeptCalls {
        &self.names.calls
    }

    /// The memory that it takes of a budget, in bytes: what it holds, and more if its paths or
    /// stacks are deep.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// The totals of the rows that `keeps` picks.
    pub(crate) fn sum(&self, mut keeps: impl FnMut(StoredRow) -> bool) -> Totals {
        let mut tally = Tally::default();
        self.rows.iter().filter(|&&row| keeps(row)).for_each(|&row| tally.add_row(self, row));
        tally.finish([&*self.source].into_iter())
    }

    pub(crate) fn packed_totals(&self) -> &Packed {
        self.totals.get_or_init(|| {
            let mut packed = Packed::default();
            packed.push_totals(&self.sum(|_| true));
            packed.shrink();
            packed
        })
    }

    /// The figures of all rows, without their histograms.
    pub(crate) fn sums(&self) -> Figures {
        self.packed_totals().totals(PackedAt::default(), false).figures
    }

    /// Whether it has times of day. An import has none.
    pub(crate) fn is_timed(&self) -> bool {
        self.span != Span::default()
    }

    /// Whether a query over `span` counts it.
    pub(crate) fn is_within(&self, span: Option<Span>) -> bool {
        span.is_none_or(|span| span.touches(self.span))
    }

    /// Whether a component of its paths stands for names that were folded or lost. A file can be
    /// called `[other]` or `[unnamed]` too, and is an ordinary one where nothing was.
    pub(crate) fn stands_in(&self, component: &[u8]) -> bool {
        match component.strip_prefix(b"/") {
            _ if path::is_other(component) => self.detail == Detail::PathsFolded,
            Some(name) => name == UNNAMED.as_bytes() && self.source.has_lost_detail(),
            None => component == UNNAMED.as_bytes(),
        }
    }

    pub(crate) fn shape(&self, row: StoredRow) -> &Shape {
        &self.names.shapes[row.shape as usize]
    }

    pub(crate) fn syscall(&self, shape: &Shape) -> &Name {
        &self.names.syscalls[shape.syscall.0 as usize]
    }

    pub(crate) fn meaning(&self, shape: &Shape) -> Meaning {
        self.names.meanings[shape.syscall.0 as usize]
    }

    pub(crate) fn actor(&self, shape: &Shape) -> &Arc<Actor> {
        &self.names.actors[shape.actor.0 as usize]
    }

    pub(crate) fn mount(&self, shape: &Shape) -> Option<&Mount> {
        shape.mount.map(|mount| &self.names.mounts[mount.0 as usize])
    }

    pub(crate) fn blocker(&self, shape: &Shape) -> Option<&Blocker> {
        shape.blocker.map(|blocker| &self.names.blockers[blocker.0 as usize])
    }

    /// What the disk bytes of `row`, which has `sums`, leave out.
    #[inline]
    pub(crate) fn partial(&self, row: StoredRow, sums: &Figures) -> Partial {
        let shape = self.shape(row);
        Partial::of_row(&self.source, &self.names.mounts, shape, self.meaning(shape).role(), sums)
    }

    pub(crate) fn field_values(&self, shape: &Shape) -> FieldValues<'_> {
        FieldValues {
            source: &self.source,
            actor: self.actor(shape),
            syscall: self.syscall(shape),
            op: shape.op,
            mount: self.mount(shape),
            flags: shape.flags,
            errno: shape.errno,
            cause: shape.cause,
            blocker: self.blocker(shape),
        }
    }
}

/// Equal in all that the accessors show.
impl PartialEq for Segment {
    fn eq(&self, other: &Self) -> bool {
        (&self.source, self.span, self.detail, self.lost)
            == (&other.source, other.span, other.detail, other.lost)
            && (&self.names, &self.rows, &self.figures)
                == (&other.names, &other.rows, &other.figures)
    }
}
