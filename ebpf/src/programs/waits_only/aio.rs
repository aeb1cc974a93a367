//! Waits for Linux AIO. Its requests are not seen one by one, so a sleep in `io_getevents` counts on the
//! file of the thread's latest `io_submit` that reached a disk.

use iortop_abi::{BlockerId, Call, CallIndex, Cause, Marks, Reason};

use crate::naming::actor::current_actor;
use crate::plumbing::kernel::{Step, Typed, User, now, repeat};
use crate::programs::aio::{iocb_at, read_iocb};
use crate::programs::syscall::is_32_bit;
use crate::state::emit::emit_call;
use crate::state::maps;
use crate::state::scratch::Lane;
use crate::state::thread::Thread;

/// Each bio of a batch looks at this many of its requests.
const LOOKED_AT: u64 = 32;
/// User space forgets a name that is older.
const GENERATIONS: u64 = 2;

/// A context's number is the address of its ring, where this counts the completions.
#[inline(always)]
fn completions(context: u64) -> u32 {
    User(context).get(12).unwrap_or(0)
}

global!(
    /// Gives `thread.call` the kind and the fd of the requests of its `io_submit`; no fd if they have
    /// several. Returns whether they count.
    pub fn read_batch(thread: &mut Thread) -> bool {
        let Some((row, fd, _)) = iocb_at(thread, 0).and_then(read_iocb) else { return false };
        (thread.call.index, thread.call.fd, thread.unseen.deadline) = (row.index, fd, u64::MAX);
        repeat(thread.args[1].min(LOOKED_AT) as u32, CompareFd(thread));
        true
    }
);

struct CompareFd<'a>(&'a mut Thread);

impl Step for CompareFd<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let request = iocb_at(self.0, round.into()).and_then(read_iocb);
        let differs = request.is_some_and(|(_, fd, _)| fd != self.0.call.fd);
        if differs {
            self.0.call.fd = -1;
        }
        !differs
    }
}

global!(
    /// Remembers `thread.call`, which is an `io_submit`.
    pub fn note_submission(thread: &mut Thread) {
        let Some(control) = maps::control() else { return };
        let latest = &mut thread.unseen.submission;
        (latest.call, latest.generation) = (thread.call, control.generation);
        (latest.context, latest.completions) = (thread.args[0], completions(thread.args[0]));
    }
);

global!(
    /// Describes a sleep in `io_getevents(context, least, most, events, timeout)`. Returns whether the
    /// thread may have a request to wait for.
    pub fn describe_wait(thread: &mut Thread) -> bool {
        let (Some(control), latest) = (maps::control(), &mut thread.unseen.submission) else {
            return false;
        };
        let is_pending = latest.completions == completions(thread.args[0]);
        if latest.call.index == CallIndex::NONE
            || latest.context != thread.args[0]
            || control.generation.wrapping_sub(latest.generation) > GENERATIONS
        {
            return false;
        }
        // A program with nothing under way can wait here too, and is then woken by its timeout.
        let timeout = User(thread.args[4]).get::<[u64; 2]>(0);
        thread.unseen.deadline = match timeout {
            Some([seconds, nanos]) if !is_pending && !is_32_bit(Typed::current_task()) => {
                now().saturating_add(seconds.min(1 << 32) * 1_000_000_000).saturating_add(nanos)
            }
            _ => u64::MAX,
        };
        if is_pending {
            // Each record of this sleep keeps the name alive.
            latest.generation = control.generation;
        }
        thread.call = Call { marks: Marks::HAS_FLAGS, ..latest.call };
        thread.call.actor = current_actor(thread, Lane::SWITCH);
        true
    }
);

/// The kernel starts the timer a moment before the thread leaves its CPU.
const TIMER_LEAD: u64 = 50_000;

#[inline(always)]
pub fn wake(thread: &mut Thread) {
    let call = &mut thread.call;
    if call.ended.saturating_add(TIMER_LEAD) < thread.unseen.deadline {
        (call.reason, call.apart) = (Reason::new(Cause::ASYNC, BlockerId::NONE), call.latency());
        emit_call(call);
    }
}
