//! The groups of one query as rows.

use std::collections::HashMap;
use std::sync::Arc;

use iortop_profile::model::{Field, Metric, Profile, Totals};
use iortop_profile::query::{Column as Figure, Query, Table};
use iortop_profile::{Cancel, Direction, Value};

use super::RowSource;
use crate::column::{Column, RowFigures, Sort};
use crate::data::{Cancellable, Compared, Context};
use crate::view::{ItemId, Topic, digest};
use crate::widgets::{TableRow, group_label, group_topic};

/// A group's index in the window's table and in the baseline's. It is in at least one.
type Entry = (Option<u32>, Option<u32>);

enum Order {
    Plain(Vec<u32>),
    WithBaseline(Vec<Entry>),
}

pub struct Groups {
    tables: Arc<Compared<Table>>,
    fields: Vec<Field>,
    order: Order,
}

fn plain_order(table: &Table, sort: Sort) -> Vec<u32> {
    let direction = |rising| if rising { Direction::Rising } else { Direction::Falling };
    let (figure, rising) = match sort.column {
        Column::Label => return table.order_by_key(0, direction(!sort.reversed)),
        // `TableBody` then sorts the rows with the most time by their annotations.
        Column::Trend | Column::TopProcess => (Figure::Metric(Metric::Time), false),
        Column::Errnos => (Figure::Metric(Metric::Errors), sort.reversed),
        column => (column.figure().unwrap_or(Figure::Metric(Metric::Time)), sort.reversed),
    };
    table.order(figure, direction(rising))
}

impl Groups {
    pub fn new(context: &Context, tables: Arc<Compared<Table>>, sort: Sort) -> Cancellable<Self> {
        let (fields, plain) = (tables.now.fields().collect(), plain_order(&tables.now, sort));
        let Some(before) = &tables.before else {
            return Ok(Self { tables, fields, order: Order::Plain(plain) });
        };
        let mut unmatched: HashMap<u64, u32> =
            (0..).zip(0..before.len()).map(|(id, at)| (digest(&before.key(at)), id)).collect();
        context.check()?;
        let matched = |at: u32| (Some(at), unmatched.remove(&digest(&tables.now.key(at as usize))));
        let mut entries: Vec<Entry> = plain.into_iter().map(matched).collect();
        let mut gone: Vec<u32> = unmatched.into_values().collect();
        gone.sort_unstable();
        entries.extend(gone.into_iter().map(|at| (None, Some(at))));
        context.check()?;

        let mut groups = Self { tables, fields, order: Order::Plain(Vec::new()) };
        if sort.column == Column::Label {
            entries.sort_by_cached_key(|entry| groups.key(*entry));
            if sort.reversed {
                entries.reverse();
            }
        } else if !sort.column.is_text() {
            entries.sort_by_cached_key(|entry| {
                let (totals, before) = groups.totals(*entry);
                sort.key(RowFigures::new(&totals, before.as_ref()), context.scale)
            });
        }
        groups.order = Order::WithBaseline(entries);
        Ok(groups)
    }

    fn entry(&self, index: usize) -> Entry {
        match &self.order {
            Order::Plain(order) => (Some(order[index]), None),
            Order::WithBaseline(entries) => entries[index],
        }
    }

    fn key(&self, (now, before): Entry) -> ItemId {
        let gone =
            || self.tables.before.as_ref().zip(before).map(|(table, at)| table.key(at as usize));
        now.map(|at| self.tables.now.key(at as usize)).or_else(gone).unwrap_or_default()
    }

    fn totals(&self, (now, before): Entry) -> (Totals, Option<Totals>) {
        let before =
            self.tables.before.as_ref().zip(before).map(|(table, at)| table.totals_of(at as usize));
        (now.map(|at| self.tables.now.totals_of(at as usize)).unwrap_or_default(), before)
    }

    /// See [`RowSource::row_of_call`].
    pub fn row_of_call_by(fields: &[Field], call: &Profile) -> Option<(TableRow, Topic)> {
        let group = call.table(&Query::by(fields), &Cancel::default()).ok()?.groups().next()?;
        let topic = group_topic(fields, &group.key);
        Some((group_row(fields, group.key, group.totals), topic))
    }
}

fn group_row(fields: &[Field], key: Vec<Value>, totals: Totals) -> TableRow {
    TableRow {
        label: group_label(fields, &key),
        id: key,
        keeps_start: matches!(fields, [Field::Stack | Field::Errno | Field::Syscall]),
        deleted: totals.deleted && matches!(fields, [Field::Path | Field::Name]),
        totals,
        ..TableRow::default()
    }
}

impl RowSource for Groups {
    fn len(&self) -> usize {
        match &self.order {
            Order::Plain(order) => order.len(),
            Order::WithBaseline(entries) => entries.len(),
        }
    }

    fn row(&self, index: usize) -> TableRow {
        let entry = self.entry(index);
        let (totals, before) = self.totals(entry);
        TableRow { before, ..group_row(&self.fields, self.key(entry), totals) }
    }

    fn position(&self, key: &ItemId) -> Option<usize> {
        let find = |table: &Table| {
            table.find(key).filter(|_| key.len() == self.fields.len()).map(|at| at as u32)
        };
        let (now, before) = (find(&self.tables.now), self.tables.before.as_ref().and_then(find));
        match &self.order {
            Order::Plain(order) => order.iter().position(|at| Some(*at) == now),
            Order::WithBaseline(entries) => {
                entries.iter().position(|entry| *entry == (now, before))
            }
        }
    }

    fn topic(&self, index: usize) -> Option<Topic> {
        Some(group_topic(&self.fields, &self.key(self.entry(index))))
    }

    fn row_of_call(&self, call: &Profile) -> Option<(TableRow, Topic)> {
        Self::row_of_call_by(&self.fields, call)
    }
}
