//! One page that works offline. The figures go in as JSON, and its script makes text of every name.

mod incident;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::Write;

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::{Column, Group};
use iortop_profile::words::plural;
use iortop_profile::{Cancel, Count, Name, Unit};
use serde::Serialize;

use self::incident::Incident;
use super::d3::script_safe;
use super::error::ExportError;
use super::resolved::ResolvedExport;
use crate::flame::{Flame, colour};
use crate::text::list;

/// More would make the page slow to open.
const MAX_FRAMES: usize = 50_000;
/// The most text in the labels of its frames.
const MAX_TEXT: usize = 4 << 20;
const TABLE_ROWS: usize = 10;
/// What the tables show whichever metric is chosen.
const BESIDE: [Metric; 2] = [Metric::Count, Metric::Time];
const LATENCY: Metric = Metric::P99;
const TABLES: [(&str, &[Field]); 4] = [
    ("Files", &[Field::Path]),
    ("Directories", &[Field::Dir]),
    ("Processes", &[Field::Comm, Field::Pid]),
    ("Syscalls", &[Field::Syscall]),
];

#[derive(Serialize)]
struct Page {
    context: Vec<String>,
    /// The failed calls as the screen and `report` give them: `2 errors` and `5 misses`.
    failed: Vec<String>,
    by: String,
    notes: Vec<String>,
    /// The index of the metric that the page opens with.
    metric: usize,
    metrics: Vec<Weights>,
    /// The indexes of the metrics that tables show beside the chosen one.
    beside: Vec<usize>,
    /// The label of the last column of the tables.
    latency: &'static str,
    frames: Vec<PageFrame>,
    rows: usize,
    tables: Vec<PageTable>,
    incident: Incident,
}

#[derive(Serialize)]
struct Weights {
    name: &'static str,
    label: &'static str,
    unit: &'static str,
    /// Of the graph, which `--top` may have made less than that of the tables.
    root: u64,
    total: Option<i128>,
    /// For each frame, with those below it.
    frames: Vec<u64>,
}

/// Its depth, label and colour, and whether it continues the path of the frame above.
#[derive(Serialize)]
struct PageFrame(usize, String, String, bool);

#[derive(Serialize)]
struct PageTable {
    title: &'static str,
    /// The top rows by every metric together.
    rows: Vec<PageRow>,
}

#[derive(Serialize)]
struct PageRow {
    name: String,
    values: Vec<Option<i128>>,
    latency: Option<u64>,
}

pub(super) fn write(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    flame: &Flame<'_>,
) -> Result<(), ExportError> {
    let data = script_safe(&page(export, flame)?)?;
    let style = include_str!("page.css");
    let script = concat!(include_str!("page.js"), include_str!("incident.js"));
    Ok(write!(out, include_str!("page.html"), style = style, data = data, script = script)?)
}

