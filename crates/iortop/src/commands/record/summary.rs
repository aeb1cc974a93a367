//! The few lines with which a recording ends.

use std::path::PathBuf;
use std::sync::Arc;

use iortop_profile::{Bytes, Cancel, Field, Metric, Nanos, Profile, Query, Segment};

use crate::message::{quoted, say, shown, warn};
use crate::text::{counted, percent};

#[derive(Debug, Default)]
pub struct Summary {
    elapsed: Nanos,
    calls: u64,
    errors: u64,
    lost: u64,
    read: Bytes,
    written: Bytes,
    /// The whole recording, for as long as it is small. Folding it would cost the traced machine
    /// more than the line about the top file is worth.
    profile: Option<Profile>,
    room: usize,
}

impl Summary {
    pub fn within(memory: Bytes) -> Self {
        let room = (memory.0 / 4).min(32 << 20) as usize;
        Self { profile: Some(Profile::default()), room, ..Self::default() }
    }

    pub fn add(&mut self, segment: Arc<Segment>) {
        self.elapsed += segment.span().length();
        self.lost += segment.lost();
        for row in segment.rows() {
            let syscall = &segment.syscalls()[row.key.syscall.0 as usize];
            let failed = row.key.errno.is_some_and(|errno| !errno.is_routine(syscall));
            self.calls += row.figures.count;
            self.errors += if failed { row.figures.count } else { 0 };
            self.read += row.figures.read.unwrap_or_default();
            self.written += row.figures.write.unwrap_or_default();
        }
        match (self.room.checked_sub(segment.memory()), &mut self.profile) {
            (Some(room), Some(profile)) => {
                self.room = room;
                profile.push(segment);
            }
            _ => self.profile = None,
        }
    }

    /// `files` are the snapshots that can be opened again.
    pub fn tell(self, files: &[PathBuf]) {
        let Self { elapsed, read, written, lost, .. } = self;
        let (calls, errors) = (counted(self.calls, "call"), counted(self.errors, "error"));
        say(format_args!(
            "{calls} in {elapsed}: read {read}, wrote {written}, {errors}, lost {lost}"
        ));
        if self.calls == 0 {
            warn("nothing in the scope touched a file; --all adds pipes, sockets and devices");
        }
        if let Some(top) = self.profile.as_ref().and_then(top_file) {
            say(top);
        }
        files.iter().for_each(|file| say(format_args!("saved {}", shown(file))));
        if let Some(file) = files.last().map(quoted) {
            say(format_args!("open it with `iortop --replay {file}`, or `iortop report`"));
        }
    }
}

fn top_file(profile: &Profile) -> Option<String> {
    let query = Query { by: vec![Field::Path], ..Query::default() };
    let mut table = profile.table(&query, &Cancel::default()).ok()?;
    table.sort(Metric::Time);
    let top = table.groups().next()?;
    let (time, all) = (top.totals.get(Metric::Time)?, table.totals().get(Metric::Time)?);
    let share = percent(time as f64 / all.max(1) as f64);
    Some(format!("most time on {} ({}, {share})", top.key[0], Nanos(time)))
}
