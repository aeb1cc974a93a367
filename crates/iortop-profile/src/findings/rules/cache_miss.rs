//! `cache-miss`: scattered reads, or page faults, that wait for the disk.

use crate::findings::activity::RowKind;
use crate::findings::rule::{Evidence, Judge, Rule, amount, slowest, time};
use crate::findings::suspicion::{Suspicion, Variant, is_share};
use crate::model::{Cause, Figures};
use crate::store::Set;
use crate::{Nanos, Op, OpenFlags};

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(cache_miss(judge).into_iter().collect()),
    message: |it @ Evidence { files, share, figures, .. }| {
        let how =
            if it.variant == Variant::Faults { "page faults on" } else { "scattered reads of" };
        let disk = amount(figures.disk_read.unwrap_or_default().0);
        format!("waited for {disk} from disk in {how} {files}: {share} of its read time")
    },
    advice: |it| match it.variant {
        Variant::Faults => {
            "Warm the file first, with madvise(MADV_WILLNEED) or by reading it through; if it does \
             not fit in the page cache, give it more memory."
        }
        _ => {
            "Read in file order, or ask ahead with posix_fadvise(POSIX_FADV_WILLNEED); if the data \
             does not fit in the page cache, give it more memory."
        }
    },
    calls: |_| "op=read".into(),
};

fn cache_miss(judge: &mut Judge) -> Option<Suspicion> {
    /// No device answers sooner; a virtual disk that its host has cached takes about 12 µs.
    const QUICKEST_DISK: Nanos = Nanos(8_000);
    /// Readahead fetches more than this for each sleep of a reader that goes in order.
    const FEW_PAGES: u64 = 8;
    let (mut suspicion, mut files) = (Suspicion::new(judge.process), Set::default());
    let is = |it: RowKind| it.faults() || it.did(Op::Read) && !it.has(OpenFlags::DIRECT);
    let mut faults = 0u64;
    for file in judge.process.notable_files().filter(|_| !judge.is_held_back) {
        let figures = file.sum(is);
        let pages = figures.disk_read.unwrap_or_default().0 / 4096;
        let is_scattered = match judge.process.is_waits_only {
            true => file.any(|it| it.faults()) || pages <= figures.count.saturating_mul(FEW_PAGES),
            false => !is_share(figures.sequential, figures.count, 50),
        };
        if pages > 0 && figures.count >= 16 && is_scattered {
            // A row does not say which of its calls went to disk: at most one for each page did.
            let (count, waited) = slowest(&file.latencies(is), QUICKEST_DISK, pages);
            let for_disk =
                |it: RowKind| is(it) && it.key.cause.is_none_or(|cause| cause == Cause::Disk);
            let time = file.sum(for_disk).time.min(Some(waited));
            faults = faults.saturating_add(file.sum(|it| it.faults()).count);
            suspicion.blame(file, &Figures { count, time, ..figures }, is);
            files.insert(file.id());
        }
    }
    let part = Some(time(&suspicion.figures)).filter(|&time| time >= Nanos::SECOND.0)?;
    let suspicion = suspicion.with_share(part, time(&judge.process.overall.reads), 50)?;
    judge.uncached = files;
    Some(if is_share(faults, suspicion.figures.count, 50) {
        suspicion.of(Variant::Faults)
    } else {
        suspicion
    })
}
