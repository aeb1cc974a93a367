//! The probe's programs: where each runs, and what it is for.

use iortop_abi::Need;

use super::hooks::Tracepoint;
use super::preemption::Preemption::{Ordinary, Realtime};
use crate::options::Options;

#[derive(Debug)]
pub(crate) struct Program {
    pub name: &'static str,
    pub(super) trigger: Trigger,
    /// What iortop cannot see without it.
    pub sees: &'static str,
    pub(super) need: Need,
    /// A program that must be loaded too, or this one's figures would be misleading.
    pub(super) partner: Option<&'static str>,
    purpose: Purpose,
}

/// Which captures load a program.
#[derive(Clone, Copy, Debug)]
enum Purpose {
    Any,
    EachCall,
    Stacks,
    WaitsOnly,
}

#[derive(Debug)]
pub(super) enum Trigger {
    At(Tracepoint),
    /// Within the calls that delete, move or cut a file by its name.
    FileChange,
    MajorFault,
    EachTask,
    Request,
}

const fn program(name: &'static str, trigger: Trigger, sees: &'static str) -> Program {
    Program { name, trigger, sees, need: Need::Core, partner: None, purpose: Purpose::Any }
}

impl Program {
    const fn needs(mut self, need: Need) -> Self {
        self.need = need;
        self
    }

    const fn with(mut self, partner: &'static str) -> Self {
        self.partner = Some(partner);
        self
    }

    const fn only_for(mut self, purpose: Purpose) -> Self {
        self.purpose = purpose;
        self
    }

    pub(super) fn is_wanted(&self, options: &Options) -> bool {
        match self.purpose {
            Purpose::Any => true,
            Purpose::EachCall => !options.waits_only,
            Purpose::Stacks => options.stacks,
            Purpose::WaitsOnly => options.waits_only,
        }
    }

    /// Whether no capture can do without it that would load it.
    pub fn is_required(&self) -> bool {
        matches!(self.name, CALL_ENTERED | CALL_RETURNED | TABLE_ACCESS)
    }

    pub(super) fn is_required_for_waits(&self) -> bool {
        matches!(self.name, TASK_SWITCHED | TASK_PREPARED | TASK_ITER)
    }

    /// Whether its event can come while it runs, which the kernel counts as a skipped run. Those are of
    /// spinlocks, which it would pass over.
    pub fn is_reentered(&self) -> bool {
        self.name == LOCK_CONTENDED
    }

    /// Whether a call is lost when the kernel skips it.
    pub fn counts_calls(&self) -> bool {
        matches!(self.name, CALL_ENTERED | CALL_RETURNED | URING_SUBMITTED | URING_COMPLETED)
    }
}

