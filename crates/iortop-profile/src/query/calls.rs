//! The calls that were kept whole.

use std::cmp::Reverse;

use super::{Filter, Query};
use crate::model::{Call, InFlight, KeptCalls, Profile, Segment};
use crate::store::Set;
use crate::{Cancel, Cancelled, Span};

impl Profile {
    /// The latest and the slowest of the kept calls that the query keeps, and those that were in
    /// flight at the end of its span.
    pub fn calls(&self, query: &Query, cancel: &Cancel) -> Result<KeptCalls, Cancelled> {
        let (mut latest, mut slowest) = (Vec::<&Call>::new(), Vec::<&Call>::new());
        for segment in self.within(query.span).rev() {
            cancel.check()?;
            let keeps = |call: &&Call| query.filter.keeps(call, segment.source());
            let calls = segment.calls();
            keep_first(&mut latest, calls.latest.iter().rev(), keeps, |call| Reverse(call.ended()));
            keep_first(&mut slowest, calls.slowest.iter(), keeps, |call| Reverse(call.latency));
        }
        let in_flight = self.in_flight(query.span, &query.filter).into_iter();
        Ok(KeptCalls {
            latest: latest.into_iter().rev().cloned().collect(),
            slowest: slowest.into_iter().cloned().collect(),
            in_flight: in_flight.map(|(stuck, _)| stuck.clone()).collect(),
        })
    }

    /// The calls that `filter` keeps and that were in flight at the end of `span`, the oldest first.
    /// Each comes with the segment that has it, which is the last of its source.
    pub fn in_flight(&self, span: Option<Span>, filter: &Filter) -> Vec<(&InFlight, &Segment)> {
        let mut sources = Set::default();
        let last = self.within(span).rev().filter(|segment| sources.insert(segment.source().id));
        let mut calls = Vec::from_iter(
            last.flat_map(|segment| segment.calls().in_flight.iter().map(|it| (it, &**segment))),
        );
        // Such a call has no latency yet, but `latency>1s` should find it by its age.
        let aged = |it: &InFlight| Call { latency: Some(it.age), ..it.call.clone() };
        calls.retain(|(it, segment)| filter.keeps(&aged(it), segment.source()));
        calls.sort_by_key(|(it, _)| Reverse(it.age));
        calls
    }
}

/// Leaves in `first` the calls that come first by `key`. Those that cannot are not even filtered.
fn keep_first<'a, K: Ord>(
    first: &mut Vec<&'a Call>,
    more: impl Iterator<Item = &'a Call>,
    keeps: impl Fn(&&Call) -> bool,
    key: impl Fn(&Call) -> K,
) {
    let (bar, before) = (first.get(KeptCalls::LIMIT - 1).map(|last| key(last)), first.len());
    first
        .extend(more.filter(|call| bar.as_ref().is_none_or(|bar| key(call) < *bar) && keeps(call)));
    if first.len() > before {
        first.sort_by_key(|call| key(call));
        first.truncate(KeptCalls::LIMIT);
    }
}
