//! What is wasteful or wrong in a profile. A false alarm is worse than a miss.
//!
//! Each process is judged alone by [`rules`], and what they suspect is then merged by command name
//! and put into [`words`].

mod activity;
mod deleted;
mod missing;
mod rules;
mod suspicion;
mod words;

use self::activity::Activity;
use self::suspicion::Suspicion;
use crate::model::Profile;
use crate::query::{Family, Query, Rows};
use crate::{Cancel, Cancelled, Name, Nanos, Pid};

crate::basics::spelling::named! {
    /// The kinds of finding.
    #[non_exhaustive]
    pub enum FindingId: "finding" {
        SmallWrites = "small-writes",
        SmallReads = "small-reads",
        SyncPerWrite = "sync-per-write",
        MissingFiles = "missing-files",
        Reopen = "reopen",
        Restat = "restat",
        Reread = "reread",
        CacheMiss = "cache-miss",
        SlowTail = "slow-tail",
        DeletedFileWrites = "deleted-file-writes",
        IoErrors = "io-errors",
    }
}

impl FindingId {
    /// Every one, in the order of the manual.
    pub const ALL: &[Self] = &Self::LIST;
}

/// One thing that the processes of one name do wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    pub id: FindingId,
    /// The file or directory that cost the most.
    pub path: Name,
    pub comm: Name,
    /// The evidence, as one sentence of inert text.
    pub message: String,
    /// One thing to try.
    pub advice: String,
    /// The time that the calls behind it took.
    pub cost: Option<Nanos>,
    pub calls: u64,
    /// The costliest paths, `path` first; at most [`Finding::LISTED`].
    pub paths: Vec<Name>,
    /// The costliest processes; at most [`Finding::LISTED`].
    pub pids: Vec<Pid>,
    /// The functions behind most of the cost, outermost first; empty without stacks.
    pub stack: Vec<Name>,
    /// The text of a filter for the rows behind it.
    pub filter: String,
}

impl Finding {
    pub const LISTED: usize = 8;
}

impl Profile {
    /// The findings within the query's span, costliest first.
    ///
    /// The filter chooses among them and plays no part in judging: under `op=write`, writes would be
    /// all that any process does.
    pub fn findings(&self, query: &Query, cancel: &Cancel) -> Result<Vec<Finding>, Cancelled> {
        let rows = Rows::within(self, query.span);
        let activity = Activity::new(self, &rows, &query.filter, cancel)?;
        let family = Family::new(&rows, cancel)?;
        let mut merged = Vec::<Suspicion>::new();
        let mut places = crate::store::Map::default();
        for mut process in activity.processes() {
            cancel.check()?;
            process.life = process.id.and_then(|id| family.life(id));
            for suspicion in rules::judge(&process, cancel)?.into_iter().filter(|it| it.is_shown) {
                let at = *places.entry(suspicion.kind()).or_insert(merged.len());
                match merged.get_mut(at) {
                    Some(earlier) => earlier.merge(suspicion),
                    None => merged.push(suspicion),
                }
            }
        }
        let mut findings: Vec<_> = merged.iter().map(words::finding).collect();
        findings.sort_by(|a, b| (b.cost, a.id, &a.comm).cmp(&(a.cost, b.id, &b.comm)));
        Ok(findings)
    }
}
