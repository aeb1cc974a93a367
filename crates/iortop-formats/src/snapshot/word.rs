//! The names that a snapshot gives to its parts, and to fields and metrics.

use std::borrow::Cow;
use std::collections::BTreeSet;

/// A tag, or the name of a field or metric. One that came from a file is already inert.
pub(super) type Word = Cow<'static, str>;

/// The fields and the metrics that there were in version 1.
pub(super) const FIRST_FIELDS: &[&str] = SHORT.split_at(21).0;
pub(super) const FIRST_METRICS: &[&str] = SHORT.split_at(21).1.split_at(13).0;

/// Every segment repeats these, so each is stored as its position here, from 1. Never change the
/// list: a new word is spelled out, which lets an older release say what it has skipped.
#[rustfmt::skip]
pub(super) const SHORT: &[&str] = &[
    "path", "dir", "name", "ext", "mount", "fstype", "syscall", "op", "comm", "thread", "pid",
    "tid", "user", "cgroup", "container", "host", "cmdline", "ppid", "flags", "errno", "stack",
    "count", "errors", "syncs", "time", "gap", "read", "write", "bytes", "disk-read", "disk-write",
    "p50", "p99", "max",
    "segment", "source", "losses", "paths", "stacks", "syscalls", "mounts", "actors", "processes",
    "rows", "latest", "slowest", "in-flight", "start", "end", "detail", "lost", "id", "origin",
    "boot-id", "kernel", "scope", "fields", "metrics", "notes", "parent", "point", "process",
    "started", "exited", "cpu", "kind", "deleted", "actor", "latencies", "gaps", "sequential",
    "file-size", "began", "latency", "other-path", "fd", "ret", "age",
];

/// What a newer release stored and this one does not know.
#[derive(Default)]
pub(super) struct Skipped(BTreeSet<String>);

impl Skipped {
    /// A file can make up any number of them.
    const LISTED: usize = 12;

    pub fn add(&mut self, what: String) {
        if self.0.len() <= Self::LISTED {
            self.0.insert(what);
        }
    }

    pub fn append(&mut self, more: Self) {
        more.0.into_iter().for_each(|what| self.add(what));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn warning(&self) -> Option<String> {
        let mut listed: Vec<_> = self.0.iter().map(String::as_str).collect();
        listed.iter_mut().skip(Self::LISTED).for_each(|what| *what = "and more");
        let listed = listed.join(", ");
        (!self.is_empty()).then(|| {
            format!(
                "it is from a newer release of iortop, and this one leaves out what it does not \
                 know, also from what it saves: {listed}; upgrade iortop to keep that"
            )
        })
    }
}
