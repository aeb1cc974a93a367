//! A row for each group.

use std::collections::HashMap;
use std::io::Write;

use iortop_profile::model::Field;
use iortop_profile::{Cancel, Span, Timestamp, Value};

use super::error::ExportError;
use super::notes::notes;
use super::resolved::ResolvedExport;
use crate::rows::{Cell, Column, Figure, Kind, RowFormat, RowWriter};
use crate::text::list;

#[derive(Clone, Copy)]
enum Content {
    /// An end of the time that the row's host was recorded for.
    HostTime(fn(&Span) -> Timestamp),
    /// The value at this place in the group's key; `None` for a field that it is not grouped by.
    Key(Option<usize>),
    Figure(Figure),
}

pub(super) fn write(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    format: RowFormat,
) -> Result<(), ExportError> {
    if export.options.top.is_some() {
        export.check_metric()?;
    }
    // Files from many hosts make one table only if each has the same columns and names its host.
    let for_fleet = format == RowFormat::Parquet;
    let mut by = Vec::new();
    for field in export.by.iter().chain(for_fleet.then_some(&Field::Host)) {
        if !by.contains(field) {
            by.push(*field);
        }
    }
    let position = |wanted| by.iter().position(|&field| field == wanted);
    let key = |&field: &Field| Column::of_field(field, Content::Key(position(field)));
    let (mut columns, mut spans) = (Vec::new(), HashMap::new());
    if for_fleet {
        spans = spans_by_host(export);
        columns.push(Column::new("start_time", Kind::Time, Content::HostTime(|span| span.start)));
        columns.push(Column::new("end_time", Kind::Time, Content::HostTime(|span| span.end)));
        columns.extend(Field::ALL.iter().map(key));
    } else {
        // The fields that were asked for come first, however new they are.
        columns.extend(by.iter().map(|field| Column { edition: 0, ..key(field) }));
    }
    columns.extend(Figure::columns(Content::Figure));

    let mut table = export.profile.table(&export.query(&by), &Cancel::default())?;
    table.sort(export.metric);
    let mut rows = RowWriter::new(out, format, columns)?;
    for group in table.groups().take(export.options.top.unwrap_or(usize::MAX)) {
        let span = position(Field::Host).and_then(|at| spans.get(&group.key[at]));
        rows.write(out, |content| match content {
            Content::HostTime(end) => span.map(end).map_or(Cell::Unknown, Cell::Time),
            Content::Key(at) => at.map_or(Cell::Unknown, |at| (&group.key[at]).into()),
            Content::Figure(figure) => figure.cell(&group.totals),
        })?;
    }
    let metadata = [
        ("iortop.by", list(&by, ",")),
        ("iortop.lost", export.profile.overview(export.options.span).lost.to_string()),
        ("iortop.notes", notes(export.profile).join("\n")),
    ];
    Ok(rows.finish(out, &metadata)?)
}

fn spans_by_host(export: &ResolvedExport<'_>) -> HashMap<Value, Span> {
    let mut spans = HashMap::new();
    for segment in
        export.profile.within(export.options.span).filter(|it| it.span() != Span::default())
    {
        let host = segment.source().host.clone().map_or(Value::Unknown, Value::Text);
        let span = spans.entry(host).or_insert(segment.span());
        *span = span.union(segment.span());
    }
    spans
}
