//! `sync-per-write`: waiting for storage after every small write.

use crate::Op;
use crate::findings::activity::{File, RowKind};
use crate::findings::rule::{Evidence, Judge, Rule, moved, time};
use crate::findings::suspicion::{Suspicion, Variant, is_share};

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(sync_per_write(judge).into_iter().collect()),
    message: |it @ Evidence { files, calls, share, figures, .. }| {
        let whole = if it.variant == Variant::OfTimeInCalls { "time in calls" } else { "time" };
        let each = it.per_call(figures.write.unwrap_or_default().0);
        format!("synced {files} {calls} times, once per {each} written: {share} of its {whole}")
    },
    advice: |_| "Sync once for a batch of writes; in a database, put many statements in one transaction.",
    calls: |_| "op=write,sync".into(),
};

fn sync_per_write(judge: &mut Judge) -> Option<Suspicion> {
    let (syncs, writes) = (&judge.process.overall.syncs, &judge.process.overall.writes);
    // One that hardly writes is syncing for others, as a checkpointer does.
    let writes_itself = writes.count.saturating_mul(Judge::ALONG) >= syncs.count;
    let life = judge.process.life?.0;
    if syncs.count < 500 || moved(writes) / syncs.count > 32 << 10 || !writes_itself {
        return None;
    }
    if judge.is_held_back || commits_to_a_log(judge) {
        return None;
    }
    // A server is idle for much of its life, and slow to answer all the same.
    let of_life = Suspicion::new(judge.process).with_share(time(syncs), life, 50);
    let of_calls = || {
        let suspicion = Suspicion::new(judge.process).of(Variant::OfTimeInCalls);
        suspicion.with_share(time(syncs), judge.process.overall.time.0, 85)
    };
    let mut suspicion = of_life.or_else(of_calls)?;
    for file in judge.process.files() {
        let figures = file.sum(|it| it.syncs());
        if figures.count > 0 {
            suspicion.blame(file, &figures, |it| it.syncs());
        }
    }
    (suspicion.figures.write, judge.syncs) = (writes.write, syncs.count);
    Some(suspicion)
}

/// Whether it is a database server that syncs its log once for a transaction's work on other
/// files. That is the least that it can do, and on slow storage still most of its time.
fn commits_to_a_log(judge: &Judge) -> bool {
    let overall = &judge.process.overall;
    let (mut syncs, mut calls) = (0u64, 0u64);
    // A full segment of a table has such a size too.
    let is_log = |&file: &File| file.any(|it| it.syncs()) && is_preallocated(file);
    for log in judge.process.notable_files().filter(is_log) {
        syncs = syncs.saturating_add(log.sum(|it| it.syncs()).count);
        calls = calls.saturating_add(log.sum(|_| true).count);
    }
    is_share(syncs, overall.syncs.count, 90) && overall.calls - calls >= syncs
}

/// Whether a file was written in place, at a size of many whole mebibytes that never changed.
fn is_preallocated(file: File) -> bool {
    let writes = file.sum(|it| it.did(Op::Write));
    let size = writes.file_size;
    let rows = file.rows().filter(|&(segment, row)| RowKind::of(segment, row).did(Op::Write));
    let mut sums = rows.map(|(segment, row)| segment.figures.sums(row.figures));
    // One row cannot show growth, but a file that grew from nothing is as large as what was written.
    (size.0 >= 8 << 20 && size.0.is_multiple_of(1 << 20) && writes.write != Some(size))
        && sums.all(|it| it.count == 0 || it.file_size == size)
}
