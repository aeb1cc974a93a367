//! Who is calling: a thread, its process, and their names, user and cgroup.

use iortop_abi::{ActorId, CMDLINE_MAX, CgroupNote, NoteKind, TEXT_MAX, TaskEvent, TaskNote};

use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::hash;
use crate::plumbing::kernel::{Address, Pointer, Step, Typed, User, now, repeat};
use crate::state::emit::{self, SentEntry};
use crate::state::maps;
use crate::state::scope::{cgroup_id, cgroup_node, name_of, pid_of, uid_of};
use crate::state::scratch::{Lane, Scratch};
use crate::state::share::{Room, room_for_note};
use crate::state::thread::Thread;

/// All that can change in a thread's life and makes it another actor.
#[inline(always)]
fn fingerprint_of(task: Typed) -> u64 {
    let [own_low, own_high] = name_of(task);
    let [low, high] = name_of(task.follow(at!(task_leader)));
    let cgroups = task.follow_rcu(at!(task_cgroups));
    let cgroup = cgroups.map_or(Address::NULL, |all| all.follow(at!(cgroups_unified)).address());
    let counts = task.get::<u64>(at!(task_execs)) << 32 | u64::from(uid_of(task));
    hash::fingerprint([counts, cgroup.0, own_low, own_high, low, high])
}

#[inline(always)]
fn id_with(task: Typed, fingerprint: u64) -> ActorId {
    let (tid, born) = (task.get::<u32>(at!(task_tid)), task.get(at!(task_born)));
    ActorId(hash::mix(hash::words([tid.into(), born]), fingerprint))
}

/// The id of a task as it is now.
#[inline(always)]
pub fn id_of(task: Typed) -> ActorId {
    id_with(task, fingerprint_of(task))
}

/// The id of the current task. Its note is sent when it is new, and again in each generation.
#[inline(always)]
pub fn identify(task: Typed, thread: &mut Thread, lane: Lane) -> ActorId {
    let (fingerprint, generation) = (fingerprint_of(task), read_once(&maps::control().generation));
    if fingerprint == thread.actor_fingerprint && generation as u32 == thread.actor_generation {
        return thread.actor;
    }
    // In the middle of an exec, a task has its new name and no arguments yet. It must not go on
    // as the actor that it is then.
    let mm = || task.address().follow(at!(task_mm));
    let is_loading = on!(cmdline) && !mm().is_null() && mm().get::<u64>(at!(mm_arg_end)) == 0;
    let fingerprint = fingerprint ^ u64::from(is_loading);
    let id = define_actor(id_with(task, fingerprint), lane);
    if id != ActorId::UNKNOWN {
        (thread.actor, thread.actor_fingerprint) = (id, fingerprint);
        thread.actor_generation = generation as u32;
    }
    id
}

global!(
    /// [`identify`], for the places where speed matters less than size.
    pub fn current_actor(thread: &mut Thread, lane: Lane) -> ActorId {
        identify(Typed::current_task(), thread, lane)
    }
);

global!(
    /// Returns the id that user space now knows: `id`, or that of the process if it has little room.
    pub fn define_actor(id: ActorId, lane: Lane) -> ActorId {
        let Some(scratch) = lane.scratch() else { return ActorId::UNKNOWN };
        let (task, room) = (scratch.task_address(), room_for_note(size_of::<TaskNote>() as u64));
        let id = if room == Room::Enough { id } else { process_id(task) };
        let sent = Some(SentEntry::of(id.0)).filter(|_| room != Room::Enough);
        if sent.as_ref().is_some_and(SentEntry::is_sent) {
            return id;
        }
        if room == Room::None {
            return ActorId::UNKNOWN;
        }
        define_cgroup(cgroup_node(task), scratch);
        (scratch.task.actor, scratch.task.coarse) = (id, (room == Room::Little).into());
        if !send_task(&mut scratch.task, task, TaskEvent::CALLED) {
            return ActorId::UNKNOWN;
        }
        sent.into_iter().for_each(SentEntry::mark_sent);
        id
    }
);

