//! What a syscall is and which arguments it has, whatever its ABI.

use iortop_abi::{NO_ARG, PathId, Row, SYSCALLS, Shape, Traits};

use crate::naming::argument::{Memory, name_argument};
use crate::naming::file::{self, ANY_MAPPING, AT_FDCWD};
use crate::plumbing::config::{self, CONFIG};
use crate::plumbing::kernel::{Pointer, Typed};
use crate::state::scratch::Lane;
use crate::state::thread::Thread;

const MAP_ANONYMOUS: u64 = 0x20;

#[inline(always)]
pub fn is_32_bit(task: Typed) -> bool {
    task.get::<u32>(register!(compat_word)) & setting!(registers.compat_bit) != 0
}

#[inline(always)]
pub fn row_of(task: Typed, number: u32) -> Option<&'static Row> {
    let table = if is_32_bit(task) { SYSCALLS as u64 } else { 0 };
    (number < SYSCALLS as u32).then(|| config::row(&CONFIG.syscalls, table + u64::from(number)))
}

/// The row of the syscall that a task is in or has made last. In a fault it has none.
#[inline(always)]
pub fn latest_row(task: Typed) -> Option<&'static Row> {
    row_of(task, task.saved_registers().get(register!(number)))
}

/// The same, if it is of a kind that counts.
#[inline(always)]
pub fn counted_row(task: Typed) -> Option<&'static Row> {
    latest_row(task).filter(|row| row.shape != Shape::NONE)
}

/// The kernel's own count of the task's reads and writes.
#[inline(always)]
pub fn transfers(task: Typed) -> u64 {
    task.get::<u64>(at!(task_reads)).wrapping_add(task.get(at!(task_writes)))
}

#[inline(always)]
pub fn read_arguments(task: Typed, registers: Typed, args: &mut [u64; 8]) {
    // Each offset must be a constant to the verifier, so the two ABIs cannot share these loads.
    macro_rules! read {
        ($abi:literal, $width:ty: $($arg:literal)*) => {{
            $(args[$arg] = registers.get::<$width>(argument_at!($abi, $arg)).into();)*
        }};
    }
    if is_32_bit(task) {
        read!(1, u32: 0 1 2 3 4 5);
    } else {
        read!(0, u64: 0 1 2 3 4 5);
    }
    args[NO_ARG as usize] = AT_FDCWD as u64;
}

/// Whether it maps no file, or is an `fcntl` that has nothing to do with locks.
#[inline(always)]
pub fn is_left_out(row: &Row, extra: u64) -> bool {
    row.traits.has(Traits::MMAP) && extra & MAP_ANONYMOUS != 0
        || row.traits.has(Traits::FCNTL) && !is_lock_command(extra as u32)
}

/// `F_GETLK`, `F_SETLK` and `F_SETLKW`; their 64-bit forms; and their `F_OFD_` forms.
#[inline(always)]
fn is_lock_command(command: u32) -> bool {
    const COMMANDS: u64 = 7 << 5 | 7 << 12 | 7 << 36;
    command < 64 && COMMANDS >> command & 1 != 0
}

/// Names the files that a call gives as strings. Returns whether any of them counts.
#[inline(always)]
pub fn read_names(thread: &mut Thread, row: &Row, lane: Lane) -> bool {
    if row.name != NO_ARG {
        let dirfd = thread.arg(row.fd) as i32;
        thread.call.path = name_argument(dirfd, thread.arg(row.name), Memory::User, lane);
    }
    if row.name2 != NO_ARG {
        let dirfd = thread.arg(row.fd2) as i32;
        thread.call.other = name_argument(dirfd, thread.arg(row.name2), Memory::User, lane);
    }
    thread.call.path != PathId::NONE
}

/// The pages that the current call may dirty.
#[inline(always)]
pub fn mapping_of_call(thread: &Thread) -> u64 {
    if thread.file.is_null() {
        ANY_MAPPING
    } else {
        file::mapping_of(thread.file, thread.call.path)
    }
}
