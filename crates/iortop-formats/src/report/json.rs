//! A report as one JSON object.

use std::io::{self, Write};

use iortop_profile::Detail;
use iortop_profile::model::{Field, InFlight, Source};
use iortop_profile::query::{Group, ProcessRow};
use iortop_profile::words::utc;
use serde::{Serialize, Serializer};

use super::gather::{Report, Section};
use crate::json::{self, Figures, FindingObject, GroupKey, text};

#[derive(Serialize)]
struct Document<'a> {
    sources: Vec<SourceObject>,
    start: Option<String>,
    end: Option<String>,
    duration_ns: Option<u64>,
    lost: u64,
    folded: Option<&'static str>,
    notes: &'a [String],
    totals: Figures<'a>,
    findings: Vec<FindingObject<'a>>,
    in_flight: Vec<InFlightObject>,
    processes: Vec<ProcessObject<'a>>,
    #[serde(flatten)]
    tables: Tables<'a>,
    /// The share of the calls that lost their name, process, thread or time.
    lost_detail: std::collections::BTreeMap<String, f64>,
}

impl Report {
    /// Writes it as one JSON object.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let overview = &self.overview;
        let document = Document {
            sources: overview.sources.iter().map(|source| SourceObject::of(source)).collect(),
            start: overview.span.map(|span| utc(span.start).to_string()),
            end: overview.span.map(|span| utc(span.end).to_string()),
            duration_ns: overview.elapsed.map(|elapsed| elapsed.0),
            lost: overview.lost,
            folded: match overview.detail {
                Detail::Whole => None,
                Detail::TimeFolded => Some("time"),
                Detail::ThreadsFolded => Some("threads"),
                Detail::ProcessesFolded => Some("processes"),
                Detail::PathsFolded => Some("paths"),
            },
            notes: &self.notes,
            totals: Figures(&self.totals),
            findings: json::findings(&self.findings),
            in_flight: self.in_flight.rows.iter().map(InFlightObject::of).collect(),
            processes: self.processes.rows.iter().map(ProcessObject::of).collect(),
            tables: Tables(&self.tables),
            lost_detail: self
                .losses
                .shares()
                .map(|(what, share)| (what.to_string(), share))
                .collect(),
        };
        json::write(out, &document)
    }
}

#[derive(Serialize)]
struct SourceObject {
    host: Option<String>,
    kernel: Option<String>,
    scope: String,
}

impl SourceObject {
    fn of(Source { host, kernel, scope, .. }: &Source) -> Self {
        Self { host: text(host.as_ref()), kernel: text(kernel.as_ref()), scope: scope.to_string() }
    }
}

#[derive(Serialize)]
struct InFlightObject {
    path: String,
    syscall: String,
    comm: Option<String>,
    pid: Option<u32>,
    tid: Option<u32>,
    age_ns: u64,
}

impl InFlightObject {
    fn of(InFlight { call, age, .. }: &InFlight) -> Self {
        Self {
            path: call.path.to_string(),
            syscall: call.syscall.to_string(),
            comm: text(call.actor.comm.as_ref()),
            pid: call.actor.process.map(|key| key.pid.0),
            tid: call.actor.tid.map(|tid| tid.0),
            age_ns: age.0,
        }
    }
}

#[derive(Serialize)]
struct ProcessObject<'a> {
    host: Option<String>,
    pid: Option<u32>,
    comm: Option<String>,
    cmdline: Option<String>,
    user: Option<String>,
    container: Option<String>,
    life_ns: Option<u64>,
    cpu_ns: Option<u64>,
    wait: Option<f64>,
    #[serde(flatten)]
    figures: Figures<'a>,
}

impl<'a> ProcessObject<'a> {
    fn of(row: &'a ProcessRow) -> Self {
        Self {
            host: text(row.host.as_ref()),
            pid: row.key.map(|key| key.pid.0),
            comm: text(row.comm.as_ref()),
            cmdline: text(row.cmdline.as_ref()),
            user: text(row.user.as_ref()),
            container: text(row.container.as_ref()),
            life_ns: row.life.map(|life| life.0),
            cpu_ns: row.cpu.map(|cpu| cpu.0),
            wait: row.wait,
            figures: Figures(&row.totals),
        }
    }
}

/// Each table as a list of rows, under the name of its topic.
struct Tables<'a>(&'a [Section]);

impl Serialize for Tables<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|Section { topic, fields, groups }| {
            let rows = groups.rows.iter().map(|group| GroupObject::of(fields, group));
            (topic.name(), rows.collect::<Vec<_>>())
        }))
    }
}

#[derive(Serialize)]
struct GroupObject<'a> {
    #[serde(flatten)]
    key: GroupKey<'a>,
    #[serde(flatten)]
    figures: Figures<'a>,
}

impl<'a> GroupObject<'a> {
    fn of(fields: &'a [Field], group: &'a Group) -> Self {
        Self { key: GroupKey(fields, &group.key), figures: Figures(&group.totals) }
    }
}
