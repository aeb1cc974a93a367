//! A diff as text. Less is better in every figure, so a fall is green and a rise red.

use std::io::{self, Write};

use iortop_profile::diff::{Diff, DiffOptions, Side};
use iortop_profile::model::{Metric, Totals};
use iortop_profile::words::{grouped, known};
use iortop_profile::{Nanos, Unit, build};

use super::gather::Comparison;
use crate::text::{Grid, Ink, Tone, finding_title, paragraph};

const TOTALS: [(Metric, &str); 9] = [
    (Metric::Time, "time in calls"),
    (Metric::Count, "calls"),
    (Metric::Syncs, "syncs"),
    (Metric::Errors, "failed calls"),
    (Metric::Read, "read"),
    (Metric::Write, "written"),
    (Metric::DiskRead, "read from disk"),
    (Metric::DiskWrite, "written to disk"),
    (Metric::P99, "p99 latency"),
];

type Count = fn(&Totals) -> Option<u64>;
const FAILED: [(Count, &str); 2] =
    [(Totals::failures, "  errors"), (|totals| totals.misses, "  misses")];

/// One figure on both sides. `None` is unknown.
struct Pair {
    unit: Unit,
    per_second: bool,
    sides: [Option<f64>; 2],
    /// Which sides are lower bounds.
    partial: [bool; 2],
}

impl Pair {
    fn of(comparison: &Comparison, metric: Metric, totals: [Option<&Totals>; 2]) -> Self {
        let options = build!(DiffOptions { metric, ..comparison.options });
        let (Diff { before, after, .. }, [old, new]) = (&comparison.diff, totals);
        let sides =
            [(before, old), (after, new)].map(|(side, totals)| side.figure(totals?, options));
        let per_second = options.rate && metric.is_additive();
        let partial = totals.map(|totals| totals.is_some_and(|it| it.is_partial(metric)));
        Self { unit: metric.unit(), per_second, sides, partial }
    }

    fn show(&self, value: f64) -> String {
        if self.per_second {
            // In thousandths, so that a rate below 1 survives.
            let rate = self
                .unit
                .format_rate((value * 1000.0).ceil() as u64, Nanos(1000 * Nanos::SECOND.0));
            return if value == 0.0 { "0".into() } else { rate + "/s" };
        }
        if value == 0.0 { "0".into() } else { self.unit.format(value as u64) }
    }

    /// Before, after, the change, and the change as a share or a factor.
    fn cells(&self) -> [String; 4] {
        let [before, after] = [0, 1].map(|side| {
            let at_least = if self.partial[side] { "≥" } else { "" };
            known(self.sides[side].map(|value| format!("{at_least}{}", self.show(value))))
        });
        let [Some(old), Some(new)] = self.sides else {
            return [before, after, "-".into(), "".into()];
        };
        let sign = if new > old {
            "+"
        } else if new < old {
            "-"
        } else {
            ""
        };
        let relative = match new / old {
            _ if new == old => String::new(),
            _ if old == 0.0 => "new".into(),
            _ if new == 0.0 => "gone".into(),
            factor @ 10.0.. => format!("{factor:.0}x"),
            factor @ 2.0.. => format!("{factor:.1}x"),
            ..=0.1 => format!("1/{:.0}", old / new),
            factor => format!("{sign}{:.0}%", (factor - 1.0).abs() * 100.0),
        };
        let about = if self.partial.contains(&true) { "~" } else { "" };
        [before, after, format!("{about}{sign}{}", self.show((new - old).abs())), relative]
    }

    /// Two runs differ by a few percent in any case.
    fn tone(&self) -> Option<Tone> {
        match self.sides {
            [Some(old), Some(new)] if new > old * 1.1 => Some(Tone::Bad),
            [Some(old), Some(new)] if new < old * 0.9 => Some(Tone::Good),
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
    let names = diff.fields.iter().map(|field| field.name().to_uppercase());
    let mut grid = Grid::new(HEADINGS.into_iter().chain(["CALLS"]), names);
    for row in changed.into_iter().take(comparison.top) {
        let pair = |metric| Pair::of(comparison, metric, [row.before.as_ref(), row.after.as_ref()]);
        let [old, new, ..] = pair(Metric::Count).cells();
        let calls = if metric == Metric::Count { String::new() } else { format!("{old} -> {new}") };
        let key = row.key.iter().map(ToString::to_string);
        grid.row(pair(metric).tone(), pair(metric).cells().into_iter().chain([calls]).chain(key));
    }
    grid.write(out, ink)
}

fn totals(comparison: &Comparison) -> Grid {
    let sides = [&comparison.diff.before, &comparison.diff.after];
    let elapsed = sides.map(|side| side.elapsed.map(|elapsed| elapsed.0 as f64));
    let elapsed =
        Pair { unit: Unit::Nanos, per_second: false, sides: elapsed, partial: [false; 2] };
    let mut pairs = Vec::new();
    for (metric, label) in TOTALS {
        let pair = |totals: [&Totals; 2]| Pair::of(comparison, metric, totals.map(Some));
        pairs.push((pair(sides.map(|side| &side.totals)), label));
        if metric == Metric::Errors {
            // The two kinds of failed call, as the screen and `report` name them.
            for (count, label) in FAILED {
                let only = |side: &Side| build!(Totals { errors: count(&side.totals) });
                pairs.push((pair(sides.map(only).each_ref()), label));
            }
        }
    }
    let mut grid = Grid::new(HEADINGS, [""]);
    for (pair, label) in [(elapsed, "elapsed")].into_iter().chain(pairs) {
        if label == "calls" || pair.sides.iter().any(|side| *side > Some(0.0)) {
            // With --rate, the lengths of the recordings are no verdict.
            let tone = pair.tone().filter(|_| label != "elapsed" || !comparison.options.rate);
            grid.row(tone, pair.cells().into_iter().chain([label.into()]));
        }
    }
    grid
}
