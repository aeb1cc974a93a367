//! Calls that were already blocked when the probe came. People start iortop because something hangs.
//!
//! They show as in flight, with the capture's start for their own, and never count: their latency is
//! not known.

use iortop_abi::{Call, CallIndex, Marks, NO_ARG, PathId, Row, Shape};

use crate::naming::actor;
use crate::naming::argument::{Memory, copy_argument, define_argument};
use crate::naming::file::{self, AT_FDCWD};
use crate::naming::walk::{Purpose, walk_path};
use crate::plumbing::compiler::mask_index;
use crate::plumbing::kernel::{ASLEEP, Address, Location, Pointer, Typed};
use crate::programs::syscall;
use crate::state::scratch::Lane;
use crate::state::thread::Thread;
use crate::state::{maps, scope};

/// The row of the syscall in which another task sleeps.
#[inline(always)]
fn sleeps_in(task: Typed) -> Option<&'static Row> {
    syscall::counted_row(task).filter(|_| task.get::<u32>(at!(task_state)) & ASLEEP != 0)
}

/// Whether the task is still in the call that [`adopt`] found.
#[inline(always)]
pub fn is_unfinished(task: Typed, thread: &Thread) -> bool {
    thread.call.index == CallIndex::NONE
        && sleeps_in(task).is_some_and(|row| row.index == thread.earlier.index)
}

/// Notes the call in which `task` sleeps, if it counts and the probe has not seen it begin.
#[inline(always)]
pub fn adopt(task: Typed) -> Option<()> {
    let row = sleeps_in(task)?;
    if Thread::find(task).is_some() || !scope::matches_now(task) {
        return None;
    }
    let (scratch, control) = (Lane::TASK_ITER.scratch()?, maps::control());
    let args = scratch.pending.first_chunk_mut()?;
    syscall::read_arguments(task, task.saved_registers(), args);
    let arg = |position: u8| args[mask_index::<8>(position.into())];

    let call = &mut scratch.request.call;
    *call = Call { index: row.index, began: control.start, fd: -1, ..Call::default() };
    call.path = match row.shape {
        Shape::FD | Shape::COPY if !syscall::is_left_out(row, arg(row.extra)) => {
            call.fd = arg(row.fd) as i32;
            let file = file::of_fd(task, call.fd);
            call.flags = file.get(at!(file_flags));
            call.marks = Marks::HAS_FLAGS;
            path_at_place(file.plus(at!(file_path)), Purpose::File)
        }
        Shape::NAME | Shape::OPEN if row.name != NO_ARG => {
            named(task, arg(row.fd) as i32, arg(row.name))
        }
        Shape::BARE => PathId::NO_FILE,
        _ => PathId::NONE,
    };
    if call.path == PathId::NONE {
        return None;
    }
    call.actor = actor::define_actor(actor::id_of(task), Lane::TASK_ITER);
    Thread::find_or_add(task)?.earlier = *call;
    Some(())
}

/// The id of the name that another task has given to its call.
#[inline(always)]
pub fn named(task: Typed, dirfd: i32, name: u64) -> PathId {
    let start = if dirfd == AT_FDCWD {
        task.follow(at!(task_fs)).address().plus(at!(fs_pwd))
    } else {
        file::of_fd(task, dirfd).plus(at!(file_path))
    };
    looked_up(task.address(), start, name != 0)
}

global!(
    /// The id of the `struct path` at `place`.
    fn path_at_place(place: Address, purpose: Purpose) -> PathId {
        let Location { mount, dentry } = Location::read(place, 0);
        if dentry.is_null() {
            return PathId::NONE;
        }
        walk_path(mount, dentry, purpose, Lane::TASK_ITER, false)
    }
);

global!(
    /// Another process's memory cannot be read from here. But for as long as a task is looking a
    /// name up or opening it, the kernel has a copy.
    fn looked_up(task: Address, start: Address, has_name: bool) -> PathId {
        if !has_name {
            return path_at_place(start, Purpose::File);
        }
        let filename = task.follow(at!(task_lookup)).follow(at!(lookup_name));
        let name = filename.follow(at!(filename_text));
        if name.is_null() {
            return PathId::UNREADABLE;
        }
        let is_absolute = name.get::<u8>(0) == b'/';
        let start = if is_absolute { task.follow(at!(task_fs)).plus(at!(fs_root)) } else { start };
        let base = path_at_place(start, Purpose::Base);
        let Some(scratch) = Lane::TASK_ITER.scratch() else { return PathId::UNNAMED };
        if !copy_argument(scratch, name.0, Memory::Kernel) {
            return PathId::UNREADABLE;
        }
        define_argument(scratch, base)
    }
);
