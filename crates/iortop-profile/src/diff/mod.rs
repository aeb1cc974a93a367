//! What got better or worse between two runs, which differ in pids, temporary names and length.

mod doubt;
mod generated;
mod joint;
mod run;

use self::joint::{Joint, Part};
use self::run::Run;
use crate::findings::Finding;
use crate::model::{Field, Metric, Profile, Totals};
use crate::query::{Dictionary, Query};
use crate::store::narrow;
use crate::{Cancel, Cancelled, Detail, Name, Nanos, Value};

const MIXED: &str = "one run was recorded with --waits-only, so its time is only the time asleep and \
    its latencies are those of sleeps; the time off the CPU compares best";

/// How two runs are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiffOptions {
    /// What the rows are ranked by.
    pub metric: Metric,
    /// Compare figures per second, and not totals.
    pub rate: bool,
}

impl Default for DiffOptions {
    fn default() -> Self {
        Self { metric: Metric::Time, rate: false }
    }
}

/// One of the two runs as a whole.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Side {
    /// The time during which it was recorded.
    pub elapsed: Option<Nanos>,
    /// The figures of all its rows.
    pub totals: Totals,
    /// How many calls are in no figure.
    pub lost: u64,
    /// The most that any of its segments has given up.
    pub detail: Detail,
    /// The CPU time of the processes that made its calls.
    pub cpu: Option<Nanos>,
    /// Whether only its waits were recorded, so that its time leaves out that on the CPU.
    pub is_waits_only: bool,
}

/// One row in both runs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// A value for each of [`Diff::fields`]; a `*` stands for the made-up part of a name.
    pub key: Vec<Value>,
    /// Zeros if the run did not have it; `None` if that is not known. Where detail was folded,
    /// these are the calls that kept their name.
    pub before: Option<Totals>,
    /// The same for the second run.
    pub after: Option<Totals>,
    /// After less before, in the metric's unit, or that per second. `None` also if folded detail
    /// could explain the difference, or hide one.
    pub delta: Option<f64>,
}

/// Two profiles, compared row by row.
#[derive(Debug)]
pub struct Diff {
    /// The query's fields, with `comm` or `thread` in the place of a process's or thread's id.
    pub fields: Vec<Field>,
    /// The first run.
    pub before: Side,
    /// The second run.
    pub after: Side,
    /// The findings of only the first run.
    pub gone: Vec<Finding>,
    /// The findings of only the second run.
    pub came: Vec<Finding>,
    /// Most changed first and unknown last; at most [`Diff::MOST_ROWS`], and fewer if their names
    /// are very long.
    pub rows: Vec<Change>,
    /// How many more rows there are.
    pub omitted: usize,
    /// For each of `rows`, whether it is one of those that folded detail leaves open.
    is_open: Vec<bool>,
    open_rows: usize,
    notes: Vec<String>,
    joint: Joint,
    /// For each joint group whose metric both runs know: the metric, at the second run's length.
    weights: Vec<(u32, u64, u64)>,
}

impl Side {
    /// `metric` of some of this run's totals as a diff compares it.
    pub fn figure(&self, totals: &Totals, options: DiffOptions) -> Option<f64> {
        self.scaled(totals.net(options.metric)?, options)
    }

    fn scaled(&self, value: i128, DiffOptions { metric, rate }: DiffOptions) -> Option<f64> {
        let value = value as f64;
        if !rate || !metric.is_additive() {
            return Some(value);
        }
        Some(value / self.elapsed.filter(|elapsed| elapsed.0 > 0)?.seconds())
    }
}

/// One joint group, compared.
struct Comparison {
    /// Without its key.
    change: Change,
    /// What each run has under the group's own name.
    figures: Option<(f64, f64)>,
    /// Folded detail leaves open whether it has changed.
    is_open: bool,
    /// What it is ranked by: the size of the change, or -1 if that is unknown.
    size: f64,
}

