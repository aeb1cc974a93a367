//! Recordings of I/O Riot NG: a gob map from key to counter, flat or nested, and in later releases
//! with a header before it. Fields are matched by name, and unknown ones skipped.

use std::collections::HashMap;
use std::io::BufRead;
use std::sync::Arc;

use iortop_profile::model::{Builder, Field, Figures, Metric, RowKey};
use iortop_profile::{Actor, Bytes, Name, Nanos, Op, OpenFlags, Origin, Pid, ProcessKey, build};

use super::gob::{Gob, STRING, TypeId};
use super::imported::{self, Imported};
use crate::error::{Place, Problem, ReadError};
use crate::room::Room;
use crate::stream::Input;

type Result<T> = std::result::Result<T, ReadError>;

const MAGIC: &[u8] = b"IORREC\0\0";
const NEWEST: u64 = 2;
/// Far more than Linux has of tracepoints for syscalls.
const MAX_LISTED: usize = 10_000;
const MAX_NAME: usize = 100;

/// Without a header, the first message defines a map type.
pub(crate) fn begins(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
        || matches!(head, [..0x80, 0x7f, 4, 1, ..] | [..0x80, 0xff, 0x81..=0xff, 4, 1, ..])
}

pub(super) fn read(mut input: Input<'_>, room: Room) -> Result<Imported> {
    let has_header = input.ahead(MAGIC.len()).starts_with(MAGIC);
    if has_header {
        input.consume(MAGIC.len());
    }
    let (mut gob, mut recording) = (Gob::new(input), Recording::new(room));
    match recording.read(&mut gob, has_header) {
        Ok(()) => Ok(recording.finish()),
        Err(error) => Err(error.at(Place::Byte(gob.offset()))),
    }
}

#[derive(Default)]
struct Key {
    path: Name,
    trace_id: u64,
    comm: Name,
    pid: u64,
    tid: u64,
    flags: i64,
}

struct Recording {
    room: Room,
    rows: Builder,
    syscalls: HashMap<u64, Name>,
    notes: Vec<Name>,
    /// What calls moved that are neither reads nor writes, or have no name.
    other_bytes: Bytes,
}

impl Recording {
    fn new(room: Room) -> Self {
        let (rows, syscalls, notes, other_bytes) = Default::default();
        Self { room, rows, syscalls, notes, other_bytes }
    }

    fn read(&mut self, gob: &mut Gob<'_>, has_header: bool) -> Result<()> {
        if has_header {
            self.header(gob)?;
        }
        let records = gob.next_value()?;
        match gob.map_types(records)? {
            (STRING, _) => self.nested(gob, records, &mut Key::default(), 0)?,
            (key, _) if gob.has_field(key, b"TraceID") => self.flat(gob, records)?,
            _ => return Err(Problem::OtherKind("Go gob data of another shape").into()),
        }
        gob.finish()
    }

    fn header(&mut self, gob: &mut Gob<'_>) -> Result<()> {
        let header = gob.next_value()?;
        gob.fields(header, |gob, name, of| match name {
            b"Version" => match gob.uint(of)? {
                ..=NEWEST => Ok(()),
                newer => Err(Problem::NewerRiot(newer).into()),
            },
            b"Tracepoints" => gob.entries(of, |gob, id, name| {
                let (id, name) = (gob.uint(id)?, short_name(gob, name)?);
                let name = name.strip_prefix(b"sys_").unwrap_or(&name);
                self.syscalls.insert(id, name.strip_prefix(b"enter_").unwrap_or(name).into());
                listable(self.syscalls.len())
            }),
            b"Sampling" => gob.fields(of, |gob, name, of| match name {
                b"Entries" => gob.elements(of, |gob, entry| self.sampling(gob, entry)),
                _ => gob.skip(of),
            }),
            _ => gob.skip(of),
        })
    }

    fn sampling(&mut self, gob: &mut Gob<'_>, entry: TypeId) -> Result<()> {
        let (mut syscall, mut rate, mut traced) = Default::default();
        gob.fields(entry, |gob, name, of| {
            match name {
                b"Syscall" => syscall = short_name(gob, of)?,
                b"Rate" => rate = gob.uint(of)?,
                b"Traced" => traced = gob.uint(of)?,
                _ => gob.skip(of)?,
            }
            Ok(())
        })?;
        let what: Vec<u8> = match rate {
            0 => " not at all: its calls are missing from the figures".into(),
            1 => return Ok(()),
            _ => format!(" 1 in {rate}: the figures hold only the {traced} calls it traced").into(),
        };
        self.notes.push([b"I/O Riot sampled ", &*syscall, &what].concat().into());
        listable(self.notes.len())
    }

    fn flat(&mut self, gob: &mut Gob<'_>, records: TypeId) -> Result<()> {
        gob.entries(records, |gob, key_type, counter| {
            let mut key = Key::default();
            gob.fields(key_type, |gob, name, of| key.read_part(gob, name, of))?;
            self.counter(gob, counter, &key)
        })
    }

