//! The calls that were kept whole.

use std::cmp::Reverse;

use super::Query;
use crate::model::{Call, InFlight, KeptCalls, Profile};
use crate::store::Set;
use crate::{Cancel, Cancelled};

impl Profile {
    /// The latest and the slowest of the kept calls that the query keeps, and those that were in
    /// flight at the end of its span.
    pub fn calls(&self, query: &Query, cancel: &Cancel) -> Result<KeptCalls, Cancelled> {
        let (mut latest, mut slowest) = (Vec::<&Call>::new(), Vec::<&Call>::new());
        let (mut in_flight, mut sources) = (Vec::new(), Set::default());
        for segment in self.within(query.span).rev() {
            cancel.check()?;
            let keeps = |call: &&Call| query.filter.keeps(call, segment.source());
            let calls = segment.calls();
            if sources.insert(segment.source().id) {
                // Such a call has no latency yet, but `latency>1s` should find it by its age.
                let aged = |it: &InFlight| Call { latency: Some(it.age), ..it.call.clone() };
                in_flight.extend(calls.in_flight.iter().filter(|it| keeps(&&aged(it))).cloned());
            }
            keep_first(&mut latest, calls.latest.iter().rev(), keeps, |call| Reverse(call.ended()));
            keep_first(&mut slowest, calls.slowest.iter(), keeps, |call| Reverse(call.latency));
        }
        in_flight.sort_by_key(|stuck| Reverse(stuck.age));
        Ok(KeptCalls {
            latest: latest.into_iter().rev().cloned().collect(),
            slowest: slowest.into_iter().cloned().collect(),
            in_flight,
        })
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
