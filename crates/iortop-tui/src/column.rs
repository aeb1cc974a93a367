//! The columns of the screen's tables. The profile crate describes the figures; this adds the columns
//! that only the screen has, and shows figures as rates and as changes from a baseline.

use iortop_profile::model::{Metric, Totals};
use iortop_profile::query::{Column as Figure, ColumnKind};
use iortop_profile::words::Percent;
use iortop_profile::{Nanos, Unit, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Figure(Figure),
    Label,
    Pid,
    /// The time in calls as a length, where [`Column::TIME`] shows it as a share.
    Spent,
    /// The cause that took most of the time.
    Why,
    Wait,
    Cpu,
    Trend,
    TopProcess,
    Errnos,
    Command,
}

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

    /// Rows are in the rising order of this. A change sorts by its size, and what is unknown comes
    /// last in both directions.
    pub fn key(self, row: RowFigures, scale: Scale) -> u64 {
        // The bits of floats that are not negative are in the same order as the floats. Negative ones
        // go below those, in reverse.
        let rank = |value: f64| match value.abs().to_bits() {
            bits if value < 0.0 && !self.column.is_change(scale) => (1 << 63) - bits,
            bits => (1 << 63) + bits,
        };
        match self.column.value(row, scale).map(rank) {
            None => u64::MAX,
            Some(bits) if self.reversed => bits,
            Some(bits) => u64::MAX - 1 - bits,
        }
    }

    pub fn arrow(self) -> &'static str {
        use Column::{Command, Label, Pid, TopProcess};
        let rising = matches!(self.column, Label | Pid | TopProcess | Command);
        if rising == self.reversed { "▼" } else { "▲" }
    }
}

/// How the figures of a window are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scale {
    pub elapsed: Nanos,
    /// Sums are per second.
    pub rates: bool,
    /// The length of the baseline, if figures are changes from one.
    pub baseline: Option<Nanos>,
}

/// The shares of its life in the window that a process spent in calls, and on a CPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct LifeShares {
    pub wait: Option<f64>,
    pub cpu: Option<f64>,
}

/// What the columns of one row are worked out from.
#[derive(Clone, Copy)]
pub struct RowFigures<'a> {
    pub totals: &'a Totals,
    /// The same row in the baseline, if it was there.
    pub before: Option<&'a Totals>,
    pub process: Option<LifeShares>,
}

impl<'a> RowFigures<'a> {
    /// For a row that is not a process.
    pub fn new(totals: &'a Totals, before: Option<&'a Totals>) -> Self {
        Self { totals, before, process: None }
    }
}

/// Short names for the figures that views list.
impl Column {
    pub const TIME: Self = Self::of(Metric::Time);
    pub const CALLS: Self = Self::of(Metric::Count);
    pub const READ: Self = Self::of(Metric::Read);
    pub const WRITE: Self = Self::of(Metric::Write);
    pub const DISK_READ: Self = Self::of(Metric::DiskRead);
    pub const DISK_WRITE: Self = Self::of(Metric::DiskWrite);
    pub const GROWTH: Self = Self::of(Metric::Growth);
    pub const SYNCS: Self = Self::of(Metric::Syncs);
    pub const BLOCKED: Self = Self::of(Metric::Blocked);
    pub const GAP: Self = Self::of(Metric::Gap);
    pub const P50: Self = Self::of(Metric::P50);
    pub const P99: Self = Self::of(Metric::P99);
    pub const MAX: Self = Self::of(Metric::Max);
    pub const CACHED: Self = Self::Figure(Figure::Cached);
    pub const SIZE: Self = Self::Figure(Figure::Size);
    pub const SEQUENTIAL: Self = Self::Figure(Figure::Sequential);
    pub const ERRORS: Self = Self::Figure(Figure::Failures);
    pub const MISSES: Self = Self::Figure(Figure::Misses);
}

impl Column {
    pub const fn of(metric: Metric) -> Self {
        Self::Figure(Figure::Metric(metric))
    }

    /// Whether it is unknown in `all` because only the waits were recorded.
    pub fn is_hidden_by_waits(self, all: &Totals) -> bool {
        let derived = [Self::CACHED, Self::SIZE, Self::SEQUENTIAL, Self::ERRORS, Self::MISSES];
        let mut of_calls = Metric::OF_CALLS.iter().copied().map(Self::of).chain(derived);
        all.has_only_waits() && of_calls.any(|it| it == self)
    }

