//! One page that works offline. The figures go in as JSON, and its script makes text of every name.

use std::collections::BTreeMap;
use std::io::Write;

use iortop_profile::{Cancel, Field, Metric, Name, Unit};
use serde::Serialize;

use super::d3::script_safe;
use super::flame::Flame;
use super::{ExportError, Job, colour, list};
use crate::about::lacks_field;

/// More would make the page slow to open.
const MAX_FRAMES: usize = 50_000;
const TABLE_ROWS: usize = 10;
const TABLES: [(&str, &[Field]); 4] = [
    ("Files", &[Field::Path]),
    ("Directories", &[Field::Dir]),
    ("Processes", &[Field::Comm, Field::Pid]),
    ("Syscalls", &[Field::Syscall]),
];

#[derive(Serialize)]
struct Page {
    context: Vec<String>,
    by: String,
    notes: Vec<String>,
    /// The index of the metric that the page opens with.
    metric: usize,
    metrics: Vec<Weights>,
    frames: Vec<Frame>,
    rows: usize,
    tables: Vec<Table>,
}

#[derive(Serialize)]
struct Weights {
    name: &'static str,
    unit: &'static str,
    /// Of the graph, which `--top` may have made less than that of the tables.
    root: u64,
    total: Option<u64>,
    /// For each frame, with those below it.
    frames: Vec<u64>,
}

/// Its depth, label and colour, and whether it continues the path of the frame above.
#[derive(Serialize)]
struct Frame(usize, String, String, bool);

#[derive(Serialize)]
struct Table {
    title: &'static str,
    /// The top rows by every metric together.
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    values: Vec<Option<u64>>,
    p99: Option<u64>,
}

pub(super) fn write(
    out: &mut dyn Write,
    job: &Job<'_>,
    flame: &Flame<'_>,
) -> Result<(), ExportError> {
    let data = script_safe(&page(job, flame)?)?;
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    Ok(write!(out, include_str!("page.html"), style = style, data = data, script = script)?)
}

fn page(job: &Job<'_>, flame: &Flame<'_>) -> Result<Page, ExportError> {
    let totals = job.profile.table(&job.query(&[]), &Cancel::default())?;
    let mut metrics: Vec<_> = flame.metrics.iter().map(|&m| weights(flame, m)).collect();
    for (weights, &metric) in metrics.iter_mut().zip(&flame.metrics) {
        weights.total = totals.totals().get(metric);
    }
    let mut notes = job.notes(flame);
    let shown = widest(&metrics, flame.frames.len());
    if shown.len() < flame.frames.len() && shown.len() == MAX_FRAMES {
        notes.push(format!("only the widest {MAX_FRAMES} frames are drawn; filter to see others"));
    }
    for weights in &mut metrics {
        weights.frames = shown.iter().map(|&index| weights.frames[index]).collect();
    }
    let frames = shown.iter().map(|&index| {
        let frame = &flame.frames[index];
        let [r, g, b] = colour::of_frame(frame.field, frame.label);
        let continues = frame.field.is_some_and(Field::is_of_path) && frame.label.starts_with(b"/");
        let label = Name::escape(frame.label, |_| false);
        Frame(frame.depth, label, format!("#{r:02x}{g:02x}{b:02x}"), continues)
    });
    let rows = job.export.top.unwrap_or(TABLE_ROWS);
    let mut tables = Vec::new();
    for (title, by) in TABLES.into_iter().filter(|(_, by)| !lacks_field(job.profile, by[0])) {
        tables.push(Table { title, rows: top_rows(job, by, &flame.metrics, rows)? });
    }
    if tables.is_empty() {
        let rows = top_rows(job, &[Field::Stack], &flame.metrics, rows)?;
        tables.push(Table { title: "Stacks", rows });
    }
    Ok(Page {
        context: job.context(),
        by: list(&job.by, " › "),
        notes,
        metric: flame.metrics.iter().position(|&metric| metric == job.metric).unwrap_or(0),
        metrics,
        frames: frames.collect(),
        rows,
        tables,
    })
}

fn weights(flame: &Flame<'_>, metric: Metric) -> Weights {
    let unit = match metric.unit() {
        Unit::Calls => "calls",
        Unit::Nanos => "nanos",
        Unit::Bytes => "bytes",
    };
    let frames = flame.totals(metric);
    let tops = flame.frames.iter().zip(&frames).filter(|(frame, _)| frame.depth == 0);
    let root = tops.fold(0, |sum: u64, (_, &total)| sum.saturating_add(total));
    Weights { name: metric.name(), unit, root, total: None, frames }
}

/// The frames with the largest share of any metric, in their order. A frame is never narrower than
/// one below it, and comes first among equals, so none is kept without those above it.
fn widest(metrics: &[Weights], frames: usize) -> Vec<usize> {
    let share = |index: usize| {
        let shares = metrics.iter().map(|m| m.frames[index] as f64 / m.root.max(1) as f64);
        shares.fold(0.0, f64::max)
    };
    let mut ranked: Vec<_> = (0..frames).map(|index| (share(index), index)).collect();
    ranked.retain(|&(share, _)| share > 0.0);
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut shown: Vec<_> = ranked.into_iter().take(MAX_FRAMES).map(|(_, index)| index).collect();
    shown.sort_unstable();
    shown
}

fn top_rows(
    job: &Job<'_>,
    by: &[Field],
    metrics: &[Metric],
    count: usize,
) -> Result<Vec<Row>, ExportError> {
    let mut table = job.profile.table(&job.query(by), &Cancel::default())?;
    let mut rows = BTreeMap::new();
    for &metric in metrics {
        table.sort(metric);
        for group in table.groups().take(count) {
            let mark = if group.deleted && by == [Field::Path] { " (deleted)" } else { "" };
            let name = list(&group.key, " ") + mark;
            let values = metrics.iter().map(|&metric| group.totals.get(metric)).collect();
            rows.insert(group.key, Row { name, values, p99: group.totals.get(Metric::P99) });
        }
    }
    Ok(rows.into_values().collect())
}
