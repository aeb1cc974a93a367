//! `slow-tail`: a few calls that take most of the time.

use crate::findings::activity::RowKind;
use crate::findings::rule::{Evidence, Judge, Rule, slowest, time};
use crate::findings::suspicion::{Suspicion, Variant};
use crate::model::Figures;
use crate::words::counted;
use crate::{Nanos, Op};

const SLOW: Nanos = Nanos(100_000_000);

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(slow_tails(judge)),
    message: |it @ Evidence { files, share, figures, .. }| {
        let slow = counted(figures.count, &format!("{} call", op(it)));
        let max = figures.max.unwrap_or_default();
        format!(
            "had {slow} on {files} take over {SLOW}, up to {max}: {share} of the time of all such calls"
        )
    },
    advice: |it| match op(it) {
        Op::Lock => "See who holds the lock in the file's details, and have it let go sooner.",
        _ => {
            "Step to the slowest calls in the Calls view for their cause, and see in Devices what else used that storage just then."
        }
    },
    calls: |it| format!("op={}", op(it)),
};

fn op(evidence: &Evidence) -> Op {
    if let Variant::Op(op) = evidence.variant { op } else { Op::Other }
}

fn slow_tails(judge: &Judge) -> Vec<Suspicion> {
    let mut found = Vec::new();
    for file in judge.process.notable_files().filter(|file| file.sum(|_| true).max > Some(SLOW)) {
        for op in Op::ALL {
            let is = |it: RowKind| it.key.op == op;
            let figures = file.sum(is);
            let is_explained = (op == Op::Sync && judge.syncs > 0)
                || (op == Op::Read && judge.uncached.contains(&file.id()));
            if figures.count < 200 || is_explained {
                continue;
            }
            let (count, waited) = slowest(&file.latencies(is), SLOW, u64::MAX);
            let (whole, waited) = (time(&figures), waited.min(figures.time.unwrap_or_default()));
            // Where most calls are slow, slow is what this storage is, and there is no tail.
            if waited >= Nanos::SECOND && count <= figures.count / 4 {
                let mut suspicion = Suspicion::new(judge.process).of(Variant::Op(op));
                suspicion.blame(file, &Figures { count, time: Some(waited), ..figures }, is);
                found.extend(suspicion.with_share(waited.0, whole, 50));
            }
        }
    }
    found
}
