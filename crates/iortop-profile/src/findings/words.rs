//! Puts a suspicion into words.

use std::cmp::Reverse;

use super::rules::SLOW;
use super::suspicion::{Suspicion, Variant, Weight};
use super::{Finding, FindingId as Id};
use crate::basics::path;
use crate::model::Field;
use crate::query::Filter;
use crate::store::Map;
use crate::words::{counted, grouped};
use crate::{Bytes, Errno, Name, Op, Value};

pub(super) fn finding(suspicion: &Suspicion) -> Finding {
    let paths = heaviest(&suspicion.paths);
    let path = paths.first().cloned().unwrap_or_default();
    Finding {
        id: suspicion.id,
        comm: suspicion.comm.clone(),
        message: message(suspicion, &path),
        advice: advice(suspicion, &path).into(),
        cost: suspicion.figures.time,
        calls: suspicion.figures.count,
        pids: heaviest(&suspicion.pids),
        stack: heaviest(&suspicion.stacks).into_iter().next().unwrap_or_default(),
        filter: filter(suspicion, &paths),
        path,
        paths,
    }
}

fn heaviest<K: Clone + Ord>(weights: &Map<K, Weight>) -> Vec<K> {
    let mut all: Vec<_> = weights.iter().map(|(key, &weight)| (Reverse(weight), key)).collect();
    all.sort_unstable();
    all.into_iter().take(Finding::LISTED).map(|(_, key)| key.clone()).collect()
}

fn amount(bytes: u64) -> String {
    if bytes < 1000 { counted(bytes, "byte") } else { format!("{}iB", Bytes(bytes)) }
}

fn message(suspicion: &Suspicion, path: &Name) -> String {
    let Suspicion { figures, comm, .. } = suspicion;
    let who = match suspicion.pids.len() {
        0 | 1 => comm.to_string(),
        many => format!("{comm} ({} processes)", grouped(many as u64)),
    };
    let others = suspicion.paths.len().saturating_sub(1) as u64;
    let with_others = |first: &Name, noun| match others {
        0 => first.to_string(),
        _ => format!("{first} and {}", counted(others, noun)),
    };
    let files = with_others(path, "other file");
    let calls = grouped(figures.count);
    let share =
        format!("{:.0}%", (suspicion.part as f64 / suspicion.whole as f64).min(1.0) * 100.0);
    let (read, write) = (figures.read.unwrap_or_default().0, figures.write.unwrap_or_default().0);
    let each = |bytes: u64| amount((bytes as f64 / figures.count.max(1) as f64).round() as u64);
    let did = match (suspicion.id, suspicion.variant) {
        (Id::SmallWrites, _) => {
            format!("wrote {files} {} at a time, {calls} times: {share} of its calls", each(write))
        }
        (Id::SmallReads, _) => {
            format!("read {files} {} at a time, {calls} times: {share} of its calls", each(read))
        }
        (Id::SyncPerWrite, _) => {
            format!(
                "synced {files} {calls} times, once per {} written: {share} of its time",
                each(write)
            )
        }
        (Id::MissingFiles, Variant::ByDirectory) => {
            let places = with_others(path, "other directory");
            format!("searched {places} in vain {calls} times: {share} of its lookups")
        }
        (Id::MissingFiles, _) => {
            let names = with_others(&path::name(path).into(), "other name");
            format!("looked for {names} in vain {calls} times: {share} of its lookups")
        }
        (Id::Reopen, _) => format!("opened {files} {calls} times: {share} of its opens"),
        (Id::Restat, _) => format!("examined {files} {calls} times: {share} of its calls"),
        (Id::Reread, _) => {
            let (times, read) = (grouped(read / suspicion.size.0.max(1)), amount(read));
            format!("read {files} {times} times over, {read} in all: {share} of what it read")
        }
        (Id::CacheMiss, _) => {
            let disk = amount(figures.disk_read.unwrap_or_default().0);
            format!(
                "waited for {disk} from disk in scattered reads of {files}: {share} of its read time"
            )
        }
        (Id::SlowTail, variant) => {
            let op = if let Variant::Op(op) = variant { op } else { Op::Other };
            let slow = counted(figures.count, &format!("{op} call"));
            let max = figures.max.unwrap_or_default();
            format!(
                "had {slow} on {files} take over {SLOW}, up to {max}: {share} of the time of all such calls"
            )
        }
        (Id::DeletedFileWrites, _) => format!("wrote {} to {files} after deletion", amount(write)),
        (Id::IoErrors, variant) => {
            let errno = if let Variant::Errno(errno) = variant { errno } else { Errno::IO };
            let (text, times) =
                (errno.description().unwrap_or_default(), counted(figures.count, "time"));
            format!("got {errno} ({text}) {times} on {files}")
        }
    };
    format!("{who} {did}")
}

