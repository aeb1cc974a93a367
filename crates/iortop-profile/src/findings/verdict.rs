//! One sentence: who waits how much, for what, and because of whom.

use std::fmt;

use super::Finding;
use super::activity::ProcessActivity;
use crate::model::{Cause, CauseShare, Causes};
use crate::store::Map;
use crate::words::Percent;
use crate::{Name, Nanos};

/// A program that spends less of its time on something is not held up by it.
const NOTABLE: f64 = 0.1;

/// What a stretch of time comes to. It is shown as its sentence, which is inert text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// It has no full stop.
    pub sentence: String,
    /// Whether it says that a program waits, and not that I/O is no problem.
    pub is_waiting: bool,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.sentence)
    }
}

/// The processes of one name.
struct Program<'s> {
    /// The one with the most time, whose device, cgroup and blockers stand for all.
    worst: ProcessActivity<'s>,
    /// The time of each one's busiest thread, added up; and the same, each weighted by its WAIT.
    time: f64,
    weighted: f64,
    causes: Causes,
}

impl Program<'_> {
    /// The WAIT of the processes that have the time. Idle ones of the same name do not thin it out.
    fn share(&self) -> f64 {
        self.weighted / self.time
    }

    /// Whether its time holds it up, without that of the causes that are `left_out`. A short life is no
    /// problem, whatever it goes on.
    fn is_held_up(&self, elapsed: Nanos, left_out: impl Fn(Cause) -> bool) -> bool {
        let part = 1.0 - self.causes.sum(left_out).seconds() / self.causes.total().seconds();
        self.share() * part >= NOTABLE && self.time * part >= (elapsed.seconds() * NOTABLE).min(1.0)
    }
}

/// Takes each process in turn.
#[derive(Default)]
pub(super) struct Jury<'s>(Map<Name, Program<'s>>);

impl<'s> Jury<'s> {
    pub fn hear(&mut self, process: ProcessActivity<'s>) {
        let Some(life) = process.life.filter(|life| life.0 > 0 && process.is_shown) else { return };
        let time = process.overall.busiest.min(life).seconds();
        let (weighted, mut causes) = (time * time / life.seconds(), process.overall.causes);
        if time == 0.0 {
            return;
        }
        let program = match self.0.remove(&process.comm) {
            None => Program { worst: process, time, weighted, causes },
            Some(earlier) => {
                causes.merge(&earlier.causes);
                let worst = std::cmp::max_by_key(earlier.worst, process, |it| it.overall.time);
                Program {
                    worst,
                    time: time + earlier.time,
                    weighted: weighted + earlier.weighted,
                    causes,
                }
            }
        };
        self.0.insert(program.worst.comm.clone(), program);
    }

    /// `None` if no process is known to have spent any time in calls.
    pub fn verdict(&self, findings: &[Finding], elapsed: Nanos) -> Option<Verdict> {
        // A victim comes before the program that is to blame, which usually waits longer.
        let rank = |program: &Program| {
            let waits = program.is_held_up(elapsed, Cause::is_about_cpu);
            let is_busy = program.is_held_up(elapsed, |_| false);
            let is_victim =
                findings.iter().any(|it| it.comm == program.worst.comm && it.id.names_a_culprit());
            (is_victim && is_busy, waits, is_busy, (program.time * 1e9) as u64)
        };
        let (comm, program) = self.0.iter().max_by_key(|(comm, program)| (rank(program), *comm))?;
        let (share, (_, waits, is_busy, time)) = (Percent(program.share()), rank(program));
        // Newer kernels stop a thread for its quota only once it has left the call.
        let quota = program.worst.spent_quota(Nanos(elapsed.0 / 4));
        let verdict = |mut sentence: String, is_waiting| {
            if let Some(quota) = quota.as_ref().filter(|quota| !sentence.contains(*quota)) {
                sentence += &format!("; it is held back by {quota}");
            }
            Some(Verdict { sentence, is_waiting })
        };
        if !is_busy {
            let time = Nanos(time);
            return verdict(
                format!("I/O is not the problem: {comm} has the most, {time} in {elapsed}"),
                false,
            );
        }
        let ranked = program.causes.ranked();
        let is_told = |it: &&CauseShare| it.share >= NOTABLE && (it.cause != Cause::Cpu || !waits);
        let Some(main) = ranked.iter().find(is_told) else {
            return verdict(format!("{comm} spends {share} of its time in file calls"), true);
        };
        let how = if main.share >= 0.5 {
            "mostly".into()
        } else {
            format!("{} of that", Percent(main.share))
        };
        if main.cause == Cause::Cpu {
            let sentence = format!(
                "{comm} spends {share} of its time in file calls, {how} on the CPU: storage is not the problem"
            );
            return verdict(sentence, false);
        }
        let what = program.worst.explain(main.cause);
        let rest = if waits { "" } else { ": storage is not the problem" };
        verdict(format!("{comm} waits {share} of its time, {how} for {what}{rest}"), true)
    }
}