    fn nested(&mut self, gob: &mut Gob<'_>, of: TypeId, key: &mut Key, level: usize) -> Result<()> {
        const LEVELS: [&[u8]; 6] = [b"Path", b"TraceID", b"Comm", b"Pid", b"Tid", b"Flags"];
        let Some(part) = LEVELS.get(level) else { return self.counter(gob, of, key) };
        gob.entries(of, |gob, part_type, inner| {
            key.read_part(gob, part, part_type)?;
            self.nested(gob, inner, key, level + 1)
        })
    }

    fn counter(&mut self, gob: &mut Gob<'_>, counter: TypeId, key: &Key) -> Result<()> {
        let [mut count, mut time, mut gap, mut bytes] = [0; 4];
        gob.fields(counter, |gob, name, of| {
            match name {
                b"Count" => count = gob.uint(of)?,
                b"Duration" => time = gob.uint(of)?,
                b"DurationToPrev" => gap = gob.uint(of)?,
                b"Bytes" => bytes = gob.uint(of)?,
                _ => gob.skip(of)?,
            }
            Ok(())
        })?;
        let name = self.syscalls.get(&key.trace_id);
        // I/O Riot counts every command of `fcntl`, and few of those are locks.
        let op = name.filter(|name| ***name != *b"fcntl");
        let op = op.map_or(Op::Other, |name| iortop_profile::model::Meaning::of(name).op());
        let syscall = match name {
            Some(name) => self.rows.syscall(name),
            None => self.rows.syscall(format!("ior#{}", key.trace_id).as_bytes()),
        };
        let (read, write) = match op {
            Op::Read => (bytes, 0),
            Op::Write | Op::Copy => (0, bytes),
            _ => (0, 0),
        };
        self.other_bytes += Bytes(bytes - read - write);
        // The oldest recordings have no field for it, which is not the same as zero.
        let has_bytes = name.is_some() && gob.has_field(counter, b"Bytes");
        let figures = build!(Figures {
            count,
            time: Some(Nanos(time)),
            gap: Some(Nanos(gap)),
            read: has_bytes.then_some(Bytes(read)),
            write: has_bytes.then_some(Bytes(write))
        });
        let row = build!(RowKey {
            path: self.rows.path(&key.path),
            syscall,
            op,
            actor: self.rows.actor(&Arc::new(key.actor())),
            flags: key.flags.try_into().ok().map(OpenFlags)
        });
        let row = self.rows.row(row);
        self.rows.add(row, &figures);
        self.room.fit(&mut self.rows)
    }

    fn finish(mut self) -> Imported {
        use Field::{Comm, Dir, Ext, Flags, Path, Pid, Syscall, Tid};
        let mut fields = vec![Path, Dir, Field::Name, Ext, Syscall, Comm, Pid, Tid, Flags];
        let mut metrics = vec![Metric::Count, Metric::Time, Metric::Gap];
        let other = self.other_bytes.0;
        if self.syscalls.is_empty() {
            let note = format!(
                "this I/O Riot recording does not name its syscalls, so the {other} bytes that it \
                 saw cannot be told apart as read or written"
            );
            self.notes.push(note.as_str().into());
        } else {
            fields.push(Field::Op);
            metrics.extend([Metric::Syncs, Metric::Read, Metric::Write, Metric::Bytes]);
            if other > 0 {
                let note = format!(
                    "{other} bytes that I/O Riot saw in calls other than reads, writes and copies \
                     are in no figure"
                );
                self.notes.push(note.as_str().into());
            }
        }
        let mut source = imported::source(Origin::IoRiot, &fields, &metrics);
        source.notes = self.notes;
        Imported { source, rows: self.rows, before: None, warnings: Vec::new() }
    }
}

impl Key {
    fn read_part(&mut self, gob: &mut Gob<'_>, part: &[u8], of: TypeId) -> Result<()> {
        match part {
            b"Path" => self.path = gob.string(of)?,
            b"TraceID" => self.trace_id = gob.uint(of)?,
            b"Comm" => self.comm = short_name(gob, of)?,
            b"Pid" => self.pid = gob.uint(of)?,
            b"Tid" => self.tid = gob.uint(of)?,
            b"Flags" => self.flags = gob.int(of)?,
            _ => gob.skip(of)?,
        }
        // One path of a nested map stands for any number of records, and is looked up for each.
        if self.path.len() > 2 * 4096 {
            return Err(ReadError::damaged("a path is longer than the limit of 8 KiB"));
        }
        Ok(())
    }

    fn actor(&self) -> Actor {
        let pid = |number: u64| number.try_into().ok().map(Pid);
        Actor {
            process: pid(self.pid).map(|pid| ProcessKey { pid, born: Nanos(0) }),
            tid: pid(self.tid),
            comm: Some(self.comm.clone()),
            ..Actor::default()
        }
    }
}

fn short_name(gob: &mut Gob<'_>, of: TypeId) -> Result<Name> {
    let name = gob.string(of)?;
    if name.len() > MAX_NAME {
        return Err(ReadError::damaged("the name of a syscall or a process is too long"));
    }
    Ok(name)
}

fn listable(count: usize) -> Result<()> {
    if count > MAX_LISTED {
        return Err(ReadError::damaged("its header lists too many syscalls"));
    }
    Ok(())
}