    /// Its name in a saved view, its heading, and the cells that its values need.
    fn about(self) -> (&'static str, &'static str, usize) {
        match self {
            Self::Figure(figure) => {
                let cells = match figure.kind() {
                    _ if self == Self::TIME => 8,
                    ColumnKind::Sum(Unit::Nanos) => 6,
                    ColumnKind::Sum(Unit::Bytes) | ColumnKind::Level(Unit::Bytes) => 4,
                    ColumnKind::Share => 4,
                    _ => 5,
                };
                (figure.name(), figure.short_heading(), cells)
            }
            Self::Label => ("name", "", 0),
            Self::Pid => ("pid", "PID", 7),
            Self::Spent => ("spent", "SPENT", 6),
            Self::Why => ("why", "WHY", 13),
            Self::Wait => ("wait", "WAIT", 4),
            Self::Cpu => ("cpu", "CPU", 5),
            Self::Trend => ("trend", "TREND", 8),
            Self::TopProcess => ("process", "TOP PROCESS", 13),
            Self::Errnos => ("errnos", "ERRNOS", 22),
            Self::Command => ("command", "COMMAND", 12),
        }
    }

    pub fn name(self) -> &'static str {
        self.about().0
    }

    pub fn figure(self) -> Option<Figure> {
        match self {
            Self::Figure(figure) => Some(figure),
            Self::Spent => Some(Figure::Metric(Metric::Time)),
            _ => None,
        }
    }

    /// The metric that weighs rows most like it.
    pub fn metric(self) -> Option<Metric> {
        match self.figure()? {
            Figure::Metric(metric) => Some(metric),
            Figure::Failures => Some(Metric::Errors),
            _ => None,
        }
    }

    pub fn is_text(self) -> bool {
        use Column::{Command, Errnos, Label, TopProcess, Trend, Why};
        matches!(self, Label | Why | Trend | TopProcess | Errnos | Command)
    }

    pub fn is_sum(self) -> bool {
        self.figure().is_some_and(|figure| matches!(figure.kind(), ColumnKind::Sum(_)))
    }

    /// Whether it shows a change from the baseline. WAIT and CPU never do.
    pub fn is_change(self, scale: Scale) -> bool {
        scale.baseline.is_some() && self.figure().is_some()
    }

    pub fn heading(self, scale: Scale) -> String {
        let is_share = self == Self::TIME && scale.baseline.is_none();
        let per = if scale.rates && self.is_sum() && !is_share { "/s" } else { "" };
        format!("{}{per}", self.about().1)
    }

    pub fn width(self, scale: Scale) -> usize {
        self.heading(scale).len().max(self.about().2 + usize::from(self.is_change(scale)))
    }

    /// The number that it shows: a figure, a rate, or the change in either.
    pub fn value(self, row: RowFigures, scale: Scale) -> Option<f64> {
        let (figure, is_sum) = match self {
            Self::Wait => return row.process?.wait,
            Self::Cpu => return row.process?.cpu,
            _ => (self.figure()?, self.is_sum()),
        };
        let over = |totals, elapsed: Nanos| {
            Some(
                figure.value(totals)? / if scale.rates && is_sum { elapsed.seconds() } else { 1.0 },
            )
        };
        let now = over(row.totals, scale.elapsed);
        let Some(baseline) = scale.baseline else { return now };
        let before = row.before.and_then(|before| over(before, baseline));
        match is_sum {
            // A row that one side does not have did nothing there.
            true => now.or(before).map(|_| now.unwrap_or(0.0) - before.unwrap_or(0.0)),
            false => Some(now? - before?),
        }
    }

    pub fn is_nonzero(self, row: RowFigures, scale: Scale) -> bool {
        self.value(row, scale).is_some_and(|value| value != 0.0)
    }

    pub fn text(self, row: RowFigures, scale: Scale) -> String {
        words::known(self.value(row, scale).map(|value| {
            let Some(figure) = self.figure() else { return Percent(value).to_string() };
            let (doubt, size) = (figure.doubt(row.totals), figure.kind().format(value.abs()));
            if !self.is_change(scale) && !figure.is_signed() {
                return format!("{doubt}{size}");
            }
            // The difference of two lower bounds is no bound, only an estimate.
            let is_exact =
                doubt.is_empty() && row.before.is_none_or(|it| figure.doubt(it).is_empty());
            format!("{}{}{size}", if is_exact { "" } else { "~" }, words::sign(value))
        }))
    }
}
