//! The one description of each family of labelled series, with its share of the page.

use iortop_profile::Op;
use iortop_profile::model::Field::{self, Container, Mount};
use iortop_profile::model::{Cause, Metric, Totals};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge, Histogram};

use super::amount::{Amount, BOUNDS};
use super::labels::{DIRECTION, Label, Labels};
use super::series::{Batch, Series, Share};

/// What any family is split by. One query of a segment by these serves them all.
pub const FIELDS: [Field; 4] = [Container, Mount, Field::Op, Field::Cause];

/// What a family takes from the totals of a group.
#[derive(Clone, Copy, Debug)]
pub enum Figure {
    Sum(Metric),
    /// Bytes read, and bytes written.
    ByDirection(Metric, Metric),
    Failures,
    Latencies,
}

#[derive(Debug)]
pub struct Family {
    /// Without `iortop_`, and a counter's `_total`.
    pub name: &'static str,
    pub help: &'static str,
    pub kind: MetricType,
    pub figure: Figure,
    /// How many of [`FIELDS`] it is split by.
    fields: usize,
    /// The field that `[other]` is still split by.
    kept: Option<Field>,
    /// The most lines that its series can take.
    pub lines: usize,
}

pub const RECORDED: &[Family] = &[
    Family {
        name: "wait_seconds",
        help: "Time in file calls and faults, by where it went. With --waits-only, the time asleep in them.",
        kind: Counter,
        figure: Figure::Sum(Metric::Time),
        fields: 4,
        kept: Some(Field::Cause),
        lines: 440,
    },
    Family {
        name: "blocked_seconds",
        help: "Time that threads were off the CPU for file calls, faults and asynchronous requests.",
        kind: Counter,
        figure: Figure::Sum(Metric::Blocked),
        fields: 2,
        kept: None,
        lines: 70,
    },
    Family {
        name: "call_duration_seconds",
        help: "The latency of each call. With --waits-only, that of each sleep within a call.",
        kind: Histogram,
        figure: Figure::Latencies,
        fields: 3,
        kept: Some(Field::Op),
        lines: 840,
    },
    Family {
        name: "calls",
        help: "File calls and major faults.",
        kind: Counter,
        figure: Figure::Sum(Metric::Count),
        fields: 3,
        kept: Some(Field::Op),
        lines: 160,
    },
    Family {
        name: "failed_calls",
        help: "Calls that failed, without routine answers such as ENOENT.",
        kind: Counter,
        figure: Figure::Failures,
        fields: 3,
        kept: None,
        lines: 40,
    },
    Family {
        name: "bytes",
        help: "Bytes that calls read and wrote, from the page cache or not.",
        kind: Counter,
        figure: Figure::ByDirection(Metric::Read, Metric::Write),
        fields: 3,
        kept: None,
        lines: 120,
    },
    Family {
        name: "disk_bytes",
        help: "Bytes of files that were fetched from and sent to storage.",
        kind: Counter,
        figure: Figure::ByDirection(Metric::DiskRead, Metric::DiskWrite),
        fields: 2,
        kept: None,
        lines: 110,
    },
    Family {
        name: "growth_bytes",
        help: "The net change in the space that files take, since the daemon started.",
        kind: Gauge,
        figure: Figure::Sum(Metric::Growth),
        fields: 2,
        kept: None,
        lines: 60,
    },
];

/// It is made anew from each segment, in which a call counts as one.
pub const IN_FLIGHT: Family = Family {
    name: "calls_in_flight",
    help: "Calls that have been blocked for over a second and have not returned, up to 256.",
    kind: Gauge,
    figure: Figure::Sum(Metric::Count),
    fields: 4,
    kept: Some(Field::Cause),
    lines: 60,
};

const DIRECTIONS: [&str; 2] = ["read", "write"];

impl Family {
    /// What a capture must record to have it.
    pub fn metric(&self) -> Metric {
        match self.figure {
            Figure::Sum(metric) | Figure::ByDirection(metric, _) => metric,
            Figure::Failures => Metric::Errors,
            Figure::Latencies => Metric::Time,
        }
    }

    /// None yet, with room for as many as its lines allow beside `[other]` and the retired.
    pub fn series(&self) -> Series {
        // A histogram also has a sum and a count.
        let lines_each = if self.kind == Histogram { BOUNDS.len() + 2 } else { 1 };
        // Either may also be unknown.
        let others = match self.kept {
            Some(Field::Op) => Op::ALL.len() + 1,
            Some(_) => Cause::ALL.len() + 1,
            None => 1,
        };
        let directions =
            if matches!(self.figure, Figure::ByDirection(..)) { DIRECTIONS.len() } else { 1 };
        let room = self.lines / lines_each - directions * (others + 1);
        Series::new(room, self.kept.map(Field::name))
    }

    /// Its own of the labels for all [`FIELDS`].
    pub fn labels(&self, all: &[Label]) -> Labels {
        Labels(all[..self.fields].to_vec())
    }

    /// Adds a group's figure, unless that is unknown or nothing.
    pub fn collect(&self, all: &[Label], totals: &Totals, batch: &mut Batch) {
        let mut add = |amount: Option<Amount>, direction: Option<&str>| {
            let Some(amount) = amount.filter(|it| *it != Amount::default()) else { return };
            let mut labels = self.labels(all);
            labels.0.extend(direction.map(|direction| (DIRECTION, direction.into())));
            batch.add(labels, Share::from(amount));
        };
        let sum = |metric| totals.net(metric).map(Amount::of);
        match self.figure {
            Figure::Sum(metric) => add(sum(metric), None),
            Figure::ByDirection(read, write) => {
                for (metric, direction) in [read, write].into_iter().zip(DIRECTIONS) {
                    add(sum(metric), Some(direction));
                }
            }
            Figure::Failures => add(totals.failures().map(Amount::of), None),
            Figure::Latencies => {
                let latencies = &totals.figures.latencies;
                add(totals.figures.time.map(|time| Amount::of_latencies(time, latencies)), None);
            }
        }
    }
}
