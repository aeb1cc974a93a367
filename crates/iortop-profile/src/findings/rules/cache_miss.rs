//! `cache-miss`: scattered reads that wait for the disk.

use crate::findings::activity::RowKind;
use crate::findings::rule::{Evidence, Judge, Rule, amount, slowest, time};
use crate::findings::suspicion::{Suspicion, is_share};
use crate::model::Figures;
use crate::store::Set;
use crate::{Nanos, Op, OpenFlags};

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(cache_miss(judge).into_iter().collect()),
    message: |Evidence { files, share, figures, .. }| {
        let disk = amount(figures.disk_read.unwrap_or_default().0);
        format!(
            "waited for {disk} from disk in scattered reads of {files}: {share} of its read time"
        )
    },
    advice: |_| {
        "Read in file order, or ask ahead with posix_fadvise(POSIX_FADV_WILLNEED); if the data \
         does not fit in the page cache, give it more memory."
    },
    calls: |_| "op=read".into(),
};

fn cache_miss(judge: &mut Judge) -> Option<Suspicion> {
    /// No device answers sooner; a virtual disk that its host has cached takes about 12 µs.
    const QUICKEST_DISK: Nanos = Nanos(8_000);
    let (mut suspicion, mut files) = (Suspicion::new(judge.process), Set::default());
    let is = |it: RowKind| it.did(Op::Read) && !it.has(OpenFlags::DIRECT);
    for file in judge.process.notable_files() {
        let figures = file.sum(is);
        let pages = figures.disk_read.unwrap_or_default().0 / 4096;
        if pages > 0 && figures.count >= 16 && !is_share(figures.sequential, figures.count, 50) {
            // A row does not say which of its calls went to disk: at most one for each page did.
            let (count, waited) = slowest(&file.latencies(is), QUICKEST_DISK, pages);
            let time = figures.time.min(Some(waited));
            suspicion.blame(file, &Figures { count, time, ..figures }, is);
            files.insert(file.id());
        }
    }
    let part = Some(time(&suspicion.figures)).filter(|&time| time >= Nanos::SECOND.0)?;
    let suspicion = suspicion.with_share(part, time(&judge.process.overall.reads), 50)?;
    judge.uncached = files;
    Some(suspicion)
}
