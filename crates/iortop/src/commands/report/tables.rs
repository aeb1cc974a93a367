//! The tables of a report's text.

use std::io::{self, Write};

use iortop_profile::model::{Field, InFlight, Metric, Totals};
use iortop_profile::query::{Group, ProcessRow};
use iortop_profile::{Count, Value};

use super::gather::{Report, Section, Top, Topic};
use crate::text::{Grid, Ink, Tone, grouped, innermost, known, percent};

/// A column of figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Figure {
    Of(Metric),
    /// Of the report's total of this metric.
    Share(Metric),
    Size,
    Sequential,
    Cached,
    Errors,
    Misses,
}

impl Figure {
    fn heading(self) -> String {
        match self {
            Self::Of(Metric::Count) => "CALLS".into(),
            Self::Of(Metric::Errors) => "FAILED".into(),
            Self::Of(metric) => metric.name().to_uppercase(),
            Self::Share(_) => "%".into(),
            Self::Size => "SIZE".into(),
            Self::Sequential => "SEQ".into(),
            Self::Cached => "CACHED".into(),
            Self::Errors => "ERR".into(),
            Self::Misses => "MISS".into(),
        }
    }

    fn cell(self, row: &Totals, all: &Totals) -> String {
        known(match self {
            Self::Of(metric) => row.get(metric).map(|value| match value {
                0 => "0".into(),
                _ if row.is_partial(metric) => format!("≥{}", metric.unit().format(value)),
                _ => metric.unit().format(value),
            }),
            Self::Share(metric) => {
                let whole = all.get(metric).filter(|whole| *whole > 0);
                row.get(metric).zip(whole).map(|(part, whole)| percent(part as f64 / whole as f64))
            }
            Self::Size => row.size().map(|size| size.to_string()),
            Self::Sequential => row.sequential().map(percent),
            Self::Cached => {
                let about = if row.is_partial(Metric::DiskRead) { "~" } else { "" };
                row.cached().map(|share| format!("{about}{}", percent(share)))
            }
            Self::Errors => row.failures().map(|count| Count(count).to_string()),
            Self::Misses => row.misses.map(|count| Count(count).to_string()),
        })
    }

    /// The metric that the rows are sorted by, its share, the usual metrics, and `more`.
    fn columns(metric: Metric, more: &[Self]) -> Vec<Self> {
        let first = [Some(Self::Of(metric)), metric.is_additive().then_some(Self::Share(metric))];
        let usual = [Metric::Time, Metric::Count, Metric::Read, Metric::Write].map(Self::Of);
        let rest = usual.iter().chain(more).filter(|figure| **figure != Self::Of(metric));
        first.into_iter().flatten().chain(rest.copied()).collect()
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
    Ok(())
}

fn adds_something(Section { topic, groups, .. }: &Section, report: &Report) -> bool {
    let processes = &report.processes;
    match topic {
        Topic::Hosts | Topic::Containers => groups.of > 1,
        // In a build, the top processes are a few of thousands.
        Topic::Commands if processes.of > 0 => processes.of > processes.rows.len().max(groups.of),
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
    let mut grid = Grid::new(["AGE", "PID"], ["COMM", "SYSCALL", "PATH"]);
    for InFlight { call, age, .. } in &report.in_flight.rows {
        let (pid, comm) = (call.actor.process.map(|key| key.pid), call.actor.comm.as_ref());
        let (syscall, path) = (call.syscall.to_string(), call.path.to_string());
        grid.row(Some(Tone::Bad), [age.to_string(), known(pid), known(comm), syscall, path]);
    }
    grid
}

fn processes(report: &Report) -> Grid {
    let figures = Figure::columns(report.metric, &[Figure::Errors]);
    let headings = figures.iter().map(|figure| figure.heading());
    let headings = headings.chain(["WAIT", "CPU", "PID"].map(String::from));
    let mut grid = Grid::new(headings, ["HOST", "COMM", "COMMAND"]);
    let has_hosts = report.tables.iter().any(|it| it.topic == Topic::Hosts && it.groups.of > 1);
    for row @ ProcessRow { key, host, comm, cmdline, wait, totals, .. } in &report.processes.rows {
        let cells = figures.iter().map(|figure| figure.cell(totals, &report.totals));
        let rest = [
            known(wait.map(percent)),
            known(row.cpu_share().map(percent)),
            known(key.map(|key| key.pid)),
            known(host.as_ref().filter(|_| has_hosts)),
            known(comm.as_ref()),
            known(cmdline.as_ref()),
        ];
        grid.row(None, cells.chain(rest));
    }
    grid
}

fn groups(Section { topic, fields, groups }: &Section, report: &Report) -> Grid {
    use Figure::{Cached, Errors, Misses, Of, Sequential, Size};
    let (metric, p99) = (report.metric, Of(Metric::P99));
    let figures = match topic {
        Topic::Errors => vec![Errors],
        Topic::Misses => vec![Misses],
        Topic::Files | Topic::Rows => {
            Figure::columns(metric, &[Size, Sequential, Cached, p99, Errors, Misses])
        }
        Topic::Syscalls => {
            Figure::columns(metric, &[Size, Of(Metric::P50), p99, Of(Metric::Max), Errors, Misses])
        }
        _ => Figure::columns(metric, &[Errors, Misses]),
    };
    let names = fields.iter().map(|field| field.name().to_uppercase());
    let mut grid = Grid::new(figures.iter().map(|figure| figure.heading()), names);
    for Group { key, totals, deleted, .. } in &groups.rows {
        let cells = figures.iter().map(|figure| figure.cell(totals, &report.totals));
        let names = fields.iter().zip(key).map(|(field, value)| match (field, value) {
            (Field::Path, _) if *deleted => format!("{value} (deleted)"),
            (_, Value::Frames(frames)) if *topic == Topic::Stacks => innermost(frames),
            (_, Value::Text(text)) if text.is_empty() => "(none)".into(),
            _ => value.to_string(),
        });
        grid.row(None, cells.chain(names));
    }
    grid
}
