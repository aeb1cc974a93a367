//! A call as an aligned line of text.

use std::io::{self, Write};

use iortop_profile::model::Call;
use iortop_profile::words::{known, utc};
use iortop_profile::{Name, Op};
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

pub(super) fn heading(out: &mut impl Write) -> io::Result<()> {
    let names = ["TIME", "COMM", "PID", "TID", "SYSCALL", "LATENCY", "RESULT"];
    aligned(out, names.map(String::from))?;
    writeln!(out, "PATH  (WHY)")
}

pub(super) fn line(out: &mut impl Write, call: &Call, zone: &TimeZone) -> io::Result<()> {
    let cells = [
        format!("{:.6}", zone.to_datetime(utc(call.began)).time()),
        known(call.actor.comm.as_ref()),
        known(call.actor.process.map(|key| key.pid)),
        known(call.actor.tid),
        call.syscall.to_string(),
        known(call.latency),
        call.errno.map_or_else(|| result(call), |errno| errno.to_string()),
    ];
    aligned(out, cells)?;
    let (path, mark) = (&call.path, if call.deleted { " (deleted)" } else { "" });
    let host = hostpath(call).map(|hostpath| format!(" = {hostpath}")).unwrap_or_default();
    match (&call.other_path, call.op) {
        (Some(source), Op::Copy) => write!(out, "{source} -> {path}{host}{mark}")?,
        (Some(target), _) => write!(out, "{path}{host}{mark} -> {target}")?,
        (None, _) => write!(out, "{path}{host}{mark}")?,
    }
    if let (Some(flags), Op::Open | Op::Create) = (call.flags, call.op) {
        write!(out, "  {flags}")?;
    }
    for (index, function) in call.stack.iter().rev().enumerate() {
        write!(out, "{}{function}", if index == 0 { "  in " } else { " < " })?;
    }
    match call.why() {
        Some(why) => writeln!(out, "  ({why})"),
        None => writeln!(out),
    }
}

/// Only for a mount that the host has elsewhere. That of a container's root is long and says nothing.
fn hostpath(call: &Call) -> Option<Name> {
    let mount = call.mount.as_ref().filter(|mount| !mount.point.ends_with(b"/"))?;
    mount.hostpath_of(&call.path).filter(|it| !it.is_empty() && **it != *call.path).map(Name::from)
}

fn result(call: &Call) -> String {
    match call.ret {
        None => "-".into(),
        // The address that it returns says nothing about the file, and would break the column.
        Some(_) if call.op == Op::Map => "ok".into(),
        Some(value) => value.to_string(),
    }
}

fn aligned(out: &mut impl Write, cells: [String; 7]) -> io::Result<()> {
    let [time, comm, pid, tid, syscall, latency, result] = cells;
    let fill = " ".repeat(15usize.saturating_sub(comm.width()));
    write!(out, "{time:15} {comm}{fill} {pid:>7} {tid:>7} {syscall:15} {latency:>7} {result:>10}  ")
}
