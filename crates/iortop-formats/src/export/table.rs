//! A row for each group.

use std::collections::HashMap;
use std::io::Write;

use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::Query;
use iortop_profile::{Cancel, Nanos, Span, Timestamp, Value};

use super::error::ExportError;
use super::notes::notes;
use super::resolved::ResolvedExport;
use crate::rows::{Cell, Column, Figure, Kind, RowFormat, RowWriter};
use crate::text::list;

/// The edition in which Parquet gained `duration_ns`.
const DURATION_EDITION: u8 = 4;

#[derive(Clone, Copy)]
enum Content {
    /// An end of the time that the row was recorded in: that of its host, if it names one.
    Time(fn(&Span) -> Timestamp),
    /// How much of that time was recorded.
    Duration,
    /// The value at this place in the group's key; `None` for a field that it is not grouped by.
    Key(Option<usize>),
    Figure(Figure),
}

pub(super) fn write(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    format: RowFormat,
) -> Result<(), ExportError> {
    let mut rows = GroupRows::new(out, export, format, false)?;
    rows.write(out, export.profile)?;
    rows.finish(out, export.profile.overview(export.options.span).lost, &notes(export.profile))
}

/// Writes the groups of one profile, or of one after another.
pub(super) struct GroupRows {
    rows: RowWriter<Content>,
    query: Query,
    metric: Metric,
    top: usize,
}

impl GroupRows {
    /// The rows of a series have their time in every format.
    pub fn new(
        out: &mut dyn Write,
        export: &ResolvedExport<'_>,
        format: RowFormat,
        is_series: bool,
    ) -> Result<Self, ExportError> {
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
        let mut columns = Vec::new();
        if for_fleet || is_series {
            let times = [
                Column::new("start_time", Kind::Time, Content::Time(|span| span.start)),
                Column::new("end_time", Kind::Time, Content::Time(|span| span.end)),
            ];
            columns.extend(times.map(|column| Column { edition: 0, ..column }));
            let edition = if for_fleet { DURATION_EDITION } else { 0 };
            columns.push(Column {
                edition,
                ..Column::new("duration_ns", Kind::Number, Content::Duration)
            });
        }
        if for_fleet {
            columns.extend(Field::ALL.iter().map(key));
        } else {
            // The fields that were asked for come first, however new they are.
            columns.extend(by.iter().map(|field| Column { edition: 0, ..key(field) }));
        }
        columns.extend(Figure::columns(Content::Figure));
        Ok(Self {
            rows: RowWriter::new(out, format, columns)?,
            query: export.query(&by),
            metric: export.metric,
            top: export.options.top.unwrap_or(usize::MAX),
        })
    }

    pub fn write(&mut self, out: &mut dyn Write, profile: &Profile) -> Result<(), ExportError> {
        let host = self.query.by.iter().position(|&field| field == Field::Host);
        let times = recorded(profile, self.query.span, host.is_some());
        let mut table = profile.table(&self.query, &Cancel::default())?;
        table.sort(self.metric);
        for group in table.groups().take(self.top) {
            let time = times.get(host.map_or(&Value::Unknown, |at| &group.key[at]));
            self.rows.write(out, |content| match content {
                Content::Time(end) => time.map_or(Cell::Unknown, |(span, _)| Cell::Time(end(span))),
                Content::Duration => Cell::number(time.map(|(_, duration)| duration.0)),
                Content::Key(at) => at.map_or(Cell::Unknown, |at| (&group.key[at]).into()),
                Content::Figure(figure) => figure.cell(&group.totals),
            })?;
        }
        Ok(())
    }

    pub fn finish(
        self,
        out: &mut dyn Write,
        lost: u64,
        notes: &[String],
    ) -> Result<(), ExportError> {
        let metadata = [
            ("iortop.by", list(&self.query.by, ",")),
            ("iortop.lost", lost.to_string()),
            ("iortop.notes", notes.join("\n")),
        ];
        Ok(self.rows.finish(out, &metadata)?)
    }
}

/// From when to when each host was recorded, and for how long. Unless `by_host`, all are `Unknown`.
fn recorded(profile: &Profile, span: Option<Span>, by_host: bool) -> HashMap<Value, (Span, Nanos)> {
    let mut times = HashMap::new();
    for segment in profile.within(span).filter(|it| it.span() != Span::default()) {
        let (own, host) = (segment.span(), segment.source().host.clone().filter(|_| by_host));
        let nothing = (Span { start: own.start, end: own.start }, Nanos(0));
        let (span, duration) =
            times.entry(host.map_or(Value::Unknown, Value::Text)).or_insert(nothing);
        *duration += own.end.since(own.start.max(span.end));
        *span = span.union(own);
    }
    times
}
