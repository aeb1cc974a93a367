//! Reads that are no call's own: faults, also those within a call, and asynchronous reads.
//!
//! Most bios are queued by the thread that wants them, and their pages name the file. There are two
//! exceptions, for which the probe notes who adds a folio to the page cache, as that comes first:
//!
//! - Compressed data is read into buffers. It is for the file that the thread last added to.
//! - A bio that a cgroup's I/O limit held back is queued by a kernel thread. It is for whoever last
//!   added to its file.
//!
//! A bio that is both leads to neither a thread nor, except on btrfs, a file. Then the figures that
//! it may belong to are marked as unknown.

use iortop_abi::{Call, Marks};

use super::bio::{Bio, Destination, may_be_compressed};
use super::owner::{charge, covers, find_owner, is_callers_memory};
use crate::naming::file::ANY_MAPPING;
use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::kernel::{Address, PF_KTHREAD, Pointer, Typed, now};
use crate::programs::{syscall, waits_only};
use crate::state::owner::{Fill, Owner, Reader};
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};
use crate::state::{maps, scope};

const READERS_MAX: usize = 1 << 12;
/// For how long after a compressed read was held back the next ones are expected to be, too.
const THROTTLED_NANOS: u64 = 2_000_000_000;

/// What the kernel threads that send held-back bios share with the threads that asked for them.
#[repr(C)]
struct Throttling {
    /// By a hash of the mapping. A bio is held for a moment, so a collision rarely matters.
    readers: [Reader; READERS_MAX],
    /// The latest of the readers whose file may be compressed.
    decompressing: Owner,
    /// When a held-back bio was last sent on that led to no file.
    untraced_at: u64,
    /// The same, for a bio of compressed data.
    compressed_at: u64,
    /// The same, for a bio that filled some call's buffer, from a mapped file or from swap.
    memory_at: u64,
}

// SAFETY: it is plain data, for which zeros are valid.
#[unsafe(no_mangle)]
static mut THROTTLING: Throttling = unsafe { core::mem::zeroed() };

#[inline(always)]
fn throttling() -> &'static mut Throttling {
    let shared = &raw mut THROTTLING;
    // SAFETY: CPUs that race for one reader can misplace a bio, and do no other harm.
    unsafe { &mut *shared }
}

#[inline(always)]
fn reader_of(mapping: Address) -> &'static mut Reader {
    let hash = mapping.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48;
    &mut throttling().readers[mask_index::<READERS_MAX>(hash)]
}

#[inline(always)]
fn current_call(thread: &Thread) -> u64 {
    if thread.phase == Phase::CALLING { thread.call.began } else { 0 }
}

/// Whether user space still has the owner's names.
#[inline(always)]
fn is_recent(owner: &Owner) -> bool {
    let age = |now: u64| (now as u16).wrapping_sub(owner.generation);
    owner.path.0 != 0 && age(maps::control().generation) <= 2
}

/// The current task has added a folio to the page cache, and will fill it next.
#[inline(always)]
pub fn added(folio: Address) -> Option<()> {
    let (task, mapping) = (Typed::current_task(), folio.follow(at!(page_mapping)));
    let is_in_unseen_call = || on!(waits_only) && syscall::counted_row(task).is_some();
    let is_wanted = scope::includes(task) && !is_in_unseen_call();
    let thread = if is_wanted { Thread::find_or_add(task) } else { None };
    let reader = reader_of(mapping);
    let Some(thread) = thread.and_then(|it| update_fill(it, mapping).then_some(it)) else {
        // The bios that follow are outside the scope, or in a call's own count.
        if read_once(&reader.mapping) == mapping.0 {
            reader.mapping = 0;
        }
        return None;
    };
    let fill = &mut thread.fill;
    *reader = fill.reader;
    if fill.may_be_compressed {
        let shared = throttling();
        shared.decompressing = fill.reader.owner;
        let held_at = read_once(&shared.untraced_at);
        if !fill.is_marked_unknown && held_at != 0 && now().wrapping_sub(held_at) < THROTTLED_NANOS
        {
            fill.is_marked_unknown = true;
            charge(&fill.reader.owner, 0, Marks::DISK_UNKNOWN, Lane::FILL);
        }
    }
    Some(())
}

/// Brings `thread.fill` up to date. Returns whether it is now that of `mapping`.
#[inline(always)]
fn update_fill(thread: &mut Thread, mapping: Address) -> bool {
    let control = maps::control();
    let (call, known) = (current_call(thread), &thread.fill.reader);
    let is_same = known.mapping == mapping.0 && known.call == call;
    let is_fresh = known.owner.generation == control.generation as u16;
    if is_same && is_fresh && known.owner.is_bound_to(mapping) {
        return true;
    }
    let mut owner = Owner::default();
    if call != 0 && !is_callers_memory(thread, mapping, Lane::FILL)
        || !find_owner(&mut owner, thread, mapping, Lane::FILL)
    {
        // A filesystem caches its own records in the middle of a file's read.
        if thread.fill.reader.mapping != 0 && covers(ANY_MAPPING, mapping) {
            thread.fill.reader.mapping = 0;
        }
        return false;
    }
    owner.bind(mapping);
    thread.fill.reader = Reader { owner, mapping: mapping.0, call };
    thread.fill.may_be_compressed = may_be_compressed(mapping);
    thread.fill.is_marked_unknown = false;
    true
}

