//! Runs at every context switch on the machine, with the run queue locked. So it allocates nothing,
//! and a thread that has no storage yet is passed over.

use iortop_abi::{CallIndex, Cause, Traits};

use super::sleep::{cause_of_sleep, is_in_iowait, released_at};
use crate::naming::holder::find_lock_holder;
use crate::plumbing::kernel::{ASLEEP, Pointer, Typed, now};
use crate::programs::{fault, syscall, waits_only};
use crate::state::scope;
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};
use crate::state::waiter::Waiter;

/// A read or write that waits for I/O for less than this is taken to wait for the disk, without a
/// look at its stack. That look takes microseconds, and the kernel's throttles pause for longer.
/// Any other call may be waiting for a journal, and is spared the look only in a streak.
const SHORT: u64 = 500_000;

#[inline(always)]
pub fn switched(is_preempted: bool, from: Typed, to: Typed) {
    if scope::is_in(scope::known_verdict(from)) {
        left(from, is_preempted);
    }
    if scope::is_in(scope::known_verdict(to)) {
        returned(to);
    }
}

/// `task` is still the current one.
#[inline(always)]
fn left(task: Typed, is_preempted: bool) -> Option<()> {
    let state = if is_preempted { 0 } else { task.get::<u32>(at!(task_state)) };
    if let Some(waiter) = Waiter::of(task.get(at!(task_tid))).filter(|it| it.has_requests())
        && syscall::latest_row(task).is_some_and(|row| row.traits.has(Traits::AWAITS))
    {
        waiter.begin_waiting();
        return None;
    }
    let (thread, now) = if on!(waits_only) {
        waits_only::fall_asleep(task, state)?
    } else {
        let thread = Thread::find(task)?;
        let is_timed = thread.phase == Phase::CALLING || fault::may_be_in_one(task, thread, state);
        (is_timed.then_some(thread)?, now())
    };
    let waits = thread.waits.open();
    waits.settle_delay(task);
    waits.count_reclaim(now);
    (waits.off_since, waits.delay_before) = (now, task.get(at!(task_run_delay)));
    waits.was_moved = false;
    waits.cause = match state {
        0 => Cause::RUNQUEUE,
        _ if is_in_iowait(task.address()) => Cause::DISK,
        _ => Cause::OTHER,
    };
    if waits.cause == Cause::OTHER && thread.traits.has(Traits::LOCKS) {
        waits.cause = Cause::LOCK;
        find_lock_holder(thread, syscall::is_32_bit(task));
    }
    Some(())
}

/// `task` goes to another CPU's queue. From Linux 6.12 it can do so asleep, since a thread stays queued for
/// a moment after it falls asleep. The kernel then counts the rest of the sleep as time in a run queue.
#[inline(always)]
pub fn moved(task: Typed) -> Option<()> {
    // One that is being woken has another state by now.
    let is_asleep = task.get::<u32>(at!(task_state)) & ASLEEP != 0;
    let thread =
        (is_asleep && scope::is_in(scope::known_verdict(task))).then(|| Thread::find(task))??;
    thread.waits.was_moved = true;
    Some(())
}

/// `task` is about to run, and still has the stack in which it slept.
#[inline(always)]
fn returned(task: Typed) -> Option<()> {
    Waiter::of(task.get(at!(task_tid))).into_iter().for_each(Waiter::end_waiting);
    let thread = Thread::find(task)?;
    if on!(waits_only) {
        thread.earlier.index = CallIndex::NONE;
    }
    if !thread.is_timed() || !thread.waits.is_used {
        return None;
    }
    let (mut since, now) = (core::mem::take(&mut thread.waits.off_since), now());
    if since == 0 {
        return None;
    }
    let is_plain = thread.waits.cause == Cause::DISK
        && now.wrapping_sub(since) < SHORT
        && thread.waits.reclaiming_since == 0
        && (thread.traits.has(Traits::TRANSFERS)
            || thread.phase == Phase::CALLING && thread.streak.spares_look());
    if thread.waits.cause != Cause::RUNQUEUE && !is_plain && !thread.traits.has(Traits::AWAITS) {
        thread.waits.cause = cause_of_sleep(task, &mut thread.waits, Lane::SWITCH);
        thread.streak.note(thread.waits.cause);
    }
    let (cause, waits) = (thread.waits.cause, &mut thread.waits);
    if cause == Cause::DISK {
        let released = released_at(task.address(), since).min(now);
        *waits.time(Cause::THROTTLE) += released - since;
        since = released;
    }
    waits.unsettled = if waits.was_moved { 0 } else { now.saturating_sub(since) };
    *waits.time(cause) += now.saturating_sub(since);
    if waits.reclaiming_since != 0 {
        waits.reclaiming_since = now;
    }
    if cause == Cause::DIRTY && thread.phase == Phase::FAULTING {
        fault::paused(thread, now);
    }
    if on!(waits_only) && thread.phase == Phase::CALLING {
        waits_only::wake(task, thread, now);
    }
    Some(())
}
