//! A row for each group.

use std::collections::HashMap;
use std::io::Write;

use iortop_profile::model::{Field, Metric};
use iortop_profile::{Cancel, Span, Value};

use super::{ExportError, Job};
use crate::about;
use crate::rows::{Cell, Kind, RowFormat, RowWriter};
use crate::text::list;

pub(super) fn write(
    out: &mut dyn Write,
    job: &Job<'_>,
    format: RowFormat,
) -> Result<(), ExportError> {
    if job.export.top.is_some() {
        job.check_metric()?;
    }
    // Files from many hosts make one table only if each has the same columns and names its host.
    let for_fleet = matches!(format, RowFormat::Parquet);
    let mut by = Vec::new();
    for field in job.by.iter().chain(for_fleet.then_some(&Field::Host)) {
        if !by.contains(field) {
            by.push(*field);
        }
    }
    let fields = if for_fleet { Field::ALL.to_vec() } else { by.clone() };
    let position = |wanted| by.iter().position(|&field| field == wanted);
    let positions: Vec<_> = fields.iter().map(|&field| position(field)).collect();
    let spans = position(Field::Host).filter(|_| for_fleet).map(|at| (at, spans_by_host(job)));

    let mut columns = Vec::new();
    if spans.is_some() {
        columns.extend([("start_time", Kind::Time), ("end_time", Kind::Time)]);
    }
    let kind = |field: &Field| if field.is_number() { Kind::Number } else { Kind::Text };
    columns.extend(fields.iter().map(|field| (field.name(), kind(field))));
    columns.extend(columns_of(Metric::column).map(|(_, name)| (name, Kind::Number)));
    columns.extend(columns_of(Metric::partial_column).map(|(_, name)| (name, Kind::Flag)));

    let mut table = job.profile.table(&job.query(&by), &Cancel::default())?;
    table.sort(job.metric);
    let mut rows = RowWriter::new(out, format, columns)?;
    for group in table.groups().take(job.export.top.unwrap_or(usize::MAX)) {
        let mut cells = Vec::new();
        if let Some((host, spans)) = &spans {
            cells.extend(match spans.get(&group.key[*host]) {
                Some(span) => [Cell::Time(span.start), Cell::Time(span.end)],
                None => [Cell::Unknown, Cell::Unknown],
            });
        }
        cells.extend(
            positions.iter().map(|at| at.map_or(Cell::Unknown, |at| (&group.key[at]).into())),
        );
        cells.extend(
            columns_of(Metric::column).map(|(metric, _)| Cell::number(group.totals.get(metric))),
        );
        let is_partial = |(metric, _)| Cell::Flag(group.totals.is_partial(metric));
        cells.extend(columns_of(Metric::partial_column).map(is_partial));
        rows.write(out, cells)?;
    }
    let about = [
        ("iortop.by", list(&by, ",")),
        ("iortop.lost", job.profile.overview(job.export.span).lost.to_string()),
        ("iortop.notes", about::notes(job.profile).join("\n")),
    ];
    Ok(rows.finish(out, &about)?)
}

fn spans_by_host(job: &Job<'_>) -> HashMap<Value, Span> {
    let mut spans = HashMap::new();
    for segment in job.profile.within(job.export.span).filter(|it| it.span() != Span::default()) {
        let host = segment.source().host.clone().map_or(Value::Unknown, Value::Text);
        let span = spans.entry(host).or_insert(segment.span());
        *span = span.union(segment.span());
    }
    spans
}

fn columns_of(
    name: fn(Metric) -> Option<&'static str>,
) -> impl Iterator<Item = (Metric, &'static str)> {
    Metric::ALL.iter().filter_map(move |&metric| Some((metric, name(metric)?)))
}
