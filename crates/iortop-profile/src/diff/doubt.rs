//! How far a run's figure for a row can be from the truth, where calls have lost their names.
//!
//! Compaction, and the probe under overload, count such calls under a *stand-in*: `/tmp/[other]`,
//! `/tmp/[unnamed]`, an unknown comm. A name that remains may have some of its calls there too, from the
//! seconds in which it was cold. So the true figure of a row lies between its own less the stand-ins
//! that it holds, and its own plus the stand-ins that could hold calls of it.

use crate::basics::path;
use crate::compact::NAMED_KINDS;
use crate::model::segment::StoredRow;
use crate::model::{Cause, Field, Metric, Profile, Segment, Subject, Totals, UNNAMED};
use crate::query::{Dictionary, Filter, Query, Table};
use crate::store::{Labels, Set};
use crate::{Actor, Cancel, Cancelled, Detail};

/// Tells which rows stand in for others. It is quickest when asked one segment after another.
#[derive(Default)]
pub(super) struct StandIns {
    /// The address of the segment that the rest is about.
    segment: usize,
    /// For each path that stands in for others, the directory that they are below.
    homes: Vec<Option<u32>>,
    has_many_flags: bool,
}

impl StandIns {
    fn turn_to(&mut self, segment: &Segment) {
        let address = std::ptr::from_ref(segment).addr();
        if std::mem::replace(&mut self.segment, address) == address {
            return;
        }
        self.homes = vec![None];
        for (parent, label) in segment.names.paths.iter() {
            self.homes
                .push(self.homes[parent as usize].or(segment.stands_in(label).then_some(parent)));
        }
        let flags: Set<_> = segment.names.shapes.iter().filter_map(|shape| shape.flags).collect();
        self.has_many_flags = flags.len() >= NAMED_KINDS;
    }

    /// Whether the calls of `row` have lost their value of `field`.
    pub fn lost(&mut self, field: Field, segment: &Segment, row: StoredRow) -> bool {
        self.turn_to(segment);
        let (names, shape) = (&segment.names, segment.shape(row));
        let is_folded = segment.detail() == Detail::PathsFolded;
        let home = self.homes[row.path as usize];
        let is_unknown = || segment.field_values(shape).text(field).is_none();
        match field {
            _ if !segment.source().records_field(field) => false,
            _ if field.is_of_path() => home.is_some(),
            Field::Stack => {
                let label = names.frames.label(shape.stack.0);
                label == crate::model::NOT_SAMPLED.as_bytes()
                    || is_folded && label == path::BARE_OTHER
            }
            Field::Holder | Field::Wchan => {
                let may_have_one = matches!(shape.cause, Some(Cause::Lock | Cause::Other));
                may_have_one
                    && shape.blocker.is_none()
                    && segment.detail() >= Detail::ProcessesFolded
            }
            Field::Hostpath => home.is_some() || self.lost(Field::Mount, segment, row),
            // The other fields of a file are those of its mount.
            _ if field.subject() == Subject::File => {
                (home == Some(0) || is_folded && names.mounts.len() >= NAMED_KINDS) && is_unknown()
            }
            Field::Flags => is_folded && self.has_many_flags && is_unknown(),
            Field::Thread if segment.actor(shape).thread.as_deref() == Some(UNNAMED.as_bytes()) => {
                segment.source().has_lost_detail()
            }
            Field::Syscall | Field::Op | Field::Errno | Field::Host | Field::Cause => false,
            _ => {
                let is_nobody = || **segment.actor(shape) == Actor::default();
                is_unknown() && (segment.detail() >= Detail::ThreadsFolded || is_nobody())
            }
        }
    }

    /// Whether `query` may keep calls of `row` that it should not, or the other way round.
    fn misjudged(&mut self, query: &Query, segment: &Segment, row: StoredRow) -> bool {
        let own = segment.span();
        let sticks_out = query.span.is_some_and(|span| span.union(own) != span);
        let has_lost = |field| {
            let is_lost = self.lost(field, segment, row);
            match self.homes[row.path as usize] {
                // `/tmp/[other]` is as much below `/tmp`, and as little below `/var`, as its files.
                Some(home) if field == Field::Path => {
                    query.filter.tells_apart_below(&segment.names.paths.spell(home))
                }
                _ => is_lost,
            }
        };
        sticks_out && segment.detail() > Detail::Whole
            || query.filter.fields(segment.source()).any(has_lost)
    }
}

/// What calls with these totals can add to `metric` of a row. It is never 0, so that a row beside
/// them does not pass for exact in its other figures.
fn weight(totals: &Totals, metric: Metric) -> u64 {
    (totals.net(metric).unwrap_or(0).unsigned_abs() as u64).max(1)
}

