//! `small-writes` and `small-reads`: going through a file a few bytes at a time.

use crate::findings::rule::{Evidence, Judge, Rule, moved};
use crate::findings::suspicion::{Suspicion, is_share};
use crate::{Op, OpenFlags};

pub(super) const WRITES: Rule = Rule {
    judge: |judge, _| Ok(small(judge, Op::Write).into_iter().collect()),
    message: |it| message("wrote", it),
    advice: |_| "Write through a buffer (BufWriter, bufio.Writer, setvbuf), and flush once per record or batch.",
    calls: |_| "op=write".into(),
};

pub(super) const READS: Rule = Rule {
    judge: |judge, _| Ok(small(judge, Op::Read).into_iter().collect()),
    message: |it| message("read", it),
    advice: |_| "Read through a buffer (BufReader, bufio.Reader, fread), or read the file whole.",
    calls: |_| "op=read".into(),
};

fn small(judge: &Judge, op: Op) -> Option<Suspicion> {
    let mut suspicion = Suspicion::new(judge.process);
    for file in judge.process.notable_files() {
        let figures = file.sum(|it| it.did(op));
        let (count, bytes) = (figures.count, moved(&figures));
        // Reads that mostly return nothing are waiting for more, and no buffer would help them.
        if count < 2000 || bytes > count.saturating_mul(32) || bytes < count / 2 {
            continue;
        }
        let appends = file.sum(|it| it.did(op) && op == Op::Write && it.has(OpenFlags::APPEND));
        let in_order = figures.sequential.max(appends.count);
        if in_order >= 2000 && is_share(in_order, count, 50) && !judge.explains(file, count) {
            suspicion.blame(file, &figures, |it| it.did(op));
        }
    }
    let part = suspicion.figures.count;
    suspicion.with_share(part, judge.process.overall.calls, 20)
}

fn message(verb: &str, it @ Evidence { files, calls, share, figures, .. }: &Evidence) -> String {
    let each = it.per_call(moved(figures));
    format!("{verb} {files} {each} at a time, {calls} times: {share} of its calls")
}
