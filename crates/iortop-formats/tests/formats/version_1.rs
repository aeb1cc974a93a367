//! Writes version 1 as release 0.1.0 did, so that any profile can be tried in it.

use std::io::Write;

use iortop_profile::model::{Call, Mount, Profile, Row, Segment, Source};
use iortop_profile::{Actor, Histogram, Name, Nanos, Process, ProcessKey};
use serde::Serialize;

use crate::support::postcard;

/// The frames of the header, of each segment, and of the end.
pub fn frames(profile: &Profile, view: &[(String, String)]) -> Vec<Vec<u8>> {
    let mut records = vec![postcard(&(b"IORTOP\0\0\x01\0\0\0", "iortop 0.1.0", view))];
    let mut last = None;
    for it in profile.segments() {
        records.push(segment(it, last.replace(it.source()) != Some(it.source())));
    }
    records.push(postcard(&(0u8, profile.segments().len())));
    let compress = |record: Vec<u8>| {
        let mut encoder = zstd::Encoder::new(Vec::new(), 0).unwrap();
        encoder.include_checksum(true).unwrap();
        encoder.write_all(&record).unwrap();
        encoder.finish().unwrap()
    };
    records.into_iter().map(compress).collect()
}

pub fn saved(profile: &Profile) -> Vec<u8> {
    frames(profile, &[]).concat()
}

fn segment(it: &Segment, states_source: bool) -> Vec<u8> {
    let (span, calls) = (it.span(), it.calls());
    let source = states_source.then(|| source(it.source()));
    let head = (1u8, source, span.start.0, span.end.0, it.detail() as u8, it.lost());
    let names = (
        list(it.paths(), |(parent, label)| (parent.0, label)),
        list(it.frames(), |(caller, label)| (caller.0, label)),
        list(it.syscalls(), text),
        list(it.mounts(), mount),
        list(it.actors(), |it| actor(it)),
        list(it.processes(), process),
    );
    let in_flight = list(&calls.in_flight, |it| (call(&it.call), it.age.0));
    let calls = (list(&calls.latest, call), list(&calls.slowest, call), in_flight);
    postcard(&(head, names, list(it.rows(), row), calls))
}

fn list<T, Stored>(items: impl IntoIterator<Item = T>, store: impl Fn(T) -> Stored) -> Vec<Stored> {
    items.into_iter().map(store).collect()
}

fn text(name: &Name) -> &[u8] {
    name
}

/// Whether version 1 had this field or metric.
fn existed(name: &str) -> bool {
    let all = "path dir name ext mount fstype syscall op comm thread pid tid user cgroup container \
        host cmdline ppid flags errno stack count errors syncs time gap read write bytes \
        disk-read disk-write p50 p99 max";
    all.split(' ').any(|it| it == name)
}

fn source(it: &Source) -> impl Serialize {
    let place = [&it.host, &it.boot_id, &it.kernel].map(Option::as_deref);
    let fields = it.lacks_fields.iter().filter(|it| existed(it.name()));
    let metrics = it.lacks_metrics.iter().filter(|it| existed(it.name()));
    let lacks = (list(fields, |it| it.name()), list(metrics, |it| it.name()));
    (it.id.0.to_be_bytes(), it.origin as u8, place, text(&it.scope), lacks, list(&it.notes, text))
}

fn mount(it: &Mount) -> impl Serialize {
    (text(&it.point), text(&it.fstype))
}

fn key(it: ProcessKey) -> impl Serialize {
    (it.pid.0, it.born.0)
}

fn actor(it: &Actor) -> impl Serialize {
    let names = [&it.comm, &it.thread, &it.cmdline, &it.user, &it.cgroup, &it.container];
    let pids = [it.ppid, it.tid].map(|pid| pid.map(|pid| pid.0));
    (it.process.map(key), pids, names.map(Option::as_deref))
}

fn process(it: &Process) -> impl Serialize {
    let times = [it.started, it.exited].map(|time| time.map(|time| time.0));
    let names = (text(&it.comm), it.cmdline.as_deref());
    (key(it.key), it.parent.map(key), names, times, it.cpu.map(|cpu| cpu.0))
}

#[derive(Serialize)]
enum Durations {
    Unknown,
    One(u64),
    Many(Option<u64>, Option<u64>, Vec<(u16, u64)>),
}

/// `largest` says whether the sum can stand for the maximum too.
fn durations(sum: Option<Nanos>, max: Option<Nanos>, largest: bool, all: &Histogram) -> Durations {
    let buckets = Vec::from_iter(all.buckets());
    match sum {
        Some(one) if largest && buckets == [(Histogram::bucket_of(one), 1)] => {
            Durations::One(one.0)
        }
        None if max.is_none() && buckets.is_empty() => Durations::Unknown,
        _ => Durations::Many(sum.map(|it| it.0), max.map(|it| it.0), buckets),
    }
}

fn row(Row { key, figures: it, .. }: Row) -> impl Serialize {
    let place = (key.path.0, key.mount.map(|it| it.0), key.kind as u8, key.deleted);
    let how = (key.syscall.0, key.op as u8, key.actor.0, key.flags.map(|it| it.0));
    let key = (place, how, key.errno.map(|it| it.0), key.stack.0);
    let latency = durations(it.time, it.max, it.max == it.time, &it.latencies);
    let gap = durations(it.gap, None, true, &it.gaps);
    let bytes = [it.read, it.write, it.disk_read, it.disk_write].map(|sum| sum.map(|sum| sum.0));
    (key, it.count, latency, gap, bytes, it.sequential, it.file_size.0)
}

fn call(it: &Call) -> impl Serialize {
    let what = (it.began.0, it.latency.map(|it| it.0), actor(&it.actor), text(&it.syscall));
    let place = (text(&it.path), it.other_path.as_deref(), it.mount.as_ref().map(mount));
    let how = (it.deleted, it.flags.map(|it| it.0), it.fd, it.ret, it.errno.map(|it| it.0));
    (what, it.op as u8, place, how, it.read.0, it.write.0, list(&*it.stack, text))
}
