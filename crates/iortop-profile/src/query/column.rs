//! The one description of each column of figures.

use crate::Unit;
use crate::model::{Metric, Totals};
use crate::words::{self, Percent};

/// A figure that a table can show for each group, and be sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Column {
    /// A metric as it is.
    Metric(Metric),
    /// See [`Totals::size`].
    Size,
    /// See [`Totals::sequential`].
    Sequential,
    /// See [`Totals::cached`].
    Cached,
    /// Failed calls that are not routine.
    Failures,
    /// Failed calls that are routine.
    Misses,
}

/// How a column's figure behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnKind {
    /// It grows with the length of time, so it can be a rate.
    Sum(Unit),
    /// It does not, like an average or a percentile.
    Level(Unit),
    /// A share from 0 to 1.
    Share,
}

impl ColumnKind {
    /// A figure of this kind as text. It may be a rate, and so need not be whole.
    pub fn format(self, value: f64) -> String {
        match self {
            Self::Sum(unit) | Self::Level(unit) => words::figure(unit, value),
            Self::Share => Percent(value).to_string(),
        }
    }
}

impl Column {
    /// Every one.
    pub fn all() -> impl Iterator<Item = Self> {
        let derived = [Self::Size, Self::Sequential, Self::Cached, Self::Failures, Self::Misses];
        Metric::ALL.iter().copied().map(Self::Metric).chain(derived)
    }

    /// Its name, its two headings and its kind.
    fn about(self) -> (&'static str, [&'static str; 2], ColumnKind) {
        use ColumnKind::{Level, Share, Sum};
        match self {
            Self::Metric(metric) => {
                // On the screen, `errors` is the column of `Failures`.
                let name = if metric == Metric::Errors { "failed" } else { metric.name() };
                let kind = if metric.is_additive() { Sum } else { Level };
                (name, metric.headings(), kind(metric.unit()))
            }
            Self::Size => ("size", ["SIZE"; 2], Level(Unit::Bytes)),
            Self::Sequential => ("sequential", ["SEQ"; 2], Share),
            Self::Cached => ("cached", ["CACHED"; 2], Share),
            Self::Failures => ("errors", ["ERR"; 2], Sum(Unit::Calls)),
            Self::Misses => ("misses", ["MISS"; 2], Sum(Unit::Calls)),
        }
    }

    /// Its name in a saved view.
    pub fn name(self) -> &'static str {
        self.about().0
    }

    /// What stands above it in a table.
    pub fn heading(self) -> &'static str {
        self.about().1[0]
    }

    /// The same where room is short.
    pub fn short_heading(self) -> &'static str {
        self.about().1[1]
    }

    /// How its figure behaves.
    pub fn kind(self) -> ColumnKind {
        self.about().2
    }

    /// Whether its figure can be negative, and so is shown with a sign.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Metric(metric) if metric.is_signed())
    }

    /// A whole number in the order of the column: its figure; for a share, millionths; and for a signed
    /// one, 2⁶³ more than it is. `None` where it is unknown.
    pub fn figure(self, totals: &Totals) -> Option<u64> {
        match self {
            Self::Metric(metric) if metric.is_signed() => {
                totals.net(metric).map(|net| (net - i128::from(i64::MIN)) as u64)
            }
            Self::Metric(metric) => totals.get(metric),
            Self::Size => totals.size().map(|size| size.0),
            Self::Sequential | Self::Cached => self.value(totals).map(|it| (it * 1e6) as u64),
            Self::Failures => totals.failures(),
            Self::Misses => totals.misses,
        }
    }

    /// Its figure in its own unit, or its share from 0 to 1. `None` where it is unknown.
    pub fn value(self, totals: &Totals) -> Option<f64> {
        match self {
            Self::Metric(metric) => totals.net(metric).map(|net| net as f64),
            Self::Sequential => totals.sequential(),
            Self::Cached => totals.cached(),
            _ => self.figure(totals).map(|figure| figure as f64),
        }
    }

    /// What stands before its figure: `≥` for a sum of which a part is unknown, `~` for what is
    /// derived from such a sum, and otherwise nothing.
    pub fn doubt(self, totals: &Totals) -> &'static str {
        match self {
            Self::Metric(metric) if totals.is_partial(metric) => "≥",
            Self::Cached if totals.is_partial(Metric::DiskRead) => "~",
            _ => "",
        }
    }

    /// Its figure as a table shows it.
    pub fn text(self, totals: &Totals) -> String {
        let text = |value| {
            let plus = if self.is_signed() && value > 0.0 { "+" } else { "" };
            format!("{}{plus}{}", self.doubt(totals), self.kind().format(value))
        };
        words::known(self.value(totals).map(text))
    }

    pub(super) fn needs_histograms(self) -> bool {
        matches!(self, Self::Metric(Metric::P50 | Metric::P99) | Self::Sequential)
    }
}
