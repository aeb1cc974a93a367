//! Whose calls count. What cannot change in a thread's life is decided once, as its verdict; its
//! name, user and cgroup are looked at on each call.

use iortop_abi::{ScopeHints, Verdict, root_key};

use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::kernel::{
    Address, Location, PF_EXITING, PF_KTHREAD, Pointer, Step, Typed, publish, repeat,
};
use crate::plumbing::offset::Offset;
use crate::state::maps::{self, ROOTS};

const ANCESTORS_MAX: u32 = 4096;
/// The kernel's `PID_MAX_LIMIT`.
const TIDS: usize = 1 << 22;

/// The verdict of each tid of the machine. For a thread outside the scope, the probe reads nothing else.
#[unsafe(no_mangle)]
static mut VERDICTS: [Verdict; TIDS] = [Verdict::UNKNOWN; TIDS];

/// Where the verdict of the thread with this machine-wide tid is kept.
#[inline(always)]
pub fn verdict_slot(tid: u32) -> &'static mut Verdict {
    // SAFETY: a byte is read and written whole.
    unsafe { &mut VERDICTS[mask_index::<TIDS>(tid.into())] }
}

/// The verdict as it stands, which may be unknown.
#[inline(always)]
pub fn known_verdict(task: Typed) -> Verdict {
    read_once(verdict_slot(task.get(at!(task_tid))))
}

#[inline(always)]
pub fn verdict(task: Typed) -> Verdict {
    match known_verdict(task) {
        Verdict::UNKNOWN => judge(task.address()),
        known => known,
    }
}

/// The same, in the programs that iortop itself sets off once the probe is attached. No thread has a
/// verdict until one of them has met iortop.
#[inline(always)]
pub fn first_verdict(task: Typed) -> Verdict {
    let (known, control) = (known_verdict(task), maps::control());
    if known != Verdict::UNKNOWN {
        known
    } else if read_once(&control.pid_namespace) != 0 {
        judge(task.address())
    } else {
        if read_once(&control.start) != 0 {
            recognise_iortop(task.address());
        }
        Verdict::UNKNOWN
    }
}

#[inline(always)]
pub fn is_in(verdict: Verdict) -> bool {
    verdict.0 >= Verdict::ALONE.0
}

/// Whether the current task is in scope at this moment.
#[inline(always)]
pub fn includes(task: Typed) -> bool {
    is_in(verdict(task)) && matches_now(task)
}

/// Whether a task has the name and user that were asked for, and may have the cgroup.
#[inline(always)]
pub fn matches_now(task: Typed) -> bool {
    has_user_and_name(task) && !(on!(has_cgroups) && is_known_outside(task))
}

/// A new cgroup passes until user space has judged it, so none of a restart's first calls is missed.
#[inline(always)]
fn is_known_outside(task: Typed) -> bool {
    let (Some(cgroups), Some(hints)) = (task.follow_rcu(at!(task_cgroups)), maps::hints()) else {
        return false;
    };
    let id: u64 = cgroups.follow(at!(cgroups_unified)).follow(at!(cgroup_node)).get(at!(node_id));
    let slot = mask_index::<{ ScopeHints::CGROUP_SLOTS }>(ScopeHints::cgroup_slot(id));
    read_once(&hints.outside[slot]) == id as u32
}

#[inline(always)]
fn has_user_and_name(task: Typed) -> bool {
    if on!(has_uid) && uid_of(task) != setting!(uid) {
        return false;
    }
    if on!(has_comm) {
        // The kernel pads a name with zeros.
        let [low, high] = name_of(task.follow(at!(task_leader)));
        if low != stored!(comm[0]) || high != stored!(comm[1]) {
            return false;
        }
    }
    true
}

#[inline(always)]
pub fn uid_of(task: Typed) -> u32 {
    task.follow_rcu(at!(task_cred)).map_or(u32::MAX, |cred| cred.get(at!(cred_euid)))
}

/// Whether the waiting command has run its program, and the probe has been kept from seeing that.
#[inline(always)]
pub fn command_has_begun(task: Typed) -> bool {
    maps::control().command_execs != task.get(at!(task_execs))
}

#[inline(always)]
pub fn name_of(task: impl Pointer) -> [u64; 2] {
    [task.get(at!(task_comm)), task.get(at!(task_comm).second_word())]
}

global!(
    /// Decides and notes the verdict of a thread that was running before the probe.
    pub fn judge(task: Address) -> Verdict {
        let control = maps::control();
        if read_once(&control.pid_namespace) == 0 {
            return Verdict::UNKNOWN;
        }
        let verdict = decide(task);
        if verdict == Verdict::WAITING {
            control.command_execs = task.get(at!(task_execs));
        }
        // The tid of an exiting thread may be another's before anything could clear its verdict.
        if task.get::<u32>(at!(task_flags)) & PF_EXITING == 0 {
            *verdict_slot(task.get(at!(task_tid))) = verdict;
        }
        verdict
    }
);

