//! What got better or worse between two runs, which differ in pids, temporary names and length.

mod generated;
mod joint;

use self::joint::Joint;
use crate::query::Dictionary;
use crate::store::narrow;
use crate::{
    Cancel, Cancelled, Detail, Field, Finding, Metric, Name, Nanos, Profile, Query, Table, Totals,
    Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DiffOptions {
    /// What the rows are ranked by.
    pub metric: Metric,
    /// Compare figures per second, and not totals.
    pub rate: bool,
}

/// One of the two runs as a whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Side {
    pub elapsed: Option<Nanos>,
    pub totals: Totals,
    pub lost: u64,
    pub detail: Detail,
}

/// One row in both runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// A value for each of [`Diff::fields`]; a `*` stands for the made-up part of a name.
    pub key: Vec<Value>,
    /// Zeros if the run did not have it; `None` if that is not known.
    pub before: Option<Totals>,
    pub after: Option<Totals>,
    /// After less before, in the metric's unit, or that per second.
    pub delta: Option<f64>,
}

#[derive(Debug)]
pub struct Diff {
    /// The query's fields, with `comm` or `thread` in the place of a process's or thread's id.
    pub fields: Vec<Field>,
    pub before: Side,
    pub after: Side,
    /// The findings of only the first run, and of only the second.
    pub gone: Vec<Finding>,
    pub came: Vec<Finding>,
    /// Most changed first and unknown last; at most [`Diff::MOST_ROWS`].
    pub rows: Vec<Change>,
    /// How many more rows there are.
    pub omitted: usize,
    joint: Joint,
    /// For each joint group whose metric both runs know: the metric, at the second run's length.
    weights: Vec<(u32, u64, u64)>,
}

impl Side {
    /// `metric` of some of this run's totals as a diff compares it.
    pub fn figure(
        &self,
        totals: &Totals,
        DiffOptions { metric, rate }: DiffOptions,
    ) -> Option<f64> {
        let value = totals.get(metric)? as f64;
        if !rate || !metric.is_additive() {
            return Some(value);
        }
        Some(value / self.elapsed.filter(|elapsed| elapsed.0 > 0)?.seconds())
    }
}

impl Diff {
    pub const MOST_ROWS: usize = 10_000;

    /// Both runs are grouped by the first query's fields.
    pub fn new(
        before: (&Profile, &Query),
        after: (&Profile, &Query),
        options: DiffOptions,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let fields = without_ids(&before.1.by);
        let run = |(profile, query): (&Profile, &Query)| -> Result<(Table, Side, Vec<Finding>), _> {
            let findings = profile.findings(query, cancel)?;
            let table = profile.table(&Query { by: fields.clone(), ..query.clone() }, cancel)?;
            let crate::Overview { elapsed, lost, detail, .. } = profile.overview(query.span);
            let side = Side { elapsed, totals: table.totals().clone(), lost, detail };
            Ok((table, side, findings))
        };
        let ((old_table, old, old_findings), (new_table, new, new_findings)) =
            (run(before)?, run(after)?);
        let (joint, runs) =
            Joint::new([(before.0, &old_table, old.detail), (after.0, &new_table, new.detail)]);
        let change = |group| {
            let [before, after] = [0, 1].map(|side| runs[side].totals(&joint, group));
            let figure =
                |side: &Side, totals: &Option<Totals>| side.figure(totals.as_ref()?, options);
            let figures = figure(&old, &before).zip(figure(&new, &after));
            (
                Change {
                    key: Vec::new(),
                    before,
                    after,
                    delta: figures.map(|(old, new)| new - old),
                },
                figures,
            )
        };
        let is_per_second = options.rate && options.metric.is_additive();
        let scale = new.elapsed.filter(|_| is_per_second).map_or(1.0, Nanos::seconds);
        let (mut ranked, mut weights) = (Vec::new(), Vec::new());
        for group in 0..narrow(joint.len()) {
            cancel.check()?;
            let (change, figures) = change(group);
            ranked.push((change.delta.map_or(-1.0, f64::abs), group));
            let weight = |figure: f64| (figure * scale).round() as u64;
            weights.extend(figures.map(|(old, new)| (group, weight(old), weight(new))));
        }
        ranked.sort_by(|a, b| {
            b.0.total_cmp(&a.0).then_with(|| joint.ranks(a.1).cmp(joint.ranks(b.1)))
        });
        let rows = ranked.iter().take(Self::MOST_ROWS);
        let rows =
            rows.map(|&(_, group)| Change { key: joint.key(group), ..change(group).0 }).collect();
        Ok(Self {
            fields,
            before: old,
            after: new,
            gone: only_in(&old_findings, &new_findings),
            came: only_in(&new_findings, &old_findings),
            rows,
            omitted: ranked.len().saturating_sub(Self::MOST_ROWS),
            joint,
            weights,
        })
    }

    /// Every row that is known in both runs, for a differential flame graph: its frames, and its
    /// metric before and after. For rates, the first run is scaled to the length of the second.
    pub fn stacks(&self) -> impl Iterator<Item = (Vec<Name>, u64, u64)> + '_ {
        self.weights.iter().map(|&(group, before, after)| {
            let known = self.joint.values(group).filter(|&(_, id)| id != Dictionary::UNKNOWN);
            let frames = known.flat_map(|(dictionary, id)| dictionary.values.trail(id));
            (frames.map(Name::from).collect(), before, after)
        })
    }
}

/// Ids differ between runs, so names take their place.
fn without_ids(fields: &[Field]) -> Vec<Field> {
    let mut kept = Vec::new();
    for field in fields {
        let field = match field {
            Field::Pid | Field::Ppid => Field::Comm,
            Field::Tid => Field::Thread,
            other => *other,
        };
        if !kept.contains(&field) {
            kept.push(field);
        }
    }
    kept
}

fn only_in(these: &[Finding], those: &[Finding]) -> Vec<Finding> {
    let is_new =
        |it: &&Finding| !those.iter().any(|other| (other.id, &other.comm) == (it.id, &it.comm));
    these.iter().filter(is_new).cloned().collect()
}
