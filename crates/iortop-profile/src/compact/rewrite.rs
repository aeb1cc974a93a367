//! Makes one segment of several, or of one with fewer names.

use std::sync::Arc;

use crate::basics::path;
use crate::model::packed::Packed;
use crate::model::partial::Partial;
use crate::model::row::Shape;
use crate::model::segment::StoredRow;
use crate::model::{Builder, Figures, KeptCalls, Resources, Segment};
use crate::query::{Filter, Rows};
use crate::store::{NodeCopies, Pairs, Set, narrow};
use crate::{Actor, ActorId, Cancel, Detail, MountId, OpenFlags, PathId, Process, StackId};

/// A segment keeps this many mounts, sets of open flags and blockers, however small it must become.
pub(crate) const NAMED_KINDS: usize = 256;

/// What a rewritten segment keeps. The lists are of one segment's ids; an empty one keeps all.
#[derive(Default)]
pub(super) struct Retained {
    pub detail: Detail,
    /// The parent of a node that is kept is kept too.
    pub paths: Vec<bool>,
    pub frames: Vec<bool>,
    /// What each actor becomes.
    pub actors: Vec<Arc<Actor>>,
    pub processes: Vec<bool>,
    /// These become unknown.
    pub lost_mounts: Set<MountId>,
    pub lost_flags: Set<OpenFlags>,
    /// How many calls each list keeps; by default, as many as the longest has.
    pub calls: Option<usize>,
}

impl Retained {
    pub fn all(detail: Detail) -> Self {
        Self { detail, ..Self::default() }
    }
}

fn is_kept(kept: &[bool], id: u32) -> bool {
    kept.get(id as usize).is_none_or(|&kept| kept)
}

/// The highest ancestor of `node` that is not kept. Its copy is its parent's `[other]`.
fn stand_in(tree: &crate::store::Labels, kept: &[bool], node: u32) -> u32 {
    tree.ancestors(node).take_while(|&node| !is_kept(kept, node)).last().unwrap_or(node)
}

/// One segment with all the names of `run`.
pub(super) fn join(run: &[Arc<Segment>]) -> Arc<Segment> {
    match run {
        [only] => only.clone(),
        _ => {
            let parts: Vec<_> = run.iter().map(|part| &**part).collect();
            Arc::new(rewrite(&parts, &Retained::all(Detail::TimeFolded)))
        }
    }
}

/// `parts` are of one source, in order, and not empty.
pub(super) fn rewrite(parts: &[&Segment], keep: &Retained) -> Segment {
    let (rows, mut builder) = (Rows::new(parts.iter().copied()), Builder::default());
    let (mut keys, mut names) = (Pairs::default(), Renaming::default());
    let assigned = rows.assign(&Filter::default(), &Cancel::default(), |at, segment, row| {
        let (path, shape) = names.key(&mut builder, keep, at, segment, row);
        Some(keys.intern(path, shape))
    });
    let keys = keys.into_values();
    let members = rows.members(assigned.expect("nobody can cancel it"), keys.len());
    let mut packed = Packed::default();
    let merged = (0..narrow(keys.len())).zip(keys).map(|(group, (path, shape))| {
        let mut members = members.of(group);
        let figures = match (members.len(), members.next()) {
            (1, Some((segment, row))) => packed.copy(&segment.figures, row.figures),
            (_, first) => {
                let (mut sum, mut partial) = (Figures::default(), Partial::default());
                for (segment, row) in first.into_iter().chain(members) {
                    let sums = segment.figures.sums_spilling(row.figures, &mut sum);
                    sum.merge_sums(&sums);
                    partial |= segment.partial(row, &sums);
                }
                partial.forget_partial(&mut sum);
                packed.push(&sum)
            }
        };
        StoredRow { path, shape, figures }
    });
    let merged = merged.collect();

    let longest =
        |calls: &KeptCalls| calls.latest.len().max(calls.slowest.len()).max(calls.in_flight.len());
    let limit = keep.calls.or(parts.iter().map(|part| longest(part.calls())).max()).unwrap_or(0);
    let (mut span, mut detail) = (parts[0].span(), keep.detail);
    for part in parts {
        let processes = (0..).zip(part.processes()).filter(|&(at, _)| is_kept(&keep.processes, at));
        processes.for_each(|(_, process): (_, &Process)| builder.process(process.clone()));
        builder.lose(part.lost());
        (span, detail) = (span.union(part.span()), detail.max(part.detail()));
    }
    builder.keep(KeptCalls::joined(&Vec::from_iter(parts.iter().map(|part| part.calls())), limit));
    builder.set_resources(Resources::sum(parts.iter().map(|part| part.resources())));
    builder.set_detail(detail);
    let source = parts[parts.len() - 1].source().clone();
    let losses = || parts.iter().map(|part| part.losses()).sum();
    builder.seal_rows(source, span, merged, packed).with_losses(losses)
}

/// The new ids of one part's names.
#[derive(Default)]
struct Renaming {
    part: Option<usize>,
    paths: NodeCopies,
    frames: NodeCopies,
    shapes: Vec<Option<u32>>,
    actors: Vec<Option<ActorId>>,
}

impl Renaming {
    /// The new path and shape of `row`.
    fn key(
        &mut self,
        builder: &mut Builder,
        keep: &Retained,
        part: usize,
        segment: &Segment,
        row: StoredRow,
    ) -> (u32, u32) {
        let names = &segment.names;
        if self.part.replace(part) != Some(part) {
            self.paths.reset();
            self.frames.reset();
            self.actors.clear();
            self.actors.resize(names.actors.len(), None);
            self.shapes.clear();
            self.shapes.resize(names.shapes.len(), None);
        }
        let node = stand_in(&names.paths, &keep.paths, row.path);
        let path = self.paths.copy(&names.paths, node, |parent, node| {
            let label = match names.paths.label(node) {
                label if is_kept(&keep.paths, node) => label,
                label => path::other_for(parent, label),
            };
            builder.child(PathId(parent), label).0
        });
        let shape = *self.shapes[row.shape as usize].get_or_insert_with(|| {
            let old = segment.shape(row);
            let node = stand_in(&names.frames, &keep.frames, old.stack.0);
            let stack = self.frames.copy(&names.frames, node, |caller, node| {
                let is_kept = is_kept(&keep.frames, node);
                let label = if is_kept { names.frames.label(node) } else { path::BARE_OTHER };
                builder.frame(StackId(caller), label).0
            });
            let actor = keep.actors.get(old.actor.0 as usize).unwrap_or(segment.actor(old));
            let mount = old.mount.filter(|mount| !keep.lost_mounts.contains(mount));
            let new = Shape {
                stack: StackId(stack),
                actor: *self.actors[old.actor.0 as usize]
                    .get_or_insert_with(|| builder.actor(actor)),
                syscall: builder.syscall(segment.syscall(old)),
                mount: mount.map(|mount| builder.mount(&names.mounts[mount.0 as usize])),
                flags: old.flags.filter(|flags| !keep.lost_flags.contains(flags)),
                blocker: segment
                    .blocker(old)
                    .filter(|_| {
                        keep.detail < Detail::ProcessesFolded || names.blockers.len() <= NAMED_KINDS
                    })
                    .map(|blocker| builder.blocker(blocker)),
                ..*old
            };
            builder.shape(new)
        });
        (path, shape)
    }
}
