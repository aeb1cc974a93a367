//! TREND, TOP PROCESS and ERRNOS: the columns that take a query of their own.

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::{Filter, Query};
use iortop_profile::{Cancelled, Count, Glance, Nanos, Span, Timestamp, Value, build};

use super::Listing;
use crate::body::Body;
use crate::columns::{Column, Sort};
use crate::engine::Inquiry;
use crate::row::{Note, Row, label};

const TREND_CELLS: u64 = 8;

/// How many rows, from the top by time, take part in a sort by a note.
const SORTED: usize = 10_000;

/// The window in equal parts; or, where those would be under a second, its last seconds.
fn trend_spans(inquiry: &Inquiry) -> Vec<Span> {
    let Some(window) = inquiry.span.or(inquiry.profile.span()) else { return Vec::new() };
    let step = (window.length().0 / TREND_CELLS).max(Nanos::SECOND.0);
    let edge = |back: u64| Timestamp(window.end.0.saturating_sub(back * step));
    (0..TREND_CELLS).rev().map(|back| Span { start: edge(back + 1), end: edge(back) }).collect()
}

fn note(glance: Glance) -> Note {
    let who = glance.top.map(|(comm, pid)| match (glance.processes, pid) {
        (others @ 2.., _) => (label(Field::Comm, &comm), format!("+{}", others - 1)),
        (_, Value::Unknown) => (label(Field::Comm, &comm), String::new()),
        (_, pid) => (label(Field::Comm, &comm), pid.to_string()),
    });
    // Intervals and cells are a little out of step, and what spills over is no activity.
    let floor = glance.trend.iter().max().map_or(0, |peak| peak / 100);
    let trend =
        glance.trend.into_iter().map(|value| if value > floor { value as f64 } else { 0.0 });
    Note { trend: trend.collect(), who: who.unwrap_or_default(), errnos: Vec::new() }
}

impl Listing {
    pub(super) fn notes(&self, inquiry: &Inquiry, rows: &[Row]) -> Result<Vec<Note>, Cancelled> {
        let (profile, query) = (inquiry.profile, inquiry.query(&self.fields));
        let keys: Vec<_> = rows.iter().map(|row| row.key[..self.fields.len()].to_vec()).collect();
        let below = self.is_tree && self.fields == [Field::Path];
        let glances = profile.glances(
            &query,
            &keys,
            below,
            Metric::Time,
            &trend_spans(inquiry),
            inquiry.cancel,
        )?;
        let mut notes: Vec<_> = glances.into_iter().map(note).collect();
        if self.shape.columns.iter().any(|(column, _)| *column == Column::Errnos) {
            let filter = query.filter.and(&Filter::parse("errors").or(Err(Cancelled))?);
            let by = [&self.fields[..], &[Field::Errno]].concat();
            let mut failures: Vec<_> = profile
                .table(&build!(Query { by, filter, ..query }), inquiry.cancel)?
                .groups()
                .collect();
            failures.sort_by_key(|group| {
                std::cmp::Reverse((group.totals.failures(), group.totals.errors))
            });
            for group in failures {
                let Some((errno, key)) = group.key.split_last() else { continue };
                if let Some(at) = keys.iter().position(|other| other == key) {
                    let text = format!("{errno} {}", Count(group.totals.errors.unwrap_or(0)));
                    notes[at].errnos.push((text, group.totals.failures() == Some(0)));
                }
            }
        }
        Ok(notes)
    }

    /// TOP PROCESS sorts by name, and TREND by how far its last cell stands above its mean.
    pub(super) fn sort_by_note(&mut self, inquiry: &Inquiry, sort: Sort) -> Result<(), Cancelled> {
        let rows: Vec<_> =
            (self.pinned.len()..self.len()).take(SORTED).map(|index| self.row(index)).collect();
        let notes = self.notes(inquiry, &rows)?;
        let rise = |Note { trend, .. }: &Note| {
            trend.last().map_or(0.0, |last| last - trend.iter().sum::<f64>() / trend.len() as f64)
        };
        self.shuffled = (0..notes.len()).collect();
        self.shuffled.sort_by(|a, b| {
            let (a, b) =
                if sort.reversed { (&notes[*b], &notes[*a]) } else { (&notes[*a], &notes[*b]) };
            if sort.column == Column::Who {
                a.who.0.cmp(&b.who.0)
            } else {
                rise(b).total_cmp(&rise(a))
            }
        });
        Ok(())
    }
}
