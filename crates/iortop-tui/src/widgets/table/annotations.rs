//! TREND, TOP PROCESS and ERRNOS: the columns that take a query of their own.

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::{Filter, Query};
use iortop_profile::{Count, Glance, Nanos, Span, Timestamp, Value, build};

use super::TableBody;
use crate::column::{Column, Sort};
use crate::data::{Cancellable, Context};
use crate::view::{Annotation, Body};
use crate::widgets::{TableRow, label};

const TREND_CELLS: u64 = 8;

/// How many rows, from the top by time, take part in a sort by an annotation.
const SORTED: usize = 10_000;

/// The window in equal parts; or, where those would be under a second, its last seconds.
fn trend_spans(context: &Context) -> Vec<Span> {
    let Some(window) = context.span.or(context.profile.span()) else { return Vec::new() };
    let step = (window.length().0 / TREND_CELLS).max(Nanos::SECOND.0);
    let edge = |back: u64| Timestamp(window.end.0.saturating_sub(back * step));
    (0..TREND_CELLS).rev().map(|back| Span { start: edge(back + 1), end: edge(back) }).collect()
}

fn annotation(glance: Glance) -> Annotation {
    let top_process = glance.top.map(|(comm, pid)| match (glance.processes, pid) {
        (others @ 2.., _) => (label(Field::Comm, &comm), format!("+{}", others - 1)),
        (_, Value::Unknown) => (label(Field::Comm, &comm), String::new()),
        (_, pid) => (label(Field::Comm, &comm), pid.to_string()),
    });
    // Intervals and cells do not line up exactly, so a little spills into idle cells. Hide that.
    let floor = glance.trend.iter().max().map_or(0, |peak| peak / 100);
    let trend =
        glance.trend.into_iter().map(|value| if value > floor { value as f64 } else { 0.0 });
    Annotation {
        trend: trend.collect(),
        top_process: top_process.unwrap_or_default(),
        errnos: Vec::new(),
    }
}

impl TableBody {
    pub(super) fn annotations(
        &self,
        context: &Context,
        rows: &[TableRow],
    ) -> Cancellable<Vec<Annotation>> {
        let (profile, query) = (context.profile, context.query(&self.fields));
        let keys: Vec<_> = rows.iter().map(|row| row.id[..self.fields.len()].to_vec()).collect();
        let below = self.is_tree && self.fields == [Field::Path];
        let (spans, cancel) = (trend_spans(context), context.cancel);
        let glances = profile.glances(&query, &keys, below, Metric::Time, &spans, cancel)?;
        let mut annotations: Vec<_> = glances.into_iter().map(annotation).collect();
        if self.layout.columns.iter().any(|(column, _)| *column == Column::Errnos) {
            let filter = query.filter.and(&Filter::failed());
            let by = [&self.fields[..], &[Field::Errno]].concat();
            let table = profile.table(&build!(Query { by, filter, ..query }), cancel)?;
            let mut failures: Vec<_> = table.groups().collect();
            failures.sort_by_key(|group| {
                std::cmp::Reverse((group.totals.failures(), group.totals.errors))
            });
            for group in failures {
                let Some((errno, key)) = group.key.split_last() else { continue };
                if let Some(at) = keys.iter().position(|other| other == key) {
                    let text = format!("{errno} {}", Count(group.totals.errors.unwrap_or(0)));
                    annotations[at].errnos.push((text, group.totals.failures() == Some(0)));
                }
            }
        }
        Ok(annotations)
    }

    /// TOP PROCESS sorts by name, and TREND by how far its last cell stands above its mean.
    pub(super) fn sort_by_annotation(&mut self, context: &Context, sort: Sort) -> Cancellable<()> {
        let rows: Vec<_> =
            (self.pinned.len()..self.len()).take(SORTED).map(|index| self.row(index)).collect();
        let annotations = self.annotations(context, &rows)?;
        let rise = |Annotation { trend, .. }: &Annotation| {
            trend.last().map_or(0.0, |last| last - trend.iter().sum::<f64>() / trend.len() as f64)
        };
        self.reordered = (0..annotations.len()).collect();
        self.reordered.sort_by(|a, b| {
            let (a, b) = if sort.reversed {
                (&annotations[*b], &annotations[*a])
            } else {
                (&annotations[*a], &annotations[*b])
            };
            if sort.column == Column::TopProcess {
                a.top_process.0.cmp(&b.top_process.0)
            } else {
                rise(b).total_cmp(&rise(a))
            }
        });
        Ok(())
    }
}
