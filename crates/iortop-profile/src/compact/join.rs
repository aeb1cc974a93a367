//! Sums time up at once, where it is known beforehand that the seconds are not wanted.

use std::sync::Arc;

use super::rewrite::join;
use super::time::Track;
use crate::model::{Figures, Profile, Segment};
use crate::store::Map;
use crate::{Bytes, SourceId, Span};

/// Queries on fewer rows than this are quick as they are.
const MANY_ROWS: usize = 100_000;
/// Segments of up to this much memory are joined at a time, so that they stay in the CPU's cache.
const BATCH: usize = 4 << 20;

impl Profile {
    /// The same rows, in one segment for each stretch that a source recorded without a break.
    #[must_use]
    pub fn joined(&self) -> Self {
        let runs = runs(self.segments().iter(), usize::MAX);
        Self::from_distinct(runs.iter().map(|run| join(run)).collect())
    }

    /// The figures of `span` in far fewer segments and rows, for many queries that need no time axis.
    /// `None` where that would gain little.
    pub fn condensed(&self, span: Option<Span>) -> Option<Self> {
        let rows = |run: &[Arc<Segment>]| run.iter().map(|it| it.rows.len()).sum::<usize>();
        if self.within(span).map(|it| it.rows.len()).sum::<usize>() < MANY_ROWS {
            return None;
        }
        let (mut segments, mut gains) = (Vec::new(), true);
        for run in runs(self.within(span), BATCH.max(self.memory() / 8)) {
            // Where names are ever new, joining would only double the memory.
            let joined = (gains && run.len() > 1).then(|| [join(&run)]);
            gains &=
                joined.as_ref().is_none_or(|it| rows(it) * 3 < rows(&run) * 2 || rows(&run) < 1000);
            match joined.filter(|it| gains && disk_bytes(it) == disk_bytes(&run)) {
                Some(joined) => segments.extend(joined),
                None => segments.extend(run),
            }
        }
        (segments.len() < self.within(span).count()).then(|| Self::from_distinct(segments))
    }
}

/// A joined row forgets these if a part of them is unknown.
fn disk_bytes(run: &[Arc<Segment>]) -> [Option<Bytes>; 2] {
    let mut all = Figures::default();
    for segment in run {
        segment.rows.iter().for_each(|row| all.merge_sums(&segment.figures.sums(row.figures)));
    }
    [all.disk_read, all.disk_write]
}

/// The segments of each source that follow each other at once, in runs of at most `memory`.
fn runs<'a>(segments: impl Iterator<Item = &'a Arc<Segment>>, memory: usize) -> Vec<Track> {
    let (mut runs, mut open) = (Vec::<Track>::new(), Map::<SourceId, (usize, usize)>::default());
    for segment in segments {
        let (at, held) = open.entry(segment.source().id).or_insert((usize::MAX, 0));
        let last = runs.get(*at).and_then(|run| run.last());
        let follows = last.is_some_and(|last| last.span().end == segment.span().start);
        if !follows || *held + segment.memory() > memory {
            (*at, *held) = (runs.len(), 0);
            runs.push(Track::new());
        }
        *held += segment.memory();
        runs[*at].push(segment.clone());
    }
    runs
}