global!(
    /// The id that all threads of a process share for as long as they have one program, user and
    /// cgroup.
    fn process_id(task: Address) -> ActorId {
        let born = task.follow(at!(task_leader)).get(at!(task_born));
        let uid = task.follow(at!(task_cred)).get::<u32>(at!(cred_euid));
        let who = u64::from(task.get::<u32>(at!(task_tgid))) << 32 | u64::from(uid);
        ActorId(hash::words([born, who, task.get(at!(task_execs)), cgroup_id(task)]))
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

        // Only the current task's memory can be read, of which a new child has a copy.
        let is_readable = event == TaskEvent::FORKED || task == Typed::current_task().address();
        let is_wanted = on!(cmdline) && is_readable && event.0 <= TaskEvent::EXECED.0;
        let len = if is_wanted { copy_cmdline(note, task.follow(at!(task_mm))) } else { 0 };
        note.cmdline_len = len as u16;
        let len = mask_index::<{ 2 * CMDLINE_MAX }>(len).min(CMDLINE_MAX);
        emit::note(note, size_of::<TaskNote>() - CMDLINE_MAX + len)
    }
);

/// Copies what `/proc/PID/cmdline` would give, and returns its length.
#[inline(always)]
fn copy_cmdline(note: &mut TaskNote, mm: Address) -> u64 {
    let (start, end): (u64, u64) = (mm.get(at!(mm_arg_start)), mm.get(at!(mm_arg_end)));
    if start == 0 || end <= start {
        return 0;
    }
    let len = mask_index::<CMDLINE_MAX>((end - start).min(CMDLINE_MAX as u64) - 1) + 1;
    note.arguments_len = len as u16;
    if User(end - 1).get::<u8>(0).is_none_or(|last| last == 0) {
        return if User(start).copy(&mut note.cmdline[..len]) { len as u64 } else { 0 };
    }
    // A title has taken the place of the last argument's zero, and ends at its own.
    let has_environment = mm.get::<u64>(at!(mm_env_start)) == end;
    let limit = if has_environment { end.max(mm.get(at!(mm_env_end))) } else { end };
    User(start).copy_string(&mut note.cmdline).min(limit - start)
}

/// Sends a cgroup's path. By the time user space could look, a short job's cgroup is gone.
#[inline(always)]
fn define_cgroup(node: Address, scratch: &mut Scratch) -> Option<()> {
    let id: u64 = node.get(at!(node_id));
    let control = maps::control();
    let sent = SentEntry::of(hash::words([id]));
    if node.is_null() || sent.is_sent() {
        return None;
    }
    scratch.len = 0;
    scratch.result = node.0;
    repeat(TEXT_MAX as u32, StepUpCgroups(scratch, Address(control.cgroup_root)));
    let is_beyond = (scratch.walk.top != control.cgroup_root && control.cgroup_root != 0).into();
    // The note goes right before the text, over the end of the path's.
    let note = core::ptr::from_mut(scratch).cast::<u8>();
    let note = note
        .wrapping_add(core::mem::offset_of!(Scratch, text))
        .cast::<CgroupNote>()
        .wrapping_sub(1);
    // SAFETY: that is inside `scratch`, and aligned.
    unsafe { note.write(CgroupNote { kind: NoteKind::CGROUP, is_beyond, id }) };
    emit::note(note, size_of::<CgroupNote>() + mask_index::<TEXT_MAX>(scratch.len))
        .then(|| sent.mark_sent())
}

/// Stops at the root of the host's cgroup namespace, or else at the machine's, and leaves that in `top`.
struct StepUpCgroups<'a>(&'a mut Scratch, Address);

impl Step for StepUpCgroups<'_> {
    #[inline(always)]
    fn step(&mut self, _: u32) -> bool {
        let node = Address(self.0.result);
        let parent = node.follow(at!(node_parent));
        (self.0.result, self.0.walk.top) = (parent.0, node.0);
        !parent.is_null() && node != self.1 && self.0.append(node.follow(at!(node_name)))
    }
}