/// How much the rows that `query` keeps can be off, since its filter or span needs lost detail.
pub(super) fn slack(
    profile: &Profile,
    query: &Query,
    metric: Metric,
    cancel: &Cancel,
) -> Result<u64, Cancelled> {
    if query.filter.is_empty() && query.span.is_none() {
        return Ok(0);
    }
    let all = Query { by: Vec::new(), filter: Filter::default(), span: query.span };
    let mut stand_ins = StandIns::default();
    let doubted =
        profile.table_where(&all, cancel, |it, row| stand_ins.misjudged(query, it, row))?;
    Ok(if doubted.is_empty() { 0 } else { weight(doubted.totals(), metric) })
}

/// One stand-in, by the ids of a dictionary.
pub(super) struct StandIn {
    /// The value that its calls are counted under.
    pub value: u32,
    /// They belong to values below this one.
    pub below: u32,
    pub weight: u64,
}

/// The stand-ins among the values of the field at `at` in `table`, which `query` gave.
pub(super) fn stand_ins(
    (profile, query): (&Profile, &Query),
    (table, at): (&mut Table, usize),
    metric: Metric,
    cancel: &Cancel,
) -> Result<Vec<StandIn>, Cancelled> {
    let (own, mut stand_ins) = (&mut table.dictionaries[at], StandIns::default());
    let field = own.field;
    let query = Query { by: vec![field], ..query.clone() };
    let lost = profile.table_where(&query, cancel, |it, row| stand_ins.lost(field, it, row))?;
    // Its rows are among those of `table`, so this finds each value and adds none.
    let mut ids = vec![0];
    for (parent, label) in lost.dictionaries[0].values.iter() {
        ids.push(own.values.child(ids[parent as usize], label));
    }
    let stand_in = |index| {
        let value = *ids.get(lost.ids(index)[0] as usize).unwrap_or(&Dictionary::UNKNOWN);
        let below = home(field, &own.values, value);
        StandIn { value, below, weight: weight(&lost.totals_of(index), metric) }
    };
    Ok((0..lost.len()).map(stand_in).collect())
}

/// The value below which the calls of the stand-in `value` belong.
fn home(field: Field, tree: &Labels, value: u32) -> u32 {
    // Folding can take a path out of its mount, and so leave its host path unknown.
    if value == Dictionary::UNKNOWN || !field.has_components() && field != Field::Stack {
        return 0;
    }
    let is_spelled_so = |&node: &u32| {
        path::is_other(tree.label(node)) || path::name(tree.label(node)) == UNNAMED.as_bytes()
    };
    match tree.ancestors(value).filter(is_spelled_so).last() {
        Some(highest) => tree.parent(highest),
        None if field == Field::Dir && tree.label(value) != b"/" => value,
        None => tree.parent(value),
    }
}

/// For each value of one field, how far one run's figures can be off.
pub(super) struct Doubts {
    /// The weight of the stand-ins that are counted under each value; the last is for unknown.
    /// Both lists are empty if there are no stand-ins.
    holds: Vec<u64>,
    /// The weight of those whose calls could belong to it.
    lacks: Vec<u64>,
}

impl Doubts {
    /// `copies` says which value of `tree` each id of the stand-ins has become.
    pub fn new(tree: &Labels, copies: &[u32], stand_ins: &[StandIn]) -> Self {
        let length = if stand_ins.is_empty() { 0 } else { tree.len() + 1 };
        let (mut holds, mut below) = (vec![0u64; length], vec![0u64; length]);
        let place = |id: u32| copies.get(id as usize).map_or(tree.len(), |&copy| copy as usize);
        for &StandIn { value, below: home, weight } in stand_ins {
            holds[place(value)] = holds[place(value)].saturating_add(weight);
            below[place(home)] = below[place(home)].saturating_add(weight);
        }
        // The empty value and the unknown one are as much in doubt as those just below the root.
        let mut lacks = vec![below.first().copied().unwrap_or(0); length];
        for (node, (parent, _)) in (1..length).zip(tree.iter()).filter(|(_, it)| it.0 != 0) {
            lacks[node] = lacks[parent as usize].saturating_add(below[parent as usize]);
        }
        Self { holds, lacks }
    }

    /// By how much the figure of a row with this value can be too high, and too low.
    pub fn of(&self, value: u32) -> [u64; 2] {
        [&self.holds, &self.lacks].map(|it| *it.get(value as usize).or(it.last()).unwrap_or(&0))
    }
}
