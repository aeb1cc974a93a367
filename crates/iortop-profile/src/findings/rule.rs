//! What a finding is made of, and what the rules share.

use super::activity::{File, ProcessActivity, RowKind};
use super::suspicion::{Suspicion, Variant, is_share};
use crate::model::{Cause, Figures};
use crate::store::{Map, Set};
use crate::words::{counted, grouped};
use crate::{Bytes, Cancel, Cancelled, Histogram, Name, Nanos};

/// All that is particular to one kind of finding.
pub(super) struct Rule {
    /// Looks at one process.
    pub judge: fn(&mut Judge, &Cancel) -> Result<Vec<Suspicion>, Cancelled>,
    /// What the processes did. It follows their name in a sentence.
    pub message: fn(&Evidence) -> String,
    /// One thing to try.
    pub advice: fn(&Evidence) -> &'static str,
    /// The terms of a filter for the kind of calls at fault.
    pub calls: fn(&Evidence) -> String,
}

impl Rule {
    /// For a finding that judges something other than a process, and has words of its own.
    pub const OF_NO_PROCESS: Self = Self {
        judge: |_, _| Ok(Vec::new()),
        message: |_| String::new(),
        advice: |_| "",
        calls: |_| String::new(),
    };
}

/// One process, and what the rules so far have blamed it for.
pub(super) struct Judge<'p, 's> {
    pub process: &'p ProcessActivity<'s>,
    /// How many syncs `sync-per-write` blames.
    pub syncs: u64,
    /// The files that `reopen` blames, with their opens.
    pub reopened: Map<u32, u64>,
    /// The files that `cache-miss` blames.
    pub uncached: Set<u32>,
    /// A limit or a lack of CPU has been blamed, and is why the disk seems slow.
    pub is_held_back: bool,
}

impl<'p, 's> Judge<'p, 's> {
    /// A blamed sync or open brings at most this many other calls along, such as a stat or a write.
    pub const ALONG: u64 = 4;

    pub fn new(process: &'p ProcessActivity<'s>) -> Self {
        Self {
            process,
            syncs: 0,
            reopened: Map::default(),
            uncached: Set::default(),
            is_held_back: false,
        }
    }

    /// Blames the time that the process waited for `causes`, if that is `percent` of all its time in
    /// calls. Its share is of the process's life.
    pub fn waits_for(&self, causes: &[Cause], percent: u64) -> Option<Suspicion> {
        const FLOOR: Nanos = Nanos(Nanos::SECOND.0 / 2);
        let (process, overall) = (self.process, &self.process.overall);
        let time = overall.causes.sum(|cause| causes.contains(&cause));
        if time < FLOOR || !is_share(time.0, overall.time.0, percent) {
            return None;
        }
        let is = |it: RowKind| causes.iter().any(|cause| it.is_for(*cause));
        let mut suspicion = Suspicion::new(process);
        for file in process.files().filter(|file| file.any(is)) {
            let mut figures = file.sum(|it| is(it) && !it.meaning.is_asynchronous());
            let waited = file.sum(|it| is(it) && it.meaning.is_asynchronous()).blocked;
            let polled = overall.polled.get(&file.id()).filter(|_| causes.contains(&Cause::Lock));
            let times = [figures.time, waited, polled.copied()].into_iter().flatten();
            figures.time = times.reduce(|sum, more| sum + more);
            suspicion.blame(file, &figures, is);
        }
        let main = causes.iter().max_by_key(|cause| overall.causes.get(**cause))?;
        suspicion.culprit = process.explain(*main);
        // With several threads, the time can exceed the life.
        let part = time.0 as f64 / overall.time.0 as f64 * overall.busiest.0 as f64;
        suspicion.with_share(part as u64, process.life?.0, 0)
    }

    /// Whether so many calls on `file` only come along with what has already been blamed.
    pub fn explains(&self, file: File, calls: u64) -> bool {
        let opens = self.reopened.get(&file.id()).copied().unwrap_or(0);
        calls <= opens.max(self.syncs).saturating_mul(Self::ALONG)
    }
}

/// The suspicions against the processes of one name, with the usual parts of a message as text.
pub(super) struct Evidence<'a> {
    pub variant: Variant,
    pub figures: &'a Figures,
    /// The size of the files, added up.
    pub size: Bytes,
    /// The costliest.
    pub path: &'a Name,
    /// `/a/b and 3 other files`
    pub files: String,
    pub calls: String,
    pub share: String,
    /// What the calls waited for, and because of whom.
    pub culprit: &'a str,
    other_paths: u64,
}

impl<'a> Evidence<'a> {
    pub fn new(suspicion: &'a Suspicion, path: &'a Name) -> Self {
        let share = (suspicion.part as f64 / suspicion.whole as f64).min(1.0);
        let mut evidence = Self {
            variant: suspicion.variant,
            figures: &suspicion.figures,
            size: suspicion.size,
            path,
            files: String::new(),
            calls: grouped(suspicion.figures.count),
            share: format!("{:.0}%", share * 100.0),
            culprit: &suspicion.culprit,
            other_paths: suspicion.paths.len().saturating_sub(1) as u64,
        };
        evidence.files = evidence.with_others(path, "other file");
        evidence
    }

    /// `first`, and the number of the other paths if there are any.
    pub fn with_others(&self, first: &Name, noun: &str) -> String {
        match self.other_paths {
            0 => first.to_string(),
            others => format!("{first} and {}", counted(others, noun)),
        }
    }

    /// One call's part of `bytes`.
    pub fn per_call(&self, bytes: u64) -> String {
        amount((bytes as f64 / self.figures.count.max(1) as f64).round() as u64)
    }
}

/// The message of a finding about a cause.
pub(super) fn waited(Evidence { files, share, culprit, figures, .. }: &Evidence) -> String {
    let time = figures.time.unwrap_or_default();
    format!("waited {time} for {culprit}, in calls on {files}: {share} of its time")
}

/// `12 bytes`, `4.0KiB`
pub(super) fn amount(bytes: u64) -> String {
    if bytes < 1000 { counted(bytes, "byte") } else { format!("{}iB", Bytes(bytes)) }
}

pub(super) fn time(figures: &Figures) -> u64 {
    figures.time.unwrap_or_default().0
}

pub(super) fn moved(figures: &Figures) -> u64 {
    (figures.read.unwrap_or_default() + figures.write.unwrap_or_default()).0
}

/// The number and the time of the `most` slowest calls that took longer than `least`.
pub(super) fn slowest(latencies: &Histogram, least: Nanos, most: u64) -> (u64, Nanos) {
    let buckets: Vec<_> =
        latencies.buckets().filter(|it| Histogram::middle(it.0) > least).collect();
    buckets.into_iter().rev().fold((0, Nanos(0)), |(calls, time), (bucket, count)| {
        let count = count.min(most - calls);
        (calls + count, time + Nanos(Histogram::middle(bucket).0.saturating_mul(count)))
    })
}
