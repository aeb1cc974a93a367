//! The floors and shares of the findings. `docs/findings.md` has them as a table.

use super::activity::{File, Kind, Subject};
use super::suspicion::{Suspicion, Variant, is_share};
use super::{FindingId as Id, deleted, missing};
use crate::model::Figures;
use crate::store::{Map, Set};
use crate::{Cancel, Cancelled, Errno, FileKind, Histogram, Nanos, Op, OpenFlags};

/// A call that something else brings along comes at most this many times for each of that.
const ALONG: u64 = 4;
pub(super) const SLOW: Nanos = Nanos(100_000_000);

/// The rules run from cause to symptom, and each passes over what an earlier one explains.
pub(super) fn judge(process: &Subject, cancel: &Cancel) -> Result<Vec<Suspicion>, Cancelled> {
    let mut found = io_errors(process);
    // The shares of many processes together say nothing about any of them.
    if process.id.is_none() {
        return Ok(found);
    }
    let mut judge = Judge { process, syncs: 0, reopened: Map::default(), uncached: Set::default() };
    let rules = [
        Judge::sync_per_write,
        Judge::missing_files,
        Judge::reopen,
        Judge::restat,
        Judge::small_writes,
        Judge::small_reads,
        Judge::reread,
        Judge::cache_miss,
    ];
    for rule in rules {
        cancel.check()?;
        found.extend(rule(&mut judge));
    }
    found.extend(judge.slow_tails());
    found.extend(deleted::writes(process, cancel)?);
    Ok(found)
}

struct Judge<'p, 's> {
    process: &'p Subject<'s>,
    /// How many syncs `sync-per-write` blames.
    syncs: u64,
    /// The files that `reopen` blames, with their opens.
    reopened: Map<u32, u64>,
    /// The files that `cache-miss` blames.
    uncached: Set<u32>,
}

fn time(figures: &Figures) -> u64 {
    figures.time.unwrap_or_default().0
}

fn moved(figures: &Figures) -> u64 {
    (figures.read.unwrap_or_default() + figures.write.unwrap_or_default()).0
}

impl Judge<'_, '_> {
    fn suspect(&self, id: Id) -> Suspicion {
        Suspicion::new(id, Variant::Only, self.process)
    }

    /// Whether so many calls on `file` only come along with what has already been blamed.
    fn explains(&self, file: File, calls: u64) -> bool {
        let opens = self.reopened.get(&file.id()).copied().unwrap_or(0);
        calls <= opens.max(self.syncs).saturating_mul(ALONG)
    }

    fn sync_per_write(&mut self) -> Option<Suspicion> {
        let (syncs, writes) = (&self.process.overall.syncs, &self.process.overall.writes);
        // One that hardly writes is syncing for others, as a checkpointer does.
        let writes_itself = writes.count.saturating_mul(ALONG) >= syncs.count;
        let life = self.process.life?.0;
        if syncs.count < 500 || moved(writes) / syncs.count > 32 << 10 || !writes_itself {
            return None;
        }
        if self.commits_to_a_log() {
            return None;
        }
        let mut suspicion = self.suspect(Id::SyncPerWrite).with_share(time(syncs), life, 50)?;
        for file in self.process.files() {
            let figures = file.sum(|it| it.syncs());
            if figures.count > 0 {
                suspicion.blame(file, &figures, |it| it.syncs());
            }
        }
        (suspicion.figures.write, self.syncs) = (writes.write, syncs.count);
        Some(suspicion)
    }

    /// Whether it is a database server that syncs its log once for a transaction's work on other
    /// files. That is the least that it can do, and on slow storage still most of its time.
    fn commits_to_a_log(&self) -> bool {
        let overall = &self.process.overall;
        let (mut syncs, mut calls) = (0u64, 0u64);
        for log in self.process.notable_files().filter(|&file| is_preallocated(file)) {
            syncs = syncs.saturating_add(log.sum(|it| it.syncs()).count);
            calls = calls.saturating_add(log.sum(|_| true).count);
        }
        is_share(syncs, overall.syncs.count, 90) && overall.calls - calls >= syncs
    }

