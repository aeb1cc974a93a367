//! What a call that has not returned is waiting for at this moment.

use iortop_abi::{BlockerId, Call, CallIndex, Cause, Reason, Traits};

use crate::naming::blocker::{name_blocker, name_function};
use crate::naming::file;
use crate::naming::holder::{find_awaited_holder, set_holder, writer_of};
use crate::naming::walk::{HASHED, REMOTE};
use crate::plumbing::kernel::{ASLEEP, Address, Pointer, Typed, now};
use crate::programs::causes::{cause_of_sleep, is_in_iowait, released_at};
use crate::programs::syscall;
use crate::state::scratch::Lane;
use crate::state::thread::Thread;

/// User space lists no younger call, and a thread's stack takes microseconds to read.
const LEAST_AGE: u64 = 900_000_000;

/// Sets the reason of `call`, which is a copy of the one that `task` is in.
#[inline(always)]
pub fn explain(task: Typed, thread: &mut Thread, call: &mut Call) -> Option<()> {
    if call.index == CallIndex::NONE || now().wrapping_sub(call.began) < LEAST_AGE {
        return None;
    }
    let is_off = thread.waits.is_used && thread.waits.off_since != 0;
    if task.get::<u32>(at!(task_state)) & ASLEEP == 0 {
        call.reason =
            Reason::new(if is_off { Cause::RUNQUEUE } else { Cause::CPU }, BlockerId::NONE);
        return None;
    }
    // The thread can wake at any moment, and its waits are then its own again. So this works on a copy.
    let probe = &mut Lane::TASK_ITER.scratch()?.waits;
    probe.is_used = false;
    let probe = probe.open();
    let traits = syscall::latest_row(task).map_or(Traits::NONE, |row| row.traits);
    probe.cause = match is_in_iowait(task.address()) {
        true => Cause::DISK,
        false if traits.has(Traits::LOCKS) => Cause::LOCK,
        false => Cause::OTHER,
    };
    if is_off {
        (probe.is_contended, probe.holder) = (thread.waits.is_contended, thread.waits.holder);
        probe.reclaiming_since = thread.waits.reclaiming_since;
    } else if call.fd >= 0 {
        let file = file::of_fd(task, call.fd);
        if traits.has(Traits::LOCKS) {
            find_awaited_holder(probe, file, traits);
        } else {
            let writer = writer_of(file.follow(at!(file_inode)).plus(at!(inode_semaphore)));
            probe.is_contended = !writer.is_null() && writer != task.address();
            set_holder(&mut probe.holder, if probe.is_contended { writer } else { Address::NULL });
        }
    }
    let since = if is_off { thread.waits.off_since } else { call.began };
    let cause = cause_of_sleep(task, probe, Lane::TASK_ITER);
    let is_remote = call.path.0 & (HASHED | REMOTE) == HASHED | REMOTE;
    call.reason = match cause {
        Cause::DISK | Cause::OTHER if is_remote => Reason::new(Cause::REMOTE, BlockerId::NONE),
        Cause::DISK if released_at(task.address(), since) > since => {
            Reason::new(Cause::THROTTLE, BlockerId::NONE)
        }
        Cause::LOCK => Reason::new(cause, name_blocker(&probe.holder, probe.lock_function)),
        Cause::OTHER => Reason::new(cause, name_function(probe.other_function)),
        _ => Reason::new(cause, BlockerId::NONE),
    };
    Some(())
}
