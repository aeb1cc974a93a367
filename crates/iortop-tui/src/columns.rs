//! The columns of every table: what each is called, and how its figure is worked out and written.

use iortop_profile::model::{Metric, Totals};
use iortop_profile::{Nanos, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Label,
    Pid,
    Time,
    Spent,
    Wait,
    Cpu,
    Calls,
    Read,
    Write,
    Bytes,
    Cached,
    DiskRead,
    DiskWrite,
    Syncs,
    Size,
    Sequential,
    Gap,
    P50,
    P99,
    Max,
    /// Errors and misses together.
    Failed,
    Errors,
    Misses,
    Trend,
    Who,
    Errnos,
    Command,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// It grows with the window, so it can be a rate.
    Sum(Unit),
    Level(Unit),
    Share,
    Words,
}

/// A column's name in a saved view, heading, kind, metric, and the cells that its values need.
type Spec = (Column, &'static str, &'static str, Kind, Option<Metric>, usize);

#[rustfmt::skip]
const COLUMNS: [Spec; 27] = {
    use Column as C;
    use Kind::{Level, Share, Sum, Words};
    use Metric as M;
    [
        (C::Label,      "name",       "",            Words,              None,               0),
        (C::Pid,        "pid",        "PID",         Level(Unit::Calls), None,               7),
        (C::Time,       "time",       "TIME",        Sum(Unit::Nanos),   Some(M::Time),      8),
        (C::Spent,      "spent",      "SPENT",       Sum(Unit::Nanos),   Some(M::Time),      6),
        (C::Wait,       "wait",       "WAIT",        Share,              None,               4),
        (C::Cpu,        "cpu",        "CPU",         Share,              None,               5),
        (C::Calls,      "count",      "CALLS",       Sum(Unit::Calls),   Some(M::Count),     5),
        (C::Read,       "read",       "READ",        Sum(Unit::Bytes),   Some(M::Read),      4),
        (C::Write,      "write",      "WRITE",       Sum(Unit::Bytes),   Some(M::Write),     4),
        (C::Bytes,      "bytes",      "BYTES",       Sum(Unit::Bytes),   Some(M::Bytes),     4),
        (C::Cached,     "cached",     "CACHED",      Share,              None,               4),
        (C::DiskRead,   "disk-read",  "DISK-R",      Sum(Unit::Bytes),   Some(M::DiskRead),  4),
        (C::DiskWrite,  "disk-write", "DISK-W",      Sum(Unit::Bytes),   Some(M::DiskWrite), 4),
        (C::Syncs,      "syncs",      "SYNCS",       Sum(Unit::Calls),   Some(M::Syncs),     5),
        (C::Size,       "size",       "SIZE",        Level(Unit::Bytes), None,               4),
        (C::Sequential, "sequential", "SEQ",         Share,              None,               4),
        (C::Gap,        "gap",        "GAP",         Sum(Unit::Nanos),   Some(M::Gap),       6),
        (C::P50,        "p50",        "P50",         Level(Unit::Nanos), Some(M::P50),       5),
        (C::P99,        "p99",        "P99",         Level(Unit::Nanos), Some(M::P99),       5),
        (C::Max,        "max",        "MAX",         Level(Unit::Nanos), Some(M::Max),       5),
        (C::Failed,     "failed",     "FAILED",      Sum(Unit::Calls),   Some(M::Errors),    5),
        (C::Errors,     "errors",     "ERR",         Sum(Unit::Calls),   Some(M::Errors),    5),
        (C::Misses,     "misses",     "MISS",        Sum(Unit::Calls),   None,               5),
        (C::Trend,      "trend",      "TREND",       Words,              None,               8),
        (C::Who,        "process",    "TOP PROCESS", Words,              None,               13),
        (C::Errnos,     "errnos",     "ERRNOS",      Words,              None,               22),
        (C::Command,    "command",    "COMMAND",     Words,              None,               12),
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    pub column: Column,
    /// Against its natural order, which is largest first for figures and A to Z for names.
    pub reversed: bool,
}

impl Sort {
    pub fn by(column: Column) -> Self {
        Self { column, reversed: false }
    }

    pub fn arrow(self) -> &'static str {
        let rising =
            matches!(self.column, Column::Label | Column::Pid | Column::Who | Column::Command);
        if rising == self.reversed { "▼" } else { "▲" }
    }
}

/// How the figures of a window are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scale {
    pub elapsed: Nanos,
    /// Sums are per second.
    pub rates: bool,
    /// The length of the baseline, if figures are differences from one.
    pub baseline: Option<Nanos>,
}

/// How a process spent its life in the window, as shares of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub wait: Option<f64>,
    pub cpu: Option<f64>,
}

/// What the figures of a line come from.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub totals: &'a Totals,
    /// The same line in the baseline, if it was there.
    pub before: Option<&'a Totals>,
    pub process: Option<Load>,
}

/// `61%`. Only nothing is `0%`, and only all is `100%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.5 => "<1%".to_owned(),
        percent if (99.5..100.0).contains(&percent) => "99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// A figure that may be a rate, and so need not be whole.