fn page(export: &ResolvedExport<'_>, flame: &Flame<'_>) -> Result<Page, ExportError> {
    let totals = export.profile.totals(&export.query(&[]), &Cancel::default())?;
    let mut notes = export.notes(flame);
    let mut shown = widest_first(flame);
    let mut text = 0;
    let fits = |&&index: &&usize| {
        text += Name::escape(flame.frames[index].label(), |_| false).len();
        text <= MAX_TEXT
    };
    let most = shown.iter().take(MAX_FRAMES).take_while(fits).count();
    if shown.len() > most {
        shown.truncate(most);
        notes.push(format!("only the widest {most} frames are drawn; filter to see others"));
    }
    shown.sort_unstable();
    let weights = |&metric: &Metric| {
        let (root, frames) = weigh(flame, metric);
        let unit = match metric.unit() {
            Unit::Calls => "calls",
            Unit::Nanos => "nanos",
            Unit::Bytes => "bytes",
        };
        let frames = shown.iter().map(|&index| frames[index]).collect();
        let total = totals.net(metric);
        Weights { name: metric.name(), label: metric.label(), unit, root, total, frames }
    };
    let frames = shown.iter().map(|&index| {
        let frame = &flame.frames[index];
        let colour = colour::hex(colour::of_frame(frame.field(), frame.label()));
        let continues =
            frame.field().is_some_and(Field::has_components) && frame.label().starts_with(b"/");
        let label = Name::escape(frame.label(), |_| false);
        PageFrame(frame.depth(), label, colour, continues)
    });
    let rows = export.options.top.unwrap_or(TABLE_ROWS);
    let mut tables = Vec::new();
    for (title, by) in TABLES.into_iter().filter(|(_, by)| export.profile.records_field(by[0])) {
        tables.push(PageTable { title, rows: top_rows(export, by, &flame.metrics, rows)? });
    }
    if tables.is_empty() {
        let rows = top_rows(export, &[Field::Stack], &flame.metrics, rows)?;
        tables.push(PageTable { title: "Stacks", rows });
    }
    let failed = totals.failures().zip(totals.misses);
    let failed = failed.filter(|&it| it != (0, 0)).map(|(errors, misses)| {
        [(errors, "error"), (misses, "miss")]
            .map(|(count, noun)| format!("{} {}", Count(count), plural(count, noun)))
    });
    let index_of = |wanted| flame.metrics.iter().position(|&metric| metric == wanted);
    Ok(Page {
        context: export.context(),
        failed: failed.map(Vec::from).unwrap_or_default(),
        by: list(&export.by, " › "),
        notes,
        metric: index_of(export.metric).unwrap_or(0),
        metrics: flame.metrics.iter().map(weights).collect(),
        beside: BESIDE.into_iter().filter_map(index_of).collect(),
        latency: LATENCY.label(),
        frames: frames.collect(),
        rows,
        tables,
        incident: Incident::new(export, &totals, rows)?,
    })
}

/// The weight of the root, and of each frame.
fn weigh(flame: &Flame<'_>, metric: Metric) -> (u64, Vec<u64>) {
    let frames = flame.totals(metric);
    let tops = flame.frames.iter().zip(&frames).filter(|(frame, _)| frame.depth() == 0);
    (tops.fold(0, |sum, (_, &total)| sum.saturating_add(total)), frames)
}

/// The frames that weigh anything, by their largest share of any metric. A frame is never narrower
/// than one below it, and comes first among equals, so any start of this list is a tree.
fn widest_first(flame: &Flame<'_>) -> Vec<usize> {
    let mut shares = vec![0f32; flame.frames.len()];
    for &metric in &flame.metrics {
        let (root, frames) = weigh(flame, metric);
        for (share, weight) in shares.iter_mut().zip(frames) {
            *share = share.max(weight as f32 / root.max(1) as f32);
        }
    }
    let mut order: Vec<_> = (0..shares.len()).filter(|&index| shares[index] > 0.0).collect();
    order.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    order
}

fn top_rows(
    export: &ResolvedExport<'_>,
    by: &[Field],
    metrics: &[Metric],
    count: usize,
) -> Result<Vec<PageRow>, ExportError> {
    let table = export.profile.table(&export.query(by), &Cancel::default())?;
    let mut chosen = BTreeSet::new();
    for &metric in metrics {
        let (column, nothing) = (Column::Metric(metric), u64::from(metric.is_signed()) << 63);
        let figure = |index| table.figure(index, column).filter(|&it| it > nothing);
        let ranked = (0..table.len()).filter_map(|index| Some((Reverse(figure(index)?), index)));
        let mut ranked: Vec<_> = ranked.collect();
        if ranked.len() > count {
            ranked.select_nth_unstable(count);
        }
        chosen.extend(ranked.into_iter().take(count).map(|(_, index)| index));
    }
    let row = |index| {
        let Group { key, totals, deleted, .. } = table.group(index);
        let mark = if deleted && by == [Field::Path] { " (deleted)" } else { "" };
        let values = metrics.iter().map(|&metric| totals.net(metric)).collect();
        PageRow { name: list(&key, " ") + mark, values, latency: totals.get(LATENCY) }
    };
    Ok(chosen.into_iter().map(row).collect())
}
