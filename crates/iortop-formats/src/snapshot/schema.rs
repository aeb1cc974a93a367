//! What version 2 stores: the tables of each kind of record, and the columns of each table.
//!
//! Add tables and columns freely. Never rename one, change the type of its cells, or change the
//! order of the tables that are there. `docs/snapshot.md` has the recipe.

use std::io::{self, Write};
use std::mem::take;
use std::sync::Arc;

use iortop_profile::model::{
    Blocker, Call, Device, DeviceUser, Field, Figures, HeldFile, InFlight, Limits, Losses, Metric,
    Missing, Mount, MountSpace, Row, Segment, Source,
};
use iortop_profile::{Actor, Histogram, Name, Nanos, Process};

use super::cell::{Cell, Decoder};
use super::ids::Node;
use super::loader::{End, Head, Header, Loader, Record};
use super::part::{Columns, Item, LAST, PartReader, PartWriter};
use super::word::Word;
use crate::error::ReadError;

/// Every record starts with these, so each can be read without any other.
pub(super) const MAGIC: &[u8; 8] = b"IORTOP\0\0";
pub(super) const VERSION: u32 = 2;

/// A table of the record that stores an `R`. The first table of a record says what kind it is.
pub(super) struct Table<R> {
    tag: &'static str,
    write: fn(&R, PartWriter<'_>) -> io::Result<()>,
    read: fn(&mut PartReader<'_, '_>) -> Result<(), ReadError>,
}

/// Each line has a tag, the items to write, and what takes each of them when it is read.
macro_rules! tables {
    ($record:ident: $($tag:literal: $items:expr => $load:expr,)*) => {
        &[$(Table {
            tag: $tag,
            write: |$record, out| out.items($items),
            read: |part| part.items($load),
        }),*]
    };
}

pub(super) const HEADER: &[Table<Header>] = tables! { header:
    "header": [header.clone()] => |loader, it| loader.begin(Record::Header(take(it))),
};

pub(super) const END: &[Table<End>] = tables! { end:
    "end": [*end] => |loader, it| loader.begin(Record::End(*it)),
};

/// A table comes after those that it refers to.
pub(super) const SEGMENT: &[Table<Segment>] = tables! { segment:
    "segment": [head(segment)] => |loader, it| loader.begin(Record::Segment(*it)),
    "source": [Source::clone(segment.source())] => Loader::source,
    "losses": segment.source().has_lost_detail().then(|| segment.losses()) => Loader::losses,
    "paths": segment.paths().map(|(parent, label)| node(parent.0, label)) => Loader::path,
    "stacks": segment.frames().map(|(caller, label)| node(caller.0, label)) => Loader::stack,
    "syscalls": segment.syscalls().iter().cloned() => Loader::syscall,
    "mounts": segment.mounts().iter().cloned() => Loader::mount,
    "actors": segment.actors().iter().map(|actor| Actor::clone(actor)) => Loader::actor,
    "processes": segment.processes().iter().cloned() => Loader::process,
    "blockers": segment.blockers().iter().cloned() => Loader::blocker,
    "rows": segment.rows() => Loader::row,
    "latest": segment.calls().latest.iter().cloned() => Loader::latest,
    "slowest": segment.calls().slowest.iter().cloned() => Loader::slowest,
    "in-flight": segment.calls().in_flight.iter().cloned() => Loader::in_flight,
    "resources": Some(segment.resources().elapsed).filter(|it| it.0 > 0) => |loader, it| {
        loader.resources.elapsed = *it;
        Ok(())
    },
    "devices": segment.resources().devices.iter().cloned() => Loader::device,
    "device-users": segment.resources().users.iter().cloned() => Loader::device_user,
    "limits": segment.resources().limits.iter().cloned() => Loader::limits,
    "space": segment.resources().space.mounts.iter().cloned() => Loader::mount_space,
    "held-age": segment.resources().space.held_age => |loader, it| {
        loader.resources.space.held_age = Some(*it);
        Ok(())
    },
    "held": segment.resources().space.held.iter().cloned() => Loader::held_file,
};

fn head(segment: &Segment) -> Head {
    Head { span: segment.span(), detail: segment.detail(), lost: segment.lost() }
}

fn node(parent: u32, label: &[u8]) -> Node {
    Node { parent, label: label.to_vec() }
}

pub(super) fn write<R>(tables: &[Table<R>], record: &R, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())?;
    tables
        .iter()
        .try_for_each(|table| (table.write)(record, PartWriter { tag: table.tag, out }))?;
    PartWriter { tag: LAST, out }.write(&[])
}

