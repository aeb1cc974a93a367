//! A call as a row.

use iortop_profile::Value;
use iortop_profile::model::{Call, Field, Metric, Source};

use crate::rows::{Cell, Column, FIRST_EDITION, Kind};

#[derive(Clone, Copy)]
pub(super) enum Content {
    Field(Field),
    Metric(Metric),
    /// What only a single call has, and no group of calls.
    Own(fn(&Call) -> Cell),
}

/// The columns of the first edition in their released order, and then every later field and metric.
pub(super) fn all() -> Vec<Column<Content>> {
    use Field::*;
    let field = |field| Column::of_field(field, Content::Field(field));
    let metric = |metric| Column::of_metric(metric, Content::Metric(metric));
    let own = |name, kind, cell| Column::new(name, kind, Content::Own(cell));

    let mut columns = vec![own("time", Kind::Time, |call| Cell::Time(call.began))];
    columns.extend([Host, Comm, Pid, Tid, Syscall, Op, Path].map(field));
    columns.extend([
        own("other_path", Kind::Text, |call| {
            (&call.other_path.clone().map_or(Value::Unknown, Value::Text)).into()
        }),
        own("deleted", Kind::Flag, |call| Cell::Flag(call.deleted)),
        own("fd", Kind::Number, |call| Cell::number(call.fd)),
        field(Flags),
        own("ret", Kind::Number, |call| Cell::number(call.ret)),
        field(Errno),
        Column::new("latency_ns", Kind::Number, Content::Metric(Metric::Time)),
    ]);
    columns.extend([Metric::Read, Metric::Write].into_iter().filter_map(metric));
    columns
        .extend([Mount, Fstype, Thread, Ppid, User, Cgroup, Container, Cmdline, Stack].map(field));

    let described = Field::ALL.iter().copied().map(field);
    let described = described.chain(Call::METRICS.iter().copied().filter_map(metric));
    columns.extend(described.filter(|column| column.edition > FIRST_EDITION));
    columns
}

impl Content {
    pub(super) fn cell(self, call: &Call, source: &Source) -> Cell {
        match self {
            // An empty `errno` means success, which a call that has not returned cannot claim.
            Self::Field(Field::Errno) if call.ret.is_none() && call.errno.is_none() => {
                Cell::Unknown
            }
            Self::Field(Field::Stack) if call.stack.is_empty() => Cell::Unknown,
            Self::Field(field) => (&call.value(field, source)).into(),
            Self::Metric(metric) if call.is_sleep() && !source.records_metric(metric) => {
                Cell::Unknown
            }
            Self::Metric(metric) => Cell::number(call.figure(metric)),
            Self::Own(cell) => cell(call),
        }
    }
}
