//! Decodes version 1, in which nothing has a tag or a length: the order here is the format.

use std::sync::Arc;

use iortop_profile::model::{Call, Field, InFlight, Metric, Mount, Row, Source};
use iortop_profile::{Actor, Histogram, Name, Nanos, Origin, Process};

use super::cell::{Cell, Context, Decoder};
use super::ids::Node;
use super::loader::{End, Head, Header, Load, Loader, Record};
use super::schema::only;
use super::word::{FIRST_FIELDS, FIRST_METRICS};
use crate::error::ReadError;
use crate::stream::Input;

type Result<T = ()> = std::result::Result<T, ReadError>;

/// Decodes these members of `$it` in turn.
macro_rules! members {
    ($from:ident, $it:expr => $($member:ident),*) => {{ $($it.$member.decode($from);)* }};
}

/// What follows the magic and the version.
pub(super) fn read_header(input: &mut Input<'_>, loader: &mut Loader) -> Result {
    let (writer, view) = Decoder::read(input, &mut loader.context, |from| from.next())?;
    loader.begin(Record::Header(Header { writer, view }))
}

/// A segment or an end.
pub(super) fn read_record(input: &mut Input<'_>, loader: &mut Loader) -> Result {
    (loader.record, loader.source) = Decoder::read(input, &mut loader.context, record)?;
    if matches!(loader.record, Record::End(_)) {
        return Ok(());
    }
    list(input, loader, node, Loader::path)?;
    list(input, loader, node, Loader::stack)?;
    list(input, loader, Name::decode, Loader::syscall)?;
    list(input, loader, mount, Loader::mount)?;
    list(input, loader, actor, Loader::actor)?;
    list(input, loader, process, Loader::process)?;
    list(input, loader, row, Loader::row)?;
    list(input, loader, call, Loader::latest)?;
    list(input, loader, call, Loader::slowest)?;
    list(input, loader, in_flight, Loader::in_flight)?;
    // No newer release writes this version.
    match loader.context.skipped.is_empty() {
        true => Ok(()),
        false => Err(ReadError::damaged("an item holds a value that it cannot have")),
    }
}

/// Whether `head` starts with a segment. Any bytes could pass for numbers, but few for two moments
/// of this century that are within a year.
pub(super) fn begins_with_segment(head: &[u8]) -> bool {
    const YEAR: u64 = 365 * 86_400 * Nanos::SECOND.0;
    let context = &mut Context::default();
    let mut from = Decoder::new(head, context);
    let (Record::Segment(Head { span, .. }), source) = record(&mut from) else { return false };
    let (start, end) = (span.start.0, span.end.0);
    let is_timed = (30 * YEAR..130 * YEAR).contains(&start) && (start..start + YEAR).contains(&end);
    let is_import = source.is_some_and(|it| it.origin != Origin::Capture) && end == 0;
    from.finish().is_ok() && context.skipped.is_empty() && (is_timed || is_import)
}

fn list<T: Default>(
    input: &mut Input<'_>,
    loader: &mut Loader,
    decode: impl Fn(&mut T, &mut Decoder<'_, '_>),
    load: Load<T>,
) -> Result {
    let mut item = T::default();
    for _ in 0..Decoder::read(input, &mut loader.context, |from| from.next::<u64>())? {
        Decoder::read(input, &mut loader.context, |from| decode(&mut item, from))?;
        loader.load(load, &mut item)?;
    }
    Ok(())
}

fn record(from: &mut Decoder<'_, '_>) -> (Record, Option<Source>) {
    let is_segment: bool = from.next();
    if !is_segment {
        return (Record::End(End { segments: from.next() }), None);
    }
    let (source, mut head) = (from.next::<bool>().then(|| source(from)), Head::default());
    members!(from, head.span => start, end);
    members!(from, head => detail, lost);
    (Record::Segment(head), source)
}

fn source(from: &mut Decoder<'_, '_>) -> Source {
    let mut it = Source::default();
    members!(from, it => id, origin, host, boot_id, kernel, scope);
    let (fields, metrics): (Vec<String>, Vec<String>) = from.next();
    it.notes = from.next();
    without(it, &fields, &metrics)
}

/// `source` lacks these, and all that was added after version 1.
pub(super) fn without(mut source: Source, fields: &[String], metrics: &[String]) -> Source {
    source.lacks_fields = lacking(Field::ALL, Field::name, FIRST_FIELDS, fields);
    source.lacks_metrics = lacking(Metric::ALL, Metric::name, FIRST_METRICS, metrics);
    source
}

fn lacking<T: Copy>(
    all: &[T],
    name: fn(T) -> &'static str,
    existed: &[&str],
    listed: &[String],
) -> Vec<T> {
    let lacks = |name| !existed.contains(&name) || listed.iter().any(|it| it == name);
    all.iter().copied().filter(|&it| lacks(name(it))).collect()
}

fn node(it: &mut Node, from: &mut Decoder<'_, '_>) {
    members!(from, it => parent, label);
}

fn mount(it: &mut Mount, from: &mut Decoder<'_, '_>) {
    members!(from, it => point, fstype);
}

fn actor(it: &mut Actor, from: &mut Decoder<'_, '_>) {
    members!(from, it => process, ppid, tid, comm, thread, cmdline, user, cgroup, container);
}

fn process(it: &mut Process, from: &mut Decoder<'_, '_>) {
    members!(from, it => key, parent, comm, cmdline, started, exited, cpu);
}

fn row(Row { key, figures, .. }: &mut Row, from: &mut Decoder<'_, '_>) {
    members!(from, key => path, mount, kind, deleted, syscall, op, actor, flags, errno, stack);
    figures.count = from.next();
    (figures.time, figures.max, figures.latencies) = durations(from);
    (figures.gap, _, figures.gaps) = durations(from);
    members!(from, figures => read, write, disk_read, disk_write, sequential, file_size);
}

/// Their sum, their maximum and their histogram, which are stored for none, for one or for many.
fn durations(from: &mut Decoder<'_, '_>) -> (Option<Nanos>, Option<Nanos>, Histogram) {
    let one = match from.next::<u32>() {
        0 => None,
        1 => Some(from.next()),
        2 => return (from.next(), from.next(), from.next()),
        _ => {
            from.reject();
            None
        }
    };
    (one, one, only(one))
}

fn call(it: &mut Call, from: &mut Decoder<'_, '_>) {
    members!(from, it => began, latency);
    actor(Arc::make_mut(&mut it.actor), from);
    members!(from, it => syscall, op, path, other_path);
    it.mount = from.next::<bool>().then(Mount::default);
    it.mount.iter_mut().for_each(|place| mount(place, from));
    members!(from, it => deleted, flags, fd, ret, errno, read, write, stack);
}

fn in_flight(it: &mut InFlight, from: &mut Decoder<'_, '_>) {
    call(&mut it.call, from);
    it.age = from.next();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_lacks_what_was_added_after_version_1() {
        let fields = ["path", "stack", "cause"];
        assert_eq!(lacking(&fields, |it| it, FIRST_FIELDS, &[]), ["cause"]);
        let (metrics, listed) = (["count", "gap", "max", "blocked"], ["gap".into()]);
        assert_eq!(lacking(&metrics, |it| it, FIRST_METRICS, &listed), ["gap", "blocked"]);
    }
}