/// For `--waits-only`: charges a read to the call that the current task is in, if it is for that.
#[inline(always)]
pub fn is_charged_to_call(bio: Bio) -> bool {
    let task = Typed::current_task();
    let is_own = task.address().get::<u64>(at!(task_bios)) == 0 && scope::includes(task);
    let Some(thread) = is_own.then(|| Thread::find_or_add(task)).flatten() else { return false };
    let destination = bio.destination();
    let is_for_call = waits_only::describe(thread, Lane::BIO)
        && match destination {
            Destination::Cache(mapping) => !is_callers_memory(thread, mapping, Lane::BIO),
            other => other != Destination::Swap,
        };
    if is_for_call {
        waits_only::disk::charge_fetched(thread, destination.marks(), Lane::BIO);
    } else {
        waits_only::disk::skip_fetched(task, thread);
    }
    is_for_call
}

/// A bio reads `size` bytes.
#[inline(always)]
pub fn fetched(bio: Bio, size: u32) -> Option<()> {
    let task = Typed::current_task();
    // Within a driver, this is a bio that was seen already, on its way to a lower device.
    if task.address().get::<u64>(at!(task_bios)) != 0 {
        return None;
    }
    if task.get::<u32>(at!(task_flags)) & PF_KTHREAD != 0 {
        return bio.can_be_throttled().then(|| released(bio, size))?;
    }
    if !scope::includes(task) {
        return None;
    }
    let thread = Thread::find_or_add(task)?;
    let call = current_call(thread);
    let destination = bio.destination();
    let (mut owner, marks) = (Owner::default(), destination.marks());
    match destination {
        Destination::Caller => return None,
        Destination::Swap => {}
        Destination::Cache(mapping) => {
            if call != 0 && !is_callers_memory(thread, mapping, Lane::BIO) {
                thread.call.marks = thread.call.marks.union(marks);
                return None;
            }
            find_owner(&mut owner, thread, mapping, Lane::BIO);
        }
        Destination::Compressed => {
            let Fill { reader, may_be_compressed, .. } = &thread.fill;
            if reader.mapping == 0 || reader.call != call || !may_be_compressed {
                if call != 0 {
                    thread.call.marks = thread.call.marks.union(marks);
                }
                return None;
            }
            owner = reader.owner;
        }
    }
    // The task's counter has these bytes, and they are not the call's.
    if !on!(waits_only) {
        thread.disk_before = thread.disk_before.wrapping_add(size.into());
    }
    is_recent(&owner).then(|| charge(&owner, size.into(), marks, Lane::BIO))?
}

/// A kernel thread queues a bio that a cgroup's limit has held back.
#[inline(always)]
fn released(bio: Bio, size: u32) -> Option<()> {
    let shared = throttling();
    let (mut mapping, destination) = (bio.btrfs_mapping(), bio.destination());
    let marks = destination.marks();
    if marks.has(Marks::COMPRESSED) {
        shared.compressed_at = now();
    }
    match destination {
        Destination::Caller => return None,
        Destination::Swap => {
            shared.memory_at = now();
            return None;
        }
        Destination::Cache(_) if mapping.is_null() && bio.is_clone() => return None,
        Destination::Cache(own) => mapping = own,
        Destination::Compressed if mapping.is_null() => {
            shared.untraced_at = now();
            let owner = &shared.decompressing;
            return is_recent(owner).then(|| charge(owner, 0, Marks::DISK_UNKNOWN, Lane::BIO))?;
        }
        Destination::Compressed => {}
    }
    let reader = reader_of(mapping);
    if read_once(&reader.mapping) != mapping.0 || !reader.owner.is_bound_to(mapping) {
        return None;
    }
    if reader.call != 0 {
        shared.memory_at = now();
    }
    charge(&reader.owner, size.into(), marks, Lane::BIO)
}

global!(
    /// For a call that has fetched something. A held-back bio does not say which call it is for, so
    /// any that was sent on during this call may be in its count, and the call is marked to be safe.
    pub fn mark_if_throttled(call: &mut Call) {
        let shared = throttling();
        if read_once(&shared.memory_at) >= call.began {
            call.marks = call.marks.union(Marks::DISK_UNKNOWN);
        }
        if read_once(&shared.compressed_at) >= call.began {
            call.marks = call.marks.union(Marks::COMPRESSED);
        }
    }
);
