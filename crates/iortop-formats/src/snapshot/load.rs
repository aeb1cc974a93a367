//! From the stored types to the model.

use std::str::FromStr;
use std::sync::Arc;

use foldhash::HashSet;
use iortop_profile::model::{Call, Figures, Mount, Row, RowKey, Source};
use iortop_profile::{
    Actor, Bytes, Errno, Histogram, Name, Nanos, OpenFlags, Pid, Process, ProcessKey, SourceId,
    Timestamp, build,
};

use super::ids::Ids;
use super::v1;
use crate::error::ReadError;
use crate::limits::Room;

pub(super) fn source(stored: v1::Source) -> Result<Source, ReadError> {
    Ok(build!(Source {
        id: SourceId(u128::from_be_bytes(stored.id)),
        origin: stored.origin.into(),
        host: stored.host.map(|text| text.0),
        boot_id: stored.boot_id.map(|text| text.0),
        kernel: stored.kernel.map(|text| text.0),
        scope: stored.scope.0,
        lacks_fields: named(&stored.lacks_fields)?,
        lacks_metrics: named(&stored.lacks_metrics)?,
        notes: stored.notes.into_iter().map(|text| text.0).collect(),
    }))
}

/// A name that a later release added is of something that this one never asks for.
fn named<T: FromStr>(names: &[String]) -> Result<Vec<T>, ReadError> {
    if names.len() > 256 {
        return Err(ReadError::damaged("its source lacks too many fields or metrics"));
    }
    Ok(names.iter().filter(|name| name.len() < 64).filter_map(|name| name.parse().ok()).collect())
}

fn process_key(stored: v1::ProcessKey) -> ProcessKey {
    ProcessKey { pid: Pid(stored.pid), born: Nanos(stored.born) }
}

/// The file spells a name out wherever it is used. In memory, equal ones are shared again.
#[derive(Default)]
pub(super) struct Shared {
    names: HashSet<Name>,
    actors: HashSet<Arc<Actor>>,
    /// About how much memory all that was handed out takes.
    pub(super) handed_out: usize,
    /// How much that was when the sets were last emptied.
    forgotten: usize,
}

impl Shared {
    /// The sets also hold what the builder had no room for. Emptying them only costs some sharing.
    pub(super) fn keep_within(&mut self, room: Room) {
        if self.handed_out - self.forgotten > room.bytes() {
            *self =
                Self { handed_out: self.handed_out, forgotten: self.handed_out, ..Self::default() };
        }
    }

    fn name(&mut self, v1::Text(name): v1::Text) -> Name {
        self.handed_out += size_of::<Name>();
        if let Some(known) = self.names.get(&name) {
            return known.clone();
        }
        self.handed_out += name.len() + 4 * size_of::<Name>();
        self.names.insert(name.clone());
        name
    }

    fn optional(&mut self, text: Option<v1::Text>) -> Option<Name> {
        text.map(|text| self.name(text))
    }

    pub(super) fn mount(&mut self, stored: v1::Mount) -> Mount {
        build!(Mount { point: self.name(stored.point), fstype: self.name(stored.fstype) })
    }

    pub(super) fn actor(&mut self, stored: v1::Actor) -> Arc<Actor> {
        let actor = Actor {
            process: stored.process.map(process_key),
            ppid: stored.ppid.map(Pid),
            tid: stored.tid.map(Pid),
            comm: self.optional(stored.comm),
            thread: self.optional(stored.thread),
            cmdline: self.optional(stored.cmdline),
            user: self.optional(stored.user),
            cgroup: self.optional(stored.cgroup),
            container: self.optional(stored.container),
        };
        if let Some(known) = self.actors.get(&actor) {
            return known.clone();
        }
        self.handed_out += size_of::<Actor>();
        let actor = Arc::new(actor);
        self.actors.insert(actor.clone());
        actor
    }

    pub(super) fn process(&mut self, stored: v1::Process) -> Process {
        Process {
            key: process_key(stored.key),
            parent: stored.parent.map(process_key),
            comm: self.name(stored.comm),
            cmdline: self.optional(stored.cmdline),
            started: stored.started.map(Timestamp),
            exited: stored.exited.map(Timestamp),
            cpu: stored.cpu.map(Nanos),
        }
    }

    pub(super) fn call(&mut self, stored: v1::Call) -> Call {
        // Twice, as the list that it goes into grows by doubling.
        self.handed_out += 2 * size_of::<Call>();
        build!(Call {
            began: Timestamp(stored.began),
            latency: stored.latency.map(Nanos),
            actor: self.actor(stored.actor),
            syscall: self.name(stored.syscall),
            op: stored.op.into(),
            path: self.name(stored.path),
            other_path: self.optional(stored.other_path),
            mount: stored.mount.map(|mount| self.mount(mount)),
            deleted: stored.deleted,
            flags: stored.flags.map(OpenFlags),
            fd: stored.fd,
            ret: stored.ret,
            errno: stored.errno.map(Errno),
            read: Bytes(stored.read),
            write: Bytes(stored.write),
            stack: stored.stack.into_iter().map(|function| self.name(function)).collect(),
        })
    }
}

pub(super) fn row(stored: v1::Row, ids: &Ids) -> Result<Row, ReadError> {
    let key = build!(RowKey {
        path: ids.paths.get(stored.path, "path")?,
        mount: stored.mount.map(|index| ids.mounts.get(index, "mount")).transpose()?.flatten(),
        kind: stored.kind.into(),
        deleted: stored.deleted,
        syscall: ids.syscalls.get(stored.syscall, "syscall")?,
        op: stored.op.into(),
        actor: ids.actors.get(stored.actor, "actor")?,
        flags: stored.flags.map(OpenFlags),
        errno: stored.errno.map(Errno),
        stack: ids.stacks.get(stored.stack, "stack")?,
    });
    let (time, max, latencies) = durations(stored.latency)?;
    let (gap, _, gaps) = durations(stored.gap)?;
    let figures = build!(Figures {
        count: stored.count,
        time,
        max,
        gap,
        read: stored.read.map(Bytes),
        write: stored.write.map(Bytes),
        disk_read: stored.disk_read.map(Bytes),
        disk_write: stored.disk_write.map(Bytes),
        sequential: stored.sequential,
        file_size: Bytes(stored.file_size),
        latencies,
        gaps,
    });
    Ok(build!(Row { key, figures }))
}

/// Their sum, their maximum and their histogram.
fn durations(
    stored: v1::Durations,
) -> Result<(Option<Nanos>, Option<Nanos>, Histogram), ReadError> {
    let mut histogram = Histogram::default();
    let (sum, max) = match stored {
        v1::Durations::Unknown => (None, None),
        v1::Durations::One(time) => {
            histogram.record(Nanos(time));
            (Some(time), Some(time))
        }
        v1::Durations::Many { sum, max, buckets } => {
            for (bucket, count) in buckets {
                if bucket >= Histogram::BUCKETS {
                    return Err(ReadError::damaged(format!("a histogram has no bucket {bucket}")));
                }
                histogram.add(bucket, count);
            }
            (sum, max)
        }
    };
    Ok((sum.map(Nanos), max.map(Nanos), histogram))
}
