//! The groups of one query as rows.

use std::collections::HashMap;
use std::sync::Arc;

use iortop_profile::model::{Field, Metric, Profile, Totals};
use iortop_profile::query::{self, Query, Table};
use iortop_profile::{Cancel, Cancelled, Direction};

use super::Rows;
use crate::body::{Key, Subject, digest};
use crate::columns::{Column, Facts, Sort};
use crate::engine::{Inquiry, Pair};
use crate::row::{Row, subject};

/// A group's index in the window's table and in the baseline's. It is in at least one.
type Entry = (Option<u32>, Option<u32>);

enum Order {
    Plain(Vec<u32>),
    Compared(Vec<Entry>),
}

pub struct Groups {
    tables: Arc<Pair<Table>>,
    fields: Vec<Field>,
    order: Order,
}

fn plain_order(table: &Table, sort: Sort) -> Vec<u32> {
    let column = match sort.column {
        Column::Size => query::Column::Size,
        Column::Sequential => query::Column::Sequential,
        Column::Cached => query::Column::Cached,
        Column::Errors => query::Column::Failures,
        Column::Misses => query::Column::Misses,
        Column::Errnos => query::Column::Metric(Metric::Errors),
        other => query::Column::Metric(other.metric().unwrap_or(Metric::Time)),
    };
    let by_note = matches!(sort.column, Column::Trend | Column::Who);
    let rising = !by_note && (sort.column == Column::Label) != sort.reversed;
    let direction = if rising { Direction::Rising } else { Direction::Falling };
    match sort.column {
        Column::Label => table.order_by_key(0, direction),
        _ => table.order(column, direction),
    }
}

impl Groups {
    pub fn new(inquiry: &Inquiry, tables: Arc<Pair<Table>>, sort: Sort) -> Result<Self, Cancelled> {
        let (fields, plain) = (tables.now.fields().collect(), plain_order(&tables.now, sort));
        let Some(before) = &tables.before else {
            return Ok(Self { tables, fields, order: Order::Plain(plain) });
        };
        let mut unmatched: HashMap<u64, u32> =
            (0..).zip(0..before.len()).map(|(id, at)| (digest(&before.key(at)), id)).collect();
        inquiry.check()?;
        let matched = |at: u32| (Some(at), unmatched.remove(&digest(&tables.now.key(at as usize))));
        let mut entries: Vec<Entry> = plain.into_iter().map(matched).collect();
        let mut gone: Vec<u32> = unmatched.into_values().collect();
        gone.sort_unstable();
        entries.extend(gone.into_iter().map(|at| (None, Some(at))));
        inquiry.check()?;

        let mut groups = Self { tables, fields, order: Order::Plain(Vec::new()) };
        if sort.column == Column::Label {
            entries.sort_by_cached_key(|entry| groups.key(*entry));
            if sort.reversed {
                entries.reverse();
            }
        } else if !sort.column.is_words() {
            entries.sort_by_cached_key(|entry| {
                let (totals, before) = groups.totals(*entry);
                sort.column.rank(
                    Facts { totals: &totals, before: before.as_ref(), process: None },
                    inquiry.scale,
                    sort.reversed,
                )
            });
        }
        groups.order = Order::Compared(entries);
        Ok(groups)
    }

    fn entry(&self, index: usize) -> Entry {
        match &self.order {
            Order::Plain(order) => (Some(order[index]), None),
            Order::Compared(entries) => entries[index],
        }
    }

    fn key(&self, (now, before): Entry) -> Key {
        let gone =
            || self.tables.before.as_ref().zip(before).map(|(table, at)| table.key(at as usize));
        now.map(|at| self.tables.now.key(at as usize)).or_else(gone).unwrap_or_default()
    }

    fn totals(&self, (now, before): Entry) -> (Totals, Option<Totals>) {
        let before =
            self.tables.before.as_ref().zip(before).map(|(table, at)| table.totals_of(at as usize));
        (now.map(|at| self.tables.now.totals_of(at as usize)).unwrap_or_default(), before)
    }

    /// The row of a group of these fields, and what its details are about.
    pub fn describe(fields: &[Field], key: Key, totals: Totals) -> (Row, Subject) {
        let subject = subject(fields, &key);
        let deleted = totals.deleted && matches!(fields, [Field::Path | Field::Name]);
        let keeps_start = matches!(fields, [Field::Stack | Field::Errno | Field::Syscall]);
        (
            Row {
                key,
                label: subject.title.clone(),
                keeps_start,
                deleted,
                totals,
                ..Row::default()
            },
            subject,
        )
    }

    /// See [`Rows::stand_in`].
    pub fn stand_in_by(fields: &[Field], call: &Profile) -> Option<(Row, Subject)> {
        let group = call.table(&Query::by(fields), &Cancel::default()).ok()?.groups().next()?;
        Some(Self::describe(fields, group.key, group.totals))
    }
}

impl Rows for Groups {
    fn len(&self) -> usize {
        match &self.order {
            Order::Plain(order) => order.len(),
            Order::Compared(entries) => entries.len(),
        }
    }

    fn row(&self, index: usize) -> Row {
        let entry = self.entry(index);
        let (totals, before) = self.totals(entry);
        Row { before, ..Self::describe(&self.fields, self.key(entry), totals).0 }
    }

    fn position(&self, key: &Key) -> Option<usize> {
        let find = |table: &Table| {
            table.find(key).filter(|_| key.len() == self.fields.len()).map(|at| at as u32)
        };
        let (now, before) = (find(&self.tables.now), self.tables.before.as_ref().and_then(find));
        match &self.order {
            Order::Plain(order) => order.iter().position(|at| Some(*at) == now),
            Order::Compared(entries) => entries.iter().position(|entry| *entry == (now, before)),
        }
    }

    fn subject(&self, index: usize) -> Option<Subject> {
        Some(subject(&self.fields, &self.key(self.entry(index))))
    }

    fn stand_in(&self, call: &Profile) -> Option<(Row, Subject)> {
        Self::stand_in_by(&self.fields, call)
    }
}
