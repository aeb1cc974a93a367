//! `memory-pressure`: a memory limit makes the page cache thrash.

use crate::findings::rule::{Rule, waited};
use crate::model::Cause;

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| {
        let thrashes = || judge.process.thrashing_limit().is_some();
        let suspicion = judge.waits_for(&[Cause::Disk, Cause::Memory], 25).filter(|_| thrashes());
        judge.is_held_back |= suspicion.is_some();
        Ok(suspicion.into_iter().collect())
    },
    message: waited,
    advice: |_| {
        "Raise the limit (memory.max, memory.high): the page cache counts towards it, so it must \
         hold the files that are read again and again."
    },
    calls: |_| "cause=disk,memory".into(),
};
