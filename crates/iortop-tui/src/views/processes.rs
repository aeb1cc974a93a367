//! Processes: WAIT beside CPU says whether I/O is the problem at all. In the tree of parents, the
//! sums of a line are those of the process with all its descendants.
//!
//! ```text
//!  PROCESS         PID       TIME▼ WAIT   CPU  CALLS/s  COMMAND
//!  ▾ backup.sh    4100   ███▌ 61%    0%    0%     1.9k  /bin/sh /etc/cron.d/backup.sh
//!  └ tar          4102   ███▌ 61%   87%    9%     1.9k  tar cf /backup/home.tar /home
//! ```

use std::collections::{HashMap, HashSet};

use iortop_profile::model::{Field, Profile, Totals};
use iortop_profile::query::{Filter, ProcessRow, Query};
use iortop_profile::{Cancel, Cancelled, Name, Value, build};

use crate::body::{Key, Subject, both};
use crate::columns::{Column, Facts, Load, Scale, Sort};
use crate::engine::{Folds, Inquiry, Pair};
use crate::listing::{Listing, Rows};
use crate::outline::{Fold, Outline};
use crate::row::{ProcessFacts, Row};
use crate::table::{Columns, ON_DEMAND};
use crate::text;
use crate::view::{Tabulation, View};

pub const COLUMNS: Columns = &[
    (Column::Pid, 1),
    (Column::Time, 0),
    (Column::Spent, 11),
    (Column::Wait, 0),
    (Column::Cpu, 1),
    (Column::Calls, 3),
    (Column::Read, 4),
    (Column::Write, 4),
    (Column::Cached, 8),
    (Column::DiskRead, 12),
    (Column::DiskWrite, 12),
    (Column::Syncs, 10),
    (Column::Gap, ON_DEMAND),
    (Column::P99, 5),
    (Column::Errors, 6),
    (Column::Misses, 9),
    (Column::Trend, 7),
    (Column::Command, 2),
];

fn value(name: &Option<Name>) -> Value {
    name.clone().map_or(Value::Unknown, Value::Text)
}

pub fn name(process: &ProcessRow) -> String {
    process.comm.as_ref().map_or("-".to_owned(), |comm| text::show(comm))
}

/// It starts with the pid, by which its notes are asked.
fn key(process: &ProcessRow) -> Key {
    match process.key {
        Some(key) => {
            vec![Value::Number(key.pid.0.into()), Value::Number(key.born.0), value(&process.host)]
        }
        None => vec![Value::Unknown, value(&process.comm), value(&process.host)],
    }
}

fn load(process: &ProcessRow) -> Load {
    Load { wait: process.wait, cpu: process.cpu_share() }
}

/// The processes of a window, with those that only its baseline has.
pub struct Family {
    pub all: Vec<ProcessRow>,
    before: HashMap<Key, ProcessRow>,
    /// Equal pids may be on several hosts.
    many_hosts: bool,
}

impl Family {
    pub fn new(Pair { now: mut all, before }: Pair<Vec<ProcessRow>>) -> Self {
        let before = before.unwrap_or_default();
        let present: HashSet<_> = all.iter().filter(|_| !before.is_empty()).map(key).collect();
        let gone =
            before.iter().filter(|process| process.has_rows && !present.contains(&key(process)));
        all.extend(gone.map(|process| {
            build!(ProcessRow {
                parent: None,
                wait: None,
                cpu: None,
                totals: Totals::default(),
                subtree: Totals::default(),
                ..process.clone()
            })
        }));
        let many_hosts = all.windows(2).any(|pair| pair[0].host != pair[1].host);
        Self {
            all,
            before: before.into_iter().map(|process| (key(&process), process)).collect(),
            many_hosts,
        }
    }

