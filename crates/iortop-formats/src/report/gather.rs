//! The queries behind a report. Its text and its JSON show the same [`Report`].

use std::cmp::Reverse;
use std::panic::resume_unwind;
use std::thread::{self, ScopedJoinHandle};

use iortop_profile::findings::{Diagnosis, Finding};
use iortop_profile::model::{Field, HeldFile, InFlight, Metric, Profile, Totals};
use iortop_profile::query::{
    Column, DeviceRow, Filter, Group, MountRow, Overview, ProcessRow, Query,
};
use iortop_profile::{Cancel, Direction, Name, build};

use iortop_profile::Cancelled;

const USUAL_ROWS: usize = 10;
/// A query can take as much memory as its profile, so only on one of up to this size do two run at once.
const SIDE_BY_SIDE: usize = 32 << 20;

/// What to report on.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// If it has fields, one table of those takes the place of the usual tables.
    pub query: Query,
    /// What sorts the rows. The default is time, or count where that is unknown.
    pub metric: Option<Metric>,
    /// The most rows in each table. The default is 10, and for touched files all.
    pub top: Option<usize>,
    /// Sentences to put before the profile's own notes, such as what was wrong with its files.
    pub warnings: Vec<String>,
}

impl ReportOptions {
    pub(super) fn metric_for(&self, profile: &Profile) -> Metric {
        self.metric.unwrap_or_else(|| profile.flame_defaults().1)
    }
}

/// A profile's verdict and totals, its top processes, files, syscalls and devices, its errors and its
/// findings.
#[derive(Debug)]
pub struct Report {
    pub(super) overview: Overview,
    pub(super) losses: iortop_profile::model::Losses,
    pub(super) filter: Filter,
    pub(super) metric: Metric,
    pub(super) totals: Totals,
    /// What a reader must know before trusting the figures.
    pub(super) notes: Vec<String>,
    pub(super) in_flight: Top<InFlight>,
    pub(super) processes: Top<ProcessRow>,
    pub(super) tables: Vec<Section>,
    pub(super) devices: Top<DeviceRow>,
    pub(super) mounts: Top<MountRow>,
    /// The deleted files that are still open, with their hosts; `None` if nobody has looked.
    pub(super) held: Option<Top<(Option<Name>, HeldFile)>>,
    pub(super) diagnosis: Diagnosis,
}

/// The first rows of a longer list.
#[derive(Debug)]
pub struct Top<T> {
    pub rows: Vec<T>,
    pub of: usize,
}

impl<T> Top<T> {
    fn cut(mut rows: Vec<T>, top: usize) -> Self {
        let of = rows.len();
        rows.truncate(top);
        Self { rows, of }
    }
}

#[derive(Debug)]
pub struct Section {
    pub topic: Topic,
    pub fields: Vec<Field>,
    pub groups: Top<Group>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Hosts,
    Containers,
    Commands,
    Directories,
    /// Directories with all that is below them.
    Subtrees,
    Files,
    Syscalls,
    Stacks,
    /// The fields of `--by`.
    Rows,
    Errors,
    Misses,
}

impl Topic {
    /// Its key in JSON, and with a capital its heading in text.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hosts => "hosts",
            Self::Containers => "containers",
            Self::Commands => "commands",
            Self::Directories => "directories",
            Self::Subtrees => "subtrees",
            Self::Files => "files",
            Self::Syscalls => "syscalls",
            Self::Stacks => "stacks",
            Self::Rows => "rows",
            Self::Errors => "errors",
            Self::Misses => "misses",
        }
    }
}

const USUAL_TABLES: [(Topic, Field); 7] = [
    (Topic::Commands, Field::Comm),
    (Topic::Hosts, Field::Host),
    (Topic::Containers, Field::Container),
    (Topic::Directories, Field::Dir),
    (Topic::Files, Field::Path),
    (Topic::Syscalls, Field::Syscall),
    (Topic::Stacks, Field::Stack),
];

