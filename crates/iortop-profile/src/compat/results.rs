//! The queries, and the results that have methods of their own.

use std::cmp::Ordering;
use std::sync::Arc;

use super::convert::Convert;
use super::enums::{Column, Field, Metric};
use super::profile::Profile;
use super::structs::{
    Change, DiffOptions, Finding, Group, KeptCalls, ProcessRow, Query, Side, Totals,
};
use crate::{
    Cancel, Cancelled, Direction, Glance, Name, NodeId, Span, Timestamp, Value, diff, model, query,
};

impl Profile {
    pub fn table(&self, query: &Query, cancel: &Cancel) -> Result<Table, Cancelled> {
        self.current.table(&query.current(), cancel).map(Table::new)
    }

    pub fn tree(&self, query: &Query, cancel: &Cancel) -> Result<Tree, Cancelled> {
        self.current.tree(&query.current(), cancel).map(Tree)
    }

    pub fn totals(&self, query: &Query, cancel: &Cancel) -> Result<Totals, Cancelled> {
        self.current.totals(&query.current(), cancel).convert()
    }

    pub fn calls(&self, query: &Query, cancel: &Cancel) -> Result<KeptCalls, Cancelled> {
        self.current.calls(&query.current(), cancel).convert()
    }

    pub fn processes(&self, query: &Query, cancel: &Cancel) -> Result<Vec<ProcessRow>, Cancelled> {
        self.current.processes(&query.current(), cancel).convert()
    }

    pub fn findings(&self, query: &Query, cancel: &Cancel) -> Result<Vec<Finding>, Cancelled> {
        self.current.findings(&query.current(), cancel).convert()
    }

    pub fn timeline(
        &self,
        query: &Query,
        cancel: &Cancel,
    ) -> Result<Vec<(Span, Totals)>, Cancelled> {
        let segments = query::IntervalCache::default().get(
            &self.current,
            &query.filter.0,
            query.span,
            cancel,
        )?;
        // Segments of several sources make one interval where they overlap for the most part.
        let mut intervals = Vec::<(Span, model::Totals)>::new();
        for (span, totals) in segments.into_iter().filter(|(span, _)| *span != Span::default()) {
            let middle = Timestamp(span.start.0.midpoint(span.end.0));
            match intervals.last_mut() {
                Some((last, sum)) if middle < last.end => sum.merge(&totals),
                last => {
                    let start = last.map_or(span.start, |(last, _)| span.start.max(last.end));
                    intervals.push((Span { start, ..span }, Arc::unwrap_or_clone(totals)));
                }
            }
        }
        Ok(intervals.into_iter().map(|(span, totals)| (span, totals.into())).collect())
    }

    pub fn touched(&self, query: &Query, cancel: &Cancel) -> Result<Touched, Cancelled> {
        let it = self.current.touched(&query.current(), cancel)?;
        let [read, written, created, deleted] =
            [it.read, it.written, it.created, it.deleted].map(Table::new);
        Ok(Touched { read, written, created, deleted })
    }

    pub fn glances(
        &self,
        query: &Query,
        keys: &[Vec<Value>],
        below: bool,
        metric: Metric,
        spans: &[Span],
        cancel: &Cancel,
    ) -> Result<Vec<Glance>, Cancelled> {
        self.current.glances(&query.current(), keys, below, metric.into(), spans, cancel)
    }
}

#[deprecated = "use the one in `query`"]
#[derive(Debug)]
pub struct Touched {
    pub read: Table,
    pub written: Table,
    pub created: Table,
    pub deleted: Table,
}

#[deprecated = "use the one in `query`"]
#[derive(Debug)]
pub struct Table {
    current: query::Table,
    totals: Totals,
}

