//! A list of segments.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::model::{Losses, Segment};
use crate::{Detail, SourceId, Span, Timestamp};

/// Everything that is known, in order of time. A clone shares the segments, so freezing is free.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    segments: Vec<Arc<Segment>>,
    memory: usize,
    /// The memory that was left when [`Profile::fit`] last failed to reach its budget, or zero.
    pub(crate) irreducible: usize,
}

impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        self.segments == other.segments
    }
}

fn place(segment: &Segment) -> (Timestamp, Timestamp, SourceId) {
    (segment.span().start, segment.span().end, segment.source().id)
}

/// Whether `outer` has every call of `inner`, which is of the same source.
///
/// Compaction cuts time at the same moments wherever it runs, so two segments of one capture are
/// either apart, or one lies within the other.
fn covers(outer: &Segment, inner: &Segment) -> bool {
    let (wide, narrow) = (outer.span(), inner.span());
    let worth = |it: &Segment| (it.sums().count, Reverse(it.detail()), it.rows.len());
    match narrow.length().0 {
        // Without a length, only its figures tell a copy from another part of the same source.
        0 if wide == narrow => {
            outer.packed_totals() == inner.packed_totals() && worth(outer) >= worth(inner)
        }
        0 => outer.detail() > Detail::Whole && (wide.start..wide.end).contains(&narrow.start),
        _ if wide == narrow => worth(outer) >= worth(inner),
        _ => wide.start <= narrow.start && narrow.end <= wide.end,
    }
}

impl Profile {
    /// Adds a segment. Time that its source already covers here counts once.
    pub fn push(&mut self, segment: Arc<Segment>) {
        let (span, source) = (segment.span(), segment.source().id);
        let first = self.segments.partition_point(|other| other.span().start < span.start);
        let end = self.segments.partition_point(|other| other.span().start <= span.end).max(first);
        let is_kin = |other: &&Arc<Segment>| other.source().id == source;
        // No segment here covers another, so of those that start earlier only the last can cover it.
        let before = self.segments[..first].iter().rfind(is_kin);
        let mut kin = before.into_iter().chain(self.segments[first..end].iter().filter(is_kin));
        if kin.any(|other| covers(other, &segment)) {
            return;
        }
        let covered = |other: &mut Arc<Segment>| is_kin(&&*other) && covers(&segment, other);
        self.memory -=
            self.segments.extract_if(first..end, covered).map(|s| s.memory()).sum::<usize>();
        self.memory += segment.memory();
        let at = self.segments.partition_point(|other| place(other) <= place(&segment));
        self.segments.insert(at, segment);
    }

    /// Pushes each segment of `other`.
    pub fn merge(&mut self, other: &Profile) {
        self.extend(other.segments.iter().cloned());
    }

    /// In order of time.
    pub fn segments(&self) -> &[Arc<Segment>] {
        &self.segments
    }

    /// The segments that overlap `span`. A segment is never cut, so they may reach beyond it.
    pub fn within(
        &self,
        span: Option<Span>,
    ) -> impl DoubleEndedIterator<Item = &Arc<Segment>> + Clone {
        self.segments.iter().filter(move |segment| segment.is_within(span))
    }

    /// From the first moment to the last; `None` when no segment has a time.
    pub fn span(&self) -> Option<Span> {
        self.segments.iter().filter(|s| s.is_timed()).map(|s| s.span()).reduce(Span::union)
    }

    /// The memory that its segments hold, in bytes.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// What the calls within `span` have lost.
    pub fn losses(&self, span: Option<Span>) -> Losses {
        // Most profiles have none, and are spared the summing of every row.
        let has_any = self.within(span).any(|segment| segment.source().has_lost_detail());
        self.within(span).filter(|_| has_any).map(|segment| segment.losses()).sum()
    }

    /// A profile of segments that are known not to cover each other.
    pub(crate) fn from_distinct(mut segments: Vec<Arc<Segment>>) -> Self {
        segments.sort_by_key(|segment| place(segment));
        let memory = segments.iter().map(|segment| segment.memory()).sum();
        Self { memory, segments, irreducible: 0 }
    }

    pub(crate) fn into_segments(self) -> Vec<Arc<Segment>> {
        self.segments
    }
}

impl Extend<Arc<Segment>> for Profile {
    fn extend<I: IntoIterator<Item = Arc<Segment>>>(&mut self, segments: I) {
        segments.into_iter().for_each(|segment| self.push(segment));
    }
}

impl FromIterator<Arc<Segment>> for Profile {
    fn from_iter<I: IntoIterator<Item = Arc<Segment>>>(segments: I) -> Self {
        let mut profile = Self::default();
        profile.extend(segments);
        profile
    }
}
