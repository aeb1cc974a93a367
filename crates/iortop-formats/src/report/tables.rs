//! The tables of a report's text.

use std::io::{self, Write};

use iortop_profile::Value;
use iortop_profile::model::{Field, InFlight, Metric, Totals};
use iortop_profile::query::Column;
use iortop_profile::query::{DeviceRow, Group, MountRow, ProcessRow};
use iortop_profile::words::{Percent, grouped, known};

use super::gather::{Report, Section, Top, Topic};
use super::space;
use crate::text::{Grid, Ink, Tone, innermost};

/// The columns of figures of one table.
struct Figures<'a> {
    columns: Vec<Column>,
    /// The totals of the report, if the first column is followed by its share of them.
    whole: Option<&'a Totals>,
}

impl<'a> Figures<'a> {
    fn only(column: Column) -> Self {
        Self { columns: vec![column], whole: None }
    }

    /// The metric that the rows are sorted by, its share, the usual metrics, and `more`.
    fn usual_and(more: &[Column], report: &'a Report) -> Self {
        let first = Column::Metric(report.metric);
        let usual = [Metric::Time, Metric::Count, Metric::Read, Metric::Write].map(Column::Metric);
        let growth = [Column::Metric(Metric::Growth)];
        let mut columns = vec![first];
        columns.extend(usual.iter().chain(more).chain(&growth).filter(|&&column| column != first));
        let has_shares = report.metric.is_additive() && !report.metric.is_signed();
        Self { columns, whole: has_shares.then_some(&report.totals) }
    }

    fn headings(&self) -> Vec<&'static str> {
        let mut headings: Vec<_> = self.columns.iter().map(|column| column.heading()).collect();
        headings.splice(1..1, self.whole.map(|_| "%"));
        headings
    }

    fn cells(&self, row: &Totals) -> Vec<String> {
        let share = |whole| {
            let [part, whole] = [row, whole].map(|totals| self.columns[0].value(totals));
            Some(Percent(part? / whole.filter(|&whole| whole > 0.0)?))
        };
        let mut cells: Vec<_> = self.columns.iter().map(|column| column.text(row)).collect();
        cells.splice(1..1, self.whole.map(share).map(known));
        cells
    }
}

pub fn write(out: &mut dyn Write, report: &Report, ink: Ink) -> io::Result<()> {
    let mut table = |title: String, grid: Grid| {
        writeln!(out, "\n{}", ink.paint(Tone::Strong, title))?;
        grid.write(out, ink)
    };
    if report.in_flight.of > 0 {
        table(title("calls that had not returned", &report.in_flight), in_flight(report))?;
    }
    if report.processes.of > 0 {
        table(title("processes", &report.processes), processes(report))?;
    }
    for section in report.tables.iter().filter(|section| adds_something(section, report)) {
        table(title(section.topic.name(), &section.groups), groups(section, report))?;
    }
    if report.devices.rows.iter().any(|row| row.counters.is_some()) {
        table(title("devices", &report.devices), devices(report))?;
    }
    let has_changed = |row: &MountRow| row.growth.unwrap_or(row.space.growth).0 != 0;
    if report.mounts.rows.iter().any(|row| has_changed(row) || report.metric == Metric::Growth) {
        table(title("mounts", &report.mounts), space::mounts(&report.mounts.rows))?;
    }
    if let Some(held) = report.held.as_ref().filter(|held| held.of > 0) {
        table(title("deleted files that were kept open", held), space::held(&held.rows))?;
    }
    Ok(())
}

/// Whether the table says anything that the head of the report or the processes do not.
fn adds_something(Section { topic, groups, .. }: &Section, report: &Report) -> bool {
    let processes = &report.processes;
    match topic {
        Topic::Hosts | Topic::Containers => groups.of > 1,
        // They help where the processes are too many to list, as the compilers of a build are.
        Topic::Commands if processes.of > 0 => processes.of > processes.rows.len().max(groups.of),
        Topic::Subtrees => {
            let directories = report.tables.iter().filter(|it| it.topic == Topic::Directories);
            let flat: Vec<_> = directories.flat_map(|it| &it.groups.rows).collect();
            let figure = |group: &Group| group.totals.net(report.metric);
            groups
                .rows
                .iter()
                .any(|row| flat.iter().all(|it| it.key != row.key || figure(it) != figure(row)))
        }
        Topic::Stacks => groups
            .rows
            .iter()
            .any(|row| matches!(&row.key[0], Value::Frames(frames) if !frames.is_empty())),
        _ => groups.of > 0,
    }
}

