//! The lives of threads and processes: birth, exec, signals, exit.

use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;
use bytemuck::Zeroable;
use iortop_abi::{CMDLINE_MAX, NoteKind, TaskEvent, TaskNote, Verdict};

use crate::actor::{send_task, thread_key};
use crate::kernel::{Address, Pointer, Typed};
use crate::scratch::Lane;
use crate::thread::Thread;
use crate::{emit, scope};

const SA_RESTART: u64 = 0x1000_0000;
const ERESTARTSYS: i64 = -512;
const ERESTARTNOINTR: i64 = -513;
/// `CLONE_DETACHED`, which the kernel ignores. It marks iortop's processes for file work that may hang.
const OWN_CHILD: u64 = 0x40_0000;

#[inline(always)]
fn announce(task: Address, event: TaskEvent, lane: Lane) {
    if let Some(scratch) = lane.scratch() {
        send_task(&mut scratch.task, task, event);
    }
}

/// Unlike `sched_process_fork`, this also fires for io_uring's threads.
#[btf_tracepoint(function = "task_newtask")]
pub fn task_born(context: BtfTracePointContext) -> u32 {
    let arguments = Typed::arguments(&context);
    let (child, clone_flags) = (arguments.follow(0), arguments.get::<u64>(8));
    let tid: u32 = child.get(at!(task_tid));
    let is_thread = tid != child.get::<u32>(at!(task_tgid));
    let verdict = match scope::verdict(Typed::current_task()) {
        Verdict::UNKNOWN => Verdict::UNKNOWN,
        Verdict::OUT if clone_flags & OWN_CHILD != 0 => Verdict::OUT,
        _ if !on!(has_roots) => scope::judge(child.address()),
        Verdict::IN if is_thread || on!(follow) => Verdict::IN,
        _ => Verdict::OUT,
    };
    *scope::place(tid) = verdict;
    if scope::is_in(verdict) && !is_thread {
        announce(child.address(), TaskEvent::FORKED, Lane::BIRTH);
    }
    0
}

#[btf_tracepoint(function = "sched_process_exec")]
pub fn task_execed(context: BtfTracePointContext) -> u32 {
    let arguments = Typed::arguments(&context);
    let (task, old_tid) = (arguments.follow(0), arguments.get::<u64>(8) as u32);
    // A thread that is not the leader takes over the leader's tid.
    let verdict = core::mem::take(scope::place(old_tid));
    *scope::place(task.get(at!(task_tid))) = verdict;
    if scope::is_in(verdict) {
        announce(task.address(), TaskEvent::EXECED, Lane::EXEC);
    }
    0
}

#[btf_tracepoint(function = "sched_process_exit")]
pub fn task_exited(context: BtfTracePointContext) -> u32 {
    let task = Typed::arguments(&context).follow(0);
    if scope::is_in(scope::verdict(task)) {
        // The storage also tells `task_freed` that this thread was in scope.
        if let Some(thread) = Thread::find_or_add(task) {
            thread.settle(false);
        }
        let is_last = task.follow(at!(task_signal)).get::<u32>(at!(signal_live)) == 0;
        let event = if is_last { TaskEvent::PROCESS_EXITED } else { TaskEvent::THREAD_EXITED };
        announce(task.address(), event, Lane::DEATH);
    }
    *scope::place(task.get(at!(task_tid))) = Verdict::UNKNOWN;
    0
}

/// At its exit a task's CPU time lacks the current slice, which for a short process is all of it.
#[btf_tracepoint(function = "sched_process_free")]
pub fn task_freed(context: BtfTracePointContext) -> u32 {
    let task = Typed::arguments(&context).follow(0);
    if Thread::find(task).is_some() {
        let mut note = TaskNote::zeroed();
        note.kind = NoteKind::TASK;
        note.event = TaskEvent::FREED;
        note.thread = thread_key(task.address());
        note.cpu = task.get(at!(task_runtime));
        emit::note(&note, size_of::<TaskNote>() - CMDLINE_MAX);
    }
    0
}

/// Whether an interrupted call fails or is restarted depends on the handler that is about to run.
#[btf_tracepoint(function = "signal_deliver")]
pub fn signal_delivered(context: BtfTracePointContext) -> u32 {
    let action = Typed::arguments(&context).follow(16).address();
    // 0 and 1 are `SIG_DFL` and `SIG_IGN`.
    if let Some(thread) = Thread::find(Typed::current_task())
        && action.get::<u64>(at!(sigaction_handler)) > 1
    {
        let restarts = action.get::<u64>(at!(sigaction_flags)) & SA_RESTART != 0;
        let ret = thread.call.ret;
        thread.settle(!(ret == ERESTARTNOINTR || ret == ERESTARTSYS && restarts));
    }
    0
}
