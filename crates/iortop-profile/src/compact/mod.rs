//! Keeps a profile within a budget of memory by giving up detail, never totals.
//!
//! Detail goes in this order: old seconds merge into longer spans; dead threads; dead processes;
//! then the coldest files and directories, which fold into an `[other]` child of their parent.

mod bounded;
mod directories;
mod fold;
mod heat;
mod join;
mod rewrite;
mod single;
mod time;
mod tree;

use std::sync::Arc;
use std::time::Instant;

pub use self::bounded::BoundedBuilder;
use self::directories::Directories;
use self::fold::{Folder, Living};
pub(crate) use self::rewrite::NAMED_KINDS;
use self::time::{Merging, Track};
use crate::model::{Profile, Segment};
use crate::store::Map;
use crate::{Bytes, Nanos, SourceId};

/// How many segments each doubling of age keeps, attempt by attempt. After these, age no longer counts.
const FINENESS: [u64; 5] = [256, 64, 16, 4, 1];
/// Time gets no coarser than this for the sake of names, until segments are [`SMALLEST`].
const STEPPABLE: u64 = 16;
/// With less than this a segment would keep too few names to be worth stepping to.
const SMALLEST: usize = 96 << 10;
impl Profile {
    /// The same totals in at most `budget` of memory. Each source keeps a few dozen small segments
    /// whatever the budget.
    #[must_use]
    pub fn compact(&self, budget: Bytes) -> Profile {
        self.clone().into_compact(budget)
    }

    /// Does nothing while it is within `budget`, and otherwise compacts it with room to grow, so it
    /// can be called after every segment. Each old segment is freed as soon as it is replaced.
    pub fn fit(&mut self, budget: Bytes) {
        self.fit_with(budget, Self::into_compact);
    }

    /// Whether [`fit`](Self::fit) would compact it. This is the one rule for when that is done.
    pub fn outgrows(&self, budget: Bytes) -> bool {
        // Where the budget cannot be met, trying again after every segment would take for ever.
        self.memory() as u64 > budget.0 && self.memory() > self.irreducible / 4 * 5
    }

    /// Like [`fit`](Self::fit), with `compact` to bring the profile down to the size that it is given.
    pub fn fit_with(&mut self, budget: Bytes, compact: impl FnOnce(Self, Bytes) -> Self) {
        if self.outgrows(budget) {
            let (from, began) = (Bytes(self.memory() as u64), Instant::now());
            *self = compact(std::mem::take(self), Bytes(budget.0 / 4 * 3));
            let to = Bytes(self.memory() as u64);
            self.irreducible = if to > budget { self.memory() } else { 0 };
            tracing::info!(%from, %to, %budget, took = ?began.elapsed(), "compacted the profile");
        }
    }

    pub(crate) fn into_compact(self, budget: Bytes) -> Self {
        let budget = usize::try_from(budget.0).unwrap_or(usize::MAX);
        if self.memory() <= budget {
            return self;
        }
        let living = Living::among(self.segments());
        let mut tracks = Map::<SourceId, Track>::default();
        for segment in self.into_segments() {
            tracks.entry(segment.source().id).or_default().push(segment);
        }
        let mut tracks: Vec<_> = tracks.into_values().collect();
        tracks.sort_by_key(|track| track[0].source().id);
        shrink(&mut tracks, budget, &living);
        Self::from_distinct(tracks.into_iter().flatten().collect())
    }
}

fn memory(tracks: &[Track]) -> usize {
    tracks.iter().flatten().map(|segment| segment.memory()).sum()
}

fn shrink(tracks: &mut [Track], budget: usize, living: &Living) {
    // Merging holds its input and its output at once, so it takes a part of the budget at a time.
    let batch = (budget / 4).max(SMALLEST);
    // Folding makes room for longer batches, so the last attempt is repeated while it gains.
    let mut before = usize::MAX;
    for fineness in FINENESS.into_iter().chain(std::iter::repeat(0)) {
        for track in &mut *tracks {
            Merging { fineness, batch, across_gaps: false }.apply(track);
        }
        let is_roomy = || fineness <= STEPPABLE && fair_share(tracks, budget) >= SMALLEST;
        if memory(tracks) > budget && (fineness == 0 || is_roomy()) {
            fold_names(tracks, budget, living);
        }
        if memory(tracks) <= budget {
            return;
        }
        if fineness == 0 && std::mem::replace(&mut before, memory(tracks)) <= memory(tracks) {
            break;
        }
    }
    // Only a source with many gaps in its time still has many segments.
    for track in tracks.iter_mut().filter(|track| track.len() > time::MOST_WITHOUT_GAPS) {
        Merging { fineness: 0, batch: usize::MAX, across_gaps: true }.apply(track);
    }
    fold_names(tracks, budget, living);
}

/// How many shares of the budget each segment gets. The screen mostly shows the newest.
fn weights(track: &Track) -> impl Iterator<Item = usize> + '_ {
    let end = track.last().map(|last| last.span().end).unwrap_or_default();
    let is_new = move |it: &Segment| end.since(it.span().start) <= Nanos(6 * Nanos::SECOND.0);
    track.iter().map(move |segment| if is_new(segment) { 8 } else { 1 })
}

/// The largest share such that all fits once the segments above their shares are cut down to them.
fn fair_share(tracks: &[Track], budget: usize) -> usize {
    let sizes =
        tracks.iter().flat_map(|track| track.iter().map(|it| it.memory()).zip(weights(track)));
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_by_key(|&(size, weight)| size / weight);
    let (mut left, mut shares) = (budget, sizes.iter().map(|size| size.1).sum::<usize>());
    for (size, weight) in sizes {
        if size > left / shares * weight {
            return left / shares;
        }
        (left, shares) = (left - size, shares - weight);
    }
    budget
}

fn fold_names(tracks: &mut [Track], budget: usize, living: &Living) {
    let fold_all = |tracks: &mut [Track], directories: Option<&Directories>| {
        let (share, folder) = (fair_share(tracks, budget), Folder { living, directories });
        for track in tracks {
            let weights: Vec<_> = weights(track).collect();
            for (segment, weight) in track.iter_mut().zip(weights) {
                if let Some(folded) = folder.fold(segment, share.saturating_mul(weight)) {
                    *segment = Arc::new(folded);
                }
            }
        }
    };
    fold_all(tracks, None);
    if memory(tracks) <= budget {
        return;
    }
    let mut directories = Directories::among(tracks.iter().flatten().map(|segment| &**segment));
    for room in [budget / 2, budget / 2, budget / 8, budget / 64, 0] {
        if memory(tracks) > budget {
            directories.keep_within(room);
            fold_all(tracks, Some(&directories));
        }
    }
}
