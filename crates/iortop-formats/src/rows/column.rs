//! The columns of rows, made from the profile's description of each field and metric.

use iortop_profile::model::{Field, Metric, Totals};

use super::cell::Cell;

/// The edition of the columns that the first release had.
pub const FIRST_EDITION: u8 = 1;

/// The type of a column's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    Time,
    Flag,
}

/// `content` tells the writer of a row which cell belongs in it.
#[derive(Clone, Copy, Debug)]
pub struct Column<C> {
    pub name: &'static str,
    pub kind: Kind,
    pub edition: u8,
    pub content: C,
}

impl<C> Column<C> {
    /// One of the first edition.
    pub fn new(name: &'static str, kind: Kind, content: C) -> Self {
        Self { name, kind, edition: FIRST_EDITION, content }
    }

    pub fn of_field(field: Field, content: C) -> Self {
        let kind = if field.is_number() { Kind::Number } else { Kind::Text };
        Self { name: field.name(), kind, edition: field.edition(), content }
    }

    /// `None` for a metric that is not exported.
    pub fn of_metric(metric: Metric, content: C) -> Option<Self> {
        Some(Self {
            name: metric.column()?,
            kind: Kind::Number,
            edition: metric.edition(),
            content,
        })
    }
}

/// Puts later editions last, since scripts find a released column by its position.
pub fn sort_by_edition<C>(columns: &mut [Column<C>]) {
    columns.sort_by_key(|column| column.edition);
}

/// What a row says of the totals of a group.
#[derive(Clone, Copy, Debug)]
pub enum Figure {
    Of(Metric),
    /// Whether the metric is only a lower bound.
    IsPartial(Metric),
    Misses,
}

impl Figure {
    /// The columns of every metric.
    pub fn columns<C>(content: fn(Self) -> C) -> impl Iterator<Item = Column<C>> {
        Metric::ALL.iter().flat_map(move |&metric| {
            let is_partial = metric.partial_column().map(|name| Column {
                edition: metric.edition() + 1,
                ..Column::new(name, Kind::Flag, content(Self::IsPartial(metric)))
            });
            Column::of_metric(metric, content(Self::Of(metric))).into_iter().chain(is_partial)
        })
    }

    pub fn cell(self, totals: &Totals) -> Cell {
        match self {
            Self::Of(metric) => Cell::number(totals.net(metric)),
            Self::IsPartial(metric) => Cell::Flag(totals.is_partial(metric)),
            Self::Misses => Cell::number(totals.misses),
        }
    }
}
