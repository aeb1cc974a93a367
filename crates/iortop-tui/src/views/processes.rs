//! Processes: WAIT beside CPU says whether I/O is the problem at all. In the tree of parents, the
//! sums of a line are those of the process with all its descendants.
//!
//! ```text
//!  PROCESS         PID       TIME▼ WAIT   CPU  CALLS/s  COMMAND
//!  ▾ backup.sh    4100   ███▌ 61%    0%    0%     1.9k  /bin/sh /etc/cron.d/backup.sh
//!  └ tar          4102   ███▌ 61%   87%    9%     1.9k  tar cf /backup/home.tar /home
//! ```

use iortop_profile::Cancel;
use iortop_profile::model::{Field, Profile, Totals};
use iortop_profile::query::Query;

use crate::action::ViewId;
use crate::column::Column;
use crate::data::{Cache, Cancellable, Compared, Context};
use crate::view::{ItemId, Topic};
use crate::widgets::{
    Columns, Expansion, ON_DEMAND, Outline, ProcessList, RowSource, TableBody, TableKind, TableRow,
    TableView, USUAL_COLUMNS, process_id,
};

pub const ID: ViewId = ViewId("Processes");

const COLUMNS: Columns = &[
    (Column::Pid, 1),
    (Column::TIME, 0),
    (Column::Spent, 11),
    (Column::Wait, 0),
    (Column::Cpu, 1),
    (Column::Why, 1),
    (Column::CALLS, 3),
    (Column::READ, 4),
    (Column::WRITE, 4),
    (Column::CACHED, 8),
    (Column::DISK_READ, 12),
    (Column::DISK_WRITE, 12),
    (Column::GROWTH, 10),
    (Column::SYNCS, 10),
    (Column::GAP, ON_DEMAND),
    (Column::P99, 5),
    (Column::ERRORS, 6),
    (Column::MISSES, 9),
    (Column::Trend, 7),
    (Column::Command, 2),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Processes;

impl TableKind for Processes {
    const ID: ViewId = ID;
    const GROUPINGS: &[Field] = {
        use Field::{Cgroup, Comm, Container, Host, Pid, Thread, User};
        &[Pid, Thread, Comm, User, Container, Cgroup, Host]
    };
    const HAS_TREE: bool = true;
    const GLOSSARY: &[(&str, &str)] =
        &[("WAIT", "share of a process's life that its busiest thread spent in calls and faults")];

    fn label(table: &TableView<Self>) -> (String, usize) {
        match table.group {
            Field::Pid => ("PROCESS".to_owned(), if table.tree { 32 } else { 17 }),
            field => (field.heading(), if field == Field::Cgroup { usize::MAX } else { 28 }),
        }
    }

    fn columns(table: &TableView<Self>) -> Vec<(Column, u8)> {
        // WAIT and CPU are shares of a process's life, which a user or a container does not have.
        let mut columns = if table.group == Field::Pid { COLUMNS } else { USUAL_COLUMNS }.to_vec();
        // A trend leaves out the descendants, which the sums of a tree include.
        columns.retain(|(column, _)| !(table.tree && *column == Column::Trend));
        columns
    }

    fn fields(group: Field) -> Vec<Field> {
        match group {
            Field::Pid => vec![Field::Pid, Field::Comm],
            Field::Thread => vec![Field::Thread, Field::Tid],
            field => vec![field],
        }
    }

    fn build(
        table: &TableView<Self>,
        context: &Context,
        cache: &mut Cache,
    ) -> Cancellable<TableBody> {
        match table.group {
            Field::Pid => by_process(table, context),
            _ => table.flat(context, cache),
        }
    }
}

struct ProcessRows {
    list: ProcessList,
    outline: Outline<usize>,
    is_tree: bool,
}

fn by_process(table: &TableView<Processes>, context: &Context) -> Cancellable<TableBody> {
    let list = ProcessList::new(context.compare(&[], Profile::processes)?);
    let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); list.all.len()]);
    if table.tree {
        for (at, process) in list.all.iter().enumerate() {
            process.parent.map_or(&mut roots, |parent| &mut children[parent]).push(at);
        }
        for siblings in children.iter_mut().chain([&mut roots]) {
            list.sort(siblings, table.sort, context.scale, true);
        }
    } else {
        roots = list.callers(table.sort, context.scale);
    }
    let outline = Outline::new(roots, |at| match std::mem::take(&mut children[*at]) {
        none if none.is_empty() => Ok((Expansion::Leaf, none)),
        _ if table.branches.get(&process_id(&list.all[*at])) == Some(&false) => {
            Ok((Expansion::Collapsed, Vec::new()))
        }
        children => context.check().map(|()| (Expansion::Expanded, children)),
    })?;
    let mut all = Totals::default();
    list.all.iter().for_each(|process| all.merge(&process.totals));
    let rows = ProcessRows { list, outline, is_tree: table.tree };
    TableBody::new(context, table.layout(context, &all), &[Field::Pid], table.tree, rows)
}

impl RowSource for ProcessRows {
    fn len(&self) -> usize {
        self.outline.lines.len()
    }

    fn row(&self, index: usize) -> TableRow {
        let guides = if self.is_tree { self.outline.guides(index) } else { String::new() };
        TableRow { guides, ..self.list.row(*self.outline.item(index), self.is_tree) }
    }

    fn position(&self, wanted: &ItemId) -> Option<usize> {
        self.outline.lines.iter().position(|line| process_id(&self.list.all[line.item]) == *wanted)
    }

    fn topic(&self, index: usize) -> Option<Topic> {
        Some(self.list.topic(*self.outline.item(index), self.is_tree))
    }

    fn branch(&self, index: usize) -> Option<(ItemId, bool)> {
        let (at, is_expanded) = self.outline.branch(index)?;
        Some((process_id(&self.list.all[*self.outline.item(at)]), is_expanded))
    }

    fn row_of_call(&self, call: &Profile) -> Option<(TableRow, Topic)> {
        let all = call.processes(&Query::default(), &Cancel::default()).ok();
        let now = all.filter(|all| all.len() == 1)?;
        let mut alone = ProcessList::new(Compared { now, before: None });
        alone.many_hosts = self.list.many_hosts;
        Some((alone.row(0, false), alone.topic(0, false)))
    }
}
