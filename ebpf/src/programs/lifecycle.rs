//! The lives of threads and processes: birth, exec, signals, exit.

use bytemuck::Zeroable;
use iortop_abi::{CMDLINE_MAX, Lost, NoteKind, TaskEvent, TaskNote, Verdict};

use crate::naming::actor::{send_task, thread_key};
use crate::plumbing::kernel::{Address, Pointer, Typed};
use crate::programs::waits_only;
use crate::state::scratch::Lane;
use crate::state::share::{self, Room};
use crate::state::thread::{Phase, Thread};
use crate::state::{emit, scope};

const SA_RESTART: u64 = 0x1000_0000;
const ERESTARTSYS: i64 = -512;
const ERESTARTNOINTR: i64 = -513;
/// `CLONE_DETACHED`, which the kernel ignores. It marks iortop's processes for file work that may hang.
const OWN_CHILD: u64 = 0x40_0000;

/// Returns whether the note was sent. A process with little room is followed, but not its threads.
#[inline(always)]
fn announce(task: Address, event: TaskEvent, lane: Lane) -> bool {
    let room = share::room_for_note(size_of::<TaskNote>() as u64);
    let has_room =
        room == Room::Enough || room == Room::Little && event != TaskEvent::THREAD_EXITED;
    let is_sent =
        has_room && lane.scratch().is_some_and(|scratch| send_task(&mut scratch.task, task, event));
    if !is_sent {
        emit::lose(Lost::Event);
    }
    is_sent
}

/// `task_newtask`, unlike `sched_process_fork`, also fires for io_uring's threads.
#[inline(always)]
pub fn born(child: Address, clone_flags: u64) {
    let tid: u32 = child.get(at!(task_tid));
    let is_thread = tid != child.get::<u32>(at!(task_tgid));
    let verdict = match scope::verdict(Typed::current_task()) {
        Verdict::UNKNOWN => Verdict::UNKNOWN,
        Verdict::OUT if clone_flags & OWN_CHILD != 0 => Verdict::OUT,
        _ if !on!(has_roots) => scope::judge(child),
        Verdict::IN if is_thread || on!(follow) => Verdict::IN,
        _ => Verdict::OUT,
    };
    *scope::verdict_slot(tid) = verdict;
    if scope::is_in(verdict) && !is_thread {
        announce(child, TaskEvent::FORKED, Lane::BIRTH);
        share::pass_to_child(tid);
    }
}

#[inline(always)]
pub fn execed(old_tid: u32) {
    let task = Typed::current_task();
    // A thread that is not the leader takes over the leader's tid.
    let verdict = match core::mem::take(scope::verdict_slot(old_tid)) {
        // The entry of its exec was skipped.
        Verdict::WAITING => Verdict::IN,
        verdict => verdict,
    };
    *scope::verdict_slot(task.get(at!(task_tid))) = verdict;
    if scope::is_in(verdict) {
        announce(task.address(), TaskEvent::EXECED, Lane::EXEC);
        if on!(waits_only) {
            waits_only::prepare(task);
        }
    }
}

#[inline(always)]
pub fn exited() {
    let task = Typed::current_task();
    let tid = task.get(at!(task_tid));
    if scope::is_in(scope::verdict(task)) {
        let mut thread = Thread::find_or_add(task);
        if let Some(thread) = &mut thread {
            thread.finish_interrupted(false);
        }
        let is_last = if has!(task_signal) && has!(signal_live) {
            task.address().follow(at!(task_signal)).get::<u32>(at!(signal_live)) == 0
        } else {
            tid == task.get::<u32>(at!(task_tgid))
        };
        let event = if is_last { TaskEvent::PROCESS_EXITED } else { TaskEvent::THREAD_EXITED };
        if announce(task.address(), event, Lane::DEATH)
            && let Some(thread) = thread
        {
            thread.phase = Phase::EXITED;
        }
    }
    *scope::verdict_slot(tid) = Verdict::UNKNOWN;
}

/// At its exit a task's CPU time lacks the current slice, which for a short process is all of it.
#[inline(always)]
pub fn freed(task: Typed) {
    if Thread::find(task).is_some_and(|thread| thread.phase == Phase::EXITED) {
        let mut note = TaskNote::zeroed();
        note.kind = NoteKind::TASK;
        note.event = TaskEvent::FREED;
        note.thread = thread_key(task.address());
        note.cpu = task.get(at!(task_runtime));
        emit::note(&note, size_of::<TaskNote>() - CMDLINE_MAX);
    }
}

#[inline(always)]
pub fn signalled_with(action: Address) {
    signalled(action.get(at!(sigaction_handler)), action.get(at!(sigaction_flags)));
}

/// Whether an interrupted call fails or is restarted depends on the handler that is about to run.
#[inline(always)]
pub fn signalled(handler: u64, flags: u64) {
    // 0 and 1 are `SIG_DFL` and `SIG_IGN`.
    if let Some(thread) = Thread::find(Typed::current_task())
        && handler > 1
    {
        let ret = thread.call.ret;
        thread.finish_interrupted(
            !(ret == ERESTARTNOINTR || ret == ERESTARTSYS && flags & SA_RESTART != 0),
        );
    }
}
