//! The one query: group by these fields, under this filter, over this time.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::{Field, Filter, Metric, Profile, Span, Totals, Value};

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub by: Vec<Field>,
    pub filter: Filter,
    /// `None` is everything.
    pub span: Option<Span>,
}

/// Lets another thread stop a query.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the query was cancelled")]
pub struct Cancelled;

/// One line of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// A value for each field of the query.
    pub key: Vec<Value>,
    pub totals: Totals,
    pub deleted: bool,
}

/// The groups of a query, stored compactly and spelled out on demand.
#[derive(Debug)]
pub struct Table {}

/// The groups of a query as frames: a level for each field, path component and function.
#[derive(Debug)]
pub struct Tree {}

/// One frame of a [`Tree`].
#[derive(Clone, Copy, Debug)]
pub struct Node<'a>(&'a Tree);

impl Profile {
    pub fn table(&self, query: &Query, cancel: &Cancel) -> Result<Table, Cancelled> {
        todo!()
    }

    pub fn tree(&self, query: &Query, cancel: &Cancel) -> Result<Tree, Cancelled> {
        todo!()
    }
}

impl Table {
    pub fn totals(&self) -> &Totals {
        todo!()
    }

    /// Largest first; unknown last; ties in the order of their keys.
    pub fn sort(&mut self, metric: Metric) {
        todo!()
    }

    pub fn groups(&self) -> impl ExactSizeIterator<Item = Group> + '_ {
        std::iter::empty()
    }
}

impl Tree {
    pub fn root(&self) -> Node<'_> {
        todo!()
    }
}

impl<'a> Node<'a> {
    pub fn label(self) -> &'a [u8] {
        todo!()
    }

    /// The field that it is a value or a part of; `None` for the root.
    pub fn field(self) -> Option<Field> {
        todo!()
    }

    /// The metric of this frame and all below it.
    pub fn value(self, metric: Metric) -> Option<u64> {
        todo!()
    }

    /// In the order of their labels, so that frames keep their place.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::empty()
    }
}
