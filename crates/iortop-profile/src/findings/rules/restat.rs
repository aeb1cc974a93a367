//! `restat`: asking about the same file over and over.

use crate::findings::activity::RowKind;
use crate::findings::rule::{Evidence, Judge, Rule};
use crate::findings::suspicion::{Suspicion, is_share};

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(restat(judge).into_iter().collect()),
    message: |Evidence { files, calls, share, .. }| {
        format!("examined {files} {calls} times: {share} of its calls")
    },
    advice: |it| match it.path.ends_with(b"/etc/localtime") {
        true => {
            "Set TZ=:/etc/localtime, so that the C library stops checking the time zone on every call."
        }
        false => "Remember the answer, or have inotify report a change instead of asking for it.",
    },
    calls: |_| "op=stat".into(),
};

fn restat(judge: &mut Judge) -> Option<Suspicion> {
    let (mut suspicion, calls) = (Suspicion::new(judge.process), judge.process.overall.calls);
    let is = |it: RowKind| it.examines() && !it.misses();
    for file in judge.process.notable_files() {
        let figures = file.sum(is);
        let count = figures.count;
        if count >= 2000 && is_share(count, calls, 25) && !judge.explains(file, count) {
            suspicion.blame(file, &figures, is);
        }
    }
    let part = suspicion.figures.count;
    suspicion.with_share(part, calls, 25)
}
