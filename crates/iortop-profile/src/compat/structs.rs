//! The structs whose members are all public, with the members that they had.

use std::sync::Arc;

use super::convert::{Convert, conversion};
use super::enums::{Column, Field, FindingId, Metric};
use super::filter::Filter;
use crate::{
    Actor, ActorId, Bytes, Detail, Errno, FileKind, Histogram, MountId, Name, Nanos, Op, OpenFlags,
    Origin, PathId, Pid, ProcessKey, SourceId, Span, StackId, SyscallId, Timestamp, Value, diff,
    findings, model, query,
};

/// Declares each struct, with the conversions that stand before it.
macro_rules! copy_structs {
    ($([$($way:ident),*] $(#[$meta:meta])* $module:ident::$type:ident $members:tt)*) => {$(
        copy_structs!(@declare $(#[$meta])* $module::$type $members);
        $(copy_structs!(@$way $module::$type $members);)*
    )*};
    (@declare $(#[$meta:meta])* $module:ident::$type:ident { $($member:ident: $of:ty,)* }) => {
        #[deprecated = concat!("use the one in `", stringify!($module), "`")]
        $(#[$meta])*
        pub struct $type {
            $(pub $member: $of,)*
        }
    };
    (@to $module:ident::$type:ident { $($member:ident: $of:ty,)* }) => {
        conversion!(|old: $type| -> $module::$type {
            let mut current = Self::default();
            $(current.$member = old.$member.convert();)*
            current
        });
    };
    (@from $module:ident::$type:ident { $($member:ident: $of:ty,)* }) => {
        conversion!(|current: $module::$type| -> $type {
            Self { $($member: current.$member.convert(),)* }
        });
    };
}

copy_structs! {
    [to, from]
    #[derive(Clone, Debug, Default, PartialEq, Eq)]
    model::Source {
        id: SourceId,
        origin: Origin,
        host: Option<Name>,
        boot_id: Option<Name>,
        kernel: Option<Name>,
        scope: Name,
        lacks_fields: Vec<Field>,
        lacks_metrics: Vec<Metric>,
        notes: Vec<Name>,
    }

    [to, from]
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
    model::Mount {
        point: Name,
        fstype: Name,
    }

    [to, from]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    model::Sample {
        latency: Option<Nanos>,
        gap: Option<Nanos>,
        read: Bytes,
        write: Bytes,
        disk_read: Option<Bytes>,
        disk_write: Option<Bytes>,
        sequential: bool,
        file_size: Bytes,
    }

    [to, from]
    #[derive(Clone, Debug, Default, PartialEq, Eq)]
    model::Figures {
        count: u64,
        time: Option<Nanos>,
        max: Option<Nanos>,
        gap: Option<Nanos>,
        read: Option<Bytes>,
        write: Option<Bytes>,
        disk_read: Option<Bytes>,
        disk_write: Option<Bytes>,
        sequential: u64,
        file_size: Bytes,
        latencies: Histogram,
        gaps: Histogram,
    }

    [to, from]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    model::RowKey {
        path: PathId,
        mount: Option<MountId>,
        kind: FileKind,
        deleted: bool,
        syscall: SyscallId,
        op: Op,
        actor: ActorId,
        flags: Option<OpenFlags>,
        errno: Option<Errno>,
        stack: StackId,
    }

    [to, from]
    #[derive(Clone, Debug, Default, PartialEq, Eq)]
    model::Row {
        key: RowKey,
        figures: Figures,
    }

    [to, from]
    #[derive(Clone, Debug, Default, PartialEq, Eq)]
    model::Call {
        began: Timestamp,
        latency: Option<Nanos>,
        actor: Arc<Actor>,
        syscall: Name,
        op: Op,
        path: Name,
        other_path: Option<Name>,
        mount: Option<Mount>,
        deleted: bool,
        flags: Option<OpenFlags>,
        fd: Option<i32>,
        ret: Option<i64>,
        errno: Option<Errno>,
        read: Bytes,
        write: Bytes,
        stack: Arc<[Name]>,
    }

    [to, from]
    #[derive(Clone, Debug, Default, PartialEq, Eq)]
    model::InFlight {
        call: Call,
        age: Nanos,
    }

    [to, from]
    #[derive(Clone, Debug, Default, PartialEq, Eq)]
    model::KeptCalls {
        latest: Vec<Call>,
        slowest: Vec<Call>,
        in_flight: Vec<InFlight>,
    }

    [to, from]
    #[derive(Clone, Debug, Default)]
    query::Query {
        by: Vec<Field>,
        filter: Filter,
        span: Option<Span>,
    }

    [to, from]
    #[derive(Clone, Debug, Default, PartialEq)]
    query::ProcessRow {
        host: Option<Name>,
        key: Option<ProcessKey>,
        parent: Option<usize>,
        comm: Option<Name>,
        cmdline: Option<Name>,
        user: Option<Name>,
        container: Option<Name>,
        started: Option<Timestamp>,
        exited: Option<Timestamp>,
        life: Option<Nanos>,
        cpu: Option<Nanos>,
        wait: Option<f64>,
        has_rows: bool,
        totals: Totals,
        subtree: Totals,
        subtree_cpu: Option<Nanos>,
    }

    [to]
    #[derive(Clone, Debug, Default, PartialEq)]
    model::Totals {
        figures: Figures,
        errors: Option<u64>,
        misses: Option<u64>,
        syncs: Option<u64>,
        transfers: u64,
        measured_read: Bytes,
        op: Option<Op>,
        deleted: bool,
        uncounted: bool,
    }

    [from]
    #[derive(Clone, Debug, PartialEq)]
    query::Group {
        key: Vec<Value>,
        totals: Totals,
        deleted: bool,
    }

    [from]
    #[derive(Clone, Debug, Default, PartialEq)]
    query::Overview {
        span: Option<Span>,
        elapsed: Option<Nanos>,
        lost: u64,
        detail: Detail,
        notes: Vec<String>,
        sources: Vec<Arc<Source>>,
    }

    [to]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    diff::DiffOptions {
        metric: Metric,
        rate: bool,
    }

    [from]
    #[derive(Clone, Debug, PartialEq)]
    diff::Side {
        elapsed: Option<Nanos>,
        totals: Totals,
        lost: u64,
        detail: Detail,
    }

    [from]
    #[derive(Clone, Debug, PartialEq)]
    diff::Change {
        key: Vec<Value>,
        before: Option<Totals>,
        after: Option<Totals>,
        delta: Option<f64>,
    }

    []
    #[derive(Clone, Debug, PartialEq, Eq)]
    findings::Finding {
        id: FindingId,
        path: Name,
        comm: Name,
        message: String,
        advice: String,
        cost: Option<Nanos>,
        calls: u64,
        paths: Vec<Name>,
        pids: Vec<Pid>,
        stack: Vec<Name>,
        filter: String,
    }
}

// These totals cannot say that a figure is partial, so what would mislead is made unknown.
conversion!(|current: model::Totals| -> Totals {
    let disk = |metric| current.get(metric).map(Bytes);
    let (disk_read, disk_write) = (disk(model::Metric::DiskRead), disk(model::Metric::DiskWrite));
    let measured_read =
        if current.partial.has_compressed() { Bytes(0) } else { current.measured_read };
    let model::Totals { figures, errors, misses, syncs, transfers, op, deleted, uncounted, .. } =
        current;
    let figures = Figures { disk_read, disk_write, ..figures.into() };
    Self { figures, errors, misses, syncs, transfers, measured_read, op, deleted, uncounted }
});

impl Convert<Vec<Finding>> for Vec<findings::Finding> {
    fn convert(self) -> Vec<Finding> {
        let copy = |it: findings::Finding| {
            let findings::Finding {
                path,
                comm,
                message,
                advice,
                cost,
                calls,
                paths,
                pids,
                stack,
                ..
            } = it;
            let (id, filter) = (it.id.try_into().ok()?, it.filter);
            Some(Finding {
                id,
                path,
                comm,
                message,
                advice,
                cost,
                calls,
                paths,
                pids,
                stack,
                filter,
            })
        };
        self.into_iter().filter_map(copy).collect()
    }
}

impl Convert<Arc<Source>> for Arc<model::Source> {
    fn convert(self) -> Arc<Source> {
        Arc::new(Arc::unwrap_or_clone(self).into())
    }
}

impl Source {
    pub fn records_field(&self, field: Field) -> bool {
        model::Source::from(self.clone()).records_field(field.into())
    }

    pub fn records_metric(&self, metric: Metric) -> bool {
        !self.lacks_metrics.contains(&metric)
    }
}

impl Figures {
    pub fn record(&mut self, sample: &Sample) {
        self.change(|figures| figures.record(&(*sample).into()));
    }

    pub fn merge(&mut self, other: &Self) {
        self.change(|figures| figures.merge(&other.clone().into()));
    }

    fn change(&mut self, change: impl FnOnce(&mut model::Figures)) {
        let mut figures = std::mem::take(self).into();
        change(&mut figures);
        *self = figures.into();
    }
}

impl Totals {
    fn current(&self) -> model::Totals {
        self.clone().into()
    }

    pub fn get(&self, metric: Metric) -> Option<u64> {
        self.current().get(metric.into())
    }

    pub fn percentile(&self, percent: u8) -> Option<Nanos> {
        self.current().percentile(percent)
    }

    pub fn failures(&self) -> Option<u64> {
        self.current().failures()
    }

    pub fn size(&self) -> Option<Bytes> {
        self.current().size()
    }

    pub fn sequential(&self) -> Option<f64> {
        self.current().sequential()
    }

    pub fn cached(&self) -> Option<f64> {
        self.current().cached()
    }

    pub fn merge(&mut self, other: &Self) {
        let mut sum = self.current();
        sum.merge(&other.current());
        *self = sum.into();
    }
}

impl Column {
    pub fn figure(self, totals: &Totals) -> Option<u64> {
        self.current().ok()?.figure(&totals.current())
    }
}

impl Call {
    pub fn ended(&self) -> Timestamp {
        model::Call::from(self.clone()).ended()
    }
}

impl Filter {
    pub fn keeps(&self, call: &Call, source: &Source) -> bool {
        self.0.keeps(&call.clone().into(), &source.clone().into())
    }
}

impl KeptCalls {
    pub const LIMIT: usize = model::KeptCalls::LIMIT;
}

impl Finding {
    pub const LISTED: usize = findings::Finding::LISTED;
}

impl Query {
    pub fn by(fields: &[Field]) -> Self {
        Self { by: fields.to_vec(), ..Self::default() }
    }

    pub(super) fn current(&self) -> query::Query {
        self.clone().into()
    }
}

impl ProcessRow {
    pub fn cpu_share(&self) -> Option<f64> {
        query::ProcessRow::from(self.clone()).cpu_share()
    }
}

impl Side {
    pub fn figure(&self, totals: &Totals, options: DiffOptions) -> Option<f64> {
        let Self { elapsed, lost, detail, .. } = *self;
        let own = self.totals.current();
        let side =
            diff::Side { elapsed, lost, detail, cpu: None, is_waits_only: false, totals: own };
        side.figure(&totals.current(), options.into())
    }
}
