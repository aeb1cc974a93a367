//! What io_uring and AIO share: a request waits in a table from its submission to its completion.

use iortop_abi::{BlockerId, Cause, Marks, PathId, Reason, Request, RequestKey, Traits};

use crate::naming::file;
use crate::naming::walk::Purpose;
use crate::plumbing::kernel::{Address, Pointer, Step, Typed, User, now, repeat};
use crate::programs::growth;
use crate::state::emit::emit_call;
use crate::state::maps::{self, REQUESTS};
use crate::state::scratch::{Lane, Scratch};
use crate::state::share::{Share, hold_request, release_request};
use crate::state::thread::Thread;
use crate::state::waiter::Waiter;

const IOV_MAX: u64 = 1024;

global!(
    /// Names the request's open file. Returns whether it counts.
    pub fn set_file(request: &mut Request, file: Address, lane: Lane) -> bool {
        request.file = file.0;
        if file.is_null() {
            request.call.path = PathId::NO_FILE;
            return !on!(has_path);
        }
        let inode = file.follow(at!(file_inode));
        if !file::may_count(inode) {
            return false;
        }
        request.call.path = file::path_of(file, Purpose::File, lane);
        request.call.flags = file.get(at!(file_flags));
        request.call.file_size = inode.get(at!(inode_size));
        request.call.marks = request.call.marks.union(Marks::HAS_FLAGS);
        request.mapping = file::mapping_of(file, request.call.path);
        request.call.path != PathId::NONE
    }
);

/// Where a read or write goes, and its buffer or array of `iovec`.
#[repr(C)]
pub struct Transfer {
    pub offset: u64,
    pub buffer: u64,
    pub length: u64,
}

global!(
    /// Notes how much a request asks for, and claims the pages that it will fetch or dirty.
    pub fn set_transfer(
        request: &mut Request,
        transfer: &Transfer,
        traits: Traits,
        thread: &mut Thread,
        lane: Lane,
    ) {
        let Some(scratch) = lane.scratch() else { return };
        let control = maps::control();
        scratch.result = transfer.length;
        if traits.has(Traits::VECTORED) {
            scratch.result = 0;
            repeat(transfer.length.min(IOV_MAX) as u32, SumVectors(scratch, User(transfer.buffer)));
        }
        let call = &mut request.call;
        call.ret = scratch.result as i64;
        let (offset, writes) = (transfer.offset, traits.has(Traits::WRITES));
        let is_first_in_order = offset == 0 || writes && offset == call.file_size;
        let continues = thread.positions.continues(call.path, offset, writes);
        if offset == u64::MAX || continues.unwrap_or(is_first_in_order) {
            call.marks = call.marks.union(Marks::SEQUENTIAL);
        }
        thread.positions.note(call.path, offset.wrapping_add(scratch.result), writes);
        thread.add_claim(request, control.generation as u32);
    }
);

struct SumVectors<'a>(&'a mut Scratch, User);

impl Step for SumVectors<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let length = self.1.get::<u64>(u64::from(round) * 16 + 8).unwrap_or(0);
        self.0.result = self.0.result.wrapping_add(length);
        true
    }
}

/// Starts the clock. A request that gets no place in the table counts at once, for what it asks.
#[expect(clippy::needless_borrows_for_generic_args, reason = "a copy would take stack")]
#[inline(always)]
pub fn begin(key: RequestKey, request: &mut Request, traits: Traits) {
    if traits.has(Traits::CHANGES_SPACE) && !on!(waits_only) {
        growth::begin_growth(
            &mut request.watches,
            &mut request.call,
            traits,
            Address(request.file),
        );
    }
    request.call.began = now();
    request.call.ended = request.call.began;
    request.call.marks = request.call.marks.union(Marks::UNTIMED);
    request.call.reason = Reason::new(Cause::ASYNC, BlockerId::NONE);
    request.share = Share::own_slot();
    if request.silent == 0 {
        Waiter::join(Typed::current_task().get(at!(task_tid)), request);
    }
    if !hold_request(request.share) || REQUESTS.insert(key, &*request, 0).is_err() {
        release(request);
        request.call.marks = request.call.marks.union(Marks::TURNED_AWAY);
        emit_call(&request.call);
    }
}

/// Moves a request from the table to the lane's scratch. User space sweeps the table too, and
/// whoever deletes a request counts it.
#[inline(always)]
pub fn take(key: RequestKey, lane: Lane) -> Option<&'static mut Request> {
    let found = maps::value(REQUESTS.get_ptr_mut(key))?;
    let request = &mut lane.scratch()?.request;
    // SAFETY: they are in different maps. An assignment would go through the stack.
    unsafe { core::ptr::copy_nonoverlapping(found, request, 1) };
    remove(key, request).then_some(request)
}

/// Returns whether the request was still there.
#[inline(always)]
pub fn remove(key: RequestKey, request: &Request) -> bool {
    REQUESTS.remove(key).inspect(|()| release(request)).is_ok()
}

global!(
    fn release(request: &Request) {
        release_request(request.share);
        Waiter::of(request.waiter).into_iter().for_each(Waiter::leave);
    }
);

/// A key is being used again, so the request that had it has ended unseen.
#[inline(always)]
pub fn count_unseen(key: RequestKey, lane: Lane) {
    if let Some(request) = take(key, lane) {
        emit_call(&request.call);
    }
}

#[inline(always)]
pub fn stop_clock(request: &mut Request, result: i64) {
    request.call.ended = now();
    request.call.ret = result;
    request.call.apart = Waiter::share_of(request).min(request.call.latency());
    request.call.marks.0 &= !Marks::UNTIMED.0;
    if !on!(waits_only) {
        growth::finish(&mut request.watches, &mut request.call);
    }
    if on!(waits_only) {
        request.call.began = request.call.ended - request.call.apart;
        if request.call.apart == 0 {
            request.call.marks = request.call.marks.union(Marks::DISK_ONLY);
        }
    }
}

/// The key of an io_uring request, which is its address in the kernel.
#[inline(always)]
pub fn uring_key(request: Address) -> RequestKey {
    RequestKey { address: request.0, owner: 0 }
}
