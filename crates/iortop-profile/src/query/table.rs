//! A query's groups as lines.

use super::{Dictionary, Keys, Query, Rows};
use crate::model::packed::{Packed, PackedAt};
use crate::model::segment::{StoredRow, Tally};
use crate::model::{Field, Profile, Segment, Totals};
use crate::store::narrow;
use crate::{Cancel, Cancelled, Value};

/// One line of a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Group {
    /// A value for each field of the query.
    pub key: Vec<Value>,
    /// The figures of its rows.
    pub totals: Totals,
    /// Some of its calls were on a deleted file.
    pub deleted: bool,
}

/// The groups of a query, stored compactly and spelled out on demand.
///
/// An index is a group's place in the table's current order, and must be below [`Table::len`].
#[derive(Debug)]
pub struct Table {
    pub(crate) dictionaries: Vec<Dictionary>,
    /// A value of each dictionary for each group.
    pub(super) keys: Vec<u32>,
    pub(super) figures: Vec<PackedAt>,
    pub(super) packed: Packed,
    totals: Totals,
}

impl Profile {
    /// A group for each distinct value of the query's fields, in no particular order.
    pub fn table(&self, query: &Query, cancel: &Cancel) -> Result<Table, Cancelled> {
        self.table_where(query, cancel, |_, _| true)
    }

    /// The table of the rows that `keeps` and the query's filter both keep.
    pub(crate) fn table_where(
        &self,
        query: &Query,
        cancel: &Cancel,
        mut keeps: impl FnMut(&Segment, StoredRow) -> bool,
    ) -> Result<Table, Cancelled> {
        let (rows, mut keys) = (Rows::within(self, query.span), Keys::new(&query.by));
        let assigned = rows.assign(&query.filter, cancel, |at, segment, row| {
            keeps(segment, row).then(|| keys.group(at, segment, row))
        })?;
        keys.close();
        let mut sums = rows.sums(assigned, keys.groups, cancel)?;
        let (mut packed, mut all, mut tally) =
            (Packed::default(), Tally::default(), Tally::default());
        let mut figures = Vec::with_capacity(keys.groups);
        for group in 0..narrow(keys.groups) {
            tally.clear();
            sums.add_to(&mut tally, group, cancel)?;
            figures.push(packed.push_totals(tally.totals()));
            all.merge(&tally);
        }
        packed.shrink();
        let totals = all.finish(rows.sources());
        Ok(Table { dictionaries: keys.dictionaries, keys: keys.values, figures, packed, totals })
    }
}

impl Table {
    /// The figures of all groups together.
    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// The fields that it is grouped by.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field> + '_ {
        self.dictionaries.iter().map(|dictionary| dictionary.field)
    }

    /// How many groups it has.
    pub fn len(&self) -> usize {
        self.figures.len()
    }

    /// Whether it has no group.
    pub fn is_empty(&self) -> bool {
        self.figures.is_empty()
    }

    /// Spells out each group, in order.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = Group> + '_ {
        (0..self.len()).map(|index| self.group(index))
    }

    /// Spells out one group.
    pub fn group(&self, index: usize) -> Group {
        let totals = self.totals_of(index);
        Group { key: self.key(index), deleted: totals.deleted, totals }
    }

    /// One group's value for each field.
    pub fn key(&self, index: usize) -> Vec<Value> {
        self.dictionaries.iter().zip(self.ids(index)).map(|(of, &id)| of.value(id)).collect()
    }

    /// One group's figures.
    pub fn totals_of(&self, index: usize) -> Totals {
        self.packed.totals(self.figures[index], true)
    }

    /// The index of the group with this key.
    pub fn find(&self, key: &[Value]) -> Option<usize> {
        let ids = self.dictionaries.iter().zip(key).map(|(of, value)| of.find(value));
        let ids: Vec<_> = ids.collect::<Option<_>>()?;
        (0..self.len()).find(|&index| self.ids(index).iter().eq(&ids))
    }

    pub(crate) fn ids(&self, index: usize) -> &[u32] {
        let width = self.dictionaries.len();
        &self.keys[index * width..][..width]
    }
}
