//! A diff as one JSON object.

use std::io::{self, Write};

use serde::Serialize;

use super::gather::Comparison;
use crate::json::{self, Figures, FindingObject, GroupKey};

#[derive(Serialize)]
struct Document<'a> {
    before: SideObject<'a>,
    after: SideObject<'a>,
    findings_gone: Vec<FindingObject<'a>>,
    findings_new: Vec<FindingObject<'a>>,
    metric: &'static str,
    rate: bool,
    rows: Vec<ChangeObject<'a>>,
    rows_not_comparable: usize,
    notes: &'a [String],
}

#[derive(Serialize)]
struct SideObject<'a> {
    duration_ns: Option<u64>,
    lost: u64,
    totals: Figures<'a>,
    cpu_ns: Option<u64>,
}

#[derive(Serialize)]
struct ChangeObject<'a> {
    #[serde(flatten)]
    key: GroupKey<'a>,
    change: Option<f64>,
    before: Option<Figures<'a>>,
    after: Option<Figures<'a>>,
}

impl Comparison {
    /// Writes it as one JSON object.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let Self { diff, options, top } = self;
        let [before, after] = [&diff.before, &diff.after].map(|side| SideObject {
            duration_ns: side.elapsed.map(|elapsed| elapsed.0),
            lost: side.lost,
            totals: Figures(&side.totals),
            cpu_ns: side.cpu.map(|cpu| cpu.0),
        });
        let rows = diff.rows.iter().take(*top).map(|row| ChangeObject {
            key: GroupKey(&diff.fields, &row.key),
            change: row.delta,
            before: row.before.as_ref().map(Figures),
            after: row.after.as_ref().map(Figures),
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
