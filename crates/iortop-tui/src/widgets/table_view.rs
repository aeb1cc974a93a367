//! All that the views which are tables have in common: grouping, sorting, the tree, and their keys.

use std::any::Any;
use std::error::Error;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use iortop_profile::model::{Field, Metric, Profile, Totals};
use iortop_profile::query::Column as Figure;

use super::{Columns, EMPTY, Groups, ON_DEMAND, TableBody, TableLayout};
use crate::action::{Action, Binding, Key, ViewId, cycle};
use crate::column::{Column, RowFigures, Scale, Sort};
use crate::data::{Cache, Cancellable, Context};
use crate::view::{Body, Branches, ExportPlan, Hint, Response, View};

const REVERSE: char = 'r';
pub const TREE: char = 't';

/// The columns of a table that chooses no others.
pub const USUAL_COLUMNS: Columns = &[
    (Column::TIME, 0),
    (Column::Spent, 8),
    (Column::Why, 1),
    (Column::CALLS, 2),
    (Column::READ, 3),
    (Column::WRITE, 3),
    (Column::CACHED, 5),
    (Column::DISK_READ, 11),
    (Column::DISK_WRITE, 11),
    (Column::GROWTH, 10),
    (Column::SYNCS, 10),
    (Column::SIZE, 12),
    (Column::SEQUENTIAL, 13),
    (Column::P50, ON_DEMAND),
    (Column::P99, 4),
    (Column::MAX, 14),
    (Column::ERRORS, 6),
    (Column::MISSES, 9),
    (Column::Trend, 7),
    (Column::TopProcess, 1),
];

