//! Totals over time.

use std::sync::{Arc, Weak};

use super::Filter;
use crate::model::{Profile, Segment, Totals};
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
}
