//! Disk bytes that no synchronous call accounts for: writeback, faults, and buffered asynchronous
//! reads. What a call fetches itself is in the task's own counter, and direct I/O is its own size.

use iortop_abi::{ActorId, Call, CallIndex, Marks, NoteKind, OwnerNote, PathId};

use crate::actor::current_actor;
use crate::argument::{Memory, name_argument};
use crate::emit::{self, emit_call};
use crate::file::{ANY_MAPPING, HASHED, S_IFMT, S_IFREG};
use crate::kernel::{Address, PF_IO_WORKER, PF_KTHREAD, Pointer, Typed, now};
use crate::mapped::mapped_path;
use crate::maps::{self, OWNERS, REQUESTS};
use crate::scratch::Lane;
use crate::thread::{Claim, Phase, Thread};
use crate::{scope, syscall, uring};

const REQ_OP_READ: u8 = 0;
const REQ_OP_WRITE: u8 = 1;
const REQ_OP_ZONE_APPEND: u8 = 7;
const BIO_CLONED: u16 = 1 << 1;
const TMPFS_MAGIC: u64 = 0x0102_1994;
const HUGETLBFS_MAGIC: u64 = 0x9584_58f6;

/// Who is charged for some pages of a file.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Owner {
    path: PathId,
    actor: ActorId,
    /// A new file can have the mapping of one that is gone.
    inode: u64,
    inode_generation: u32,
    generation: u16,
    index: CallIndex,
}

#[inline(always)]
fn identity(mapping: Address) -> (u64, u32) {
    let inode = mapping.follow(at!(mapping_host));
    (inode.get(at!(inode_number)), inode.get(at!(inode_generation)))
}

#[inline(always)]
pub fn dirtied(mapping: Address) -> Option<()> {
    let task = Typed::current_task();
    // Writeback itself dirties pages again that it cannot write yet.
    if mapping.is_null() || task.get::<u32>(at!(task_flags)) & PF_KTHREAD != 0 {
        return None;
    }
    if !scope::includes(task) {
        // The last to dirty a file gets all of it, and that is now someone outside the scope.
        OWNERS.get_ptr(mapping.0)?;
        return OWNERS.remove(mapping.0).ok();
    }
    let thread = Thread::find_or_add(task)?;
    let mut owner = Owner::default();
    if thread.phase == Phase::CALLING && covers(syscall::mapping_of_call(thread), mapping) {
        // An open on overlayfs copies the file up.
        if thread.call.path == PathId::DEFERRED {
            thread.call.path =
                name_argument(thread.opens.0, thread.opens.1, Memory::User, Lane::DIRTY);
        }
        if thread.call.path.0 & HASHED == 0 {
            return None;
        }
        thread.call.marks = thread.call.marks.and(Marks::DIRTIED);
        owner.path = thread.call.path;
        owner.actor = thread.call.actor;
    } else if !find_owner(&mut owner, thread, mapping, Lane::DIRTY) {
        return None;
    }
    (owner.inode, owner.inode_generation) = identity(mapping);
    owner.index = stored!(writeback);
    owner.generation = maps::control()?.generation as u16;
    if maps::value(OWNERS.get_ptr_mut(mapping.0)).is_none_or(|known| *known != owner) {
        let note =
            OwnerNote { kind: NoteKind::OWNER, padding: 0, path: owner.path, actor: owner.actor };
        emit::note(&note, size_of::<OwnerNote>());
        OWNERS.insert(mapping.0, owner, 0).ok()?;
    }
    Some(())
}

/// Whether `mapping` is the one that was `claimed`. A filesystem's own records are in the mapping of
/// its device or, on btrfs, of inode 1, and belong to no file.
#[inline(always)]
fn covers(claimed: u64, mapping: Address) -> bool {
    if claimed != ANY_MAPPING {
        return claimed == mapping.0;
    }
    let inode = mapping.follow(at!(mapping_host));
    inode.get::<u16>(at!(inode_mode)) & S_IFMT == S_IFREG && inode.get::<u64>(at!(inode_number)) > 1
}

