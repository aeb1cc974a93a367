//! `throttled`: a cgroup's I/O limit sets the pace.

use crate::findings::rule::{Rule, waited};
use crate::model::Cause;

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| {
        let suspicion = judge.waits_for(&[Cause::Throttle], 25);
        judge.is_held_back |= suspicion.is_some();
        Ok(suspicion.into_iter().collect())
    },
    message: waited,
    advice: |_| {
        "Raise the limit (io.max, or the unit's or the container's I/O settings), or make fewer and \
         larger requests."
    },
    calls: |_| "cause=throttle".into(),
};
