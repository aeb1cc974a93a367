//! A diff as text. Less is better in every figure, so a fall is green and a rise red.

use std::io::{self, Write};

use iortop_profile::diff::Side;
use iortop_profile::model::{Cause, Metric, Totals};
use iortop_profile::query::{Column, ColumnKind};
use iortop_profile::words::{grouped, known, sign};
use iortop_profile::{Nanos, Unit};

use super::gather::Comparison;
use crate::rows::FIRST_EDITION;
use crate::text::{Grid, Ink, Tone, finding_title, paragraph};

/// One figure on both sides. `None` is unknown.
struct Pair {
    kind: ColumnKind,
    per_second: bool,
    sides: [Option<f64>; 2],
    /// The mark before each side's figure, where that is not exact.
    doubts: [&'static str; 2],
}

impl Pair {
    fn of(comparison: &Comparison, column: Column, totals: [Option<&Totals>; 2]) -> Self {
        let Comparison { diff, options, .. } = comparison;
        let per_second = options.rate && matches!(column.kind(), ColumnKind::Sum(_));
        let figure = |side: &Side, totals: Option<&Totals>| {
            let value = column.value(totals?)?;
            let elapsed = side.elapsed.filter(|elapsed| elapsed.0 > 0);
            Some(if per_second { value / elapsed?.seconds() } else { value })
        };
        let sides = [figure(&diff.before, totals[0]), figure(&diff.after, totals[1])];
        let doubts = totals.map(|totals| totals.map_or("", |totals| column.doubt(totals)));
        Self { kind: column.kind(), per_second, sides, doubts }
    }

    /// A time that each side has as a whole.
    fn of_time(comparison: &Comparison, time: impl Fn(&Side) -> Option<Nanos>) -> Self {
        let Comparison { diff, options, .. } = comparison;
        let figure = |side: &Side| {
            let elapsed = side.elapsed.filter(|elapsed| elapsed.0 > 0);
            Some(time(side)?.0 as f64 / if options.rate { elapsed?.seconds() } else { 1.0 })
        };
        let sides = [&diff.before, &diff.after].map(figure);
        Self {
            kind: ColumnKind::Sum(Unit::Nanos),
            per_second: options.rate,
            sides,
            doubts: [""; 2],
        }
    }

    fn show(&self, value: f64) -> String {
        self.kind.format(value) + if self.per_second && value != 0.0 { "/s" } else { "" }
    }

    /// Before, after, the change, and the change as a share or a factor.
    fn cells(&self) -> [String; 4] {
        let [before, after] = [0, 1].map(|side| {
            known(
                self.sides[side].map(|value| format!("{}{}", self.doubts[side], self.show(value))),
            )
        });
        let [Some(old), Some(new)] = self.sides else {
            return [before, after, "-".into(), "".into()];
        };
        let sign = sign(new - old);
        let relative = match new / old {
            _ if new == old => String::new(),
            _ if old == 0.0 => "new".into(),
            _ if new == 0.0 => "gone".into(),
            _ if old < 0.0 || new < 0.0 => String::new(),
            factor @ 10.0.. => format!("{factor:.0}x"),
            factor @ 2.0.. => format!("{factor:.1}x"),
            ..=0.1 => format!("1/{:.0}", old / new),
            factor => format!("{sign}{:.0}%", (factor - 1.0).abs() * 100.0),
        };
        let about = if self.doubts == [""; 2] { "" } else { "~" };
        [before, after, format!("{about}{sign}{}", self.show((new - old).abs())), relative]
    }