    fn facts(&self, at: usize, is_tree: bool) -> Facts<'_> {
        let totals = |process| -> &Totals {
            let process: &ProcessRow = process;
            if is_tree { &process.subtree } else { &process.totals }
        };
        let process = &self.all[at];
        Facts {
            totals: totals(process),
            before: self.before.get(&key(process)).map(totals),
            process: Some(load(process)),
        }
    }

    pub fn sort(&self, indexes: &mut [usize], sort: Sort, scale: Scale, is_tree: bool) {
        let pid = |at: &usize| self.all[*at].key.map(|key| key.pid);
        indexes.sort_by_key(pid);
        match sort.column {
            Column::Label => indexes.sort_by_key(|at| &self.all[*at].comm),
            Column::Command => indexes.sort_by_key(|at| &self.all[*at].cmdline),
            Column::Pid => {}
            Column::Trend => return self.sort(indexes, Sort::by(Column::Time), scale, is_tree),
            column => {
                return indexes.sort_by_cached_key(|at| {
                    column.rank(self.facts(*at, is_tree), scale, sort.reversed)
                });
            }
        }
        if sort.reversed {
            indexes.reverse();
        }
    }

    /// Those that made calls, in order.
    pub fn callers(&self, sort: Sort, scale: Scale) -> Vec<usize> {
        let called = |at: &usize| {
            self.all[*at].has_rows
                || self.before.get(&key(&self.all[*at])).is_some_and(|it| it.has_rows)
        };
        let mut callers: Vec<_> = (0..self.all.len()).filter(called).collect();
        self.sort(&mut callers, sort, scale, false);
        callers
    }

    /// A process's parent, that one's parent, and so on.
    pub fn ancestors(&self, at: usize) -> impl Iterator<Item = &ProcessRow> {
        std::iter::successors(self.all[at].parent, |at| self.all[*at].parent)
            .map(|at| &self.all[at])
    }

    pub fn row(&self, at: usize, is_tree: bool) -> Row {
        let (process, facts) = (&self.all[at], self.facts(at, is_tree));
        let host = process
            .host
            .as_ref()
            .filter(|_| self.many_hosts)
            .map(|host| format!("@{}", text::show(host)));
        Row {
            key: key(process),
            label: name(process) + &host.unwrap_or_default(),
            keeps_start: true,
            totals: facts.totals.clone(),
            before: facts.before.cloned(),
            process: Some(ProcessFacts {
                pid: process.key.map(|key| key.pid),
                load: load(process),
                command: process
                    .cmdline
                    .as_ref()
                    .map_or("-".to_owned(), |cmdline| text::show(cmdline)),
                exited: process.exited.is_some(),
            }),
            ..Row::default()
        }
    }

    pub fn subject(&self, at: usize, is_tree: bool) -> Subject {
        let process = &self.all[at];
        let host = if self.many_hosts {
            Filter::term(Field::Host, &value(&process.host))
        } else {
            String::new()
        };
        let Some(own) = process.key.map(|key| key.pid) else {
            let terms =
                both(&format!("pid=- {}", Filter::term(Field::Comm, &value(&process.comm))), &host);
            return Subject { title: name(process), terms, ..Subject::default() };
        };
        let (mut pids, mut is_kin) = (vec![own.to_string()], vec![false; self.all.len()]);
        is_kin[at] = is_tree;
        // A parent comes before its children.
        for (index, other) in self.all.iter().enumerate().skip(at + 1) {
            is_kin[index] = other.parent.is_some_and(|parent| is_kin[parent]);
            pids.extend(
                other
                    .key
                    .filter(|_| is_kin[index] && other.has_rows)
                    .map(|key| key.pid.to_string()),
            );
        }
        let (family, settled) = if pids.len() > 1 {
            (" and its descendants", Vec::new())
        } else {
            ("", vec![Field::Pid])
        };
        let terms = both(&format!("pid={}", pids.join(",")), &host);
        Subject { title: format!("{} {own}{family}", name(process)), terms, settled, call: None }
    }
}

struct Processes {
    family: Family,
    outline: Outline<usize>,
    is_tree: bool,
}

pub fn build(inquiry: &Inquiry, table: &Tabulation, folds: &Folds) -> Result<Listing, Cancelled> {
    let family = Family::new(inquiry.twice(&[], Profile::processes)?);
    let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); family.all.len()]);
    if table.tree {
        for (at, process) in family.all.iter().enumerate() {
            process.parent.map_or(&mut roots, |parent| &mut children[parent]).push(at);
        }
        children
            .iter_mut()
            .chain([&mut roots])
            .for_each(|siblings| family.sort(siblings, table.sort, inquiry.scale, true));
    } else {
        roots = family.callers(table.sort, inquiry.scale);
    }
    let outline = Outline::new(roots, |at| match std::mem::take(&mut children[*at]) {
        none if none.is_empty() => Ok((Fold::Leaf, none)),
        _ if folds.get(&key(&family.all[*at])) == Some(&false) => Ok((Fold::Folded, Vec::new())),
        children => inquiry.check().map(|()| (Fold::Unfolded, children)),
    })?;
    let mut all = Totals::default();
    family.all.iter().for_each(|process| all.merge(&process.totals));
    let shape = super::shape(inquiry, View::Processes, table, &all);
    Listing::new(
        inquiry,
        shape,
        &[Field::Pid],
        table.tree,
        Processes { family, outline, is_tree: table.tree },
    )
}

impl Rows for Processes {
    fn len(&self) -> usize {
        self.outline.0.len()
    }

    fn row(&self, index: usize) -> Row {
        let guides = if self.is_tree { self.outline.guides(index) } else { String::new() };
        Row { guides, ..self.family.row(self.outline.0[index].item, self.is_tree) }
    }

    fn position(&self, wanted: &Key) -> Option<usize> {
        self.outline.0.iter().position(|line| key(&self.family.all[line.item]) == *wanted)
    }

    fn subject(&self, index: usize) -> Option<Subject> {
        Some(self.family.subject(self.outline.0[index].item, self.is_tree))
    }

    fn branch(&self, index: usize) -> Option<(Key, bool)> {
        self.outline
            .branch(index)
            .map(|(at, is_open)| (key(&self.family.all[self.outline.0[at].item]), is_open))
    }

    fn stand_in(&self, call: &Profile) -> Option<(Row, Subject)> {
        let now = call
            .processes(&Query::default(), &Cancel::default())
            .ok()
            .filter(|all| all.len() == 1)?;
        let alone = Family {
            many_hosts: self.family.many_hosts,
            ..Family::new(Pair { now, before: None })
        };
        Some((alone.row(0, false), alone.subject(0, false)))
    }
}
