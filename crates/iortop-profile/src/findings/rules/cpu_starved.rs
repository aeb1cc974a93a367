//! `cpu-starved`: calls that look slow because their thread has no CPU.

use crate::findings::rule::{Rule, waited};
use crate::findings::suspicion::is_share;
use crate::model::Cause;

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| {
        // On a busy machine, any program that is preempted now and then is so in a call too.
        let suspicion =
            judge.waits_for(&[Cause::Runqueue], 50).filter(|it| is_share(it.part, it.whole, 25));
        judge.is_held_back |= suspicion.is_some();
        Ok(suspicion.into_iter().collect())
    },
    message: waited,
    advice: |_| {
        "Faster storage would not help. Raise its CPU quota (cpu.max) if it has one; else see in top \
         who uses its CPUs, and give it more weight or CPUs of its own."
    },
    calls: |_| "cause=runqueue".into(),
};
