//! The list of findings. Each has a file here, and `docs/findings.md` has their floors and shares.

mod cache_miss;
mod deleted_file_writes;
mod io_errors;
mod missing_files;
mod reopen;
mod reread;
mod restat;
mod slow_tail;
mod small_transfers;
mod sync_per_write;

use super::rule::Rule;
use crate::basics::spelling::named;

named! {
    /// The kinds of finding.
    #[non_exhaustive]
    pub enum FindingId: "finding" => (u8, Rule) {
        // The number is the rule's turn. Causes come before their symptoms, and a rule passes over
        // what an earlier one has explained.
        SmallWrites = "small-writes" => (5, small_transfers::WRITES),
        SmallReads = "small-reads" => (5, small_transfers::READS),
        SyncPerWrite = "sync-per-write" => (1, sync_per_write::RULE),
        MissingFiles = "missing-files" => (2, missing_files::RULE),
        Reopen = "reopen" => (3, reopen::RULE),
        Restat = "restat" => (4, restat::RULE),
        Reread = "reread" => (5, reread::RULE),
        CacheMiss = "cache-miss" => (5, cache_miss::RULE),
        SlowTail = "slow-tail" => (6, slow_tail::RULE),
        DeletedFileWrites = "deleted-file-writes" => (6, deleted_file_writes::RULE),
        IoErrors = "io-errors" => (0, io_errors::RULE),
    }
}

impl FindingId {
    /// Every one, in the order of the manual.
    pub const ALL: &[Self] = &Self::LIST;

    pub(super) fn in_turn() -> impl Iterator<Item = Self> + Clone {
        let mut all = Self::LIST;
        all.sort_by_key(|id| id.about().0);
        all.into_iter()
    }

    pub(super) fn rule(self) -> Rule {
        self.about().1
    }
}