/// What sets one table apart. `TableView<K>` is then a [`View`].
pub trait TableKind: Clone + Debug + PartialEq + Send + Sync + RefUnwindSafe + 'static {
    const ID: ViewId;
    /// What `g` can group it by, the default first.
    const GROUPINGS: &[Field];
    /// Whether `t` turns the default grouping into a tree.
    const HAS_TREE: bool = false;
    /// See [`View::glossary`].
    const GLOSSARY: &[(&str, &str)] = &[];

    /// The heading of the labels, and the most cells that they need.
    fn label(table: &TableView<Self>) -> (String, usize);

    fn columns(_table: &TableView<Self>) -> Vec<(Column, u8)> {
        USUAL_COLUMNS.to_vec()
    }

    /// The fields that tell its rows apart.
    fn fields(group: Field) -> Vec<Field> {
        vec![group]
    }

    fn build(
        table: &TableView<Self>,
        context: &Context,
        cache: &mut Cache,
    ) -> Cancellable<TableBody> {
        table.flat(context, cache)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableView<K> {
    kind: K,
    pub group: Field,
    pub tree: bool,
    pub sort: Sort,
    pub branches: Branches,
}

impl<K: TableKind> TableView<K> {
    pub fn new(kind: K) -> Self {
        let sort = Sort::by(Column::TIME);
        Self { kind, group: K::GROUPINGS[0], tree: false, sort, branches: Branches::new() }
    }

    /// A row for each group.
    pub fn flat(&self, context: &Context, cache: &mut Cache) -> Cancellable<TableBody> {
        let fields = K::fields(self.group);
        let tables = cache.table(context, &fields)?;
        let layout = self.layout(context, tables.now.totals());
        TableBody::new(context, layout, &fields, false, Groups::new(context, tables, self.sort)?)
    }

    /// `all` is the totals of all its rows.
    pub fn layout(&self, context: &Context, all: &Totals) -> TableLayout {
        let (mut columns, sorted) = (K::columns(self), self.sort.column);
        // `--metric` can ask for a column that this table does not list.
        if sorted != Column::Label && columns.iter().all(|(column, _)| *column != sorted) {
            let figures = columns
                .iter()
                .rposition(|(column, _)| !column.is_text())
                .map_or(0, |last| last + 1);
            columns.insert(figures, (sorted, ON_DEMAND));
        }
        let has_causes = context.profile.records_field(Field::Cause) && self.group != Field::Cause;
        let is_import = context.profile.span().is_none();
        for (column, rank) in &mut columns {
            let value = column.value(RowFigures::new(all, None), Scale::default());
            match *column {
                // If there are real errors, they are among the first things to see.
                Column::ERRORS if value > Some(0.0) => *rank = 2,
                Column::GROWTH if value.is_none() => *rank = ON_DEMAND,
                Column::Why if !has_causes => *rank = ON_DEMAND,
                Column::Pid | Column::Why | Column::TopProcess | Column::Errnos => {}
                _ if is_import && value.is_none() => *rank = ON_DEMAND,
                _ if column.is_hidden_by_waits(all) => *rank = ON_DEMAND,
                // With a baseline, nothing in the window is a change too.
                _ if column.figure().is_none() || context.baseline.is_some() => {}
                Column::TIME | Column::CALLS => {}
                _ if value.is_none_or(|value| value == 0.0 && column.is_sum()) => {
                    *rank = EMPTY.max(*rank)
                }
                _ => {}
            }
        }
        let (heading, label_width) = K::label(self);
        let (sort, time) = (Some(self.sort), all.get(Metric::Time));
        TableLayout { heading, label_width, columns, sort, scale: context.scale, time }
    }

    /// The columns that ← and → go through, including those that the screen is too narrow for.
    fn sortable(&self) -> Vec<Column> {
        let sorts = |column: &Column| match column {
            Column::Spent | Column::Why => false,
            Column::Trend | Column::TopProcess => !self.tree,
            _ => true,
        };
        let columns = K::columns(self).into_iter().map(|(column, _)| column);
        [Column::Label].into_iter().chain(columns.filter(sorts)).collect()
    }

    fn regroup(&mut self, group: Field, tree: bool) -> Response {
        (self.group, self.tree) = (group, tree);
        if !self.sortable().contains(&self.sort.column) {
            self.sort = Sort::by(Column::TIME);
        }
        Response::Regrouped
    }
}

impl<K: TableKind> View for TableView<K> {
    fn id(&self) -> ViewId {
        K::ID
    }

    fn build(&self, context: &Context, cache: &mut Cache) -> Cancellable<Arc<dyn Body>> {
        Ok(Arc::new(K::build(self, context, cache)?))
    }

    fn hints(&self) -> Vec<Hint> {
        let mut hints = vec![(2, Action::Open, "details"), (4, Action::Sideways(1), "sort")];
        hints.extend(self.tree.then_some((3, Action::Expand(true), "unfold")));
        let other = if self.tree { "flat" } else { "tree" };
        hints.extend(K::HAS_TREE.then_some((5, Action::Own(TREE), other)));
        hints.extend([(6, Action::Group, "group"), (7, Action::AddTerms, "focus")]);
        hints
    }

    fn keys(&self) -> Vec<Binding> {
        let expand = [('+', true), ('=', true), ('-', false)];
        let expand = expand.map(|(key, open)| (Key::Char(key), Action::Expand(open)));
        vec![
            Binding::own(REVERSE, "reverse the sort"),
            Binding::own(TREE, "tree or flat list"),
            Binding::new("+ -", "unfold, fold a branch", &expand),
            Binding::char('g', "group by something else", Action::Group),
        ]
    }

    fn glossary(&self) -> &'static [(&'static str, &'static str)] {
        K::GLOSSARY
    }

    fn handle(&mut self, action: Action, _: &Profile) -> Option<Response> {
        match action {
            Action::Sideways(by) => {
                self.sort = Sort::by(cycle(&self.sortable(), self.sort.column, by))
            }
            Action::SortBy(column) if column != self.sort.column => self.sort = Sort::by(column),
            Action::SortBy(_) | Action::Own(REVERSE) => self.sort.reversed ^= true,
            Action::Own(TREE) if K::HAS_TREE => {
                return Some(self.regroup(K::GROUPINGS[0], !self.tree));
            }
            Action::Group => return Some(self.regroup(cycle(K::GROUPINGS, self.group, 1), false)),
            _ => return None,
        }
        Some(Response::Done)
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("group", self.group.name().to_owned()),
            ("tree", self.tree.to_string()),
            ("sort", self.sort.column.name().to_owned()),
            ("reversed", self.sort.reversed.to_string()),
        ]
    }

    fn set(&mut self, name: &str, value: &str) -> Result<Response, Box<dyn Error>> {
        match name {
            "group" => {
                let group = K::GROUPINGS.iter().find(|field| field.name() == value);
                self.group = *group.ok_or("this table has no such grouping")?;
            }
            "tree" => self.tree = value.parse()?,
            "sort" => {
                let listed = K::columns(self).into_iter().map(|(column, _)| column);
                let mut all =
                    listed.chain([Column::Label]).chain(Figure::all().map(Column::Figure));
                let column = all.find(|column| column.name() == value);
                self.sort.column = column.ok_or("this table has no such column")?;
            }
            "reversed" => self.sort.reversed = value.parse()?,
            _ => {}
        }
        Ok(Response::Done)
    }

    fn group_by(&mut self, by: &[Field]) -> bool {
        let is_own = matches!(by, [field] if K::GROUPINGS.contains(field));
        if is_own {
            (self.group, self.tree) = (by[0], false);
        }
        is_own
    }

    fn weigh_by(&mut self, metric: Metric) {
        self.sort = Sort::by(Column::of(metric));
    }

    fn branches(&mut self) -> Option<&mut Branches> {
        Some(&mut self.branches)
    }

    fn resembles(&self, earlier: &dyn View) -> bool {
        let earlier = (earlier as &dyn Any).downcast_ref::<Self>();
        earlier.is_some_and(|earlier| (earlier.group, earlier.tree) == (self.group, self.tree))
    }

    fn export(&self, _: Option<&dyn Body>) -> ExportPlan {
        let metric = self.sort.column.metric().unwrap_or(Metric::Time);
        ExportPlan { by: K::fields(self.group), metric, extension: "csv", ..ExportPlan::default() }
    }
}
