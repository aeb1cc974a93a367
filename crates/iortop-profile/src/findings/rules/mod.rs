//! The list of findings. Each has a file here, and `docs/findings.md` has their floors and shares.

mod cache_miss;
mod cpu_starved;
mod deleted_file_writes;
mod dirty_throttled;
mod io_errors;
mod lock_wait;
mod memory_pressure;
mod missing_files;
mod noisy_neighbour;
mod reopen;
mod reread;
mod restat;
mod slow_tail;
mod small_transfers;
mod sync_per_write;
mod throttled;

use super::rule::Rule;
use crate::basics::spelling::named;

named! {
    /// The kinds of finding.
    #[non_exhaustive]
    pub enum FindingId: "finding" => (u8, Rule) {
        // The number is the rule's turn. Causes come before their symptoms, and a rule passes over
        // what an earlier one has explained.
        SmallWrites = "small-writes" => (6, small_transfers::WRITES),
        SmallReads = "small-reads" => (6, small_transfers::READS),
        SyncPerWrite = "sync-per-write" => (2, sync_per_write::RULE),
        MissingFiles = "missing-files" => (3, missing_files::RULE),
        Reopen = "reopen" => (4, reopen::RULE),
        Restat = "restat" => (5, restat::RULE),
        Reread = "reread" => (6, reread::RULE),
        CacheMiss = "cache-miss" => (6, cache_miss::RULE),
        SlowTail = "slow-tail" => (7, slow_tail::RULE),
        DeletedFileWrites = "deleted-file-writes" => (7, deleted_file_writes::RULE),
        IoErrors = "io-errors" => (0, io_errors::RULE),
        NoisyNeighbour = "noisy-neighbour" => (1, noisy_neighbour::RULE),
        CpuStarved = "cpu-starved" => (0, cpu_starved::RULE),
        Throttled = "throttled" => (0, throttled::RULE),
        LockWait = "lock-wait" => (0, lock_wait::RULE),
        DirtyThrottled = "dirty-throttled" => (0, dirty_throttled::RULE),
        MemoryPressure = "memory-pressure" => (0, memory_pressure::RULE),
        Filling = "filling" => (0, Rule::OF_NO_PROCESS),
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

    /// Whether it is raised for what it costs. Errors and lost space matter however quick they are.
    pub(super) fn is_about_time(self) -> bool {
        !matches!(self, Self::IoErrors | Self::DeletedFileWrites)
    }

    /// Whether it can be told from a process's sleeps, without its counts of calls and bytes.
    pub(crate) fn needs_only_waits(self) -> bool {
        self.names_a_culprit() || matches!(self, Self::CacheMiss | Self::Filling)
    }

    /// Whether the process is the victim of something outside it.
    pub(super) fn names_a_culprit(self) -> bool {
        use FindingId::*;
        matches!(
            self,
            NoisyNeighbour | CpuStarved | Throttled | LockWait | DirtyThrottled | MemoryPressure
        )
    }

    pub(super) fn rule(self) -> Rule {
        self.about().1
    }
}