impl Comparison {
    fn of(joint: &Joint, parts: &[Part<'_>; 2], group: u32, options: DiffOptions) -> Self {
        let doubts = parts.each_ref().map(|part| part.doubt(joint, group));
        let mut totals = parts.each_ref().map(|part| part.totals(group));
        // The least that the true figure can be, the figure as it is, and the most.
        let ranges = [0, 1].map(|at| {
            let (own, [over, under]) = (totals[at].as_ref()?.net(options.metric)?, doubts[at]);
            let scaled = |value| parts[at].run.side.scaled(value, options);
            let (over, under) = (i128::from(over), i128::from(under));
            let range = match options.metric.is_signed() {
                // What was folded can have gone either way.
                true => [own - over - under, own, own + over + under],
                false => [(own - over).max(0), own, own + under],
            };
            Some([scaled(range[0])?, scaled(range[1])?, scaled(range[2])?])
        });
        let ranges = ranges[0].zip(ranges[1]);
        let certain = ranges.map_or(0.0, |(old, new)| (new[0] - old[2]).max(old[0] - new[2]));
        // Calls that are added or taken away can move a percentile either way.
        let is_open = doubts != [[0; 2]; 2] && (certain <= 0.0 || !options.metric.is_additive());
        for at in [0, 1] {
            totals[at].take_if(|_| !parts[at].has(group) && doubts[at][1] > 0);
        }
        let [before, after] = totals;
        let figures = ranges.map(|(old, new)| (old[1], new[1]));
        let difference = figures.filter(|_| !is_open).map(|(old, new)| new - old);
        let delta = difference.filter(|_| before.is_some() && after.is_some());
        let change = Change { key: Vec::new(), before, after, delta };
        Self { change, figures, is_open, size: difference.map_or(-1.0, f64::abs) }
    }
}

impl Diff {
    /// The most rows that it spells out.
    pub const MOST_ROWS: usize = 10_000;
    /// The memory for the names of [`Self::rows`].
    const MOST_SPELLED: usize = 16 << 20;

    /// Both runs are grouped by the first query's fields.
    pub fn new(
        before: (&Profile, &Query),
        after: (&Profile, &Query),
        options: DiffOptions,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let fields = without_ids(&before.1.by);
        let run = |profile, query: &Query| {
            Run::new(
                profile,
                &Query { by: fields.clone(), ..query.clone() },
                options.metric,
                cancel,
            )
        };
        let (old, new) = (run(before.0, before.1)?, run(after.0, after.1)?);
        let (mut joint, parts) = Joint::new([&old, &new]);

        let is_per_second = options.rate && options.metric.is_additive();
        let scale = new.side.elapsed.filter(|_| is_per_second).map_or(1.0, Nanos::seconds);
        let (mut ranked, mut weights, mut open_rows) = (Vec::new(), Vec::new(), 0);
        for group in 0..narrow(joint.len()) {
            cancel.check()?;
            let Comparison { figures, is_open, size, .. } =
                Comparison::of(&joint, &parts, group, options);
            ranked.push((size, group));
            open_rows += usize::from(is_open);
            if let Some((old, new)) = figures {
                let group = if is_open { joint.other_for(group, &parts) } else { group };
                let weight = |figure: f64| (figure * scale).round() as u64;
                weights.push((group, weight(old), weight(new)));
            }
        }
        let by_key = |a, b| joint.ranks(a).cmp(joint.ranks(b));
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| by_key(a.1, b.1)));
        weights.sort_unstable_by_key(|weight| weight.0);
        weights.dedup_by(|next, sum| {
            let is_same = next.0 == sum.0;
            if is_same {
                (sum.1, sum.2) = (sum.1.saturating_add(next.1), sum.2.saturating_add(next.2));
            }
            is_same
        });

