//! A report as one JSON object.

use std::io::{self, Write};

use iortop_profile::model::{Blocker, Cause, Device, DeviceUser, Field, InFlight, Source};
use iortop_profile::query::{DeviceRow, Group, ProcessRow};
use iortop_profile::words::utc;
use iortop_profile::{Detail, Name};
use serde::{Serialize, Serializer};

use super::gather::{Report, Section};
use super::space::{HeldObject, MountObject};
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
    verdict: Option<&'a str>,
    devices: Vec<DeviceObject<'a>>,
    mounts: Vec<MountObject>,
    held_files: Option<Vec<HeldObject>>,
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
            findings: json::findings(self.findings()),
            verdict: self.diagnosis.verdict.as_ref().map(|verdict| &*verdict.sentence),
            devices: self.devices.rows.iter().map(DeviceObject::of).collect(),
            mounts: self.mounts.rows.iter().map(MountObject::of).collect(),
            held_files: self.held.as_ref().map(|it| it.rows.iter().map(HeldObject::of).collect()),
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
    cause: Option<&'static str>,
    holder: Option<String>,
    wchan: Option<String>,
}

impl InFlightObject {
    fn of(InFlight { call, age, .. }: &InFlight) -> Self {
        let blocker = |by: fn(&Blocker) -> &Name| {
            call.cause.map(|_| text(call.blocker.as_deref().map(by)).unwrap_or_default())
        };
        Self {
            path: call.path.to_string(),
            syscall: call.syscall.to_string(),
            comm: text(call.actor.comm.as_ref()),
            pid: call.actor.process.map(|key| key.pid.0),
            tid: call.actor.tid.map(|tid| tid.0),
            age_ns: age.0,
            cause: call.cause.map(Cause::name),
            holder: blocker(|it| &it.holder),
            wchan: blocker(|it| &it.wchan),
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

/// The figures of the calls are those of any row. The device's own have `device_` before their names.
#[derive(Serialize)]
struct DeviceObject<'a> {
    device: String,
    host: Option<String>,
    #[serde(flatten)]
    figures: Figures<'a>,
    utilisation: Option<f64>,
    queue: Option<f64>,
    wait_ns: Option<u64>,
    device_reads: Option<u64>,
    device_writes: Option<u64>,
    device_read_bytes: Option<u64>,
    device_write_bytes: Option<u64>,
    /// The time that those cover.
    device_duration_ns: Option<u64>,
    no_file: Option<f64>,
    users: Vec<UserObject>,
}

#[derive(Serialize)]
struct UserObject {
    comm: String,
    pid: Option<u32>,
    requests: u64,
    read_bytes: u64,
    write_bytes: u64,
}

impl<'a> DeviceObject<'a> {
    fn of(row: &'a DeviceRow) -> Self {
        let counter = |of: fn(&Device) -> u64| row.counters.as_ref().map(of);
        let user = |it: &DeviceUser| UserObject {
            comm: it.comm.to_string(),
            pid: it.pid.map(|pid| pid.0),
            requests: it.requests,
            read_bytes: it.read.0,
            write_bytes: it.write.0,
        };
        Self {
            device: row.name.to_string(),
            host: text(row.host.as_ref()),
            figures: Figures(&row.totals),
            utilisation: row.utilisation(),
            queue: row.queue(),
            wait_ns: row.wait().map(|wait| wait.0),
            device_reads: counter(|it| it.reads),
            device_writes: counter(|it| it.writes),
            device_read_bytes: counter(|it| it.read.0),
            device_write_bytes: counter(|it| it.write.0),
            device_duration_ns: row.counters.as_ref().map(|_| row.elapsed.0),
            no_file: row.no_file(),
            users: row.users.iter().map(user).collect(),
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
