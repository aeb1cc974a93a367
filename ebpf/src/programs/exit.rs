//! Runs at the exit of every syscall on the machine: pairs it with its entry, and emits the call.

use iortop_abi::{Marks, PathId, Row, Shape, Traits};

use crate::naming::actor;
use crate::naming::file::{self, advance_epoch, opened};
use crate::plumbing::config;
use crate::plumbing::kernel::{Pointer, Typed, now};
use crate::programs::syscall::{is_32_bit, read_names, row_of};
use crate::programs::{aio, causes, disk, growth, pairing, stack};
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};
use crate::state::{emit, scope};

const AT_REMOVEDIR: u64 = 0x200;

#[inline(always)]
pub fn exit(registers: Typed, ret: i64) -> Option<()> {
    let task = Typed::current_task();
    let row = row_of(task, registers.get(register!(number)))?;
    if row.traits.has(Traits::MOVES_PATHS) && ret >= 0 {
        paths_moved(task, registers, row);
    }
    if !scope::is_in(scope::known_verdict(task)) || row.shape == Shape::NONE {
        return None;
    }
    let thread = Thread::find(task)?;
    if thread.phase != Phase::CALLING {
        if thread.phase == Phase::ASYNCHRONOUS {
            thread.phase = Phase::IDLE;
            if pairing::is_paired(task, thread, row) {
                aio::finish(thread, row.shape, ret);
            }
        }
        return None;
    }
    thread.call.ended = now();
    thread.phase = Phase::IDLE;
    if !pairing::is_paired(task, thread, row) {
        return None;
    }
    thread.call.ret = ret;
    if row.traits.has(Traits::CHANGES_SPACE) {
        growth::finish(&mut thread.watches, &mut thread.call);
    }
    if row.traits.has(Traits::TRANSFERS) {
        let end = thread.offset.wrapping_add(thread.call.moved());
        let writes = row.traits.has(Traits::WRITES);
        thread.positions.note(thread.call.path, end, writes);
        if writes && ret > 0 {
            thread.call.file_size = thread.call.file_size.max(end);
        }
    } else if is_unfinished(thread, row) && !finish_otherwise(thread, &config::copy(row)) {
        return None;
    }
    if has!(task_disk_read) {
        thread.call.disk = task.get::<u64>(at!(task_disk_read)).wrapping_sub(thread.disk_before);
        if thread.call.disk != 0 {
            disk::mark_if_throttled(&mut thread.call);
        }
    }
    if thread.last_ended != 0 {
        thread.call.gap = thread.call.began.saturating_sub(thread.last_ended);
        thread.call.marks = thread.call.marks.union(Marks::HAS_GAP);
    }
    thread.last_ended = thread.call.ended;
    if thread.waits.is_used || ret < 0 && row.traits.has(Traits::LOCKS) {
        causes::split_time(thread);
    }

    if (-516..=-512).contains(&ret) && ret != -515 {
        thread.phase = Phase::INTERRUPTED;
        return None;
    }
    if on!(stacks) && !is_32_bit(task) {
        if stack::send(registers.address(), thread, Lane::EXIT) {
            return None;
        }
        thread.call.marks = thread.call.marks.union(Marks::UNSAMPLED);
    }
    emit::call_of(task, &thread.call);
    thread.finish_parts();
    Some(())
}

/// Any process can move the files of those in scope, so this runs for all of them.
#[inline(always)]
fn paths_moved(task: Typed, registers: Typed, row: &Row) {
    if row.traits.has(Traits::UNLINKAT) {
        let third: u64 = match is_32_bit(task) {
            true => registers.get(argument_at!(1, 2)),
            false => registers.get(argument_at!(0, 2)),
        };
        if third & AT_REMOVEDIR == 0 {
            return;
        }
    }
    advance_epoch();
}

/// Whether its file or its caller may have yet to be named. Most calls that give a name were named at
/// their entry.
#[inline(always)]
fn is_unfinished(thread: &Thread, row: &Row) -> bool {
    let was_unreadable = [thread.call.path, thread.call.other].contains(&PathId::UNREADABLE);
    row.shape != Shape::FD
        && (row.shape != Shape::NAME || row.traits.has(Traits::EXEC) || was_unreadable)
}

global!(
    /// Finishes a call that is not on one fd. Returns whether it counts.
    fn finish_otherwise(thread: &mut Thread, row: &Row) -> bool {
        let task = Typed::current_task();
        if row.shape == Shape::OPEN && thread.call.ret >= 0 {
            let fd = thread.call.ret as i32;
            opened(&mut thread.call, file::of_fd(task, fd), Lane::EXIT);
        }
        if row.traits.has(Traits::EXEC) {
            if !scope::matches_now(task) {
                return false;
            }
            thread.call.actor = actor::current_actor(thread, Lane::EXIT);
            if thread.call.ret == 0 {
                return true;
            }
        }
        // By now the kernel has brought the string's page into memory.
        if matches!(thread.call.path, PathId::DEFERRED | PathId::UNREADABLE)
            || thread.call.other == PathId::UNREADABLE
        {
            read_names(thread, row, Lane::EXIT);
        }
        row.shape == Shape::COPY || thread.call.path != PathId::NONE
    }
);
