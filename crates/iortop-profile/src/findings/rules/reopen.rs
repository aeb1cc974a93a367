//! `reopen`: opening the same file over and over.

use crate::findings::rule::{Evidence, Judge, Rule};
use crate::findings::suspicion::{Suspicion, is_share};
use crate::{FileKind, Op};

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(reopen(judge).into_iter().collect()),
    message: |Evidence { files, calls, share, .. }| {
        format!("opened {files} {calls} times: {share} of its opens")
    },
    advice: |_| "Open it once and keep the descriptor, or keep its content in memory.",
    calls: |_| "op=open,close".into(),
};

fn reopen(judge: &mut Judge) -> Option<Suspicion> {
    let (mut suspicion, opens) = (Suspicion::new(judge.process), judge.process.overall.opens);
    for file in judge.process.notable_files() {
        let mut figures = file.sum(|it| it.did(Op::Open));
        let count = figures.count;
        if count < 1000 || !is_share(count, opens, 25) || judge.explains(file, count) {
            continue;
        }
        // A directory is also opened to be synced, or as the start of other paths.
        let is_directory = file.any(|it| it.key.kind == FileKind::Directory);
        if !is_directory || file.sum(|it| it.did(Op::List)).count >= count {
            figures.time = file.sum(|it| it.did(Op::Open) || it.did(Op::Close)).time;
            suspicion.blame(file, &figures, |it| it.did(Op::Open));
            judge.reopened.insert(file.id(), count);
        }
    }
    let part = suspicion.figures.count;
    suspicion.with_share(part, opens, 25)
}