impl Report {
    /// Runs the queries.
    pub fn new(
        profile: &Profile,
        options: &ReportOptions,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let ReportOptions { query, top, warnings, .. } = options;
        let (metric, top) = (options.metric_for(profile), top.unwrap_or(USUAL_ROWS));
        let (overview, losses) = (profile.overview(query.span), profile.losses(query.span));
        // Each of the many queries below would otherwise go through every second.
        let condensed = profile.condensed(query.span);
        let profile = condensed.as_ref().unwrap_or(profile);
        let section = |topic, by: &[Field], column| {
            section(
                profile,
                topic,
                build!(Query { by: by.to_vec(), ..query.clone() }),
                column,
                top,
                cancel,
            )
        };

        let tables = || {
            let mut tables = Vec::new();
            if query.by.is_empty() {
                for (topic, field) in USUAL_TABLES {
                    let by: &[Field] =
                        if profile.records_field(field) { &[field] } else { continue };
                    tables.push(section(topic, by, Column::Metric(metric))?);
                    if topic == Topic::Directories && metric.is_additive() {
                        let groups = Top::cut(profile.subtrees(query, metric, cancel)?, top);
                        tables.push(Section {
                            topic: Topic::Subtrees,
                            fields: by.to_vec(),
                            groups,
                        });
                    }
                }
            } else {
                tables.push(section(Topic::Rows, &query.by, Column::Metric(metric))?);
            }
            let failures = |place| [Field::Errno, Field::Syscall, place];
            tables.push(section(Topic::Errors, &failures(Field::Path), Column::Failures)?);
            // By name, since a search along a path misses the same name in many directories.
            tables.push(section(Topic::Misses, &failures(Field::Name), Column::Misses)?);
            Ok::<_, Cancelled>(tables)
        };
        let by_process = || {
            let mut all = Vec::new();
            if query.by.is_empty() && profile.records_field(Field::Pid) {
                all = profile.processes(query, cancel)?;
                all.retain(|process| process.has_rows);
                all.sort_by_key(|process| Reverse(process.totals.net(metric)));
            }
            Ok::<_, Cancelled>((Top::cut(all, top), profile.diagnosis(query, cancel)?))
        };
        let (tables, by_process) = thread::scope(|scope| {
            let beside = (profile.memory() <= SIDE_BY_SIDE)
                .then(|| thread::Builder::new().spawn_scoped(scope, by_process).ok());
            let join = |it: ScopedJoinHandle<_>| it.join().unwrap_or_else(|it| resume_unwind(it));
            (tables(), beside.flatten().map_or_else(by_process, join))
        });
        let (tables, (processes, diagnosis)) = (tables?, by_process?);

        let notes = warnings.iter().chain(&overview.notes).cloned();
        let space = profile.space(query, cancel)?;
        Ok(Self {
            mounts: Top::cut(space.mounts, top),
            held: space.held.map(|held| Top::cut(held, top)),
            notes: notes.chain(overview.detail.caveat().map(String::from)).collect(),
            totals: profile.totals(query, cancel)?,
            in_flight: Top::cut(profile.calls(query, cancel)?.in_flight, top),
            devices: Top::cut(profile.devices(query, cancel)?, top),
            diagnosis,
            losses,
            filter: query.filter.clone(),
            overview,
            metric,
            processes,
            tables,
        })
    }

    /// The findings that it shows, the costliest first.
    pub fn findings(&self) -> &[Finding] {
        &self.diagnosis.findings
    }
}

/// Only the first rows outlive this call, so one whole table is in memory at a time.
fn section(
    profile: &Profile,
    topic: Topic,
    mut query: Query,
    column: Column,
    top: usize,
    cancel: &Cancel,
) -> Result<Section, Cancelled> {
    let of_failures = matches!(topic, Topic::Errors | Topic::Misses);
    if of_failures {
        query.filter = query.filter.and(&Filter::parse("errors").expect("it is a valid filter"));
        // The total is cheap, and spares building a table of a million misses with no error in it.
        if column.figure(&profile.totals(&query, cancel)?).unwrap_or(0) == 0 {
            return Ok(Section { topic, fields: query.by, groups: Top::cut(Vec::new(), top) });
        }
    }
    let table = profile.table(&query, cancel)?;
    let mut order = table.order(column, Direction::Falling);
    order.retain(|&at| !of_failures || table.figure(at as usize, column) > Some(0));
    let rows = order.iter().take(top).map(|&at| table.group(at as usize)).collect();
    Ok(Section { topic, fields: query.by, groups: Top { rows, of: order.len() } })
}
