//! The processes of a window as rows, for the Processes view and the details.

use std::collections::{HashMap, HashSet};

use iortop_profile::model::{Field, Totals};
use iortop_profile::query::{Filter, ProcessRow};
use iortop_profile::{Name, Value, build, words};

use super::{ProcessCells, TableRow};
use crate::column::{Column, LifeShares, RowFigures, Scale, Sort};
use crate::data::Compared;
use crate::draw::text;
use crate::view::{ItemId, Topic};

fn value(name: &Option<Name>) -> Value {
    name.clone().map_or(Value::Unknown, Value::Text)
}

pub fn process_name(process: &ProcessRow) -> String {
    words::known(process.comm.as_deref().map(text::show))
}

/// It starts with the pid, which annotations are grouped by.
pub fn process_id(process: &ProcessRow) -> ItemId {
    match process.key {
        Some(key) => {
            vec![Value::Number(key.pid.0.into()), Value::Number(key.born.0), value(&process.host)]
        }
        None => vec![Value::Unknown, value(&process.comm), value(&process.host)],
    }
}

fn shares(process: &ProcessRow) -> LifeShares {
    LifeShares { wait: process.wait, cpu: process.cpu_share() }
}

/// The processes of a window, with those that only its baseline has.
pub struct ProcessList {
    pub all: Vec<ProcessRow>,
    before: HashMap<ItemId, ProcessRow>,
    /// If so, a pid alone does not identify a process.
    pub many_hosts: bool,
}

impl ProcessList {
    pub fn new(Compared { now: mut all, before }: Compared<Vec<ProcessRow>>) -> Self {
        let before = before.unwrap_or_default();
        let present: HashSet<_> =
            all.iter().filter(|_| !before.is_empty()).map(process_id).collect();
        let gone = before
            .iter()
            .filter(|process| process.has_rows && !present.contains(&process_id(process)));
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
            before: before.into_iter().map(|process| (process_id(&process), process)).collect(),
            many_hosts,
        }
    }

    fn figures(&self, at: usize, is_tree: bool) -> RowFigures<'_> {
        let process = &self.all[at];
        let before = self.before.get(&process_id(process));
        let totals: fn(&ProcessRow) -> &Totals =
            if is_tree { |it| &it.subtree } else { |it| &it.totals };
        RowFigures {
            totals: totals(process),
            before: before.map(totals),
            process: Some(shares(process)),
        }
    }

    pub fn sort(&self, indexes: &mut [usize], sort: Sort, scale: Scale, is_tree: bool) {
        let pid = |at: &usize| self.all[*at].key.map(|key| key.pid);
        indexes.sort_by_key(pid);
        match sort.column {
            Column::Label => indexes.sort_by_key(|at| &self.all[*at].comm),
            Column::Command => indexes.sort_by_key(|at| &self.all[*at].cmdline),
            Column::Pid => {}
            Column::Trend => return self.sort(indexes, Sort::by(Column::TIME), scale, is_tree),
            _ => {
                return indexes
                    .sort_by_cached_key(|at| sort.key(self.figures(*at, is_tree), scale));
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
                || self.before.get(&process_id(&self.all[*at])).is_some_and(|it| it.has_rows)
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

    pub fn row(&self, at: usize, is_tree: bool) -> TableRow {
        let (process, figures) = (&self.all[at], self.figures(at, is_tree));
        let host = process.host.as_deref().filter(|_| self.many_hosts).map(text::show);
        TableRow {
            id: process_id(process),
            label: process_name(process) + &host.map(|host| format!("@{host}")).unwrap_or_default(),
            keeps_start: true,
            totals: figures.totals.clone(),
            before: figures.before.cloned(),
            process: Some(ProcessCells {
                pid: process.key.map(|key| key.pid),
                shares: shares(process),
                command: words::known(process.cmdline.as_deref().map(text::show)),
                exited: process.exited.is_some(),
            }),
            ..TableRow::default()
        }
    }

    /// The calls of a process, and in a tree those of its descendants too.
    pub fn topic(&self, at: usize, is_tree: bool) -> Topic {
        let (process, name) = (&self.all[at], process_name(&self.all[at]));
        let host = self.many_hosts.then(|| Filter::exactly(Field::Host, &value(&process.host)));
        let Some(own) = process.key.map(|key| key.pid) else {
            let comm = Filter::exactly(Field::Comm, &value(&process.comm));
            let terms =
                [Filter::exactly(Field::Pid, &Value::Unknown), comm].into_iter().chain(host);
            return Topic { title: name, filter: terms.collect(), ..Topic::default() };
        };
        let (mut pids, mut is_included) = (vec![own], vec![false; self.all.len()]);
        is_included[at] = is_tree;
        // A parent comes before its children, so one pass finds all descendants.
        for (index, other) in self.all.iter().enumerate().skip(at + 1) {
            is_included[index] = other.parent.is_some_and(|parent| is_included[parent]);
            let is_listed = is_included[index] && other.has_rows;
            pids.extend(other.key.filter(|_| is_listed).map(|key| key.pid));
        }
        let (more, fixed) = match pids.len() {
            1 => ("", vec![Field::Pid]),
            _ => (" and its descendants", Vec::new()),
        };
        let filter = Filter::any_pid(&pids).and(&host.unwrap_or_default());
        Topic { title: format!("{name} {own}{more}"), filter, fixed, call: None }
    }
}
