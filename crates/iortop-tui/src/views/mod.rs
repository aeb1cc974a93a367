//! A file for each view.

pub mod calls;
mod details;
mod directories;
pub mod files;
mod findings;
mod flame;
mod latency;
mod processes;
mod syscalls;

use std::sync::Arc;

use iortop_profile::Cancelled;
use iortop_profile::model::{Field, Metric, Totals};

use crate::body::Body;
use crate::columns::{Column, Facts, Scale, Sort};
use crate::engine::{Inquiry, Page, Results};
use crate::intervals::IntervalCache;
use crate::listing::{Groups, Listing};
use crate::table::{Columns, ON_DEMAND, Shape};
use crate::view::{Tabulation, View};

pub fn build(
    inquiry: &Inquiry,
    results: &mut Results,
    cache: &mut IntervalCache,
) -> Result<Arc<dyn Body>, Cancelled> {
    Ok(match &inquiry.job.question.page {
        Page::Table(_, table, folds) if table.group == Field::Pid => {
            Arc::new(processes::build(inquiry, table, folds)?)
        }
        Page::Table(View::Files, table, folds) if table.tree && table.group == Field::Path => {
            Arc::new(directories::build(inquiry, results, table, folds)?)
        }
        Page::Table(view, table, _) => {
            let fields = key_fields(table);
            let tables = results.table(inquiry, &fields)?;
            let shape = shape(inquiry, *view, table, tables.now.totals());
            let is_diffuse = table.group == Field::Path && files::is_diffuse(&tables.now);
            let rows = Groups::new(inquiry, tables, table.sort)?;
            let mut listing = Listing::new(inquiry, shape, &fields, false, rows)?;
            if is_diffuse {
                listing.footnote = results.busy_directories(inquiry)?;
            }
            Arc::new(listing)
        }
        Page::Flame { order, metric, zoom, search } => Arc::new(flame::Flame::new(
            inquiry,
            results.tree(inquiry, order)?,
            order,
            *metric,
            zoom,
            search,
        )?),
        Page::Latency { gaps } => Arc::new(latency::Latency::new(inquiry, cache, *gaps)?),
        Page::Calls(lists) => Arc::new(calls::build(inquiry, *lists)?),
        Page::Findings => Arc::new(findings::build(inquiry, &results.findings(inquiry)?)),
        Page::Details(subject) => Arc::new(details::build(inquiry, cache, subject)?),
    })
}

/// The fields that tell a table's rows apart.
pub fn key_fields(table: &Tabulation) -> Vec<Field> {
    match table.group {
        Field::Pid => vec![Field::Pid, Field::Comm],
        Field::Thread => vec![Field::Thread, Field::Tid],
        field => vec![field],
    }
}

fn columns(view: View, table: &Tabulation) -> Vec<(Column, u8)> {
    let own: Columns = match view {
        View::Processes if table.group == Field::Pid => processes::COLUMNS,
        View::Syscalls => syscalls::COLUMNS,
        // Threads, names, users and containers have no one life for WAIT and CPU to be shares of.
        _ => files::COLUMNS,
    };
    let mut columns = own.to_vec();
    // A process's trend is its own, where the rest of its line in a tree is its family's.
    columns
        .retain(|(column, _)| !(view == View::Processes && table.tree && *column == Column::Trend));
    // `--metric` can ask for a column that this table does not offer.
    if table.sort.column != Column::Label
        && columns.iter().all(|(column, _)| *column != table.sort.column)
    {
        let figures = columns.iter().take_while(|(column, _)| !column.is_words()).count();
        columns.insert(figures, (table.sort.column, ON_DEMAND));
    }
    columns
}

/// The columns that ← and → go through, those that the screen is too narrow for included.
pub fn sortable(view: View, table: &Tabulation) -> Vec<Column> {
    let plain = Tabulation { sort: Sort::by(Column::Time), ..*table };
    let sorts = |column: &Column| {
        *column != Column::Spent && !(table.tree && matches!(column, Column::Trend | Column::Who))
    };
    [Column::Label]
        .into_iter()
        .chain(columns(view, &plain).into_iter().map(|(column, _)| column))
        .filter(sorts)
        .collect()
}

fn shape(inquiry: &Inquiry, view: View, table: &Tabulation, all: &Totals) -> Shape {
    let (heading, label_width) = match table.group {
        Field::Pid => ("PROCESS".to_owned(), if table.tree { 32 } else { 17 }),
        Field::Path | Field::Dir | Field::Name | Field::Cgroup => {
            (table.group.name().to_uppercase(), usize::MAX)
        }
        field => (field.name().to_uppercase(), if view == View::Syscalls { 16 } else { 28 }),
    };
    let mut columns = columns(view, table);
    let (facts, is_import) =
        (Facts { totals: all, before: None, process: None }, inquiry.profile.span().is_none());
    for (column, rank) in &mut columns {
        let value = column.value(facts, Scale::default());
        match column {
            // Real errors are among the first questions.
            Column::Errors if value > Some(0.0) => *rank = 2,
            Column::Pid | Column::Who | Column::Errnos => {}
            _ if is_import && value.is_none() => *rank = ON_DEMAND,
            _ => {}
        }
    }
    Shape {
        heading,
        label_width,
        columns,
        sort: Some(table.sort),
        scale: inquiry.scale,
        time: all.get(Metric::Time),
    }
}
