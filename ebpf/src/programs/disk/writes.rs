//! Writeback: who dirties a file is remembered, and is charged when its pages are sent.

use iortop_abi::{Marks, NoteKind, OwnerNote, PathId, Shape, Traits};

use super::bio::Bio;
use super::owner::{charge, charge_with, covers, find_owner, is_callers_memory};
use super::users;
use crate::naming::argument::{Memory, name_argument};
use crate::naming::file::ANY_MAPPING;
use crate::naming::walk::HASHED;
use crate::plumbing::kernel::{Address, PF_KTHREAD, Pointer, Typed};
use crate::programs::{growth, syscall, waits_only};
use crate::state::owner::{OWNERS, Owner};
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};
use crate::state::{emit, maps, scope};

#[inline(always)]
pub fn dirtied(mapping: Address) -> Option<()> {
    let task = Typed::current_task();
    // Writeback itself dirties pages again that it cannot write yet.
    if mapping.is_null() || task.get::<u32>(at!(task_flags)) & PF_KTHREAD != 0 {
        return None;
    }
    users::note_dirtier(mapping);
    if !scope::includes(task) {
        // The last to dirty a file gets all of it, and that is now someone outside the scope.
        OWNERS.get_ptr(mapping.0)?;
        return OWNERS.remove(mapping.0).ok();
    }
    let thread = Thread::find_or_add(task)?;
    if on!(waits_only) && has_nothing_to_name(task, thread, mapping) {
        return None;
    }
    let mut owner = Owner::default();
    let is_calling = match on!(waits_only) {
        true => waits_only::describe(thread, Lane::DIRTY),
        false => thread.phase == Phase::CALLING,
    };
    if is_calling
        && covers(syscall::mapping_of_call(thread), mapping)
        && !is_callers_memory(thread, mapping, Lane::DIRTY)
    {
        // An open on overlayfs copies the file up.
        if thread.call.path == PathId::DEFERRED {
            thread.call.path =
                name_argument(thread.opens.0, thread.opens.1, Memory::User, Lane::DIRTY);
        }
        if thread.call.path.0 & HASHED == 0 {
            return None;
        }
        thread.call.marks = thread.call.marks.union(Marks::DIRTIED);
        owner.path = thread.call.path;
        owner.actor = thread.call.actor;
    } else if !find_owner(&mut owner, thread, mapping, Lane::DIRTY) {
        return None;
    } else if owner.index == stored!(fault) && !on!(waits_only) {
        let growth = growth::of_fault(thread, mapping);
        if growth != 0 {
            charge_with(&owner, (0, growth), Marks(0), Lane::DIRTY);
        }
    }
    owner.bind(mapping);
    owner.index = stored!(writeback);
    owner.generation = maps::control().generation as u16;
    if maps::value(OWNERS.get_ptr_mut(mapping.0)).is_none_or(|known| *known != owner) {
        let note =
            OwnerNote { kind: NoteKind::OWNER, padding: 0, path: owner.path, actor: owner.actor };
        emit::note(&note, size_of::<OwnerNote>());
        OWNERS.insert(mapping.0, owner, 0).ok()?;
    }
    Some(())
}

/// Whether the current call dirties the filesystem's own records, or a file that its thread has dirtied
/// in this generation. That spares walking a path.
#[inline(always)]
fn has_nothing_to_name(task: Typed, thread: &Thread, mapping: Address) -> bool {
    let Some(row) = syscall::counted_row(task) else { return false };
    let may_write =
        row.traits.has(Traits::WRITES.union(Traits::AWAITS)) || row.shape == Shape::COPY;
    let known = || maps::value(OWNERS.get_ptr_mut(mapping.0));
    !may_write && !covers(ANY_MAPPING, mapping)
        || known().is_some_and(|known| {
            (known.actor, known.generation) == (thread.actor, maps::control().generation as u16)
                && known.is_bound_to(mapping)
        })
}

global!(
    /// The mapping of the file whose pages a write carries, if that is not direct I/O; or null.
    pub fn source(bio: Address) -> Address {
        let (bio, mapping) = (Bio(bio), Bio(bio).btrfs_mapping());
        if mapping.is_null() && !bio.is_clone() { bio.source() } else { mapping }
    }
);

/// A bio writes `size` bytes of `mapping`.
#[inline(always)]
pub fn sent(mapping: Address, size: u32) -> Option<()> {
    if mapping.is_null() {
        return None;
    }
    let owner = maps::value(OWNERS.get_ptr_mut(mapping.0))?;
    if !owner.is_bound_to(mapping) {
        return None;
    }
    charge(owner, size.into(), Marks(0), Lane::BIO)
}