    fn missing_files(&mut self) -> Option<Suspicion> {
        missing::files(self.process)
            .filter(|it| it.figures.count > self.syncs.saturating_mul(ALONG))
    }

    fn reopen(&mut self) -> Option<Suspicion> {
        let (mut suspicion, opens) = (self.suspect(Id::Reopen), self.process.overall.opens);
        for file in self.process.notable_files() {
            let mut figures = file.sum(|it| it.did(Op::Open));
            let count = figures.count;
            if count < 1000 || !is_share(count, opens, 25) || self.explains(file, count) {
                continue;
            }
            // A directory is also opened to be synced, or as the start of other paths.
            let is_directory = file.any(|it| it.key.kind == FileKind::Directory);
            if !is_directory || file.sum(|it| it.did(Op::List)).count >= count {
                figures.time = file.sum(|it| it.did(Op::Open) || it.did(Op::Close)).time;
                suspicion.blame(file, &figures, |it| it.did(Op::Open));
                self.reopened.insert(file.id(), count);
            }
        }
        let part = suspicion.figures.count;
        suspicion.with_share(part, opens, 25)
    }

    fn restat(&mut self) -> Option<Suspicion> {
        let (mut suspicion, calls) = (self.suspect(Id::Restat), self.process.overall.calls);
        let is = |it: Kind| it.examines() && !it.misses();
        for file in self.process.notable_files() {
            let figures = file.sum(is);
            let count = figures.count;
            if count >= 2000 && is_share(count, calls, 25) && !self.explains(file, count) {
                suspicion.blame(file, &figures, is);
            }
        }
        let part = suspicion.figures.count;
        suspicion.with_share(part, calls, 25)
    }

    fn small_writes(&mut self) -> Option<Suspicion> {
        self.small(Id::SmallWrites, Op::Write)
    }

    fn small_reads(&mut self) -> Option<Suspicion> {
        self.small(Id::SmallReads, Op::Read)
    }

    fn small(&self, id: Id, op: Op) -> Option<Suspicion> {
        let mut suspicion = self.suspect(id);
        for file in self.process.notable_files() {
            let figures = file.sum(|it| it.did(op));
            let (count, bytes) = (figures.count, moved(&figures));
            // Reads that mostly return nothing are waiting for more, and no buffer would help them.
            if count < 2000 || bytes > count.saturating_mul(32) || bytes < count / 2 {
                continue;
            }
            let appends = file.sum(|it| it.did(op) && op == Op::Write && it.has(OpenFlags::APPEND));
            let in_order = figures.sequential.max(appends.count);
            if in_order >= 2000 && is_share(in_order, count, 50) && !self.explains(file, count) {
                suspicion.blame(file, &figures, |it| it.did(op));
            }
        }
        let part = suspicion.figures.count;
        suspicion.with_share(part, self.process.overall.calls, 20)
    }

    fn reread(&mut self) -> Option<Suspicion> {
        let mut suspicion = self.suspect(Id::Reread);
        for file in self.process.notable_files().filter(|it| !self.reopened.contains_key(&it.id()))
        {
            let mut figures = file.sum(|it| it.did(Op::Read));
            let (read, size) = (moved(&figures), figures.file_size.0);
            if read < 64 << 20 || size == 0 {
                continue;
            }
            // What it has written since is new to it, however small the file stays.
            let fresh = size.max(file.sum(|_| true).write.unwrap_or_default().0);
            if read / 5 >= fresh {
                let needless = 1.0 - fresh as f64 / read as f64;
                figures.time = figures.time.map(|time| Nanos((time.0 as f64 * needless) as u64));
                suspicion.blame(file, &figures, |it| it.did(Op::Read));
            }
        }
        let part = moved(&suspicion.figures);
        suspicion.with_share(part, moved(&self.process.overall.reads), 25)
    }