        let (mut rows, mut is_open, mut spelled) = (Vec::new(), Vec::new(), 0);
        for &(_, group) in ranked.iter().take(Self::MOST_ROWS) {
            let (comparison, key) =
                (Comparison::of(&joint, &parts, group, options), joint.key(group));
            spelled += key.iter().map(Value::memory).sum::<usize>();
            rows.push(Change { key, ..comparison.change });
            is_open.push(comparison.is_open);
            if spelled > Self::MOST_SPELLED {
                break;
            }
        }

        let mut open_findings = 0;
        let [gone, came] = [(&old, &new), (&new, &old)].map(|(this, other)| {
            let mut only = only_in(&this.findings, &other.findings);
            only.retain(|it| !other.side.is_waits_only || it.id.needs_only_waits());
            let is_open = |it: &mut Finding| this.cannot_judge(it) || other.cannot_judge(it);
            open_findings += only.extract_if(.., is_open).count();
            only
        });
        Ok(Self {
            notes: notes([&old, &new], options.metric, open_rows, open_findings),
            fields,
            before: old.side.clone(),
            after: new.side.clone(),
            gone,
            came,
            omitted: ranked.len() - rows.len(),
            rows,
            is_open,
            open_rows,
            joint,
            weights,
        })
    }

    /// Those of [`Self::rows`] that did not stay the same, less the [open](Self::open_rows) ones.
    pub fn changed_rows(&self) -> impl Iterator<Item = &Change> {
        let rows = self.rows.iter().zip(&self.is_open);
        rows.filter(|(row, is_open)| row.delta != Some(0.0) && !**is_open).map(|(row, _)| row)
    }

    /// How many rows may or may not have changed, as folded detail could explain what they show.
    pub fn open_rows(&self) -> usize {
        self.open_rows
    }

    /// What a reader of the comparison must be told, as inert text.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The rows whose metric both runs know, for a differential flame graph: the frames of each,
    /// and its metric before and after. The [open](Self::open_rows) rows are summed up in `[other]`
    /// frames. For rates, the first run is scaled to the length of the second.
    pub fn stacks(&self) -> impl Iterator<Item = (Vec<Name>, u64, u64)> + '_ {
        self.weights.iter().map(|weight| self.stack(weight))
    }

    /// The same in the order of their keys, in which those that start alike are neighbours.
    pub fn sorted_stacks(&self) -> impl Iterator<Item = (Vec<Name>, u64, u64)> + '_ {
        let mut order: Vec<_> = self.weights.iter().collect();
        order.sort_unstable_by(|a, b| self.joint.ranks(a.0).cmp(self.joint.ranks(b.0)));
        order.into_iter().map(|weight| self.stack(weight))
    }

    fn stack(&self, &(group, before, after): &(u32, u64, u64)) -> (Vec<Name>, u64, u64) {
        let known = self.joint.values(group).filter(|&(_, id)| id != Dictionary::UNKNOWN);
        let frames = known.flat_map(|(dictionary, id)| dictionary.values.trail(id));
        (frames.map(Name::from).collect(), before, after)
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

fn notes(
    runs: [&Run<'_>; 2],
    metric: Metric,
    open_rows: usize,
    open_findings: usize,
) -> Vec<String> {
    let [old, new] = runs.map(|run| run.side.totals.get(Metric::DiskWrite));
    let mut notes = Vec::new();
    for (name, run) in ["before", "after"].into_iter().zip(runs) {
        let own = [run.dirty_note().filter(|_| old != new), run.slack_note(metric)];
        notes.extend(own.into_iter().flatten().map(|note| format!("{name}: {note}")));
    }
    if runs[0].side.is_waits_only != runs[1].side.is_waits_only {
        notes.push(MIXED.into());
    }
    for (count, what) in [(open_rows, "row"), (open_findings, "finding")] {
        notes.extend((count > 0).then(|| {
            format!(
                "{} cannot be compared: calls that lost their names, to fit in \
                 memory or under overload, could explain any change; a larger --max-memory folds less",
crate::words::counted(count as u64, what)
            )
        }));
    }
    notes
}
