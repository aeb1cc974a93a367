//! Asking a profile: group by these fields, under this filter, over this time.

mod calls;
mod column;
mod devices;
mod dictionary;
pub(crate) mod filter;
pub(crate) mod glance;
mod intervals;
mod overview;
mod processes;
mod scan;
pub(crate) mod sort;
mod space;
mod subtrees;
mod table;
mod touched;
pub(crate) mod tree;

pub use self::column::{Column, ColumnKind};
pub use self::devices::DeviceRow;
pub(crate) use self::devices::resources_by_host;
pub(crate) use self::dictionary::Dictionary;
pub use self::filter::Filter;
pub use self::intervals::{IntervalCache, IntervalTotals};
pub use self::overview::Overview;
pub use self::processes::ProcessRow;
pub(crate) use self::processes::{ProcessId, ProcessTree};
pub(crate) use self::scan::{Keys, Members, Rows, Sums};
pub use self::space::{MountRow, SpaceUse};
pub use self::table::{Group, Table};
pub use self::touched::Touched;
pub use self::tree::{Node, Tree};
use crate::Span;
use crate::model::Field;

/// What is asked of a profile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// The fields that rows are grouped by.
    pub by: Vec<Field>,
    /// The rows that count.
    pub filter: Filter,
    /// `None` is everything. A segment counts whole if it overlaps the span.
    pub span: Option<Span>,
}

impl Query {
    /// Everything, grouped by `fields`.
    pub fn by(fields: &[Field]) -> Self {
        Self { by: fields.to_vec(), ..Self::default() }
    }
}
