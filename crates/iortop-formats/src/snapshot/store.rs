//! From the model to the stored types.
//!
//! Every struct is taken apart in full, so that a field added to the model fails to compile here
//! until it is stored.

use iortop_profile::model::{Call, Figures, InFlight, Mount, Row, RowKey, Source};
use iortop_profile::{Actor, Histogram, Name, Nanos, Process, ProcessKey};

use super::v1;

pub(super) fn text(name: &Name) -> v1::Text {
    v1::Text(name.clone())
}

pub(super) fn source(source: &Source) -> v1::Source {
    let Source {
        id, origin, host, boot_id, kernel, scope, lacks_fields, lacks_metrics, notes, ..
    } = source;
    v1::Source {
        id: id.0.to_be_bytes(),
        origin: (*origin).into(),
        host: host.as_ref().map(text),
        boot_id: boot_id.as_ref().map(text),
        kernel: kernel.as_ref().map(text),
        scope: text(scope),
        lacks_fields: lacks_fields.iter().map(ToString::to_string).collect(),
        lacks_metrics: lacks_metrics.iter().map(ToString::to_string).collect(),
        notes: notes.iter().map(text).collect(),
    }
}

pub(super) fn mount(Mount { point, fstype, .. }: &Mount) -> v1::Mount {
    v1::Mount { point: text(point), fstype: text(fstype) }
}

fn process_key(ProcessKey { pid, born }: ProcessKey) -> v1::ProcessKey {
    v1::ProcessKey { pid: pid.0, born: born.0 }
}

pub(super) fn actor(actor: &Actor) -> v1::Actor {
    let Actor { process, ppid, tid, comm, thread, cmdline, user, cgroup, container } = actor;
    v1::Actor {
        process: process.map(process_key),
        ppid: ppid.map(|pid| pid.0),
        tid: tid.map(|pid| pid.0),
        comm: comm.as_ref().map(text),
        thread: thread.as_ref().map(text),
        cmdline: cmdline.as_ref().map(text),
        user: user.as_ref().map(text),
        cgroup: cgroup.as_ref().map(text),
        container: container.as_ref().map(text),
    }
}

pub(super) fn process(process: &Process) -> v1::Process {
    let Process { key, parent, comm, cmdline, started, exited, cpu } = process;
    v1::Process {
        key: process_key(*key),
        parent: parent.map(process_key),
        comm: text(comm),
        cmdline: cmdline.as_ref().map(text),
        started: started.map(|time| time.0),
        exited: exited.map(|time| time.0),
        cpu: cpu.map(|time| time.0),
    }
}

pub(super) fn row(Row { key, figures, .. }: Row) -> v1::Row {
    let RowKey { path, mount, kind, deleted, syscall, op, actor, flags, errno, stack, .. } = key;
    let Figures {
        count,
        time,
        max,
        gap,
        read,
        write,
        disk_read,
        disk_write,
        sequential,
        file_size,
        latencies,
        gaps,
        ..
    } = figures;
    v1::Row {
        path: path.0,
        mount: mount.map(|id| id.0),
        kind: kind.into(),
        deleted,
        syscall: syscall.0,
        op: op.into(),
        actor: actor.0,
        flags: flags.map(|flags| flags.0),
        errno: errno.map(|errno| errno.0),
        stack: stack.0,
        count,
        latency: match time {
            Some(time) if max == Some(time) && holds_only(&latencies, time) => {
                v1::Durations::One(time.0)
            }
            _ => durations(time, max, &latencies),
        },
        gap: match gap {
            Some(gap) if holds_only(&gaps, gap) => v1::Durations::One(gap.0),
            _ => durations(gap, None, &gaps),
        },
        read: read.map(|bytes| bytes.0),
        write: write.map(|bytes| bytes.0),
        disk_read: disk_read.map(|bytes| bytes.0),
        disk_write: disk_write.map(|bytes| bytes.0),
        sequential,
        file_size: file_size.0,
    }
}

fn holds_only(histogram: &Histogram, value: Nanos) -> bool {
    histogram.buckets().eq([(Histogram::bucket_of(value), 1)])
}

fn durations(sum: Option<Nanos>, max: Option<Nanos>, histogram: &Histogram) -> v1::Durations {
    if sum.is_none() && max.is_none() && histogram.is_empty() {
        return v1::Durations::Unknown;
    }
    let (sum, max) = (sum.map(|time| time.0), max.map(|time| time.0));
    v1::Durations::Many { sum, max, buckets: histogram.buckets().collect() }
}

pub(super) fn call(call: &Call) -> v1::Call {
    let Call {
        began,
        latency,
        actor: caller,
        syscall,
        op,
        path,
        other_path,
        mount: place,
        deleted,
        flags,
        fd,
        ret,
        errno,
        read,
        write,
        stack,
        ..
    } = call;
    v1::Call {
        began: began.0,
        latency: latency.map(|time| time.0),
        actor: actor(caller),
        syscall: text(syscall),
        op: (*op).into(),
        path: text(path),
        other_path: other_path.as_ref().map(text),
        mount: place.as_ref().map(mount),
        deleted: *deleted,
        flags: flags.map(|flags| flags.0),
        fd: *fd,
        ret: *ret,
        errno: errno.map(|errno| errno.0),
        read: read.0,
        write: write.0,
        stack: stack.iter().map(text).collect(),
    }
}

pub(super) fn in_flight(InFlight { call: blocked, age, .. }: &InFlight) -> v1::InFlight {
    v1::InFlight { call: call(blocked), age: age.0 }
}