fn title<T>(name: &str, top: &Top<T>) -> String {
    let name = name[..1].to_uppercase() + &name[1..];
    match top.rows.len() {
        all if all == top.of => name,
        some => format!("{name} (top {some} of {})", grouped(top.of as u64)),
    }
}

fn in_flight(report: &Report) -> Grid {
    let mut grid = Grid::new(["AGE", "PID"], ["COMM", "SYSCALL", "PATH", "WHY"]);
    for InFlight { call, age, .. } in &report.in_flight.rows {
        let (pid, comm) = (call.actor.process.map(|key| key.pid), call.actor.comm.as_ref());
        let (syscall, path) = (call.syscall.to_string(), call.path.to_string());
        grid.row(
            Some(Tone::Bad),
            [age.to_string(), known(pid), known(comm), syscall, path, known(call.why())],
        );
    }
    grid
}

fn devices(report: &Report) -> Grid {
    const USERS: usize = 3;
    let time = Column::Metric(Metric::Time);
    let headings = DeviceRow::HEADINGS.into_iter().chain([time.heading()]);
    let mut grid = Grid::new(headings, ["WHY", "HOST", "DEVICE"]);
    let has_hosts = report.devices.rows.windows(2).any(|pair| pair[0].host != pair[1].host);
    for row in &report.devices.rows {
        let (why, host) =
            (known(row.totals.causes.main()), known(row.host.as_ref().filter(|_| has_hosts)));
        grid.row(
            None,
            row.cells().into_iter().chain([
                time.text(&row.totals),
                why,
                host,
                row.name.to_string(),
            ]),
        );
        for user in row.users.iter().take(USERS) {
            let rest = [String::new(), String::new(), String::new(), format!("  {}", user.title())];
            grid.row(Some(Tone::Faint), row.cells_of(user).into_iter().chain(rest));
        }
    }
    grid
}

fn processes(report: &Report) -> Grid {
    let figures = Figures::usual_and(&[Column::Failures], report);
    let headings = figures.headings().into_iter().chain(["WAIT", "CPU", "PID"]);
    let mut grid = Grid::new(headings, ["WHY", "HOST", "COMM", "COMMAND"]);
    let has_hosts = report.tables.iter().any(|it| it.topic == Topic::Hosts && it.groups.of > 1);
    for row @ ProcessRow { key, host, comm, cmdline, wait, totals, .. } in &report.processes.rows {
        let rest = [
            known(wait.map(Percent)),
            known(row.cpu_share().map(Percent)),
            known(key.map(|key| key.pid)),
            known(totals.causes.main()),
            known(host.as_ref().filter(|_| has_hosts)),
            known(comm.as_ref()),
            known(cmdline.as_ref()),
        ];
        grid.row(None, figures.cells(totals).into_iter().chain(rest));
    }
    grid
}

fn groups(Section { topic, fields, groups }: &Section, report: &Report) -> Grid {
    use Column::{Cached, Failures, Misses, Sequential, Size};
    let [p50, p99, max] = [Metric::P50, Metric::P99, Metric::Max].map(Column::Metric);
    let figures = match topic {
        Topic::Errors => Figures::only(Failures),
        Topic::Misses => Figures::only(Misses),
        Topic::Files | Topic::Rows => {
            Figures::usual_and(&[Size, Sequential, Cached, p99, Failures, Misses], report)
        }
        Topic::Syscalls => Figures::usual_and(&[Size, p50, p99, max, Failures, Misses], report),
        _ => Figures::usual_and(&[Failures, Misses], report),
    };
    let has_why = figures.columns.len() > 1 && !fields.contains(&Field::Cause);
    let names = fields.iter().map(|field| field.heading());
    let mut grid =
        Grid::new(figures.headings(), has_why.then(|| "WHY".into()).into_iter().chain(names));
    for Group { key, totals, deleted, .. } in &groups.rows {
        let names = fields.iter().zip(key).map(|(field, value)| match (field, value) {
            (Field::Path, _) if *deleted => format!("{value} (deleted)"),
            (_, Value::Frames(frames)) if *topic == Topic::Stacks => innermost(frames),
            (_, Value::Text(text)) if text.is_empty() => "(none)".into(),
            _ => value.to_string(),
        });
        let why = has_why.then(|| known(totals.causes.main()));
        grid.row(None, figures.cells(totals).into_iter().chain(why).chain(names));
    }
    grid
}
