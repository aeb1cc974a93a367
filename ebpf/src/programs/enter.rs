//! Runs at the entry of every syscall on the machine: is it in scope, and which file does it mean?

use iortop_abi::{Call, Lost, Marks, NO_ARG, PathId, Row, Shape, Traits, Verdict};

use crate::naming::walk::Purpose;
use crate::naming::{actor, file};
use crate::plumbing::config;
use crate::plumbing::kernel::{Address, Pointer, Typed, User, find_vma, now};
use crate::programs::syscall::{is_32_bit, is_left_out, read_arguments, read_names, row_of};
use crate::programs::{aio, growth, pairing};
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};
use crate::state::{emit, scope};

const O_APPEND: u32 = 0o2000;
const RWF_APPEND: u64 = 0x10;
const RWF_NOAPPEND: u64 = 0x20;

#[inline(always)]
pub fn enter(registers: Typed, number: u64) -> Option<()> {
    let task = Typed::current_task();
    let verdict = scope::first_verdict(task);
    if verdict.0 <= Verdict::OUT.0 {
        return None;
    }
    let row = row_of(task, number as u32).filter(|row| row.shape != Shape::NONE)?;
    if verdict == Verdict::WAITING {
        if !row.traits.has(Traits::EXEC) && !scope::command_has_begun(task) {
            return None;
        }
        *scope::verdict_slot(task.get(at!(task_tid))) = Verdict::IN;
    }
    // An exec is judged when it returns, under the name that it gives.
    if !scope::matches_now(task) && !row.traits.has(Traits::EXEC) {
        return None;
    }
    if row.shape == Shape::FD && is_on_no_storage(task, registers, row) {
        return None;
    }
    let Some(thread) = Thread::find_or_add(task) else {
        emit::lose(Lost::NoMemory);
        return None;
    };
    thread.finish_interrupted(false);
    thread.phase = Phase::IDLE;
    read_arguments(task, registers, &mut thread.args);
    thread.call = Call { index: row.index, fd: -1, ..Call::default() };
    thread.traits = row.traits;
    thread.waits.is_used = false;
    if on!(may_skip) {
        pairing::note_entry(task, thread, row);
    }

    if row.shape == Shape::FD {
        begin_on_fd(task, thread, row)?;
    } else if matches!(row.shape, Shape::AIO_SUBMIT | Shape::AIO_REAP) {
        thread.phase = Phase::ASYNCHRONOUS;
        if row.shape == Shape::AIO_SUBMIT {
            aio::submit(thread);
        }
        return None;
    } else if !begin_otherwise(thread, &config::copy(row), Lane::ENTER) {
        return None;
    }
    if row.traits.has(Traits::CHANGES_SPACE) {
        growth::begin_growth(&mut thread.watches, &mut thread.call, row.traits, thread.file);
    }
    if has!(task_disk_read) {
        thread.disk_before = task.get(at!(task_disk_read));
    }
    thread.call.began = now();
    thread.phase = Phase::CALLING;
    Some(())
}

/// Whether the call is on a socket, a pipe or the like. Those can be most of a machine's calls, and so
/// leave before anything is stored.
#[inline(always)]
fn is_on_no_storage(task: Typed, registers: Typed, row: &Row) -> bool {
    // Without a cast, this would add three calls of a helper to each call on a file.
    if row.fd != 0 || is_32_bit(task) || !on!(file_slot_type) {
        return false;
    }
    let slot = file::slot_of_fd(task, registers.get::<u64>(argument_at!(0, 0)) as i32);
    let file = slot.cast(setting!(file_slot_type)).follow(0);
    !file.address().is_null() && !file::may_count(file.follow(at!(file_inode)))
}

/// The hot path: a call on an open file.
#[inline(always)]
fn begin_on_fd(task: Typed, thread: &mut Thread, row: &Row) -> Option<()> {
    if is_left_out(row, thread.arg(row.extra)) {
        return None;
    }
    thread.call.fd = thread.arg(row.fd) as i32;
    let slot = file::slot_of_fd(task, thread.call.fd);
    match setting!(file_slot_type) {
        0 => begin_on_file(task, thread, row, slot.follow(0)),
        type_id => begin_on_file(task, thread, row, slot.cast(type_id).follow(0)),
    }
}