#[inline(always)]
fn decide(task: Address) -> Verdict {
    let pid = pid_of(task.follow(at!(task_leader)));
    let is_kernel = task.get::<u32>(at!(task_flags)) & PF_KTHREAD != 0;
    if pid == 0 || pid == setting!(own_pid) || is_kernel {
        return Verdict::OUT;
    }
    if !on!(has_roots) {
        // iortop's workers share its memory. Its other children are from before its `exec`.
        let parent = task.follow(at!(task_parent)).follow(at!(task_leader));
        let is_worker = pid_of(parent) == setting!(own_pid)
            && parent.follow(at!(task_mm)) == task.follow(at!(task_mm));
        return if is_worker { Verdict::OUT } else { Verdict::IN };
    }
    if let Some(verdict) = root(pid, false) {
        return verdict;
    }
    if on!(follow) {
        let mut ancestor = task;
        repeat(ANCESTORS_MAX, StepUp(&mut ancestor));
        if !ancestor.is_null() {
            return Verdict::IN;
        }
    }
    root(pid_of(task), true).unwrap_or(Verdict::OUT)
}

#[inline(always)]
fn root(id: u32, thread: bool) -> Option<Verdict> {
    maps::value(ROOTS.get_ptr_mut(root_key(id, thread))).copied()
}

/// Stops at an ancestor that is followed, or at null.
struct StepUp<'a>(&'a mut Address);

impl Step for StepUp<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let parent = self.0.follow(at!(task_parent)).follow(at!(task_leader));
        let pid = pid_of(parent);
        let known = *verdict_slot(parent.get(at!(task_tid)));
        let found = known == Verdict::IN
            || known == Verdict::UNKNOWN && root(pid, false) == Some(Verdict::IN);
        let go_on = !found && pid != 0 && known != Verdict::OUT && round + 1 < ANCESTORS_MAX;
        *self.0 = if found || go_on { parent } else { Address::NULL };
        go_on
    }
}

global!(
    /// A thread's id in iortop's namespace, or 0 if it has none there. The kernel's helper for this
    /// fails on threads in nested namespaces.
    pub fn pid_of(task: Address) -> u32 {
        let control = maps::control();
        let pids = task.follow(at!(task_pids));
        let level = control.pid_level as u32;
        let number = number_at(pids, level);
        let is_inside = pids.get::<u32>(at!(pid_level)) >= level
            && number.get::<u64>(at!(upid_namespace)) == control.pid_namespace;
        if is_inside { number.get(at!(upid_number)) } else { 0 }
    }
);

#[inline(always)]
fn number_at(pids: Address, level: u32) -> Address {
    pids.plus(at!(pid_numbers).value() + level * at!(upid_size).value())
}

global!(
    /// If `task` is iortop, notes its namespaces, and the host's root.
    fn recognise_iortop(task: Address) {
        let control = maps::control();
        let pids = task.follow(at!(task_leader)).follow(at!(task_pids));
        let level = pids.get(at!(pid_level));
        let number = number_at(pids, level);
        let namespace = number.follow(at!(upid_namespace));
        if number.get::<u32>(at!(upid_number)) == setting!(own_pid)
            && namespace.get::<u32>(at!(pid_namespace_inode)) == setting!(own_pid_namespace)
        {
            control.pid_level = level.into();
            let init = namespace.follow(at!(pid_namespace_init));
            let root_of = |task: Address| Location::read(task.follow(at!(task_fs)), at!(fs_root));
            let namespace_of = |root: Location| -> u64 {
                root.mount.container(at!(mount_vfsmount)).get(at!(mount_namespace))
            };
            control.mount_namespaces[1] = namespace_of(root_of(task));
            let root = root_of(if on!(has_root_of_init) { init } else { task });
            (control.root, control.root_mount) = (root.dentry.0, root.mount.0);
            control.mount_namespaces[0] = namespace_of(root);
            if on!(has_path)
                && let Some(hints) = maps::hints()
            {
                hints.mounts_seen = mounts_version();
            }
            let host = if on!(has_cgroups_of_init) { init } else { task };
            let cgroups = host.follow(at!(task_namespaces)).follow(at!(namespaces_cgroup));
            let cgroup = cgroups.follow(at!(cgroup_namespace_root)).follow(at!(cgroups_unified));
            control.cgroup_root = cgroup.get(at!(cgroup_node));
            publish(&mut control.pid_namespace, namespace.0);
        }
    }
);

/// Changes with each mount and unmount on the host or in iortop's own namespace, and is never 0.
#[inline(always)]
pub fn mounts_version() -> u64 {
    let changes = |index: usize| -> u64 {
        Address(maps::control().mount_namespaces[index]).get(at!(namespace_changes))
    };
    1 + changes(0) + changes(1)
}

#[inline(always)]
pub fn cgroup_node(task: Address) -> Address {
    task.follow(at!(task_cgroups)).follow(at!(cgroups_unified)).follow(at!(cgroup_node))
}

#[inline(always)]
pub fn cgroup_id(task: Address) -> u64 {
    cgroup_node(task).get(at!(node_id))
}
