//! `lock-wait`: waiting for a lock, or trying one over and over.

use crate::findings::rule::{Evidence, Judge, Rule, waited};
use crate::findings::suspicion::{Suspicion, Variant};
use crate::model::Cause;

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(lock_wait(judge).into_iter().collect()),
    message: |it @ Evidence { files, share, culprit, figures, .. }| match it.variant {
        Variant::Polling => {
            let time = figures.time.unwrap_or_default();
            format!("polled {time} for {culprit}, on {files}: {share} of its time")
        }
        _ => waited(it),
    },
    advice: |it| match it.culprit.contains(" held by ") {
        true => {
            "Have the holder let go sooner, as with shorter transactions, or give each process a file of its own."
        }
        false => {
            "See whether the filesystem is frozen (fsfreeze --unfreeze thaws it), and what lslocks says of the file."
        }
    },
    calls: |it| if it.variant == Variant::Polling { "op=lock" } else { "cause=lock" }.into(),
};

fn lock_wait(judge: &Judge) -> Option<Suspicion> {
    let (overall, suspicion) = (&judge.process.overall, judge.waits_for(&[Cause::Lock], 25)?);
    let polled: f64 = overall.polled.values().map(|time| time.seconds()).sum();
    let polls = 2.0 * polled > overall.causes.get(Cause::Lock).seconds();
    Some(if polls { suspicion.of(Variant::Polling) } else { suspicion })
}
