//! The lines of `trace`: one for each call.

use std::io::{self, BufWriter, Write};

use iortop_profile::model::{Call, Field, Source};
use iortop_profile::{Name, Op};
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

use crate::about::utc;
pub use crate::format::TraceFormat;
use crate::rows::{Cell, Kind, RowFormat, RowWriter};

type Fill = fn(&Call, &Source) -> Cell;

const COLUMNS: [(&str, Kind, Fill); 26] = [
    ("time", Kind::Time, |call, _| Cell::Time(call.began)),
    ("host", Kind::Text, |_, source| Cell::text(source.host.as_ref())),
    ("comm", Kind::Text, |call, _| Cell::text(call.actor.comm.as_ref())),
    ("pid", Kind::Number, |call, _| Cell::number(call.actor.process.map(|key| key.pid.0))),
    ("tid", Kind::Number, |call, _| Cell::number(call.actor.tid.map(|tid| tid.0))),
    ("syscall", Kind::Text, |call, _| Cell::text(Some(&call.syscall))),
    ("op", Kind::Text, |call, _| Cell::text(Some(call.op))),
    ("path", Kind::Text, |call, _| Cell::text(Some(&call.path))),
    ("other_path", Kind::Text, |call, _| Cell::text(call.other_path.as_ref())),
    ("deleted", Kind::Flag, |call, _| Cell::Flag(call.deleted)),
    ("fd", Kind::Number, |call, _| Cell::number(call.fd)),
    ("flags", Kind::Text, |call, _| Cell::text(call.flags)),
    ("ret", Kind::Number, |call, _| Cell::number(call.ret)),
    ("errno", Kind::Text, |call, _| match call.errno {
        None => Cell::text(call.ret.map(|_| "")),
        errno => Cell::text(errno),
    }),
    ("latency_ns", Kind::Number, |call, _| Cell::number(call.latency.map(|time| time.0))),
    ("read_bytes", Kind::Number, |call, _| Cell::Number(call.read.0.into())),
    ("write_bytes", Kind::Number, |call, _| Cell::Number(call.write.0.into())),
    ("mount", Kind::Text, |call, _| Cell::text(call.mount.as_ref().map(|mount| &mount.point))),
    ("fstype", Kind::Text, |call, _| Cell::text(call.mount.as_ref().map(|mount| &mount.fstype))),
    ("thread", Kind::Text, |call, _| Cell::text(call.actor.thread.as_ref())),
    ("ppid", Kind::Number, |call, _| Cell::number(call.actor.ppid.map(|ppid| ppid.0))),
    ("user", Kind::Text, |call, _| Cell::text(call.actor.user.as_ref())),
    ("cgroup", Kind::Text, |call, _| Cell::text(call.actor.cgroup.as_ref())),
    ("container", Kind::Text, |call, _| Cell::text(call.actor.container.as_ref())),
    ("cmdline", Kind::Text, |call, _| Cell::text(call.actor.cmdline.as_ref())),
    ("stack", Kind::Text, |call, source| {
        let known = !call.stack.is_empty() && source.records_field(Field::Stack);
        if known { Cell::stack(&call.stack) } else { Cell::Unknown }
    }),
];

enum Lines {
    Text(TimeZone),
    Rows(RowWriter),
}

/// It buffers: `flush` whenever the calls at hand have been written.
pub struct TraceWriter<W: Write> {
    out: BufWriter<W>,
    lines: Lines,
    source: Source,
}

impl<W: Write> TraceWriter<W> {
    pub fn new(out: W, format: TraceFormat, source: &Source) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        let columns = COLUMNS.map(|(name, kind, _)| (name, kind)).into();
        let lines = match format {
            TraceFormat::Text => {
                let names = ["TIME", "COMM", "PID", "TID", "SYSCALL", "LATENCY", "RESULT"];
                text_columns(&mut out, names.map(String::from))?;
                writeln!(out, "PATH")?;
                Lines::Text(TimeZone::system())
            }
            TraceFormat::Jsonl => Lines::Rows(RowWriter::new(&mut out, RowFormat::Jsonl, columns)?),
            TraceFormat::Csv => Lines::Rows(RowWriter::new(&mut out, RowFormat::Csv, columns)?),
            TraceFormat::Parquet => {
                Lines::Rows(RowWriter::new(&mut out, RowFormat::Parquet, columns)?)
            }
        };
        Ok(Self { out, lines, source: source.clone() })
    }

    pub fn write(&mut self, call: &Call) -> io::Result<()> {
        match &mut self.lines {
            Lines::Text(zone) => text_line(&mut self.out, call, zone),
            Lines::Rows(rows) => {
                let cells = COLUMNS.iter().map(|(.., fill)| fill(call, &self.source));
                rows.write(&mut self.out, cells.collect())
            }
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// `dropped` is the number of calls that got no line. Parquet keeps it in its metadata.
    pub fn finish(mut self, dropped: u64) -> io::Result<W> {
        if let Lines::Rows(rows) = self.lines {
            let notes: Vec<_> = self.source.notes.iter().map(Name::to_string).collect();
            let about = [("iortop.lost", dropped.to_string()), ("iortop.notes", notes.join("\n"))];
            rows.finish(&mut self.out, &about)?;
        }
        self.out.flush()?;
        self.out.into_inner().map_err(io::IntoInnerError::into_error)
    }
}

fn text_line(out: &mut impl Write, call: &Call, zone: &TimeZone) -> io::Result<()> {
    fn known(value: Option<impl ToString>) -> String {
        value.map_or("-".into(), |value| value.to_string())
    }
    let cells = [
        format!("{:.6}", zone.to_datetime(utc(call.began)).time()),
        known(call.actor.comm.as_ref()),
        known(call.actor.process.map(|key| key.pid)),
        known(call.actor.tid),
        call.syscall.to_string(),
        known(call.latency),
        call.errno.map_or_else(|| result(call), |errno| errno.to_string()),
    ];
    text_columns(out, cells)?;
    let (path, mark) = (&call.path, if call.deleted { " (deleted)" } else { "" });
    match (&call.other_path, call.op) {
        (Some(source), Op::Copy) => write!(out, "{source} -> {path}{mark}")?,
        (Some(target), _) => write!(out, "{path}{mark} -> {target}")?,
        (None, _) => write!(out, "{path}{mark}")?,
    }
    if let (Some(flags), Op::Open | Op::Create) = (call.flags, call.op) {
        write!(out, "  {flags}")?;
    }
    for (index, function) in call.stack.iter().rev().enumerate() {
        write!(out, "{}{function}", if index == 0 { "  in " } else { " < " })?;
    }
    writeln!(out)
}

fn result(call: &Call) -> String {
    match call.ret {
        None => "-".into(),
        // The address that it returns says nothing about the file, and would break the column.
        Some(_) if call.op == Op::Map => "ok".into(),
        Some(value) => value.to_string(),
    }
}

fn text_columns(out: &mut impl Write, cells: [String; 7]) -> io::Result<()> {
    let [time, comm, pid, tid, syscall, latency, result] = cells;
    let fill = " ".repeat(15usize.saturating_sub(comm.width()));
    write!(out, "{time:15} {comm}{fill} {pid:>7} {tid:>7} {syscall:15} {latency:>7} {result:>10}  ")
}
