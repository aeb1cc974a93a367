//! The trend and the top process of the few groups that are on screen.

use std::cmp::Reverse;

use super::{Dictionary, Keys, ProcessId, Query, Rows};
use crate::model::segment::Tally;
use crate::model::{Metric, Profile, Segment};
use crate::store::Map;
use crate::{Cancel, Cancelled, Nanos, Span, Value};

/// What a line shows of a group besides its totals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Glance {
    /// The metric within each of the spans.
    pub trend: Vec<u64>,
    /// The comm and pid of the process that spent the most time on it within the query's span.
    pub top: Option<(Value, Value)>,
    /// How many processes called on it within the query's span.
    pub processes: usize,
}

/// A process, or where that has been folded away, its name.
type Caller<'a> = Result<ProcessId<'a>, Option<&'a crate::Name>>;

#[derive(Default)]
struct Effort<'a> {
    time: Nanos,
    calls: u64,
    comm: Option<&'a crate::Name>,
}

impl Profile {
    /// A glance at each of `keys`, which are of the query's fields. With `below`, a path or a stack
    /// stands for all below it too. A segment that is longer than one of `spans` is spread evenly.
    pub fn glances(
        &self,
        query: &Query,
        keys: &[Vec<Value>],
        below: bool,
        metric: Metric,
        spans: &[Span],
        cancel: &Cancel,
    ) -> Result<Vec<Glance>, Cancelled> {
        let whole = query.span.map(|span| spans.iter().copied().fold(span, Span::union));
        let (rows, mut groups) = (Rows::within(self, whole), Keys::new(&query.by));
        let assigned = rows.assign(&query.filter, cancel, |at, segment, row| {
            Some(groups.group(at, segment, row))
        })?;
        groups.close();
        groups.dictionaries.iter_mut().for_each(|it| it.values.index_all());
        let (owners, mut assigned) = (Owners::new(&groups, keys, below), assigned.into_iter());
        let mut glances =
            vec![Glance { trend: vec![0; spans.len()], ..Glance::default() }; keys.len()];
        let mut callers: Vec<Map<Caller, Effort>> = keys.iter().map(|_| Map::default()).collect();
        for &segment in &rows.segments {
            let mut tallies = Map::<usize, Tally>::default();
            let is_counted = segment.is_within(query.span);
            let is_charted = spans.iter().any(|&span| segment.is_within(Some(span)));
            for (&row, group) in segment.rows.iter().zip(&mut assigned) {
                cancel.check()?;
                owners.of(group, |key| {
                    if is_charted {
                        tallies.entry(key).or_default().add_row(segment, row);
                    }
                    if is_counted {
                        let (actor, sums) =
                            (segment.actor(segment.shape(row)), segment.figures.sums(row.figures));
                        let caller = ProcessId::of(segment, actor).ok_or(actor.comm.as_ref());
                        let effort = callers[key].entry(caller).or_default();
                        effort.time += sums.time.unwrap_or_default();
                        effort.calls = effort.calls.saturating_add(sums.count);
                        effort.comm = actor.comm.as_ref();
                    }
                });
            }
            for (key, mut tally) in tallies {
                let value = tally.totals().get(metric).unwrap_or(0);
                spread(value, metric, segment, spans, &mut glances[key].trend);
            }
        }
        for (glance, mut callers) in glances.iter_mut().zip(callers) {
            callers.remove(&Err(None));
            glance.processes = callers.len();
            let top = callers.iter().max_by_key(|&(&id, it)| (it.time, it.calls, Reverse(id)));
            glance.top = top.map(|(id, effort)| {
                let pid = id.map_or(Value::Unknown, |id| Value::Number(id.key.pid.0.into()));
                (effort.comm.cloned().map_or(Value::Unknown, Value::Text), pid)
            });
        }
        Ok(glances)
    }
}

/// Gives each span its part of a segment's `value`. Of percentiles, a span shows the worst.
fn spread(value: u64, metric: Metric, segment: &Segment, spans: &[Span], trend: &mut [u64]) {
    let own = segment.span();
    for (&span, sum) in spans.iter().zip(trend).filter(|(span, _)| segment.is_within(Some(**span)))
    {
        let share = u128::from(value) * u128::from(own.overlap(span).0);
        let part = share.checked_div(own.length().0.into()).map_or(value, |part| part as u64);
        *sum = if metric.is_additive() { sum.saturating_add(part) } else { value.max(*sum) };
    }
}

/// Finds the keys that a group counts under.
struct Owners<'k> {
    groups: &'k Keys,
    /// The keys by their last value, each with its other values.
    by_last: Map<u32, Vec<(usize, Vec<u32>)>>,
    below: bool,
}

impl<'k> Owners<'k> {
    fn new(groups: &'k Keys, keys: &[Vec<Value>], below: bool) -> Self {
        let mut by_last = Map::<_, Vec<_>>::default();
        for (at, key) in keys.iter().enumerate() {
            let ids = groups.dictionaries.iter().zip(key).map(|(of, value)| of.find(value));
            if let Some(mut ids) = ids.collect::<Option<Vec<_>>>() {
                by_last.entry(ids.pop().unwrap_or(0)).or_default().push((at, ids));
            }
        }
        Self { groups, by_last, below }
    }

    fn of(&self, group: u32, mut each: impl FnMut(usize)) {
        if group == crate::store::Buckets::NONE {
            return;
        }
        let (&(mut last), rest) = self.groups.key(group).split_last().unwrap_or((&0, &[]));
        loop {
            let candidates = self.by_last.get(&last).into_iter().flatten();
            candidates.filter(|(_, ids)| rest.starts_with(ids)).for_each(|(at, _)| each(*at));
            if !self.below || last == 0 || last == Dictionary::UNKNOWN {
                return;
            }
            last = self.groups.dictionaries[rest.len()].values.parent(last);
        }
    }
}