/// Reads what follows the version.
pub(super) fn read(mut parts: PartReader<'_, '_>) -> Result<(), ReadError> {
    match &*parts.tag {
        tag if tag == SEGMENT[0].tag => read_tables(SEGMENT, parts),
        tag if tag == HEADER[0].tag => read_tables(HEADER, parts),
        tag if tag == END[0].tag => read_tables(END, parts),
        _ => {
            parts.skip();
            while parts.tag != LAST {
                parts.advance()?;
            }
            Ok(())
        }
    }
}

fn read_tables<R>(tables: &[Table<R>], mut parts: PartReader<'_, '_>) -> Result<(), ReadError> {
    let mut reached = 0;
    while parts.tag != LAST {
        match tables.iter().position(|table| table.tag == parts.tag) {
            None => parts.skip(),
            Some(at) if at < reached => {
                return Err(ReadError::damaged(format!("its {} come too late", parts.tag)));
            }
            Some(at) => {
                reached = at;
                (tables[at].read)(&mut parts)?;
            }
        }
        parts.advance()?;
    }
    Ok(())
}

impl Item for Header {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("writer", &mut self.writer);
        each.column("view", &mut self.view);
    }
}

impl Item for End {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("count", &mut self.segments);
    }
}

impl Item for Head {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("start", &mut self.span.start);
        each.column("end", &mut self.span.end);
        each.column("detail", &mut self.detail);
        each.column("lost", &mut self.lost);
    }
}

impl Item for Source {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("id", &mut self.id);
        each.column("origin", &mut self.origin);
        each.column("host", &mut self.host);
        each.column("boot-id", &mut self.boot_id);
        each.column("kernel", &mut self.kernel);
        each.column("scope", &mut self.scope);
        let (lacks, all) = (&mut self.lacks_fields, Field::ALL);
        each.column("fields", &mut Recorded { lacks, all, name: Field::name, kind: "field" });
        let (lacks, all) = (&mut self.lacks_metrics, Metric::ALL);
        each.column("metrics", &mut Recorded { lacks, all, name: Metric::name, kind: "metric" });
        each.column("notes", &mut self.notes);
    }
}

impl Item for Losses {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("count", &mut self.calls);
        for &what in Missing::ALL {
            each.column(what.name(), self.without_mut(what));
        }
    }
}

impl Item for Node {
    fn columns(&mut self, each: &mut impl Columns) {
        each.steps("parent", &mut self.parent);
        each.column("name", &mut self.label);
    }
}

impl Item for Name {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("name", self);
    }
}

impl Item for Mount {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("point", &mut self.point);
        each.column("fstype", &mut self.fstype);
        each.column("device", &mut self.device);
        each.column("hostpath", &mut self.hostpath);
        each.column("volume", &mut self.volume);
    }
}

impl Item for Blocker {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("holder", &mut self.holder);
        each.column("wchan", &mut self.wchan);
    }
}

impl Item for Nanos {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("time", self);
    }
}

impl Item for Device {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("name", &mut self.name);
        each.column("below", &mut self.below);
        each.column("reads", &mut self.reads);
        each.column("writes", &mut self.writes);
        each.column("read", &mut self.read);
        each.column("write", &mut self.write);
        each.column("time", &mut self.time);
        each.column("queued", &mut self.queued);
        each.column("busy", &mut self.busy);
    }
}

impl Item for DeviceUser {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("device", &mut self.device);
        each.column("comm", &mut self.comm);
        each.column("pid", &mut self.pid);
        each.column("is-kernel", &mut self.is_kernel);
        each.column("requests", &mut self.requests);
        each.column("read", &mut self.read);
        each.column("write", &mut self.write);
        each.column("dirtied", &mut self.dirtied);
        each.column("no-file", &mut self.no_file);
    }
}