impl Table {
    fn new(current: query::Table) -> Self {
        Self { totals: current.totals().clone().into(), current }
    }

    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field> + '_ {
        let fields: Vec<Field> = self.current.fields().collect::<Vec<_>>().convert();
        fields.into_iter()
    }

    pub fn len(&self) -> usize {
        self.current.len()
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_empty()
    }

    pub fn groups(&self) -> impl ExactSizeIterator<Item = Group> + '_ {
        self.current.groups().map(Group::from)
    }

    pub fn group(&self, index: usize) -> Group {
        self.current.group(index).into()
    }

    pub fn key(&self, index: usize) -> Vec<Value> {
        self.current.key(index)
    }

    pub fn totals_of(&self, index: usize) -> Totals {
        self.current.totals_of(index).into()
    }

    pub fn find(&self, key: &[Value]) -> Option<usize> {
        self.current.find(key)
    }

    pub fn compare_keys(&self, a: usize, b: usize) -> Ordering {
        self.current.compare_keys(a, b)
    }

    pub fn figure(&self, index: usize, column: Column) -> Option<u64> {
        match column.current() {
            Ok(column) => self.current.figure(index, column),
            Err(at) => self.current.key_rank(index, at),
        }
    }

    pub fn order(&self, column: Column, direction: Direction) -> Vec<u32> {
        match column.current() {
            Ok(column) => self.current.order(column, direction),
            Err(at) => self.current.order_by_key(at, direction),
        }
    }

    pub fn sort_by(&mut self, column: Column, direction: Direction) {
        match column.current() {
            Ok(column) => self.current.sort_by(column, direction),
            Err(at) => self.current.sort_by_key(at, direction),
        }
    }

    pub fn sort(&mut self, metric: Metric) {
        self.current.sort(metric.into());
    }
}

#[deprecated = "use the one in `query`"]
#[derive(Debug)]
pub struct Tree(query::Tree);

impl Tree {
    pub fn root(&self) -> Node<'_> {
        Node(self.0.root())
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node(self.0.node(id))
    }

    pub fn find(&self, trail: &[(Field, Name)]) -> Node<'_> {
        let step = |(field, label): &(Field, Name)| ((*field).into(), label.clone());
        Node(self.0.find(&trail.iter().map(step).collect::<Vec<_>>()))
    }
}

#[deprecated = "use the one in `query`"]
#[derive(Clone, Copy, Debug)]
pub struct Node<'a>(query::Node<'a>);

impl<'a> Node<'a> {
    pub fn id(self) -> NodeId {
        self.0.id()
    }

    pub fn label(self) -> &'a [u8] {
        self.0.label()
    }

    pub fn field(self) -> Option<Field> {
        self.0.field()?.try_into().ok()
    }

    pub fn value(self, metric: Metric) -> Option<u64> {
        self.0.value(metric.into())
    }

    pub fn figure(self, column: Column) -> Option<u64> {
        self.0.figure(column.current().ok()?)
    }

    pub fn own(self, metric: Metric) -> Option<u64> {
        self.0.own(metric.into())
    }

    pub fn totals(self) -> Totals {
        self.0.totals().into()
    }

    pub fn children(self) -> impl ExactSizeIterator<Item = Node<'a>> + DoubleEndedIterator + Clone {
        self.0.children().map(Node)
    }

    pub fn parent(self) -> Option<Self> {
        self.0.parent().map(Node)
    }

    pub fn depth(self) -> usize {
        self.0.depth()
    }

    pub fn trail(self) -> Vec<(Field, Name)> {
        let steps = self.0.trail().into_iter();
        steps.filter_map(|(field, label)| Some((field.try_into().ok()?, label))).collect()
    }

    pub fn key(self) -> Vec<Value> {
        self.0.key()
    }

    pub fn terms(self) -> String {
        self.0.filter().to_string()
    }
}

#[deprecated = "use the one in `diff`"]
#[derive(Debug)]
pub struct Diff {
    pub fields: Vec<Field>,
    pub before: Side,
    pub after: Side,
    pub gone: Vec<Finding>,
    pub came: Vec<Finding>,
    pub rows: Vec<Change>,
    pub omitted: usize,
    current: diff::Diff,
}

impl AsRef<diff::Diff> for Diff {
    fn as_ref(&self) -> &diff::Diff {
        &self.current
    }
}

impl Diff {
    pub const MOST_ROWS: usize = diff::Diff::MOST_ROWS;

    pub fn new(
        before: (&Profile, &Query),
        after: (&Profile, &Query),
        options: DiffOptions,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let before = (&before.0.current, &before.1.current());
        let after = (&after.0.current, &after.1.current());
        let current = diff::Diff::new(before, after, options.into(), cancel)?;
        Ok(Self {
            fields: current.fields.clone().convert(),
            before: current.before.clone().into(),
            after: current.after.clone().into(),
            gone: current.gone.clone().convert(),
            came: current.came.clone().convert(),
            rows: current.rows.clone().convert(),
            omitted: current.omitted,
            current,
        })
    }

    pub fn stacks(&self) -> impl Iterator<Item = (Vec<Name>, u64, u64)> + '_ {
        self.current.stacks()
    }
}