#[inline(always)]
fn begin_on_file(task: Typed, thread: &mut Thread, row: &Row, file: impl Pointer) -> Option<()> {
    thread.file = file.address();
    if thread.file.is_null() {
        thread.call.actor = actor::current_actor(thread, Lane::ENTER);
        thread.call.path = PathId::NO_FILE;
        return (!on!(has_path)).then_some(());
    }
    let inode = file.follow(at!(file_inode));
    if !file::may_count(inode) {
        return None;
    }
    thread.call.actor = actor::identify(task, thread, Lane::ENTER);
    let path = file::path_id(task, file, Lane::ENTER);
    if path == PathId::NONE {
        return None;
    }
    thread.call.path = path;
    thread.call.flags = file.get(at!(file_flags));
    thread.call.file_size = inode.get(at!(inode_size));
    thread.call.marks = Marks::HAS_FLAGS;

    if row.traits.has(Traits::TRANSFERS) {
        let (writes, size) = (row.traits.has(Traits::WRITES), thread.call.file_size);
        let appends = writes && appends(thread, row);
        let (offset, first) = match offset_argument(task, thread, row) {
            _ if appends => (size, 0),
            offset @ 0.. => (offset as u64, 0),
            _ => {
                let position = file.get(at!(file_position));
                (position, position)
            }
        };
        thread.offset = offset;
        let follows = |start| offset == first || offset == start;
        let begins_in_order = || follows(if writes { size } else { file.get(at!(file_last_read)) });
        if appends
            || thread.positions.continues(path, offset, writes).unwrap_or_else(begins_in_order)
        {
            thread.call.marks = Marks::HAS_FLAGS.union(Marks::SEQUENTIAL);
        }
    }
    Some(())
}

/// Whether a write goes to the end of its file, whatever its offset.
#[inline(always)]
fn appends(thread: &Thread, row: &Row) -> bool {
    let flags = if row.traits.has(Traits::RW_FLAGS) { thread.args[5] } else { 0 };
    flags & RWF_APPEND != 0 || thread.call.flags & O_APPEND != 0 && flags & RWF_NOAPPEND == 0
}

/// Negative for a call that takes no offset, and for the -1 that `preadv2` takes in place of one.
#[inline(always)]
fn offset_argument(task: Typed, thread: &Thread, row: &Row) -> i64 {
    let low = thread.arg(row.extra) as i64;
    // A 32-bit call gives the upper half in the next argument.
    if low >= 0 && is_32_bit(task) { low | (thread.arg(row.extra + 1) << 32) as i64 } else { low }
}

global!(
    /// Begins a call of any other shape. Returns whether it counts.
    pub fn begin_otherwise(thread: &mut Thread, row: &Row, lane: Lane) -> bool {
        let task = Typed::current_task();
        thread.file = Address::NULL;
        thread.call.actor = actor::current_actor(thread, lane);
        match row.shape {
            Shape::NAME => read_names(thread, row, lane),
            Shape::OPEN => {
                let extra = thread.arg(row.extra);
                let flags = if row.traits.has(Traits::OPEN_HOW) {
                    User(extra).get::<u32>(0)
                } else {
                    (row.extra != NO_ARG).then_some(extra as u32)
                };
                if let Some(flags) = flags {
                    thread.call.flags = flags;
                    thread.call.marks = Marks::HAS_FLAGS;
                }
                // Most opens succeed and take their file's path, so the name is read only if needed.
                let has_name = row.name != NO_ARG;
                thread.call.path = if has_name { PathId::DEFERRED } else { PathId::NO_FILE };
                thread.opens = (thread.arg(row.fd) as i32, thread.arg(row.name));
                true
            }
            Shape::COPY => {
                let (to, from) = (thread.arg(row.fd) as i32, thread.arg(row.fd2) as i32);
                let (target, source) = (file::of_fd(task, to), file::of_fd(task, from));
                thread.call.path = file::path_of(target, Purpose::File, lane);
                thread.call.other = file::path_of(source, Purpose::File, lane);
                let (fd, file) =
                    if thread.call.path == PathId::NONE { (from, source) } else { (to, target) };
                thread.file = file;
                thread.call.fd = fd;
                thread.call.flags = file.get(at!(file_flags));
                thread.call.marks = Marks::HAS_FLAGS;
                thread.call.path != PathId::NONE || thread.call.other != PathId::NONE
            }
            Shape::ADDRESS => {
                let file = find_vma(thread.args[0]).follow(at!(vma_file));
                thread.call.path = file::path_of_mapped(file, Purpose::File, lane);
                thread.call.path != PathId::NONE
            }
            _ => {
                thread.call.path = PathId::NO_FILE;
                !on!(has_path)
            }
        }
    }
);
