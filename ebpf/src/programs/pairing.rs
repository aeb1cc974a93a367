//! Whether an exit belongs to the entry that was last seen, on a kernel that may skip either.
//!
//! A run is skipped while another task sits preempted on the same CPU. For that to begin after a
//! thread's entry and be over at a later exit, the thread must have left its CPU in between. Only
//! then is the call looked at again.

use iortop_abi::{Lost, Marks, NO_ARG, PathId, Row, Shape, Traits};

use crate::naming::argument::{Memory, copy_argument};
use crate::naming::file;
use crate::plumbing::config;
use crate::plumbing::kernel::{Pointer, Typed};
use crate::programs::syscall::{self, transfers};
use crate::state::emit;
use crate::state::scratch::Lane;
use crate::state::thread::{Entry, Thread};

#[inline(always)]
fn switches(task: Typed) -> u64 {
    task.get::<u64>(at!(task_sleeps)).wrapping_add(task.get(at!(task_preemptions)))
}

#[inline(always)]
pub fn note_entry(task: Typed, thread: &mut Thread, row: &Row) {
    let has_name = row.shape == Shape::NAME;
    let name = if has_name { hash_name(thread.arg(row.name), Lane::ENTER) } else { 0 };
    thread.entry = Entry { switches: switches(task), transfers: transfers(task), name };
}

global!(
    fn hash_name(name: u64, lane: Lane) -> u64 {
        let Some(scratch) = lane.scratch() else { return 0 };
        if copy_argument(scratch, name, Memory::User) { scratch.hash_text(1) } else { 0 }
    }
);

/// Whether the call that returns can count as the thread's `call`. What is in doubt is taken off it.
#[inline(always)]
pub fn is_paired(task: Typed, thread: &mut Thread, row: &Row) -> bool {
    // A successful exec returns as the `execve` of the new program's ABI, with new registers.
    if row.traits.has(Traits::EXEC) {
        return thread.traits.has(Traits::EXEC);
    }
    if thread.call.index != row.index {
        return false;
    }
    !on!(may_skip)
        || has!(task_sleeps) && thread.entry.switches == switches(task)
        || compare(thread, &config::copy(row))
}

global!(
    fn compare(thread: &mut Thread, row: &Row) -> bool {
        let (task, mut args) = (Typed::current_task(), [0; 8]);
        syscall::read_arguments(task, task.saved_registers(), &mut args);
        let positions = 0..usize::from(NO_ARG);
        if positions.fold(0, |differences, at| differences | args[at] ^ thread.args[at]) != 0 {
            emit::lose(Lost::Unpaired);
            return false;
        }
        // A loop repeats a call with the same arguments, while they come to mean other files.
        let counted = transfers(task).wrapping_sub(thread.entry.transfers);
        if row.traits.has(Traits::TRANSFERS) && has!(task_reads) {
            if counted <= 1 {
                return true;
            }
            thread.call.marks = thread.call.marks.union(Marks::UNTIMED);
        }
        let is_elsewhere = if row.shape == Shape::FD {
            let file = file::of_fd(task, thread.call.fd);
            !row.traits.has(Traits::CLOSES) && !file.is_null() && file != thread.file
        } else {
            let name = thread.entry.name;
            name != 0 && name != hash_name(thread.arg(row.name), Lane::EXIT)
        };
        if is_elsewhere {
            thread.call.path = PathId::UNNAMED;
            thread.call.marks = thread.call.marks.union(Marks::UNTIMED);
        }
        true
    }
);
