//! Calls in flight as rows. They are in no figure until they return, and a stall would otherwise
//! look like idleness for as long as it lasts.

use std::sync::Arc;

use super::Segment;
use crate::model::{Builder, Cause, Causes, Figures, InFlight, Profile};
use crate::query::Filter;
use crate::store::Map;
use crate::{Nanos, Span, Timestamp};

impl Segment {
    /// The ages of the calls that `filter` keeps and that were in flight at its start, and at its end, by what they are
    /// waiting for.
    pub(crate) fn time_in_flight(&self, filter: &Filter) -> [Causes; 2] {
        let (mut at_start, mut at_end) = Default::default();
        let kept = self.calls().in_flight.iter().filter(|it| filter.keeps(&it.call, &self.source));
        for InFlight { call, age } in kept {
            Causes::add(
                &mut at_start,
                call.cause,
                Nanos(age.0.saturating_sub(self.span.length().0)),
            );
            Causes::add(&mut at_end, call.cause, *age);
        }
        // Of those that have ended, the slowest stand for all.
        let ended = self.calls().slowest.iter().filter(|call| call.began < self.span.start);
        for call in ended.filter(|call| call.latency.is_some() && filter.keeps(call, &self.source))
        {
            Causes::add(&mut at_start, call.cause, self.span.start.since(call.began));
        }
        [at_start, at_end]
    }

    /// A row with no count for each call in flight, with the time that it has taken since `start`.
    fn unfinished(&self, start: Timestamp) -> Self {
        let mut builder = Builder::default();
        for InFlight { call, age } in &self.calls().in_flight {
            let row = builder.row_in_flight(call);
            let time = Some(self.span.end.since(start).min(*age));
            let blocked =
                time.filter(|_| !matches!(call.cause, None | Some(Cause::Cpu | Cause::Async)));
            builder.add(row, &Figures { time, blocked, ..Figures::default() });
        }
        builder.seal(self.source.clone(), self.span)
    }
}

impl Profile {
    /// Its segments within `span`, and one more for each source that has calls in flight at the end.
    pub(crate) fn with_unfinished(&self, span: Option<Span>) -> Vec<Arc<Segment>> {
        let mut segments: Vec<_> = self.within(span).cloned().collect();
        let mut sources = Map::default();
        for segment in self.within(span) {
            sources.entry(segment.source.id).or_insert((segment.span.start, segment)).1 = segment;
        }
        let stalled = sources.values().filter(|(_, last)| !last.calls().in_flight.is_empty());
        segments.extend(stalled.map(|(start, last)| Arc::new(last.unfinished(*start))));
        segments.sort_by_key(|segment| segment.span.start);
        segments
    }
}
