//! Cuts one segment down to a size by folding its threads, processes, paths and stacks.

use std::sync::Arc;

use super::directories::{Directories, Fate};
use super::heat::{Scale, hottest_first, include_descendants};
use super::rewrite::{NAMED_KINDS, Retained, rewrite};
use crate::model::row::Shape;
use crate::model::{InFlight, Segment};
use crate::store::{Interner, Map, Set, narrow};
use crate::{Actor, Detail, MountId, Nanos, OpenFlags, Pid, ProcessKey, SourceId, Timestamp};

/// Nothing reports the end of a thread, so one that has been silent for this long counts as dead.
const SILENCE: Nanos = Nanos(60 * Nanos::SECOND.0);
/// The hottest few actors of a segment are the answer to "who was it?", dead or not.
const NOTABLE: usize = 16;

/// Who was still there at the end of a profile.
pub(super) struct Living {
    threads: Set<(SourceId, Pid)>,
    exited: Set<(SourceId, ProcessKey)>,
}

impl Living {
    pub fn among(segments: &[Arc<Segment>]) -> Self {
        let (mut threads, mut exited) = (Set::default(), Set::default());
        let mut ends = Map::<_, Timestamp>::default();
        for segment in segments.iter().rev() {
            let source = segment.source().id;
            let end = *ends.entry(source).or_insert(segment.span().end);
            if end.since(segment.span().end) < SILENCE {
                threads.extend(segment.actors().iter().filter_map(|it| Some((source, it.tid?))));
            }
            let gone = segment.processes().iter().filter(|process| process.exited.is_some());
            exited.extend(gone.map(|process| (source, process.key)));
        }
        Self { threads, exited }
    }
}

pub(super) struct Folder<'a> {
    pub living: &'a Living,
    /// `None` while only the dead may be folded.
    pub directories: Option<&'a Directories>,
}

impl Folder<'_> {
    /// The segment in `size` bytes, or as near as it gets; `None` if it can stay as it is.
    pub fn fold(&self, segment: &Segment, size: usize) -> Option<Segment> {
        let fits = |segment: &Segment| segment.memory() <= size;
        let Some(directories) = self.directories else {
            if fits(segment) {
                return None;
            }
            let ranking = Ranking::of(segment, Vec::new());
            let mut folded = None;
            for detail in [Detail::ThreadsFolded, Detail::ProcessesFolded] {
                let keep = self.keep_actors(segment, &ranking, detail, usize::MAX);
                if keep.detail == detail && folded.as_ref().is_none_or(|it| !fits(it)) {
                    folded = Some(rewrite(&[segment], &keep));
                }
            }
            return folded;
        };
        let fates = directories.fates(segment);
        if fits(segment) && !fates.contains(&Fate::Goes) {
            return None;
        }
        let ranking = Ranking::of(segment, fates);
        let most = [&ranking.files, &ranking.frames, &ranking.actors].map(Vec::len);
        let most = most.into_iter().chain([ranking.mounts.len(), ranking.flags.len()]);
        let mut names = most.fold(segment.processes().len(), usize::max);
        let mut memory = segment.memory();
        loop {
            if memory > size {
                // Aiming low spares a second attempt, now and at the next compaction.
                let aim = (names as f64 * size as f64 / memory as f64 * 0.8) as usize;
                // The hottest few go last: the memory may all be in directories that go anyway.
                names = aim.max(names.min(2 * NOTABLE) / 2);
            }
            let folded = rewrite(&[segment], &self.keep_hottest(segment, &ranking, names, size));
            if fits(&folded) || names == 0 {
                return Some(folded);
            }
            let is_stuck = folded.memory() > memory / 8 * 7;
            (memory, names) = (folded.memory(), if is_stuck { names / 4 } else { names });
        }
    }

    /// Keeps `names` each of files, frames, actors, mounts and sets of flags.
    fn keep_hottest(
        &self,
        segment: &Segment,
        ranking: &Ranking,
        names: usize,
        size: usize,
    ) -> Retained {
        let mut keep = self.keep_actors(segment, ranking, Detail::ProcessesFolded, names);
        keep.paths = ranking.fates.iter().map(|&fate| fate == Fate::Stays).collect();
        ranking.files.iter().take(names).for_each(|&file| keep.paths[file as usize] = true);
        keep.frames = vec![false; segment.names.frames.len()];
        ranking.frames.iter().take(names).for_each(|&frame| keep.frames[frame as usize] = true);
        keep.lost_mounts = ranking.mounts.iter().skip(names.max(NAMED_KINDS)).copied().collect();
        keep.lost_flags = ranking.flags.iter().skip(names.max(NAMED_KINDS)).copied().collect();
        let loses_kinds = !keep.lost_mounts.is_empty() || !keep.lost_flags.is_empty();
        if keep.paths.contains(&false) || names < ranking.frames.len() || loses_kinds {
            keep.detail = Detail::PathsFolded;
        }
        let calls = segment.calls();
        if calls.memory() > size / 4 {
            let lists = [calls.latest.len(), calls.slowest.len(), calls.in_flight.len()];
            let each = (calls.memory() / lists.iter().sum::<usize>()).max(size_of::<InFlight>());
            keep.calls = Some(size / 4 / each / 2);
        }
        keep
    }

    /// Folds the dead as far as `detail` says, and all but the `most` hottest of the rest.
    /// The detail of the result says what had to go.
    fn keep_actors(
        &self,
        segment: &Segment,
        ranking: &Ranking,
        detail: Detail,
        most: usize,
    ) -> Retained {
        let source = segment.source().id;
        let has_exited = |key| self.living.exited.contains(&(source, key));
        let mut keep = Retained { actors: segment.actors().to_vec(), ..Retained::default() };
        let mut named = Set::default();
        for (rank, &id) in ranking.actors.iter().enumerate() {
            let actor = &mut keep.actors[id as usize];
            let (is_notable, is_surplus) = (rank < NOTABLE.min(most), rank >= most);
            let is_dead = actor.process.is_some_and(has_exited);
            let is_silent =
                actor.tid.is_some_and(|tid| !self.living.threads.contains(&(source, tid)));
            let is_named = actor.process.is_some_and(|key| named.contains(&key));
            // The main thread is often the only one, and without it WAIT would be unknown.
            let is_main =
                actor.process.is_some_and(|key| Some(key.pid) == actor.tid) && !is_surplus;
            let loses_process = is_surplus || (is_dead && detail >= Detail::ProcessesFolded);
            let (folded, detail) = if is_notable {
                (Actor::clone(actor), Detail::Whole)
            } else if loses_process && !is_named {
                let Actor { comm, user, cgroup, container, .. } = Actor::clone(actor);
                let kept = Actor { comm, user, cgroup, container, ..Actor::default() };
                // Names can be as many as processes.
                let is_nameless = rank >= most.saturating_mul(4) && ranking.kinds > most;
                (if is_nameless { Actor::default() } else { kept }, Detail::ProcessesFolded)
            } else if (is_dead || is_silent || is_surplus) && !is_main {
                let thread = actor.thread.clone().filter(|_| !is_surplus);
                (Actor { tid: None, thread, ..Actor::clone(actor) }, Detail::ThreadsFolded)
            } else {
                (Actor::clone(actor), Detail::Whole)
            };
            named.extend(folded.process);
            if folded != **actor {
                (*actor, keep.detail) = (Arc::new(folded), keep.detail.max(detail));
            }
        }
        if detail >= Detail::ProcessesFolded {
            keep.processes = listed(segment, named, most, has_exited);
            if keep.processes.contains(&false) {
                keep.detail = Detail::ProcessesFolded;
            }
        }
        keep
    }
}

