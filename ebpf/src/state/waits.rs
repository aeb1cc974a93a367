//! What a thread has waited for since its call or fault began.

use iortop_abi::{BlockerId, Call, Cause, Split};

use crate::plumbing::compiler::mask_index;
use crate::plumbing::kernel::{Address, Pointer, Step, Typed, repeat};
use crate::state::emit::emit_call;

/// A process by its pid in iortop's namespace and its name. A pid of 0 is nobody.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Holder {
    pub pid: u32,
    pub comm: [u64; 2],
}

#[repr(C)]
pub struct Waits {
    /// Most calls never leave the CPU, and touch nothing but this. Unless it is set, the rest is stale.
    pub is_used: bool,
    /// It has found one of the kernel's sleeping locks taken.
    pub is_contended: bool,
    /// The scheduler has moved it to another CPU during its present or latest sleep.
    pub was_moved: bool,
    /// That of the present or the latest time off the CPU.
    pub cause: Cause,
    /// When it left the CPU, while it is off; else 0.
    pub off_since: u64,
    /// The task's time in run queues when it left.
    pub delay_before: u64,
    /// How much of the latest time off the CPU may yet turn out to have been in a run queue.
    pub unsettled: u64,
    /// Since when it has been running to reclaim memory, or 0.
    pub reclaiming_since: u64,
    /// Where it last slept for `LOCK` and for `OTHER`.
    pub lock_function: Address,
    pub other_function: Address,
    pub holder: Holder,
    /// How far a search for the holder has come.
    pub cursor: Address,
    pub split: Split,
}

impl Waits {
    /// Makes it ready for the first wait of a call.
    #[inline(always)]
    pub fn open(&mut self) -> &mut Self {
        if !self.is_used {
            clear(self);
        }
        self
    }

    #[inline(always)]
    pub fn time(&mut self, cause: Cause) -> &mut u64 {
        &mut self.split.times[mask_index::<{ Cause::LIMIT }>(cause.0.into())]
    }

    /// A sleep ends in a run queue. The kernel counts that time only after the task is back on a CPU,
    /// so it is moved at the task's next event.
    #[inline(always)]
    pub fn settle_delay(&mut self, task: Typed) {
        self.settle_delay_at(task.get(at!(task_run_delay)));
    }

    /// The same, for a task that has been in run queues for `total` in all its life.
    #[inline(always)]
    pub fn settle_delay_at(&mut self, total: u64) {
        let delay = total.wrapping_sub(self.delay_before);
        let (delay, cause) = (delay.min(core::mem::take(&mut self.unsettled)), self.cause);
        *self.time(cause) -= delay;
        *self.time(Cause::RUNQUEUE) += delay;
    }

    /// Counts the time that it has been reclaiming for, if it is.
    #[inline(always)]
    pub fn count_reclaim(&mut self, now: u64) {
        if self.reclaiming_since != 0 {
            *self.time(Cause::RECLAIM) += now.saturating_sub(self.reclaiming_since);
            self.reclaiming_since = now;
        }
    }
}

global!(
    fn clear(waits: &mut Waits) {
        (waits.is_used, waits.is_contended, waits.cause) = (true, false, Cause::CPU);
        (waits.off_since, waits.unsettled, waits.reclaiming_since) = (0, 0, 0);
        (waits.lock_function, waits.other_function) = (Address::NULL, Address::NULL);
        (waits.split.lock, waits.split.other) = (BlockerId::NONE, BlockerId::NONE);
        waits.holder.pid = 0;
        for time in &mut waits.split.times {
            // SAFETY: it is a reference. A plain store would make this a loop over single bytes.
            unsafe { core::ptr::write_volatile(time, 0) };
        }
    }
);

global!(
    /// Emits the parts of a call that has been emitted. They overwrite it.
    pub fn emit_parts(call: &mut Call, split: &Split) {
        repeat(Cause::ASYNC.0, EmitPart(call, split));
    }
);

struct EmitPart<'a>(&'a mut Call, &'a Split);

impl Step for EmitPart<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let time = self.1.times[mask_index::<{ Cause::LIMIT }>(round.into())];
        if time != 0 {
            self.1.make_part(self.0, Cause(round), time);
            emit_call(self.0);
        }
        true
    }
}
