//! Totals over time.

use std::sync::{Arc, Weak};

use super::Filter;
use crate::model::{Causes, Profile, Segment, Totals};
use crate::store::Map;
use crate::{Cancel, Cancelled, Span};

/// A segment's span, and its totals under a filter.
pub type IntervalTotals = (Span, Arc<Totals>);

/// By the address of the segment. Its `Weak` keeps that address from being used again.
type Known = Map<usize, (Weak<Segment>, Arc<Totals>)>;

/// Gives the totals of each segment, and remembers them for the last two filters. For a profile that
/// grows, only the new segments are summed.
#[derive(Default)]
pub struct IntervalCache(Vec<(Filter, Known)>);

impl IntervalCache {
    /// The totals of each segment within `span`, in the profile's order.
    pub fn get(
        &mut self,
        profile: &Profile,
        filter: &Filter,
        span: Option<Span>,
        cancel: &Cancel,
    ) -> Result<Vec<IntervalTotals>, Cancelled> {
        let known = self.0.iter().position(|(old, _)| old == filter).map(|at| self.0.remove(at));
        self.0.truncate(1);
        self.0.insert(0, known.unwrap_or_else(|| (filter.clone(), Known::default())));
        let known = &mut self.0[0].1;
        known.retain(|_, (segment, _)| segment.strong_count() > 0);
        let interval = |segment: &Arc<Segment>| {
            cancel.check()?;
            let sum = || (Arc::downgrade(segment), Arc::new(segment.totals(filter)));
            let (_, totals) = known.entry(Arc::as_ptr(segment).addr()).or_insert_with(sum);
            Ok((segment.span(), totals.clone()))
        };
        profile.within(span).map(interval).collect()
    }

    /// The time in calls during each segment within `span`. That of a call which lasts for several is in
    /// each of them, and not all in the last, as it is in the totals.
    pub fn times(
        &mut self,
        profile: &Profile,
        filter: &Filter,
        span: Option<Span>,
        cancel: &Cancel,
    ) -> Result<Vec<(Span, Causes)>, Cancelled> {
        let (mut times, mut latest) = (Vec::<(Span, Causes)>::new(), Map::default());
        for (segment, (span, totals)) in
            profile.within(span).zip(self.get(profile, filter, span, cancel)?)
        {
            let (mut time, [at_start, at_end]) = (totals.causes, segment.time_in_flight(filter));
            time.merge(&at_end);
            // A young call is not listed, so the segment before may not know of its share.
            let (previous, listed) =
                latest.insert(segment.source().id, (times.len(), at_end)).unzip();
            let listed = listed.unwrap_or_default();
            let unlisted = at_start.less(&listed);
            previous.into_iter().for_each(|index| times[index].1.merge(&unlisted));
            times.push((span, time.less(&listed).less(&unlisted)));
        }
        Ok(times)
    }
}
