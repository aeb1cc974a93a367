//! `reread`: reading a file many times over.

use crate::findings::rule::{Evidence, Judge, Rule, amount, moved};
use crate::findings::suspicion::Suspicion;
use crate::words::grouped;
use crate::{Nanos, Op};

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(reread(judge).into_iter().collect()),
    message: |Evidence { files, share, figures, size, .. }| {
        let read = figures.read.unwrap_or_default().0;
        let (times, read) = (grouped(read / size.0.max(1)), amount(read));
        format!("read {files} {times} times over, {read} in all: {share} of what it read")
    },
    advice: |_| "Keep what was read in memory; in a database, enlarge its cache or add an index.",
    calls: |_| "op=read".into(),
};

fn reread(judge: &mut Judge) -> Option<Suspicion> {
    let mut suspicion = Suspicion::new(judge.process);
    for file in judge.process.notable_files().filter(|it| !judge.reopened.contains_key(&it.id())) {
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
    suspicion.with_share(part, moved(&judge.process.overall.reads), 25)
}