impl Item for Limits {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("cgroup", &mut self.cgroup);
        each.column("io", &mut self.io);
        each.column("memory", &mut self.memory);
        each.column("cpu", &mut self.cpu);
        each.column("refaulted", &mut self.refaulted);
        each.column("throttled", &mut self.throttled);
        each.column("members", &mut self.members);
    }
}

impl Item for MountSpace {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("point", &mut self.point);
        each.column("device", &mut self.device);
        each.column("size", &mut self.size);
        each.column("free", &mut self.free);
        each.column("growth", &mut self.growth);
        each.column("time", &mut self.time);
    }
}

impl Item for HeldFile {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("path", &mut self.path);
        each.column("inode", &mut self.inode);
        each.column("mount", &mut self.mount);
        each.column("space", &mut self.space);
        each.column("growth", &mut self.growth);
        each.column("holders", &mut self.holders);
        each.column("is-closed", &mut self.is_closed);
    }
}

impl Item for Actor {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("process", &mut self.process);
        each.column("ppid", &mut self.ppid);
        each.column("tid", &mut self.tid);
        each.column("comm", &mut self.comm);
        each.column("thread", &mut self.thread);
        each.column("cmdline", &mut self.cmdline);
        each.column("user", &mut self.user);
        each.column("cgroup", &mut self.cgroup);
        each.column("container", &mut self.container);
    }
}

impl Item for Process {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("process", &mut self.key);
        each.column("parent", &mut self.parent);
        each.column("comm", &mut self.comm);
        each.column("cmdline", &mut self.cmdline);
        each.column("started", &mut self.started);
        each.column("exited", &mut self.exited);
        each.column("cpu", &mut self.cpu);
    }
}

impl Item for Row {
    fn columns(&mut self, each: &mut impl Columns) {
        let Self { key, figures, .. } = self;
        each.steps("path", &mut key.path.0);
        each.column("mount", &mut key.mount);
        each.column("kind", &mut key.kind);
        each.column("deleted", &mut key.deleted);
        each.column("syscall", &mut key.syscall);
        each.column("op", &mut key.op);
        each.column("actor", &mut key.actor);
        each.column("flags", &mut key.flags);
        each.column("errno", &mut key.errno);
        each.steps("stack", &mut key.stack.0);
        each.column("cause", &mut key.cause);
        each.column("blocker", &mut key.blocker);
        each.column("count", &mut figures.count);
        for &metric in Figures::SUMS {
            // Signed, so that a sum which can be negative is as short as any other.
            let mut sum = figures.sum(metric).map(u64::cast_signed);
            each.column(metric.name(), &mut sum);
            figures.set_sum(metric, sum.map(i64::cast_unsigned));
        }
        // Most rows have one call, for which these three follow from the sums.
        each.column("max", &mut Usually(&mut figures.max, figures.time));
        each.column("latencies", &mut Usually(&mut figures.latencies, only(figures.time)));
        each.column("gaps", &mut Usually(&mut figures.gaps, only(figures.gap)));
        each.column("sequential", &mut figures.sequential);
        each.column("file-size", &mut figures.file_size);
    }
}

impl Item for Call {
    fn columns(&mut self, each: &mut impl Columns) {
        each.column("began", &mut self.began);
        each.column("latency", &mut self.latency);
        Arc::make_mut(&mut self.actor).columns(each);
        each.column("syscall", &mut self.syscall);
        each.column("op", &mut self.op);
        each.column("path", &mut self.path);
        each.column("other-path", &mut self.other_path);
        let mut has_mount = self.mount.is_some();
        each.column("mount", &mut has_mount);
        self.mount.get_or_insert_default().columns(each);
        self.mount.take_if(|_| !has_mount);
        each.column("deleted", &mut self.deleted);
        each.column("flags", &mut self.flags);
        each.column("fd", &mut self.fd);
        each.column("ret", &mut self.ret);
        each.column("errno", &mut self.errno);
        each.column("read", &mut self.read);
        each.column("write", &mut self.write);
        each.column("stack", &mut self.stack);
        each.column("cause", &mut self.cause);
        let mut blocker = self.blocker.as_deref().cloned().unwrap_or_default();
        blocker.columns(each);
        self.blocker = (blocker != Blocker::default()).then(|| Arc::new(blocker));
    }
}

