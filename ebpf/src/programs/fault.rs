//! Page faults on mapped files, as calls.
//!
//! A hook at the start of each fault would cost every fault on the machine, and arm64 has none. So a
//! fault is timed from its first sleep, and counts when perf says that it has ended and was major.

use iortop_abi::{BlockerId, Call, Cause, Marks, PathId, Reason, Traits};

use crate::naming::actor::current_actor;
use crate::naming::file;
use crate::naming::walk::Purpose;
use crate::plumbing::hash;
use crate::plumbing::kernel::{Pointer, Typed, UNINTERRUPTIBLE, find_vma, now};
use crate::programs::causes::{is_in_iowait, split_time};
use crate::programs::{stack, syscall};
use crate::state::emit::emit_call;
use crate::state::scope;
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};

/// In place of a syscall's number, in the registers of a task that came into the kernel otherwise.
const NO_SYSCALL: u32 = u32::MAX;

/// Changes when the task has finished a minor fault, or has gone on to another instruction.
#[inline(always)]
fn identity(task: Typed) -> u64 {
    let ip = task.saved_registers().get(register!(ip));
    hash::fingerprint([ip, task.get(at!(task_minor_faults))])
}

#[inline(always)]
fn begin(thread: &mut Thread) {
    let (index, path, actor) = (stored!(fault), thread.mapped, thread.actor);
    thread.call = Call { index, path, actor, began: now(), fd: -1, ..Call::default() };
    (thread.traits, thread.waits.is_used) = (Traits::TRANSFERS, false);
}

/// For a thread that leaves the CPU in `state`, outside any counted call: whether that time is to be
/// kept for a fault. Most that turn out to be something else are never asked for.
#[inline(always)]
pub fn may_be_in_one(task: Typed, thread: &mut Thread, state: u32) -> bool {
    if thread.phase == Phase::FAULTING {
        if thread.fault == identity(task) && (state == 0 || state & UNINTERRUPTIBLE != 0) {
            return true;
        }
        thread.phase = Phase::IDLE;
    }
    if thread.phase != Phase::IDLE || state & UNINTERRUPTIBLE == 0 {
        return false;
    }
    // A syscall that iortop does not count, such as a `send`, can fault on its buffer.
    let number: u32 = task.saved_registers().get(register!(number));
    if number != NO_SYSCALL && !is_in_iowait(task.address()) {
        return false;
    }
    begin(thread);
    (thread.phase, thread.fault) = (Phase::FAULTING, identity(task));
    true
}

/// A major fault of the current task, at `address`, has ended.
#[inline(always)]
pub fn ended(address: u64) -> Option<()> {
    let task = Typed::current_task();
    // Within a counted call, the time is that call's.
    let thread = scope::includes(task).then(|| Thread::find_or_add(task))??;
    if thread.phase == Phase::IDLE
        || thread.phase == Phase::FAULTING && thread.fault != identity(task)
    {
        begin(thread);
    } else if thread.phase != Phase::FAULTING {
        return None;
    }
    (thread.call.ended, thread.phase) = (now(), Phase::IDLE);
    if on!(waits_only) && !thread.waits.is_used {
        return None;
    }
    // The lookup fails while another thread changes the mappings.
    let mapping = find_vma(address);
    if !mapping.is_null() {
        let file = mapping.follow(at!(vma_file));
        thread.call.path = file::path_of_mapped(file, Purpose::File, Lane::FAULT);
        thread.call.file_size = file.follow(at!(file_inode)).get(at!(inode_size));
    }
    if thread.call.path == PathId::NONE {
        return None;
    }
    thread.call.actor = current_actor(thread, Lane::FAULT);
    split_time(thread);
    if on!(stacks) && !syscall::is_32_bit(task) {
        if stack::send(task.saved_registers().address(), thread, Lane::FAULT) {
            return None;
        }
        thread.call.marks = Marks::UNSAMPLED;
    }
    emit_call(&thread.call);
    thread.finish_parts();
    Some(())
}

global!(
    /// A fault that dirtied a page has been paused for that until `now`. It is minor, and so nothing
    /// will tell of its end.
    pub fn paused(thread: &mut Thread, now: u64) {
        thread.phase = Phase::IDLE;
        let call = &mut thread.call;
        (call.ended, call.path) = (now, thread.mapped);
        call.reason = Reason::new(Cause::DIRTY, BlockerId::NONE);
        if call.path != PathId::NONE {
            emit_call(call);
        }
    }
);
