//! `noisy-neighbour`: waiting for a device that another program keeps busy.

use crate::findings::culprit::OF_A_DEVICE;
use crate::findings::rule::{Rule, waited};

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| {
        let suspicion = judge.waits_for(OF_A_DEVICE, 50).filter(|_| !judge.is_held_back);
        Ok(suspicion.filter(|_| judge.process.neighbour().is_some()).into_iter().collect())
    },
    message: waited,
    advice: |_| {
        "Slow the other program down (io.max or IOReadBandwidthMax and IOWriteBandwidthMax in its \
         unit), run it at another time, or give one of the two another device."
    },
    calls: |_| "cause=disk,journal,async".into(),
};
