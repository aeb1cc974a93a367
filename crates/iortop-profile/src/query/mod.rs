//! The one query: group by these fields, under this filter, over this time.

mod calls;
mod dictionary;
mod glance;
mod overview;
mod processes;
mod scan;
mod sort;
mod table;
mod touched;
mod tree;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use dictionary::{Dictionary, Import};
pub use glance::Glance;
pub use overview::Overview;
pub use processes::ProcessRow;
pub(crate) use processes::{Family, ProcessId};
pub(crate) use scan::{Keys, Members, Rows};
pub use sort::{Column, Direction};
pub use table::{Group, Table};
pub use touched::Touched;
pub use tree::{Node, NodeId, Tree};

use crate::{Field, Filter, Span};

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub by: Vec<Field>,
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

/// Lets another thread stop a query.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Stops the queries that were given this or a clone of it.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn check(&self) -> Result<(), Cancelled> {
        if self.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the query was cancelled")]
pub struct Cancelled;