fn advice(suspicion: &Suspicion, path: &Name) -> &'static str {
    match (suspicion.id, suspicion.variant) {
        (Id::SmallWrites, _) => {
            "Write through a buffer (BufWriter, bufio.Writer, setvbuf), and flush once per record or batch."
        }
        (Id::SmallReads, _) => {
            "Read through a buffer (BufReader, bufio.Reader, fread), or read the file whole."
        }
        (Id::SyncPerWrite, _) => {
            "Sync once for a batch of writes; in a database, put many statements in one transaction."
        }
        (Id::MissingFiles, Variant::ByDirectory) => {
            "Take the directories that never match off the search path (-I, PATH, LD_LIBRARY_PATH, \
             sys.path), or put those that do first."
        }
        (Id::MissingFiles, _) => {
            "Give the file's full path, or remember that it is missing instead of looking again."
        }
        (Id::Reopen, _) => "Open it once and keep the descriptor, or keep its content in memory.",
        (Id::Restat, _) if path.ends_with(b"/etc/localtime") => {
            "Set TZ=:/etc/localtime, so that the C library stops checking the time zone on every call."
        }
        (Id::Restat, _) => {
            "Remember the answer, or have inotify report a change instead of asking for it."
        }
        (Id::Reread, _) => {
            "Keep what was read in memory; in a database, enlarge its cache or add an index."
        }
        (Id::CacheMiss, _) => {
            "Read in file order, or ask ahead with posix_fadvise(POSIX_FADV_WILLNEED); if the data \
             does not fit in the page cache, give it more memory."
        }
        (Id::SlowTail, Variant::Op(Op::Lock)) => {
            "Find who holds the lock (lslocks, or the other processes on this file) and have it let go sooner."
        }
        (Id::SlowTail, _) => {
            "Step to the slowest calls in the Calls view, and see what else used that storage just then."
        }
        (Id::DeletedFileWrites, _) => {
            "Have the process reopen its file (often with SIGHUP) or restart it: until then the \
             space stays in use and the data is lost."
        }
        (Id::IoErrors, Variant::Errno(Errno::NOSPC)) => {
            "Free space or inodes on that filesystem (df -h, df -i)."
        }
        (Id::IoErrors, Variant::Errno(Errno::DQUOT)) => {
            "Free some of the user's quota or raise it (quota -s)."
        }
        (Id::IoErrors, Variant::Errno(Errno::MFILE)) => {
            "Look in /proc/PID/fd for descriptors that are never closed; if none are, raise ulimit -n."
        }
        (Id::IoErrors, Variant::Errno(Errno::ROFS)) => {
            "Write somewhere else; if the filesystem should be writable, see in dmesg why it is not."
        }
        (Id::IoErrors, _) => {
            "Check dmesg and the health of the device or server behind that mount."
        }
    }
}

fn filter(suspicion: &Suspicion, paths: &[Name]) -> String {
    let calls = match (suspicion.id, suspicion.variant) {
        (_, Variant::Op(op)) => format!("op={op}"),
        (_, Variant::Errno(errno)) => format!("errno={errno}"),
        (Id::MissingFiles, _) => format!("errno={}", Errno::NOENT),
        (Id::SmallWrites, _) => "op=write".into(),
        (Id::DeletedFileWrites, _) => "op=write,copy".into(),
        (Id::SyncPerWrite, _) => "op=write,sync".into(),
        (Id::Reopen, _) => "op=open,close".into(),
        (Id::Restat, _) => "op=stat".into(),
        _ => "op=read".into(),
    };
    let comm = Filter::term(Field::Comm, &Value::Text(suspicion.comm.clone()));
    let is_complete = suspicion.id != Id::MissingFiles && paths.len() == suspicion.paths.len();
    match is_complete {
        true => format!("{comm} {calls} {}", Filter::term_for_paths(paths)),
        false => format!("{comm} {calls}"),
    }
}
