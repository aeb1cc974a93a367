//! Which call the current task is in, from its saved registers.

use iortop_abi::{Call, Marks, PathId, Shape, Traits};

use super::aio;
use crate::naming::actor::current_actor;
use crate::naming::argument::{Memory, name_argument};
use crate::naming::file;
use crate::naming::walk::Purpose;
use crate::plumbing::kernel::{Address, Pointer, Typed};
use crate::plumbing::{config, hash};
use crate::programs::enter::begin_otherwise;
use crate::programs::syscall::{counted_row, is_left_out, read_arguments, transfers};
use crate::state::maps;
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};

/// Stays the same during a call. It changes with the next, unless that is a repeat which moves no bytes.
#[inline(always)]
pub fn identity(task: Typed) -> u64 {
    let registers = task.saved_registers();
    let (number, sp) = (registers.get::<u32>(register!(number)), registers.get(register!(sp)));
    hash::fingerprint([number.into(), sp, registers.get(argument_at!(0, 0)), transfers(task)])
}

/// Makes `thread.call` the syscall that the current task is in. Returns whether it counts.
#[inline(always)]
pub fn describe(thread: &mut Thread, lane: Lane) -> bool {
    let task = Typed::current_task();
    let Some(row) = counted_row(task) else { return false };
    let control = maps::control();
    let described = hash::fingerprint([transfers(task), control.generation]);
    thread.phase = Phase::IDLE;
    // The kernel counts each read and write as it returns, so this one has been named already.
    if row.traits.has(Traits::TRANSFERS)
        && has!(task_reads)
        && (thread.call.index, thread.unseen.described) == (row.index, described)
    {
        (thread.call.marks, thread.call.apart) = (Marks::HAS_FLAGS, 0);
        return thread.call.path != PathId::NONE;
    }
    read_arguments(task, task.saved_registers(), &mut thread.args);
    thread.call = Call { index: row.index, fd: -1, ..Call::default() };
    (thread.traits, thread.unseen.described) = (row.traits, described);
    let counts = match row.shape {
        Shape::FD => {
            thread.call.fd = thread.arg(row.fd) as i32;
            !is_left_out(row, thread.arg(row.extra)) && name_open_file(thread, lane)
        }
        Shape::AIO_SUBMIT => aio::read_batch(thread) && name_open_file(thread, lane),
        Shape::AIO_REAP => aio::describe_wait(thread),
        _ => begin_otherwise(thread, &config::copy(row), lane) && finish_name(thread, lane),
    };
    if counts && row.shape == Shape::AIO_SUBMIT {
        aio::note_submission(thread);
    }
    counts
}

global!(
    /// Names the file of `thread.call.fd`. Returns whether it counts.
    fn name_open_file(thread: &mut Thread, lane: Lane) -> bool {
        thread.file = file::of_fd(Typed::current_task(), thread.call.fd);
        let inode = thread.file.follow(at!(file_inode));
        if thread.file.is_null() {
            // A `close` gives up its fd before it does anything that can sleep.
            thread.call.path = if on!(has_path) { PathId::NONE } else { PathId::NO_FILE };
        } else if file::may_count(inode) {
            thread.call.path = file::path_of(thread.file, Purpose::File, lane);
            thread.call.flags = thread.file.get(at!(file_flags));
            thread.call.file_size = inode.get(at!(inode_size));
            thread.call.marks = Marks::HAS_FLAGS;
        }
        if thread.call.path == PathId::NONE {
            return false;
        }
        thread.call.actor = current_actor(thread, lane);
        true
    }
);

global!(
    /// Names the file that full tracing would name at the call's end. Returns whether it counts.
    fn finish_name(thread: &mut Thread, lane: Lane) -> bool {
        let mm: Address = Typed::current_task().address().follow(at!(task_mm));
        if thread.call.path == PathId::DEFERRED {
            thread.call.path = name_argument(thread.opens.0, thread.opens.1, Memory::User, lane);
        } else if thread.traits.has(Traits::EXEC) && mm.get::<u64>(at!(mm_arg_end)) == 0 {
            // The memory that had the name is gone.
            thread.call.path = file::path_of(mm.follow(at!(mm_program)), Purpose::File, lane);
        }
        thread.call.path != PathId::NONE || thread.call.other != PathId::NONE
    }
);