pub fn figure_text(unit: Unit, value: f64) -> String {
    match unit {
        _ if value == 0.0 => "0".to_owned(),
        Unit::Calls if value < 10.0 => {
            unit.format_rate((value * 1e3).ceil() as u64, Nanos(1000 * Nanos::SECOND.0))
        }
        _ => unit.format(value.round().max(1.0) as u64),
    }
}

pub fn sign(change: f64) -> &'static str {
    match change {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    }
}

impl Column {
    fn kind(self) -> Kind {
        COLUMNS[self as usize].3
    }

    pub fn name(self) -> &'static str {
        COLUMNS[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        COLUMNS.iter().find(|column| column.1 == name).map(|column| column.0)
    }

    pub fn metric(self) -> Option<Metric> {
        COLUMNS[self as usize].4
    }

    pub fn of(metric: Metric) -> Self {
        COLUMNS.iter().find(|column| column.4 == Some(metric)).map_or(Self::Time, |column| column.0)
    }

    pub fn is_words(self) -> bool {
        self.kind() == Kind::Words
    }

    pub fn is_sum(self) -> bool {
        matches!(self.kind(), Kind::Sum(_))
    }

    /// Whether it shows a difference. A process's shares of its own life never do.
    pub fn is_change(self, scale: Scale) -> bool {
        scale.baseline.is_some()
            && !self.is_words()
            && !matches!(self, Self::Pid | Self::Wait | Self::Cpu)
    }

    pub fn heading(self, scale: Scale) -> String {
        let is_share = self == Self::Time && scale.baseline.is_none();
        let per = if scale.rates && self.is_sum() && !is_share { "/s" } else { "" };
        format!("{}{per}", COLUMNS[self as usize].2)
    }

    pub fn width(self, scale: Scale) -> usize {
        self.heading(scale).len().max(COLUMNS[self as usize].5 + usize::from(self.is_change(scale)))
    }

    fn figure(self, totals: &Totals) -> Option<f64> {
        let whole = match self {
            Self::Cached => return totals.cached(),
            Self::Sequential => return totals.sequential(),
            Self::Size => totals.size().map(|size| size.0),
            Self::Errors => totals.failures(),
            Self::Misses => totals.misses,
            _ => totals.get(self.metric()?),
        };
        whole.map(|figure| figure as f64)
    }

    /// The number that it shows: a figure, a rate, or the change in either.
    pub fn value(self, facts: Facts, scale: Scale) -> Option<f64> {
        match self {
            Self::Wait => return facts.process?.wait,
            Self::Cpu => return facts.process?.cpu,
            _ => {}
        }
        let over = |totals, elapsed: Nanos| {
            Some(
                self.figure(totals)?
                    / if scale.rates && self.is_sum() { elapsed.seconds() } else { 1.0 },
            )
        };
        let now = over(facts.totals, scale.elapsed);
        let Some(baseline) = scale.baseline else { return now };
        let before = facts.before.and_then(|before| over(before, baseline));
        match self.is_sum() {
            // A line that one side does not have did nothing there.
            true => now.or(before).map(|_| now.unwrap_or(0.0) - before.unwrap_or(0.0)),
            false => Some(now? - before?),
        }
    }

    pub fn text(self, facts: Facts, scale: Scale) -> String {
        let Some(value) = self.value(facts, scale) else { return "-".to_owned() };
        let size = match self.kind() {
            Kind::Sum(unit) | Kind::Level(unit) => figure_text(unit, value.abs()),
            Kind::Share | Kind::Words => percent(value.abs()),
        };
        let sign = if self.is_change(scale) { sign(value) } else { "" };
        format!("{}{sign}{size}", self.doubt(facts, scale))
    }

    /// What stands before a figure of which a part is unknown.
    fn doubt(self, facts: Facts, scale: Scale) -> &'static str {
        let metric = if self == Self::Cached { Some(Metric::DiskRead) } else { self.metric() };
        let is_partial = |totals: &Totals| metric.is_some_and(|metric| totals.is_partial(metric));
        match is_partial(facts.totals) || facts.before.is_some_and(is_partial) {
            false => "",
            true if self.is_sum() && !self.is_change(scale) => "≥",
            true => "~",
        }
    }

    /// What sorts a line by this column: the least comes first. A change sorts by its size, and what
    /// is unknown comes last either way.
    pub fn rank(self, facts: Facts, scale: Scale, reversed: bool) -> u64 {
        // The bits of floats that are not negative are in the same order as the floats.
        match self.value(facts, scale).map(|value| value.abs().to_bits()) {
            None => u64::MAX,
            Some(bits) if reversed => bits,
            Some(bits) => u64::MAX - 1 - bits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_column_has_its_own_line_of_the_table() {
        for (index, (column, name, ..)) in COLUMNS.into_iter().enumerate() {
            assert_eq!((column as usize, Column::named(name)), (index, Some(column)));
        }
    }
}