    /// A change of under a tenth gets no colour: two runs differ by a few percent in any case.
    fn tone(&self) -> Option<Tone> {
        match self.sides {
            [Some(old), Some(new)] if new - old > old.abs() / 10.0 => Some(Tone::Bad),
            [Some(old), Some(new)] if old - new > old.abs() / 10.0 => Some(Tone::Good),
            _ => None,
        }
    }
}

const HEADINGS: [&str; 4] = ["BEFORE", "AFTER", "CHANGE", ""];

impl Comparison {
    /// Writes it for people to read.
    pub fn write_text(&self, mut out: impl Write, ink: Ink) -> io::Result<()> {
        write(&mut out, self, ink)
    }
}

fn write(out: &mut dyn Write, comparison: &Comparison, ink: Ink) -> io::Result<()> {
    let diff = &comparison.diff;
    writeln!(out, "{}", ink.paint(Tone::Strong, "Totals"))?;
    totals(comparison).write(out, ink)?;
    for note in diff.notes() {
        writeln!(out, "\n{}", paragraph("Note: ", note))?;
    }

    if !diff.gone.is_empty() || !diff.came.is_empty() {
        writeln!(out, "\n{}", ink.paint(Tone::Strong, "Findings"))?;
    }
    for finding in &diff.gone {
        writeln!(out, "  {}  {}", ink.paint(Tone::Good, "gone"), finding_title(finding))?;
    }
    for finding in &diff.came {
        writeln!(out, "  {}   {}", ink.paint(Tone::Bad, "new"), finding_title(finding))?;
        writeln!(out, "{}", paragraph("        ", &finding.message))?;
    }

    let metric = comparison.options.metric;
    let changed: Vec<_> = diff.changed_rows().collect();
    if changed.is_empty() {
        let changed = if diff.open_rows() > 0 { "is known to have changed" } else { "changed" };
        return writeln!(out, "\nNo row {changed} in {}.", metric.label());
    }
    let mut title = format!("Changes in {}", metric.label());
    if changed.len() > comparison.top {
        let more =
            if changed.len() == diff.rows.len() && diff.omitted > 0 { " or more" } else { "" };
        title +=
            &format!(" (largest {} of {}{more})", comparison.top, grouped(changed.len() as u64));
    }
    writeln!(out, "\n{}", ink.paint(Tone::Strong, title))?;
    let names = diff.fields.iter().map(|field| field.heading());
    let mut grid =
        Grid::new(HEADINGS.into_iter().chain([Column::Metric(Metric::Count).heading()]), names);
    for row in changed.into_iter().take(comparison.top) {
        let totals = [row.before.as_ref(), row.after.as_ref()];
        let pair = |metric| Pair::of(comparison, Column::Metric(metric), totals);
        let [old, new, ..] = pair(Metric::Count).cells();
        let is_uncounted =
            diff.before.totals.has_only_waits() && diff.after.totals.has_only_waits();
        let calls = if metric == Metric::Count || is_uncounted {
            String::new()
        } else {
            format!("{old} -> {new}")
        };
        let key = row.key.iter().map(ToString::to_string);
        grid.row(pair(metric).tone(), pair(metric).cells().into_iter().chain([calls]).chain(key));
    }
    grid.write(out, ink)
}

fn totals(comparison: &Comparison) -> Grid {
    let sides = [&comparison.diff.before, &comparison.diff.after];
    let pair = |column| Pair::of(comparison, column, sides.map(|side| Some(&side.totals)));
    let mut grid = Grid::new(HEADINGS, [""]);
    let mut add = |pair: Pair, tone, caption: String, is_needed: bool| {
        if is_needed || pair.sides.iter().flatten().any(|side| *side != 0.0) {
            grid.row(tone, pair.cells().into_iter().chain([caption]));
        }
    };
    let elapsed = Pair {
        kind: ColumnKind::Level(Unit::Nanos),
        per_second: false,
        sides: sides.map(|side| side.elapsed.map(|elapsed| elapsed.0 as f64)),
        doubts: [""; 2],
    };
    // Rates are asked for when the lengths differ, so that is neither good nor bad.
    let tone = elapsed.tone().filter(|_| !comparison.options.rate);
    add(elapsed, tone, "elapsed".into(), false);
    for (column, caption) in total_lines() {
        let is_calls = column == Column::Metric(Metric::Count);
        add(pair(column), pair(column).tone(), caption, is_calls);
        for &cause in Cause::ALL.iter().filter(|_| column == Column::Metric(Metric::Time)) {
            let time = |Side { totals, is_waits_only, .. }: &Side| {
                let is_known = !(*is_waits_only && cause == Cause::Cpu);
                totals.causes.main().filter(|_| is_known).map(|_| totals.causes.get(cause))
            };
            let pair = Pair::of_time(comparison, time);
            let tone = pair.tone();
            add(pair, tone, format!("  {cause}"), false);
        }
    }
    let cpu = Pair::of_time(comparison, |side| side.cpu);
    let tone = cpu.tone();
    add(cpu, tone, "CPU time".into(), false);
    grid
}

/// The totals that are compared, with their captions: a choice of the first edition's metrics, in
/// their released order, and then every later metric.
fn total_lines() -> Vec<(Column, String)> {
    use Metric::{Count, DiskRead, DiskWrite, Errors, P99, Read, Syncs, Time, Write};
    let line = |metric: Metric| (Column::Metric(metric), metric.caption().to_owned());
    let mut lines = Vec::from([Time, Count, Syncs, Errors].map(line));
    lines.extend(
        [Column::Failures, Column::Misses].map(|part| (part, format!("  {}", part.name()))),
    );
    lines.extend([Read, Write, DiskRead, DiskWrite, P99].map(line));
    lines.extend(Metric::ALL.iter().copied().filter(|it| it.edition() > FIRST_EDITION).map(line));
    lines
}
