//! iortop's model of file I/O. It does no I/O itself and knows no kernel.
//!
//! ```text
//! calls ─▶ Builder ── seal ─▶ Arc<Segment> ─▶ Profile ── Query ─▶ Table, Tree, …
//! ```

#![forbid(unsafe_code)]

mod actor;
mod bounded;
mod builder;
mod call;
mod caveats;
mod compact;
mod diff;
mod field;
mod field_values;
mod figures;
mod filter;
mod findings;
#[cfg(feature = "generate")]
pub mod generate;
mod histogram;
mod human;
mod losses;
mod meaning;
mod metric;
mod name;
mod path;
mod profile;
mod query;
mod row;
mod segment;
mod source;
mod spelling;
mod store;
mod syscall;
mod totals;
mod units;
mod value;

pub use actor::{Actor, Process, ProcessKey};
pub use bounded::BoundedBuilder;
pub use builder::Builder;
pub use call::{Call, InFlight, KeptCalls};
pub use diff::{Change, Diff, DiffOptions, Side};
pub use field::Field;
pub use figures::{Figures, Sample};
pub use filter::{Filter, FilterError};
pub use findings::{Finding, FindingId};
pub use histogram::Histogram;
pub use human::{Count, Percent, QuantityError};
pub use losses::{Losses, Missing, UNNAMED};
pub use meaning::Meaning;
pub use metric::{Metric, Unit};
pub use name::Name;
pub use profile::Profile;
pub use query::{
    Cancel, Cancelled, Column, Direction, Glance, Group, Node, NodeId, Overview, ProcessRow, Query,
    Table, Touched, Tree,
};
pub use row::{ActorId, FileKind, Mount, MountId, PathId, Row, RowId, RowKey, StackId, SyscallId};
pub use segment::{Detail, Segment};
pub use source::{Origin, Source, SourceId};
pub use spelling::UnknownName;
pub use syscall::{Errno, Op, OpenFlags};
pub use totals::Totals;
pub use units::{Bytes, Nanos, Pid, Span, Timestamp};
pub use value::Value;
