//! What is wasteful or wrong in a profile. A false alarm is worse than a miss.
//!
//! Each rule judges each process alone. What it suspects is merged by command name, and then put
//! into words. The verdict comes from the same pass.

mod activity;
mod culprit;
mod filling;
mod rule;
mod rules;
mod suspicion;
mod verdict;

use std::cmp::Reverse;

use self::activity::Activity;
use self::rule::{Evidence, Judge};
pub use self::rules::FindingId;
use self::suspicion::{Suspicion, Variant, Weight};
use self::verdict::Jury;
pub use self::verdict::Verdict;
use crate::model::{Field, Profile};
use crate::query::{Filter, ProcessTree, Query, Rows};
use crate::store::Map;
use crate::words::counted;
use crate::{Cancel, Cancelled, Name, Nanos, Pid, Value};

/// One thing that the processes of one name do wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub id: FindingId,
    /// The file or directory that cost the most.
    pub path: Name,
    /// The name of the processes.
    pub comm: Name,
    /// The evidence, as one sentence of inert text.
    pub message: String,
    /// One thing to try.
    pub advice: String,
    /// The time that the calls behind it took.
    pub cost: Option<Nanos>,
    /// How many calls are behind it, unless it is `uncounted`.
    pub calls: u64,
    /// Only the waits were recorded, so `calls` is the number of those; or it is about a mount, and has none.
    pub uncounted: bool,
    /// The costliest paths, `path` first; at most [`Finding::LISTED`].
    pub paths: Vec<Name>,
    /// The costliest processes; at most [`Finding::LISTED`].
    pub pids: Vec<Pid>,
    /// The functions behind most of the cost, outermost first; empty without stacks.
    pub stack: Vec<Name>,
    /// The text of a filter for the rows behind it.
    pub filter: String,
}

/// All that iortop has to say of a stretch of time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// `None` where nothing is known of time, as in an import.
    pub verdict: Option<Verdict>,
    /// Mounts that are filling first, and then the costliest.
    pub findings: Vec<Finding>,
}

impl Diagnosis {
    /// What to say when there are no findings. It is no all-clear while something waits.
    pub fn without_findings(&self) -> String {
        match self.verdict.as_ref().filter(|verdict| verdict.is_waiting) {
            Some(verdict) => format!("No findings, but {verdict}."),
            None => "No findings.".into(),
        }
    }
}

impl Finding {
    /// The most paths, and processes, that it lists.
    pub const LISTED: usize = Suspicion::LISTED;

    fn new(id: FindingId, suspicion: &Suspicion) -> Self {
        let (rule, comm, paths) = (id.rule(), suspicion.comm.clone(), heaviest(&suspicion.paths));
        let path = paths.first().cloned().unwrap_or_default();
        let evidence = Evidence::new(suspicion, &path);
        let who = match suspicion.pids.len() {
            0 | 1 => comm.to_string(),
            many => format!("{comm} ({})", counted(many as u64, "process")),
        };
        let mut terms =
            vec![Filter::term(Field::Comm, &Value::Text(comm.clone())), (rule.calls)(&evidence)];
        let are_examples = matches!(suspicion.variant, Variant::ByName | Variant::ByDirectory);
        if !are_examples && paths.len() == suspicion.paths.len() {
            terms.push(Filter::term_for_paths(&paths));
        }
        Self {
            id,
            comm,
            message: format!("{who} {}", (rule.message)(&evidence)),
            advice: (rule.advice)(&evidence).into(),
            cost: suspicion.figures.time,
            calls: suspicion.figures.count,
            uncounted: suspicion.is_waits_only,
            pids: heaviest(&suspicion.pids),
            stack: heaviest(&suspicion.stacks).into_iter().next().unwrap_or_default(),
            filter: terms.join(" "),
            path,
            paths,
        }
    }
}

fn heaviest<K: Clone + Ord>(weights: &Map<K, Weight>) -> Vec<K> {
    let mut all: Vec<_> = weights.iter().map(|(key, &weight)| (Reverse(weight), key)).collect();
    all.sort_unstable();
    all.into_iter().take(Finding::LISTED).map(|(_, key)| key.clone()).collect()
}

impl Profile {
    /// The findings of [`Self::diagnosis`].
    pub fn findings(&self, query: &Query, cancel: &Cancel) -> Result<Vec<Finding>, Cancelled> {
        Ok(self.diagnosis(query, cancel)?.findings)
    }

    /// The verdict and the findings within the query's span. Calls in flight count for their time so far.
    ///
    /// The filter chooses among them and plays no part in judging: under `op=write`, writes would be
    /// all that any process does.
    pub fn diagnosis(&self, query: &Query, cancel: &Cancel) -> Result<Diagnosis, Cancelled> {
        let segments = self.with_unfinished(query.span);
        let rows = Rows::new(segments.iter().map(|segment| &**segment));
        let activity = Activity::new(self, &rows, &query.filter, cancel)?;
        let process_tree = ProcessTree::new(&rows, cancel)?;
        let (rules, mut places) = (FindingId::in_turn(), Map::default());
        let (mut merged, mut jury) = (Vec::<(FindingId, Suspicion)>::new(), Jury::default());
        for mut process in activity.processes() {
            process.life = process.id.and_then(|id| process_tree.life(id));
            let mut judge = Judge::new(&process);
            // The shares of many processes that were folded together say nothing about any of them.
            let applies = |&id: &FindingId| {
                (process.id.is_some() || id == FindingId::IoErrors)
                    && (!process.is_waits_only || id.needs_only_waits())
            };
            for id in rules.clone().filter(applies) {
                cancel.check()?;
                let suspicions = (id.rule().judge)(&mut judge, cancel)?;
                let matters = |it: &Suspicion| {
                    it.is_shown && (!id.is_about_time() || it.is_costly(id, process.life))
                };
                for suspicion in suspicions.into_iter().filter(matters) {
                    let kind = (id, suspicion.variant, suspicion.comm.clone());
                    let at = *places.entry(kind).or_insert(merged.len());
                    match merged.get_mut(at) {
                        Some((_, earlier)) => earlier.merge(suspicion),
                        None => merged.push((id, suspicion)),
                    }
                }
            }
            jury.hear(process);
        }
        let mut findings: Vec<_> = merged.iter().map(|(id, it)| Finding::new(*id, it)).collect();
        findings.sort_by(|a, b| (b.cost, a.id, &a.comm).cmp(&(a.cost, b.id, &b.comm)));
        findings.splice(..0, filling::findings(self, query, cancel)?);
        let elapsed = self.overview(query.span).elapsed.unwrap_or_default();
        Ok(Diagnosis { verdict: jury.verdict(&findings, elapsed), findings })
    }
}