/// Which processes stay listed: the `named`, their ancestors, and up to `most` of the living.
fn listed(
    segment: &Segment,
    named: Set<ProcessKey>,
    most: usize,
    has_exited: impl Fn(ProcessKey) -> bool,
) -> Vec<bool> {
    let processes = segment.processes();
    let at: Map<_, _> = processes.iter().enumerate().map(|(at, it)| (it.key, at)).collect();
    let living = processes.iter().map(|it| it.key).filter(|&key| !has_exited(key)).take(most);
    let mut kept = vec![false; processes.len()];
    for key in named.into_iter().chain(living) {
        let mut next = at.get(&key);
        while let Some(&process) = next.filter(|&&process| !kept[process]) {
            kept[process] = true;
            next = processes[process].parent.and_then(|parent| at.get(&parent));
        }
    }
    kept
}

/// A segment's names, hottest first.
struct Ranking {
    fates: Vec<Fate>,
    files: Vec<u32>,
    frames: Vec<u32>,
    actors: Vec<u32>,
    mounts: Vec<MountId>,
    flags: Vec<OpenFlags>,
    /// How many actors are left when every process is folded.
    kinds: usize,
}

impl Ranking {
    fn of(segment: &Segment, fates: Vec<Fate>) -> Self {
        let (names, scale) = (&segment.names, Scale::of([segment].into_iter()));
        let mut heat =
            [names.paths.len(), names.frames.len(), names.actors.len()].map(|n| vec![0.0; n]);
        let [paths, frames, actors] = &mut heat;
        let mut shapes = vec![0.0; names.shapes.len()];
        for (row, heat) in scale.heats(segment) {
            let shape = segment.shape(row);
            paths[row.path as usize] += heat;
            frames[shape.stack.0 as usize] += heat;
            actors[shape.actor.0 as usize] += heat;
            shapes[row.shape as usize] += heat;
        }
        include_descendants(&names.frames, frames);
        let files = (0..).zip(&fates).filter(|(_, fate)| **fate == Fate::Competes);
        let kinds = names.actors.iter().map(|it| (&it.comm, &it.user, &it.cgroup, &it.container));
        Self {
            files: hottest_first(paths, files.map(|(file, _)| file)),
            frames: hottest_first(frames, 1..narrow(frames.len())),
            actors: hottest_first(actors, 0..narrow(actors.len())),
            mounts: hottest_values(segment, &shapes, |shape| shape.mount),
            flags: hottest_values(segment, &shapes, |shape| shape.flags),
            kinds: kinds.collect::<Set<_>>().len(),
            fates,
        }
    }
}

/// The values that the segment's shapes have in one member, hottest first. `heat` is by shape.
fn hottest_values<T: Copy + Eq + std::hash::Hash>(
    segment: &Segment,
    heat: &[f32],
    member: impl Fn(&Shape) -> Option<T>,
) -> Vec<T> {
    let (mut values, mut sums) = (Interner::default(), Vec::new());
    for (shape, heat) in segment.names.shapes.iter().zip(heat) {
        let Some(value) = member(shape) else { continue };
        let id = values.intern(&value);
        sums.resize(values.values().len(), 0.0);
        sums[id as usize] += heat;
    }
    let order = hottest_first(&sums, 0..narrow(sums.len()));
    order.into_iter().map(|id| values.values()[id as usize]).collect()
}
