//! The enums, with the variants that they had.

use super::convert::{Convert, conversion};
use crate::basics::spelling::named;
use crate::{Unit, findings, model, query};

macro_rules! copy_enum {
    ($type:ident, $module:ident, $kind:literal, {
        $($variant:ident = $name:literal $(| $alias:literal)*,)*
    }) => {
        named! {
            #[deprecated = concat!("use the one in `", stringify!($module), "`")]
            pub enum $type: $kind { $($variant = $name $(| $alias)*),* }
        }

        impl $type {
            pub const ALL: [Self; [$($name),*].len()] = Self::LIST;

            const fn current(self) -> $module::$type {
                match self {
                    $(Self::$variant => $module::$type::$variant),*
                }
            }
        }

        conversion!(|old: $type| -> $module::$type { old.current() });

        /// It fails for one that is newer than this enum.
        impl TryFrom<$module::$type> for $type {
            type Error = crate::UnknownName;

            fn try_from(current: $module::$type) -> Result<Self, Self::Error> {
                current.name().parse()
            }
        }

        impl Convert<Vec<$type>> for Vec<$module::$type> {
            fn convert(self) -> Vec<$type> {
                self.into_iter().filter_map(|it| it.try_into().ok()).collect()
            }
        }
    };
}

copy_enum!(Field, model, "field", {
    Path = "path",
    Dir = "dir",
    Name = "name",
    Ext = "ext",
    Mount = "mount",
    Fstype = "fstype",
    Syscall = "syscall" | "tracepoint",
    Op = "op",
    Comm = "comm",
    Thread = "thread",
    Pid = "pid",
    Tid = "tid",
    User = "user",
    Cgroup = "cgroup",
    Container = "container",
    Host = "host",
    Cmdline = "cmdline",
    Ppid = "ppid",
    Flags = "flags",
    Errno = "errno",
    Stack = "stack",
});

copy_enum!(Metric, model, "metric", {
    Count = "count",
    Errors = "errors",
    Syncs = "syncs",
    Time = "time",
    Gap = "gap",
    Read = "read",
    Write = "write",
    Bytes = "bytes",
    DiskRead = "disk-read",
    DiskWrite = "disk-write",
    P50 = "p50",
    P99 = "p99",
    Max = "max",
});

copy_enum!(FindingId, findings, "finding", {
    SmallWrites = "small-writes",
    SmallReads = "small-reads",
    SyncPerWrite = "sync-per-write",
    MissingFiles = "missing-files",
    Reopen = "reopen",
    Restat = "restat",
    Reread = "reread",
    CacheMiss = "cache-miss",
    SlowTail = "slow-tail",
    DeletedFileWrites = "deleted-file-writes",
    IoErrors = "io-errors",
});

impl Field {
    pub const fn is_number(self) -> bool {
        self.current().is_number()
    }

    pub const fn is_of_path(self) -> bool {
        self.current().is_of_path()
    }
}

impl Metric {
    pub const COLUMNS: [(Self, &'static str); 12] = [
        (Self::Count, "count"),
        (Self::Errors, "errors"),
        (Self::Syncs, "syncs"),
        (Self::Time, "time_ns"),
        (Self::Gap, "gap_ns"),
        (Self::Read, "read_bytes"),
        (Self::Write, "write_bytes"),
        (Self::DiskRead, "disk_read_bytes"),
        (Self::DiskWrite, "disk_write_bytes"),
        (Self::P50, "p50_ns"),
        (Self::P99, "p99_ns"),
        (Self::Max, "max_ns"),
    ];

    pub const fn unit(self) -> Unit {
        self.current().unit()
    }

    pub const fn is_additive(self) -> bool {
        self.current().is_additive()
    }
}

#[deprecated = "use the one in `query`"]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    Key(usize),
    Metric(Metric),
    Size,
    Sequential,
    Cached,
    Failures,
    Misses,
}

impl Column {
    /// Its successor, or for a key, its place.
    pub(super) fn current(self) -> Result<query::Column, usize> {
        Ok(match self {
            Self::Key(at) => return Err(at),
            Self::Metric(metric) => query::Column::Metric(metric.into()),
            Self::Size => query::Column::Size,
            Self::Sequential => query::Column::Sequential,
            Self::Cached => query::Column::Cached,
            Self::Failures => query::Column::Failures,
            Self::Misses => query::Column::Misses,
        })
    }
}
