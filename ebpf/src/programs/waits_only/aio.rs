//! Waits for Linux AIO. Its requests are not seen one by one, so a sleep in `io_getevents` counts on the
//! file of the thread's latest `io_submit` that reached a disk.

use iortop_abi::{BlockerId, Call, CallIndex, Cause, Marks, Reason};

use crate::naming::actor::current_actor;
use crate::plumbing::kernel::{Address, Pointer, Step, Typed, User, repeat};
use crate::programs::aio::{iocb_at, read_iocb};
use crate::state::emit::emit_call;
use crate::state::maps;
use crate::state::scratch::Lane;
use crate::state::thread::Thread;

/// Each bio of a batch looks at this many of its requests.
const LOOKED_AT: u64 = 32;
/// User space forgets a name that is older.
const GENERATIONS: u64 = 2;
/// No ring is so long.
const NO_TAIL: u32 = u32::MAX;

/// The kernel's side of a context of the current task. Its number is the address of its ring, which
/// begins with its index.
#[inline(always)]
fn find_context(number: u64) -> Option<Address> {
    let mm = Typed::current_task().address().follow(at!(task_mm));
    let contexts = mm.follow(at!(mm_aio_contexts)).plus(at!(aio_contexts));
    let context = contexts.slot(User(number).get(0)?).follow(0);
    (has!(aio_tail) && !context.is_null()).then_some(context)
}

/// Each completion moves this on.
#[inline(always)]
fn tail(context: Address) -> u32 {
    context.get(at!(aio_tail))
}

global!(
    /// Gives `thread.call` the kind and the fd of the requests of its `io_submit`; no fd if they have
    /// several. Returns whether they count.
    pub fn read_batch(thread: &mut Thread) -> bool {
        let Some((row, fd, _)) = iocb_at(thread, 0).and_then(read_iocb) else { return false };
        (thread.call.index, thread.call.fd, thread.unseen.idle_tail) = (row.index, fd, NO_TAIL);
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
        let Some(context) = find_context(thread.args[0]) else {
            return;
        };
        let latest = &mut thread.unseen.submission;
        (latest.call, latest.generation) = (thread.call, maps::control().generation);
        (latest.number, latest.context, latest.tail) = (thread.args[0], context, tail(context));
    }
);

global!(
    /// Describes a sleep in `io_getevents`. Returns whether the
    /// thread may have a request to wait for.
    pub fn describe_wait(thread: &mut Thread) -> bool {
        let (control, latest) = (maps::control(), &mut thread.unseen.submission);
        if latest.call.index == CallIndex::NONE
            || latest.number != thread.args[0]
            || control.generation.wrapping_sub(latest.generation) > GENERATIONS
        {
            return false;
        }
        // A program with nothing under way can wait here too, until its timeout or a signal.
        thread.unseen.idle_tail = tail(latest.context);
        if thread.unseen.idle_tail == latest.tail {
            // Nothing has completed since the submission. Each record of this sleep keeps its name alive.
            (thread.unseen.idle_tail, latest.generation) = (NO_TAIL, control.generation);
        }
        thread.call = Call { marks: Marks::HAS_FLAGS, ..latest.call };
        thread.call.actor = current_actor(thread, Lane::SWITCH);
        true
    }
);

#[inline(always)]
pub fn wake(thread: &mut Thread) {
    let call = &mut thread.call;
    if tail(thread.unseen.submission.context) != thread.unseen.idle_tail {
        (call.reason, call.apart) = (Reason::new(Cause::ASYNC, BlockerId::NONE), call.latency());
        emit_call(call);
    }
}
