//! Who is calling: a thread, its process, and their names, user and cgroup.

use iortop_abi::{ActorId, CMDLINE_MAX, CgroupNote, NoteKind, TEXT_MAX, TaskEvent, TaskNote};

use crate::config::fresh;
use crate::emit::{self, Receipt};
use crate::kernel::{Address, Pointer, Step, Typed, User, below, now, repeat};
use crate::scope::{name_of, pid_of};
use crate::scratch::{Lane, Scratch};
use crate::thread::Thread;
use crate::{hash, maps};

/// All that can change in a thread's life and makes it another actor.
#[inline(always)]
fn traits_of(task: Typed) -> u64 {
    let [own_low, own_high] = name_of(task);
    let [low, high] = name_of(task.follow(at!(task_leader)));
    let uid = task.follow(at!(task_cred)).get::<u32>(at!(cred_euid));
    let cgroup = if has!(task_cgroups) {
        task.follow(at!(task_cgroups)).follow(at!(cgroups_unified)).address()
    } else {
        Address::NULL
    };
    let counts = task.get::<u64>(at!(task_execs)) << 32 | u64::from(uid);
    hash::fingerprint([counts, cgroup.0, own_low, own_high, low, high])
}

#[inline(always)]
fn id_with(task: Typed, traits: u64) -> ActorId {
    let (tid, born) = (task.get::<u32>(at!(task_tid)), task.get(at!(task_born)));
    ActorId(hash::mix(hash::words([tid.into(), born]), traits))
}

/// The id of a task as it is now.
#[inline(always)]
pub fn id_of(task: Typed) -> ActorId {
    id_with(task, traits_of(task))
}

/// The id of the current task. Its note is sent when it is new, and again in each generation.
#[inline(always)]
pub fn identify(task: Typed, thread: &mut Thread, generation: u64, lane: Lane) -> ActorId {
    let traits = traits_of(task);
    if traits == thread.actor_traits && generation as u32 == thread.actor_generation {
        return thread.actor;
    }
    let id = id_with(task, traits);
    if define_actor(id, lane) {
        (thread.actor, thread.actor_traits) = (id, traits);
        thread.actor_generation = generation as u32;
    }
    id
}

global!(
    /// [`identify`], for the places where speed matters less than size.
    pub fn current_actor(thread: &mut Thread, lane: Lane) -> ActorId {
        let Some(control) = maps::control() else { return ActorId::UNKNOWN };
        identify(Typed::current_task(), thread, fresh(&control.generation), lane)
    }
);

global!(
    pub fn define_actor(id: ActorId, lane: Lane) -> bool {
        let Some(scratch) = lane.scratch() else { return false };
        let task = scratch.task_address();
        define_cgroup(cgroup_node(task), scratch);
        scratch.task.actor = id;
        send_task(&mut scratch.task, task, TaskEvent::CALLED)
    }
);

/// The same for as long as the kernel has the task.
#[inline(always)]
pub fn thread_key(task: Address) -> u64 {
    hash::words([task.0])
}

global!(
    /// Describes `task`, and sends the note.
    pub fn send_task(note: &mut TaskNote, task: Address, event: TaskEvent) -> bool {
        let leader = task.follow(at!(task_leader));
        let parent = leader.follow(at!(task_parent)).follow(at!(task_leader));
        note.kind = NoteKind::TASK;
        note.event = event;
        note.at = now();
        note.thread = thread_key(task);
        note.cpu = task.get(at!(task_runtime));
        note.born = leader.get(at!(task_born));
        note.parent_born = parent.get(at!(task_born));
        note.cgroup = cgroup_id(task);
        note.pid = pid_of(leader);
        note.tid = pid_of(task);
        note.ppid = pid_of(parent);
        note.uid = task.follow(at!(task_cred)).get(at!(cred_euid));
        leader.plus(at!(task_comm)).copy_string(&mut note.comm);
        task.plus(at!(task_comm)).copy_string(&mut note.thread_name);

        let mm = task.follow(at!(task_mm));
        let start: u64 = mm.get(at!(mm_arg_start));
        let len = mm.get::<u64>(at!(mm_arg_end)).wrapping_sub(start).min(CMDLINE_MAX as u64);
        // Only the current task's memory can be read, of which a new child has a copy.
        let is_readable = event == TaskEvent::FORKED || task == Typed::current_task().address();
        let wanted = on!(cmdline) && is_readable && event.0 <= TaskEvent::EXECED.0 && len > 0;
        let len = below::<CMDLINE_MAX>(len.wrapping_sub(1)) + 1;
        let copied = wanted && User(start).copy(&mut note.cmdline[..len]);
        note.cmdline_len = if copied { len as u64 } else { 0 };
        emit::note(note, size_of::<TaskNote>() - CMDLINE_MAX + if copied { len } else { 0 })
    }
);

#[inline(always)]
pub fn cgroup_node(task: Address) -> Address {
    if !has!(task_cgroups) {
        return Address::NULL;
    }
    task.follow(at!(task_cgroups)).follow(at!(cgroups_unified)).follow(at!(cgroup_node))
}

#[inline(always)]
pub fn cgroup_id(task: Address) -> u64 {
    cgroup_node(task).get(at!(node_id))
}

/// Sends a cgroup's path. By the time user space could look, a short job's cgroup is gone.
#[inline(always)]
fn define_cgroup(node: Address, scratch: &mut Scratch) -> Option<()> {
    let id: u64 = node.get(at!(node_id));
    let control = maps::control()?;
    let receipt = Receipt::of(hash::words([id]), control)?;
    if node.is_null() || receipt.is_signed() {
        return None;
    }
    scratch.len = 0;
    scratch.result = node.0;
    repeat(TEXT_MAX as u32, ClimbCgroups(scratch, Address(control.cgroup_root)));
    // The note goes right before the text, over the end of the path's.
    let note = core::ptr::from_mut(scratch).cast::<u8>();
    let note = note
        .wrapping_add(core::mem::offset_of!(Scratch, text))
        .cast::<CgroupNote>()
        .wrapping_sub(1);
    // SAFETY: that is inside `scratch`, and aligned.
    unsafe { note.write(CgroupNote { kind: NoteKind::CGROUP, padding: 0, id }) };
    emit::note(note, size_of::<CgroupNote>() + below::<TEXT_MAX>(scratch.len))
        .then(|| receipt.sign())
}

/// Stops at the root of iortop's cgroup namespace, or else at the machine's.
struct ClimbCgroups<'a>(&'a mut Scratch, Address);

impl Step for ClimbCgroups<'_> {
    #[inline(always)]
    fn step(&mut self, _: u32) -> bool {
        let node = Address(self.0.result);
        let parent = node.follow(at!(node_parent));
        self.0.result = parent.0;
        !parent.is_null() && node != self.1 && self.0.append(node.follow(at!(node_name)))
    }
}
