//! Ordering a table.

use std::cmp::Ordering;

use super::{Dictionary, Table};
use crate::store::narrow;
use crate::{Metric, Totals};

/// What a table can be sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    /// The field at this place in the query.
    Key(usize),
    Metric(Metric),
    Size,
    Sequential,
    Cached,
    /// Failed calls that are not routine.
    Failures,
    Misses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Rising,
    Falling,
}

impl Column {
    /// A number in the order of the column: its figure, or for a share, millionths.
    /// `None` where it is unknown, and for a key.
    pub fn figure(self, totals: &Totals) -> Option<u64> {
        let millionths = |share: f64| (share * 1e6) as u64;
        match self {
            Self::Key(_) => None,
            Self::Metric(metric) => totals.get(metric),
            Self::Size => totals.size().map(|size| size.0),
            Self::Sequential => totals.sequential().map(millionths),
            Self::Cached => totals.cached().map(millionths),
            Self::Failures => totals.failures(),
            Self::Misses => totals.misses,
        }
    }

    pub(super) fn needs_histograms(self) -> bool {
        matches!(self, Self::Metric(Metric::P50 | Metric::P99) | Self::Sequential)
    }
}

impl Table {
    /// A number in the order of the column, got without spelling out the group.
    pub fn figure(&self, index: usize, column: Column) -> Option<u64> {
        match column {
            Column::Key(at) => {
                let id = *self.ids(index).get(at).filter(|&&id| id != Dictionary::UNKNOWN)?;
                Some(self.dictionaries[at].rank(id).into())
            }
            _ => column.figure(&self.packed.totals(self.figures[index], column.needs_histograms())),
        }
    }

    /// Field by field: numbers by size, paths component by component, and text by its bytes.
    pub fn compare_keys(&self, a: usize, b: usize) -> Ordering {
        let mut fields = self.dictionaries.iter().zip(self.ids(a).iter().zip(self.ids(b)));
        let differing = fields.find(|(_, (a, b))| a != b);
        differing.map_or(Ordering::Equal, |(of, (&a, &b))| of.rank(a).cmp(&of.rank(b)))
    }

    /// The indexes in the order of `column`; unknown last; ties in the order of their keys.
    pub fn order(&self, column: Column, direction: Direction) -> Vec<u32> {
        let flip = if direction == Direction::Falling { u64::MAX } else { 0 };
        let (mut known, mut unknown) = (Vec::with_capacity(self.len()), Vec::new());
        for index in 0..self.len() {
            let first = self.dictionaries.first().map_or(0, |of| of.rank(self.ids(index)[0]));
            let rest = u128::from(first) << 32 | u128::from(narrow(index));
            match self.figure(index, column) {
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
        let order = self.order(column, direction);
        self.keys = order.iter().flat_map(|&index| self.ids(index as usize)).copied().collect();
        self.figures = order.iter().map(|&index| self.figures[index as usize]).collect();
    }

    /// Largest first; unknown last; ties in the order of their keys.
    pub fn sort(&mut self, metric: Metric) {
        self.sort_by(Column::Metric(metric), Direction::Falling);
    }
}
