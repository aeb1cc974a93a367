//! Why a call takes time. A thread in a call is timed whenever it is off the CPU, and each sleep gets
//! a cause. What is left of the call's latency was spent running.

mod sleep;
mod switch;

use iortop_abi::{Cause, Marks, Traits};

pub use self::sleep::{cause_of_sleep, is_in_iowait, note_release, released_at};
pub use self::switch::{moved, switched};
use crate::naming::blocker::{name_blocker, name_function};
use crate::naming::holder::{find_lock_holder, is_realtime, owner_of_mutex, set_holder, writer_of};
use crate::naming::walk::{HASHED, REMOTE};
use crate::plumbing::compiler::mask_index;
use crate::plumbing::kernel::{Address, Pointer, Step, Typed, now, repeat};
use crate::programs::syscall::is_32_bit;
use crate::programs::waits_only;
use crate::state::scope;
use crate::state::thread::Thread;
use crate::state::waits::Waits;

const EAGAIN: i64 = -11;
const EACCES: i64 = -13;

// The flags of `contention_begin`.
const SPINS: u32 = 1;
const READS_OR_WRITES: u32 = 2 | 4;
const REALTIME: u32 = 8;
const PER_CPU: u32 = 16;
const MUTEX: u32 = 32;

/// The state of a task that waits for what, without PREEMPT_RT, would be a spinlock.
const TASK_RTLOCK_WAIT: u32 = 0x1000;

/// The current thread, if it is in a call or a fault.
#[inline(always)]
fn timed_thread() -> Option<&'static mut Thread> {
    let task = Typed::current_task();
    scope::is_in(scope::known_verdict(task)).then(|| Thread::find(task))?.filter(|it| it.is_timed())
}

/// The current task has found one of the kernel's locks taken, and is about to wait for it.
#[inline(always)]
pub fn contended(lock: Address, flags: u32) -> Option<()> {
    // This comes first: a spinlock can be contended anywhere, also within a helper of the probe.
    if flags & SPINS != 0 {
        return None;
    }
    let task = Typed::current_task();
    let thread = scope::is_in(scope::known_verdict(task)).then(|| Thread::find(task))??;
    let holder = if thread.is_timed() {
        thread.waits.open().is_contended = true;
        &mut thread.waits.holder
    } else {
        on!(waits_only).then(|| waits_only::holder_for_next_sleep(task, thread))?
    };
    // Under PREEMPT_RT, the writers of a semaphore queue on a mutex within it.
    let is_realtime_mutex =
        flags == REALTIME && is_realtime() && task.get::<u32>(at!(task_state)) != TASK_RTLOCK_WAIT;
    if flags & MUTEX != 0 || is_realtime_mutex {
        set_holder(holder, owner_of_mutex(lock));
    } else if flags & READS_OR_WRITES != 0 && flags & PER_CPU == 0 {
        set_holder(holder, writer_of(lock));
    }
    Some(())
}

/// The current task begins or ends reclaiming memory for its own allocation.
#[inline(always)]
pub fn set_reclaiming(is_reclaiming: bool) -> Option<()> {
    let (waits, now) = (timed_thread()?.waits.open(), now());
    waits.count_reclaim(now);
    waits.reclaiming_since = if is_reclaiming { now } else { 0 };
    Some(())
}

global!(
    /// Gives the current thread's call, which has ended, the cause that took most of its time. The
    /// others stay in `waits.split`, and add up to `call.apart`.
    pub fn split_time(thread: &mut Thread) {
        let task = Typed::current_task();
        let is_refused =
            thread.traits.has(Traits::LOCKS) && matches!(thread.call.ret, EAGAIN | EACCES);
        if thread.call.marks.has(Marks::UNTIMED) || !is_refused && !thread.waits.is_used {
            return;
        }
        thread.waits.open().settle_delay(task);
        thread.waits.count_reclaim(thread.call.ended);
        if is_refused {
            find_lock_holder(thread, is_32_bit(task));
        }
        let (call, waits) = (&mut thread.call, &mut thread.waits);
        // The kernel waits for a server's pages just as it does for a disk's.
        if call.path.0 & (HASHED | REMOTE) == HASHED | REMOTE {
            let waited = core::mem::take(waits.time(Cause::DISK))
                + core::mem::take(waits.time(Cause::OTHER));
            *waits.time(Cause::REMOTE) += waited;
        }
        if is_refused || *waits.time(Cause::LOCK) != 0 {
            waits.split.lock = name_blocker(&waits.holder, waits.lock_function);
        }
        if *waits.time(Cause::OTHER) != 0 {
            waits.split.other = name_function(waits.other_function);
        }

        let waited = waits.split.times.iter().fold(0, |sum: u64, time| sum.wrapping_add(*time));
        if on!(waits_only) {
            call.began = call.ended.wrapping_sub(waited);
        }
        let (latency, running) =
            (call.latency(), if is_refused { Cause::REFUSED } else { Cause::CPU });
        let Some(ran) = latency.checked_sub(waited) else { return };
        *waits.time(running) = ran;
        waits.cause = running;
        repeat(Cause::ASYNC.0, FindMain(waits));
        let main = waits.cause;
        call.reason = waits.split.reason(main);
        call.apart = latency - core::mem::take(waits.time(main));
    }
);

/// Leaves the cause with the most time in `cause`.
struct FindMain<'a>(&'a mut Waits);

impl Step for FindMain<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let time = self.0.split.times[mask_index::<{ Cause::LIMIT }>(round.into())];
        let main = self.0.cause;
        if time > *self.0.time(main) {
            self.0.cause = Cause(round);
        }
        true
    }
}
