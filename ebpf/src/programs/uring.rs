//! io_uring, from the submission of a request to its completion.

use iortop_abi::{Lost, Marks, NO_ARG, OPCODES, PathId, Request, Row, Shape, Traits};

use crate::naming::actor::current_actor;
use crate::naming::argument::{Memory, name_argument};
use crate::naming::file::{self, advance_epoch, opened};
use crate::plumbing::config::{self, CONFIG};
use crate::plumbing::kernel::{Address, Pointer, Typed};
use crate::plumbing::offset::Offset;
use crate::programs::request::{self, Transfer, count_unseen, set_file, set_transfer};
use crate::state::emit::{self, emit_call};
use crate::state::scope;
use crate::state::scratch::Lane;
use crate::state::thread::Thread;

const REQ_F_FIXED_FILE: u32 = 1;
const REQ_F_CQE_SKIP: u32 = 1 << 6;

#[inline(always)]
fn row_of(request: Address) -> Option<&'static Row> {
    let opcode = request.get::<u8>(at!(request_opcode)).into();
    Some(config::row(&CONFIG.uring, opcode))
        .filter(|row| opcode < OPCODES as u64 && row.shape != Shape::NONE)
}

/// Runs in the submitting thread, or in the process's SQPOLL thread, which shares its files.
#[inline(always)]
pub fn submitted(source: Address) -> Option<()> {
    let task = Typed::current_task();
    if !scope::includes(task) {
        return None;
    }
    count_unseen(request::uring_key(source), Lane::SUBMIT);
    let row = row_of(source)?;
    let Some(thread) = Thread::find_or_add(task) else {
        emit::lose(Lost::NoMemory);
        return None;
    };
    let flags: u32 = source.get(at!(request_flags));
    let actor = current_actor(thread, Lane::SUBMIT);
    let request = &mut Lane::SUBMIT.scratch()?.request;
    *request = Request::default();
    (request.call.index, request.call.actor, request.call.fd) = (row.index, actor, -1);
    request.silent = flags & REQ_F_CQE_SKIP;

    if row.shape == Shape::FD {
        // The request gets its own reference to the file only when it is issued.
        let fd = source.get(if row.fd == NO_ARG { at!(request_fd).value() } else { row.fd.into() });
        // A close gives a registered file as its slot, counted from 1.
        let slot = if row.extra == NO_ARG { 0 } else { source.get::<u32>(u32::from(row.extra)) };
        let file = if slot != 0 {
            registered_file(source, slot - 1)
        } else if flags & REQ_F_FIXED_FILE != 0 {
            registered_file(source, fd as u32)
        } else {
            request.call.fd = fd;
            file::of_fd(task, fd)
        };
        if !set_file(request, file, Lane::SUBMIT) {
            return None;
        }
        if row.traits.has(Traits::TRANSFERS) {
            let transfer = Transfer {
                offset: source.get(at!(transfer_offset)),
                buffer: source.get(at!(transfer_buffer)),
                length: source.get::<u32>(at!(transfer_length)).into(),
            };
            set_transfer(request, &transfer, row.traits, thread, Lane::SUBMIT);
        }
    } else {
        request.call.path = name(source, row.fd, row.name);
        if row.name2 != NO_ARG {
            request.call.other = name(source, row.fd2, row.name2);
        }
        if row.shape == Shape::OPEN {
            request.call.flags = source.get(u32::from(row.extra));
            request.call.marks = Marks::HAS_FLAGS;
        } else if request.call.path == PathId::NONE {
            return None;
        }
    }
    request::begin(request::uring_key(source), request, row.traits);
    Some(())
}

#[inline(always)]
fn name(source: Address, dirfd: u8, filename: u8) -> PathId {
    let filename = source.follow(u32::from(filename));
    let text = if filename.is_null() { 0 } else { filename.get(at!(filename_text)) };
    name_argument(source.get(u32::from(dirfd)), text, Memory::Kernel, Lane::SUBMIT)
}

#[inline(always)]
fn registered_file(source: Address, slot: u32) -> Address {
    let ring = source.follow(at!(request_ring));
    if slot >= ring.get(at!(ring_file_count)) {
        return Address::NULL;
    }
    let entry = ring.follow(at!(ring_files)).slot(slot).follow(0);
    let tagged = if has!(node_file) { entry.follow(at!(node_file)) } else { entry };
    Address(tagged.0 & !7)
}

#[inline(always)]
pub fn completed(source: Address) -> Option<()> {
    // A message from another ring completes with no request.
    if source.is_null() {
        return None;
    }
    let row = row_of(source)?;
    let result: i32 = source.get(at!(request_result));
    if row.traits.has(Traits::MOVES_PATHS) && result >= 0 {
        advance_epoch();
    }
    let request = request::take(request::uring_key(source), Lane::COMPLETE)?;
    request::stop_clock(request, result.into());

    // Paths mean something only to the process itself, which is nearly always what runs here.
    let task = Typed::current_task();
    let is_own = scope::is_in(scope::known_verdict(task));
    let counts = if row.shape == Shape::OPEN && result >= 0 && is_own {
        let file = match source.get::<u32>(at!(open_slot)) {
            0 => file::of_fd(task, result),
            u32::MAX => registered_file(source, result as u32),
            slot => registered_file(source, slot - 1),
        };
        opened(&mut request.call, file, Lane::COMPLETE)
    } else {
        // A request that is linked to an open has a file that did not exist at its submission.
        let file = source.follow(at!(request_file));
        let changed = row.shape == Shape::FD && !file.is_null() && file.0 != request.file;
        if changed && is_own {
            set_file(request, file, Lane::COMPLETE)
        } else {
            request.call.path != PathId::NONE
        }
    };
    if counts {
        emit_call(&request.call);
    }
    Some(())
}
