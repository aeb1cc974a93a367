//! A diff as one JSON object.

use std::io::{self, Write};

use serde::Serialize;

use super::gather::Comparison;
use crate::json::{self, Columns, Found, Key};

#[derive(Serialize)]
struct Document<'a> {
    before: Side<'a>,
    after: Side<'a>,
    findings_gone: Vec<Found<'a>>,
    findings_new: Vec<Found<'a>>,
    metric: &'static str,
    rate: bool,
    rows: Vec<Row<'a>>,
    rows_not_comparable: usize,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Side<'a> {
    duration_ns: Option<u64>,
    lost: u64,
    totals: Columns<'a>,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    key: Key<'a>,
    change: Option<f64>,
    before: Option<Columns<'a>>,
    after: Option<Columns<'a>>,
}

impl Comparison {
    /// Writes it as one JSON object.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let Self { diff, options, top } = self;
        let [before, after] = [&diff.before, &diff.after].map(|side| Side {
            duration_ns: side.elapsed.map(|elapsed| elapsed.0),
            lost: side.lost,
            totals: Columns(&side.totals),
        });
        let rows = diff.rows.iter().take(*top).map(|row| Row {
            key: Key(&diff.fields, &row.key),
            change: row.delta,
            before: row.before.as_ref().map(Columns),
            after: row.after.as_ref().map(Columns),
        });
        let document = Document {
            before,
            after,
            findings_gone: json::findings(&diff.gone),
            findings_new: json::findings(&diff.came),
            metric: options.metric.name(),
            rate: options.rate,
            rows: rows.collect(),
            rows_not_comparable: diff.open_rows(),
            notes: diff.notes(),
        };
        json::write(out, &document)
    }
}
