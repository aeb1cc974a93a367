//! `--waits-only`: nothing runs at a syscall. A thread that goes to sleep is still the current task,
//! so its saved registers tell which call it is in. Each sleep is a record of its own.

mod aio;
mod call;
pub mod disk;

use iortop_abi::{Cause, Lost, Marks, PathId, Traits};

pub use self::call::describe;
use crate::plumbing::kernel::{
    ASLEEP, PF_EXITING, PF_IO_WORKER, PF_SIGNALED, Pointer, Typed, UNINTERRUPTIBLE, now,
};
use crate::programs::causes::split_time;
use crate::programs::{fault, syscall};
use crate::state::emit::{self, emit_call};
use crate::state::scope;
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};
use crate::state::waits::Holder;

/// Gives a task its storage, which cannot be allocated while it is being put to sleep.
#[inline(always)]
pub fn prepare(task: Typed) -> Option<()> {
    let thread = Thread::find_or_add(task).filter(|thread| !thread.unseen.is_prepared)?;
    disk::skip_fetched(task, thread);
    thread.unseen.is_prepared = true;
    Some(())
}

/// The current task has made `child`.
#[inline(always)]
pub fn born(child: Typed) -> Option<()> {
    let parent = Typed::current_task();
    scope::is_in(scope::verdict(parent)).then(|| prepare(parent))?;
    prepare(child)
}

/// The thread of the current task, which leaves the CPU in `state`, if that sleep is to be timed; and
/// the time. That is read before the file is named, since what it waits for is under way meanwhile.
#[inline(always)]
pub fn fall_asleep(task: Typed, state: u32) -> Option<(&'static mut Thread, u64)> {
    // The registers of these tasks are left over from a call that they are not in.
    const ELSEWHERE: u32 = PF_IO_WORKER | PF_EXITING | PF_SIGNALED;
    if state & ASLEEP == 0 || task.get::<u32>(at!(task_flags)) & ELSEWHERE != 0 {
        return None;
    }
    let is_in_call = syscall::counted_row(task).is_some();
    if !is_in_call && state & UNINTERRUPTIBLE == 0 {
        return None;
    }
    let Some(thread) = Thread::find(task) else {
        if is_in_call {
            emit::lose(Lost::NoMemory);
        }
        return None;
    };
    let since = now();
    if !is_in_call || !scope::matches_now(task) || !describe(thread, Lane::SWITCH) {
        disk::skip_fetched(task, thread);
        return fault::may_be_in_one(task, thread, state).then_some((thread, since));
    }
    disk::charge_fetched(thread, Marks(0), Lane::SWITCH);
    (thread.phase, thread.waits.is_used, thread.call.began) = (Phase::CALLING, false, since);
    let waits = thread.waits.open();
    if thread.unseen.contended_in == call::identity(task) && !thread.traits.has(Traits::LOCKS) {
        (waits.is_contended, waits.holder) = (true, thread.unseen.holder);
    }
    Some((thread, since))
}

/// Where to note who holds the lock that the current task is about to sleep for.
#[inline(always)]
pub fn holder_for_next_sleep(task: Typed, thread: &mut Thread) -> &mut Holder {
    (thread.unseen.contended_in, thread.unseen.holder.pid) = (call::identity(task), 0);
    &mut thread.unseen.holder
}

/// Emits the sleep of `task`, which gets a CPU again at `now`.
#[inline(always)]
pub fn wake(task: Typed, thread: &mut Thread, now: u64) {
    (thread.phase, thread.call.ended) = (Phase::IDLE, now);
    if thread.traits.has(Traits::AWAITS) {
        return aio::wake(thread);
    }
    // The kernel has not yet counted its last stretch in a run queue.
    let cpu = task.address().follow(at!(task_queue)).follow(at!(queue_cpu));
    let pending = match task.get::<u64>(at!(task_queued_at)) {
        0 => 0,
        queued_at => cpu.get::<u64>(at!(cpu_clock)).saturating_sub(queued_at),
    };
    let counted: u64 = task.get(at!(task_run_delay));
    thread.waits.settle_delay_at(counted.wrapping_add(pending));
    // With no file to tell, only the cause shows that it was storage and not a socket.
    if thread.call.path == PathId::NO_FILE && thread.waits.cause == Cause::OTHER && !on!(all) {
        return;
    }
    split_time(thread);
    emit_call(&thread.call);
    thread.finish_parts();
}