impl Item for InFlight {
    fn columns(&mut self, each: &mut impl Columns) {
        self.call.columns(each);
        each.column("age", &mut self.age);
    }
}

/// The histogram of one duration, or of none.
#[inline]
pub(super) fn only(duration: Option<Nanos>) -> Histogram {
    let mut histogram = Histogram::default();
    duration.into_iter().for_each(|duration| histogram.record(duration));
    histogram
}

/// A value, and what it usually is. It is stored only where it is something else.
struct Usually<'a, T>(&'a mut T, T);

impl<T: Cell + PartialEq> Cell for Usually<'_, T> {
    fn encode(&self, to: &mut Vec<u8>) {
        let differs = *self.0 != self.1;
        differs.encode(to);
        if differs {
            self.0.encode(to);
        }
    }

    fn decode(&mut self, from: &mut Decoder<'_, '_>) {
        match from.next() {
            true => self.0.decode(from),
            false => std::mem::swap(self.0, &mut self.1),
        }
    }
}

/// The fields or metrics of a source. In memory it lists what it `lacks`, and in a file what it
/// has, so that a file lacks whatever was added after it was written.
struct Recorded<'a, T> {
    lacks: &'a mut Vec<T>,
    all: &'a [T],
    name: fn(T) -> &'static str,
    kind: &'a str,
}

impl<T: Copy + PartialEq> Cell for Recorded<'_, T> {
    fn encode(&self, to: &mut Vec<u8>) {
        let has = self.all.iter().filter(|it| !self.lacks.contains(it));
        Vec::from_iter(has.map(|&it| Word::from((self.name)(it)))).encode(to);
    }

    fn decode(&mut self, from: &mut Decoder<'_, '_>) {
        *self.lacks = self.all.to_vec();
        for word in from.next::<Vec<Word>>() {
            match self.all.iter().find(|&&it| (self.name)(it) == word) {
                Some(has) => self.lacks.retain(|it| it != has),
                None => from.context.skipped.add(format!("the {} {word}", self.kind)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use iortop_profile::model::RowKey;

    use super::super::part::column_names;
    use super::*;

    /// The members of `T` that no column of `Stored` is named after.
    fn unstored<T: Debug + Default, Stored: Item>() -> Vec<String> {
        let (columns, text) = (column_names::<Stored>(), format!("{:#?}", T::default()));
        let members = text.lines().filter_map(|line| line.strip_prefix("    ")?.split_once(": "));
        let members = members.map(|(member, _)| member.replace('_', "-"));
        members.filter(|it| !it.starts_with(' ') && !columns.contains(&it.as_str())).collect()
    }

    /// The model's structs are not exhaustive here, so the compiler cannot check this.
    #[test]
    fn every_member_of_the_model_has_a_column() {
        let none: [&str; 0] = [];
        assert_eq!(unstored::<RowKey, Row>(), none);
        assert_eq!(unstored::<Figures, Row>(), none);
        assert_eq!(unstored::<Mount, Mount>(), none);
        assert_eq!(unstored::<Actor, Actor>(), none);
        assert_eq!(unstored::<Blocker, Blocker>(), none);
        assert_eq!(unstored::<Device, Device>(), none);
        assert_eq!(unstored::<DeviceUser, DeviceUser>(), none);
        assert_eq!(unstored::<Limits, Limits>(), none);
        assert_eq!(unstored::<MountSpace, MountSpace>(), none);
        assert_eq!(unstored::<HeldFile, HeldFile>(), none);
        // These are stored under other names.
        assert_eq!(unstored::<Process, Process>(), ["key"]);
        assert_eq!(unstored::<Call, Call>(), ["actor", "blocker"]);
        assert_eq!(unstored::<InFlight, InFlight>(), ["call"]);
        assert_eq!(unstored::<Source, Source>(), ["lacks-fields", "lacks-metrics"]);
    }
}