global!(
    /// Finds why the current thread, outside any counted call, touches `mapping`.
    fn find_owner(owner: &mut Owner, thread: &mut Thread, mapping: Address, lane: Lane) -> bool {
        let Some(control) = maps::control() else { return false };
        let task = Typed::current_task();
        if has!(worker_work) && task.get::<u32>(at!(task_flags)) & PF_IO_WORKER != 0 {
            let work = task.address().follow(at!(task_worker)).follow(at!(worker_work));
            let key = uring::key(work.container(at!(request_work)));
            if let Some(request) = maps::value(REQUESTS.get_ptr_mut(key))
                && covers(request.mapping, mapping)
            {
                (owner.path, owner.actor, owner.index) =
                    (request.call.path, request.call.actor, request.call.index);
                return true;
            }
        }

        let (generation, index) = (control.generation as u32, stored!(fault));
        let is_fresh =
            |claim: &Claim, mapping| claim.mapping == mapping && claim.generation == generation;
        let mut claim = *thread.claim(mapping.0);
        if !is_fresh(&claim, mapping.0) {
            let path = mapped_path(mapping, lane);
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
        owner.actor = current_actor(thread, lane);
        true
    }
);

#[inline(always)]
pub fn queued(bio: impl Pointer) -> Option<()> {
    let size: u32 = bio.get(at!(bio_size));
    // Device-mapper and RAID pass a bio on as clones.
    if size == 0 || bio.get::<u16>(at!(bio_flags)) & BIO_CLONED != 0 {
        return None;
    }
    let mut owner = Owner::default();
    match bio.get::<u32>(at!(bio_operation)) as u8 {
        REQ_OP_WRITE | REQ_OP_ZONE_APPEND => {
            let mapping = mapping_of(bio)?;
            owner = *maps::value(OWNERS.get_ptr_mut(mapping.0))?;
            if (owner.inode, owner.inode_generation) != identity(mapping) {
                return None;
            }
        }
        REQ_OP_READ => {
            let task = Typed::current_task();
            if !scope::includes(task) {
                return None;
            }
            let thread =
                Thread::find_or_add(task).filter(|thread| thread.phase != Phase::CALLING)?;
            if !find_owner(&mut owner, thread, mapping_of(bio)?, Lane::BIO) {
                return None;
            }
        }
        _ => return None,
    }
    let call = &mut Lane::BIO.scratch()?.request.call;
    let Owner { path, actor, index, .. } = owner;
    let (at, marks) = (now(), Marks::DISK_ONLY.and(Marks::UNTIMED));
    *call = Call {
        began: at,
        ended: at,
        path,
        actor,
        index,
        marks,
        disk: size.into(),
        fd: -1,
        ..Call::default()
    };
    emit_call(call);
    Some(())
}

/// The file whose cached pages a bio carries. The pages of direct I/O are the caller's own memory.
#[inline(always)]
fn mapping_of(bio: impl Pointer) -> Option<Address> {
    let page = bio.follow(at!(bio_vectors)).address().follow(at!(vector_page));
    let head = match page.get::<u64>(at!(page_head)) {
        info if info & 1 == 0 => page,
        // Newer kernels keep a mask for the head's address here, and older ones the address.
        mask if mask >> 32 == u32::MAX.into() => Address(page.0 & mask & !1),
        address => Address(address - 1),
    };
    let mapping = head.follow(at!(page_mapping));
    // The low bits mark anonymous memory.
    if mapping.is_null() || mapping.0 & 3 != 0 {
        return None;
    }
    let magic: u64 = mapping.follow(at!(mapping_host)).follow(at!(inode_sb)).get(at!(sb_magic));
    (magic != TMPFS_MAGIC && magic != HUGETLBFS_MAGIC).then_some(mapping)
}