    fn cache_miss(&mut self) -> Option<Suspicion> {
        /// No device answers sooner; a virtual disk that its host has cached takes about 12 µs.
        const QUICKEST_DISK: Nanos = Nanos(8_000);
        let (mut suspicion, mut files) = (self.suspect(Id::CacheMiss), Set::default());
        let is = |it: Kind| it.did(Op::Read) && !it.has(OpenFlags::DIRECT);
        for file in self.process.notable_files() {
            let figures = file.sum(is);
            let pages = figures.disk_read.unwrap_or_default().0 / 4096;
            if pages > 0 && figures.count >= 16 && !is_share(figures.sequential, figures.count, 50)
            {
                // A row does not say which of its calls went to disk: at most one for each page did.
                let (count, waited) = slowest(&file.latencies(is), QUICKEST_DISK, pages);
                let time = figures.time.min(Some(waited));
                suspicion.blame(file, &Figures { count, time, ..figures }, is);
                files.insert(file.id());
            }
        }
        let part = Some(time(&suspicion.figures)).filter(|&time| time >= Nanos::SECOND.0)?;
        let suspicion = suspicion.with_share(part, time(&self.process.overall.reads), 50)?;
        self.uncached = files;
        Some(suspicion)
    }

    fn slow_tails(&self) -> Vec<Suspicion> {
        let mut found = Vec::new();
        for file in self.process.notable_files().filter(|file| file.sum(|_| true).max > Some(SLOW))
        {
            for op in Op::ALL {
                let is = |it: Kind| it.key.op == op;
                let figures = file.sum(is);
                let is_explained = (op == Op::Sync && self.syncs > 0)
                    || (op == Op::Read && self.uncached.contains(&file.id()));
                if figures.count < 200 || is_explained {
                    continue;
                }
                let (count, waited) = slowest(&file.latencies(is), SLOW, u64::MAX);
                let (whole, waited) =
                    (time(&figures), waited.min(figures.time.unwrap_or_default()));
                // Where most calls are slow, slow is what this storage is, and there is no tail.
                if waited >= Nanos::SECOND && count <= figures.count / 4 {
                    let mut suspicion = Suspicion::new(Id::SlowTail, Variant::Op(op), self.process);
                    suspicion.blame(file, &Figures { count, time: Some(waited), ..figures }, is);
                    found.extend(suspicion.with_share(waited.0, whole, 50));
                }
            }
        }
        found
    }
}

/// Whether a file was written in place, at a size of many whole mebibytes that never changed.
fn is_preallocated(file: File) -> bool {
    let writes = file.sum(|it| it.did(Op::Write));
    let size = writes.file_size;
    let mut rows = file.rows().filter(|&(segment, row)| Kind::of(segment, row).did(Op::Write));
    // One row cannot show growth, but a file that grew from nothing is as large as what was written.
    (size.0 >= 8 << 20 && size.0.is_multiple_of(1 << 20) && writes.write != Some(size))
        && rows.all(|(segment, row)| segment.figures.sums(row.figures).file_size == size)
}

/// The number and the time of the `most` slowest calls that took longer than `least`.
fn slowest(latencies: &Histogram, least: Nanos, most: u64) -> (u64, Nanos) {
    let buckets: Vec<_> =
        latencies.buckets().filter(|it| Histogram::middle(it.0) > least).collect();
    buckets.into_iter().rev().fold((0, Nanos(0)), |(calls, time), (bucket, count)| {
        let count = count.min(most - calls);
        (calls + count, time + Nanos(Histogram::middle(bucket).0.saturating_mul(count)))
    })
}

fn io_errors(process: &Subject) -> Vec<Suspicion> {
    let floors = [
        (Errno::NOSPC, 1),
        (Errno::DQUOT, 1),
        (Errno::IO, 1),
        (Errno::MFILE, 1),
        (Errno::ROFS, 100),
    ];
    let is_real = |it: Kind| it.key.errno.is_some_and(|errno| !it.meaning.expects(errno));
    let failing: Vec<_> = process.files().filter(|file| file.any(is_real)).collect();
    let suspicions = floors.into_iter().filter_map(|(errno, floor)| {
        let mut suspicion = Suspicion::new(Id::IoErrors, Variant::Errno(errno), process);
        let is = |it: Kind| it.key.errno == Some(errno) && is_real(it);
        for &file in failing.iter().filter(|file| file.any(is)) {
            suspicion.blame(file, &file.sum(is), is);
        }
        (suspicion.figures.count >= floor).then_some(suspicion)
    });
    suspicions.collect()
}