const fn at(group: Option<&'static str>, names: &'static [&'static str]) -> Trigger {
    Trigger::At(Tracepoint { names, group, preempted_by: Some(Ordinary) })
}

const fn under_a_spinlock(group: Option<&'static str>, names: &'static [&'static str]) -> Trigger {
    Trigger::At(Tracepoint { names, group, preempted_by: Some(Realtime) })
}

const fn never_preempted(names: &'static [&'static str]) -> Trigger {
    Trigger::At(Tracepoint { names, group: None, preempted_by: None })
}

pub const TASK_ITER: &str = "sample_tasks";
pub const TABLE_ACCESS: &str = "table_access";
pub const BIO_QUEUED: &str = "bio_queued";
pub const FOLIO_DIRTIED: &str = "folio_dirtied";
pub const FILE_CHANGED: &str = "file_changed";
pub const TASK_SWITCHED: &str = "task_switched";
const LOCK_CONTENDED: &str = "lock_contended";
const TASK_PREPARED: &str = "task_prepared";
const CALL_ENTERED: &str = "call_entered";
const CALL_RETURNED: &str = "call_returned";
const URING_COMPLETED: &str = "uring_completed";
const URING_SUBMITTED: &str = "uring_submitted";

const SCHED: Option<&str> = Some("sched");
const SYSCALLS: Option<&str> = Some("raw_syscalls");
const RECLAIM: Option<&str> = Some("vmscan");
const URING: Option<&str> = Some("io_uring");

/// In the order in which they are attached. The program for an exit comes before that for the entry,
/// so that nothing is seen to begin whose end would be missed.
pub static PROGRAMS: &[Program] = &[
    program(
        "task_freed",
        never_preempted(&["sched_process_free"]),
        "the last of a process's CPU time",
    ),
    program("task_exited", at(SCHED, &["sched_process_exit"]), "when processes end"),
    program(
        "task_execed",
        at(SCHED, &["sched_process_exec"]),
        "programs that make no counted call",
    ),
    program(
        "task_born",
        at(None, &["task_newtask"]),
        "children whose parent ends before their first call",
    ),
    program(
        "signal_delivered",
        under_a_spinlock(Some("signal"), &["signal_deliver"]),
        "which interrupted calls fail with EINTR",
    )
    .needs(Need::Signals)
    .only_for(Purpose::EachCall),
    program(
        TASK_PREPARED,
        never_preempted(&["task_newtask"]),
        "the waits of new threads, under --waits-only",
    )
    .only_for(Purpose::WaitsOnly),
    program(TASK_ITER, Trigger::EachTask, "calls in flight and CPU time"),
    program(TABLE_ACCESS, Trigger::Request, "calls that found their ring full"),
    program(
        TASK_SWITCHED,
        never_preempted(&["sched_switch"]),
        "the causes of time, and time off the CPU",
    )
    .needs(Need::Causes),
    program(
        "task_moved",
        never_preempted(&["sched_migrate_task"]),
        "which sleeps the scheduler takes for waits for a CPU",
    )
    .needs(Need::Causes)
    .with(TASK_SWITCHED),
    program(
        LOCK_CONTENDED,
        never_preempted(&["contention_begin"]),
        "waits for the locks of inodes",
    )
    .needs(Need::Causes)
    .with(TASK_SWITCHED),
    program(
        "reclaim_ended",
        at(RECLAIM, &["mm_vmscan_direct_reclaim_end"]),
        "the end of reclaiming memory",
    )
    .only_for(Purpose::EachCall)
    .needs(Need::Causes)
    .with(TASK_SWITCHED),
    program(
        "reclaim_began",
        at(RECLAIM, &["mm_vmscan_direct_reclaim_begin"]),
        "time spent reclaiming memory",
    )
    .only_for(Purpose::EachCall)
    .needs(Need::Causes)
    .with("reclaim_ended"),
    program(
        "cgroup_reclaim_ended",
        at(RECLAIM, &["mm_vmscan_memcg_reclaim_end"]),
        "the end of reclaiming a cgroup's memory",
    )
    .only_for(Purpose::EachCall)
    .needs(Need::Causes)
    .with(TASK_SWITCHED),
    program(
        "cgroup_reclaim_began",
        at(RECLAIM, &["mm_vmscan_memcg_reclaim_begin"]),
        "time spent reclaiming a cgroup's memory",
    )
    .only_for(Purpose::EachCall)
    .needs(Need::Causes)
    .with("cgroup_reclaim_ended"),
    program("page_faulted", Trigger::MajorFault, "the count and the time of page faults")
        .needs(Need::Faults)
        .with(TASK_SWITCHED),
    program(FILE_CHANGED, Trigger::FileChange, "the growth of files")
        .needs(Need::Space)
        .only_for(Purpose::EachCall),
    program(CALL_RETURNED, at(SYSCALLS, &["sys_exit"]), "the results of calls")
        .only_for(Purpose::EachCall),
    program(CALL_ENTERED, at(SYSCALLS, &["sys_enter"]), "calls").only_for(Purpose::EachCall),
    program(
        BIO_QUEUED,
        at(None, &["block_bio_queue"]),
        "disk bytes of writeback, faults and asynchronous reads, I/O limits, and who uses a device",
    )
    .needs(Need::Disk),
    program(
        FOLIO_DIRTIED,
        under_a_spinlock(None, &["writeback_dirty_folio"]),
        "whose data writeback writes",
    )
    .needs(Need::Disk)
    .with(BIO_QUEUED),
    program(
        "folio_added",
        at(None, &["mm_filemap_add_to_page_cache"]),
        "disk bytes of faults that are compressed or throttled",
    )
    .needs(Need::Disk)
    .with(BIO_QUEUED),
    program(URING_COMPLETED, at(URING, &["io_uring_complete"]), "the results of io_uring requests")
        .needs(Need::Uring),
    program(
        URING_SUBMITTED,
        at(URING, &["io_uring_submit_req", "io_uring_submit_sqe"]),
        "io_uring requests",
    )
    .needs(Need::Uring)
    .with(URING_COMPLETED),
    program("code_mapped", at(SYSCALLS, &["sys_exit"]), "the stacks of processes that end quickly")
        .needs(Need::Mappings)
        .only_for(Purpose::Stacks),
];
