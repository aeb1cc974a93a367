//! Ordering a table.

use std::cmp::Ordering;

use super::{Column, Dictionary, Table};
use crate::model::Metric;
use crate::store::narrow;

/// Which way a table is sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// Smallest first.
    Rising,
    /// Largest first.
    Falling,
}

impl Table {
    /// A number in the order of the column, got without spelling out the group.
    pub fn figure(&self, index: usize, column: Column) -> Option<u64> {
        column.figure(&self.packed.totals(self.figures[index], column.needs_histograms()))
    }

    /// A number in the order of the values of the query's field `at`; `None` where that is unknown.
    pub fn key_rank(&self, index: usize, at: usize) -> Option<u64> {
        let id = *self.ids(index).get(at).filter(|&&id| id != Dictionary::UNKNOWN)?;
        Some(self.dictionaries[at].rank(id).into())
    }

    /// Field by field: numbers by size, paths component by component, and text by its bytes.
    pub fn compare_keys(&self, a: usize, b: usize) -> Ordering {
        let mut fields = self.dictionaries.iter().zip(self.ids(a).iter().zip(self.ids(b)));
        let differing = fields.find(|(_, (a, b))| a != b);
        differing.map_or(Ordering::Equal, |(of, (&a, &b))| of.rank(a).cmp(&of.rank(b)))
    }

    /// The indexes in the order of `column`; unknown last; ties in the order of their keys.
    pub fn order(&self, column: Column, direction: Direction) -> Vec<u32> {
        self.order_by(|index| self.figure(index, column), direction)
    }

    /// The same in the order of the query's field `at`.
    pub fn order_by_key(&self, at: usize, direction: Direction) -> Vec<u32> {
        self.order_by(|index| self.key_rank(index, at), direction)
    }

    fn order_by(&self, rank: impl Fn(usize) -> Option<u64>, direction: Direction) -> Vec<u32> {
        let flip = if direction == Direction::Falling { u64::MAX } else { 0 };
        let (mut known, mut unknown) = (Vec::with_capacity(self.len()), Vec::new());
        for index in 0..self.len() {
            let first = self.dictionaries.first().map_or(0, |of| of.rank(self.ids(index)[0]));
            let rest = u128::from(first) << 32 | u128::from(narrow(index));
            match rank(index) {
                Some(figure) => known.push(u128::from(figure ^ flip) << 64 | rest),
                None => unknown.push(rest),
            }
        }
        let index = |entry: &u128| *entry as u32;
        for entries in [&mut known, &mut unknown] {
            entries.sort_unstable();
            for tied in entries.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
                tied.sort_by(|a, b| self.compare_keys(index(a) as usize, index(b) as usize));
            }
        }
        known.iter().chain(&unknown).map(index).collect()
    }

    /// Puts the groups in the order of `column`.
    pub fn sort_by(&mut self, column: Column, direction: Direction) {
        self.rearrange(&self.order(column, direction));
    }

    /// Puts the groups in the order of the query's field `at`.
    pub fn sort_by_key(&mut self, at: usize, direction: Direction) {
        self.rearrange(&self.order_by_key(at, direction));
    }

    fn rearrange(&mut self, order: &[u32]) {
        let mut keys = Vec::with_capacity(self.keys.len());
        order.iter().flat_map(|&index| self.ids(index as usize)).for_each(|&id| keys.push(id));
        self.keys = keys;
        self.figures = order.iter().map(|&index| self.figures[index as usize]).collect();
    }

    /// Largest first; unknown last; ties in the order of their keys.
    pub fn sort(&mut self, metric: Metric) {
        self.sort_by(Column::Metric(metric), Direction::Falling);
    }
}
