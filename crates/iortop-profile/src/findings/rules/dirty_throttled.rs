//! `dirty-throttled`: the kernel pauses writers, because too much is waiting to be written.

use crate::findings::rule::{Rule, waited};
use crate::model::Cause;

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(judge.waits_for(&[Cause::Dirty], 25).into_iter().collect()),
    message: waited,
    advice: |_| {
        "Data is written faster than storage takes it. Slow the heaviest writer down, or have it use \
         O_DIRECT; for short bursts, raise vm.dirty_bytes or the cgroup's memory limit."
    },
    calls: |_| "cause=dirty".into(),
};
