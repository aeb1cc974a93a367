//! Finding who is to be charged for a file's pages, and charging them.

use iortop_abi::{BlockerId, Call, Cause, Marks, PathId, Reason};

use crate::naming::actor::current_actor;
use crate::naming::file::{self, ANY_MAPPING};
use crate::naming::inode::{S_IFREG, file_type};
use crate::naming::mapped::mapped_file;
use crate::naming::walk::Purpose;
use crate::plumbing::kernel::{Address, PF_IO_WORKER, Pointer, Typed, now};
use crate::programs::{aio, syscall};
use crate::state::emit::emit_call;
use crate::state::maps;
use crate::state::owner::{Owner, identity};
use crate::state::scratch::Lane;
use crate::state::thread::{Claim, Thread};

/// Emits disk bytes that are no call's own.
#[inline(always)]
pub fn charge(owner: &Owner, bytes: u64, marks: Marks, lane: Lane) -> Option<()> {
    charge_with(owner, (bytes, 0), marks, lane)
}

/// The same for disk bytes and growth.
#[inline(always)]
pub fn charge_with(
    owner: &Owner,
    (bytes, growth): (u64, i64),
    marks: Marks,
    lane: Lane,
) -> Option<()> {
    let call = &mut lane.scratch()?.request.call;
    let at = now();
    *call = Call {
        began: at,
        ended: at,
        path: owner.path,
        actor: owner.actor,
        index: owner.index,
        marks: marks.union(Marks::DISK_ONLY).union(Marks::UNTIMED),
        disk: bytes,
        growth,
        reason: Reason::new(Cause::DISK, BlockerId::NONE),
        fd: -1,
        ..Call::default()
    };
    emit_call(call);
    Some(())
}

/// Whether `mapping` is the one that was `claimed`. A filesystem's own records are in the mapping of
/// its device or, on btrfs, of inode 1, and belong to no file.
#[inline(always)]
pub fn covers(claimed: u64, mapping: Address) -> bool {
    if claimed != ANY_MAPPING {
        return claimed == mapping.0;
    }
    file_type(mapping) == S_IFREG && identity(mapping).0 > 1
}

global!(
    /// Whether the current call touches `mapping` only because its buffer, or another argument, lies
    /// in a file that the process has mapped.
    pub fn is_callers_memory(thread: &mut Thread, mapping: Address, lane: Lane) -> bool {
        if syscall::mapping_of_call(thread) == mapping.0 {
            return false;
        }
        let file = mapped_file(mapping, lane);
        if file.is_null() {
            return false;
        }
        // On overlayfs and in a copy, only the path tells that it is the call's own file.
        let path = file::path_of_mapped(file, Purpose::File, lane);
        path == PathId::NONE || path != thread.call.path && path != thread.call.other
    }
);

global!(
    /// Finds why the current thread touches `mapping`, where that is not for a counted call.
    pub fn find_owner(
        owner: &mut Owner,
        thread: &mut Thread,
        mapping: Address,
        lane: Lane,
    ) -> bool {
        let control = maps::control();
        owner.generation = control.generation as u16;
        let task = Typed::current_task();
        if task.get::<u32>(at!(task_flags)) & PF_IO_WORKER != 0
            && let Some(request) = maps::request_of_worker(task)
            && covers(request.mapping, mapping)
        {
            (owner.path, owner.actor, owner.index) =
                (request.call.path, request.call.actor, request.call.index);
            return true;
        }

        let (generation, index) = (control.generation as u32, stored!(fault));
        let is_fresh =
            |claim: &Claim, mapping| claim.mapping == mapping && claim.generation == generation;
        if !is_fresh(thread.claim(mapping.0), mapping.0) && covers(ANY_MAPPING, mapping) {
            aio::claim_in_batch(thread, mapping.0);
        }
        let mut claim = *thread.claim(mapping.0);
        if !is_fresh(&claim, mapping.0) {
            let path = file::path_of_mapped(mapped_file(mapping, lane), Purpose::File, lane);
            if path != PathId::NONE {
                claim = Claim { mapping: mapping.0, path, generation, index };
            } else if claim.mapping != mapping.0 || generation.wrapping_sub(claim.generation) > 1 {
                claim = *thread.claim(ANY_MAPPING);
                if !is_fresh(&claim, ANY_MAPPING) || !covers(ANY_MAPPING, mapping) {
                    return false;
                }
            }
        }
        (owner.path, owner.index) = (claim.path, claim.index);
        if claim.index == index {
            thread.mapped = claim.path;
        }
        owner.actor = current_actor(thread, lane);
        true
    }
);
