//! The disk bytes of calls whose entry and exit are not seen.
//!
//! What a task's own count of fetched bytes has grown by is charged at each of its bios and sleeps.
//! That includes the bios which a cgroup's limit holds back, and which its task never queues.

use iortop_abi::{Marks, PathId, Traits};

use super::describe;
use crate::plumbing::kernel::{Pointer, Typed};
use crate::programs::disk::charge;
use crate::state::owner::Owner;
use crate::state::scope;
use crate::state::scratch::Lane;
use crate::state::thread::Thread;

/// What the task has fetched so far is no call's.
#[inline(always)]
pub fn skip_fetched(task: Typed, thread: &mut Thread) {
    thread.disk_before = task.get(at!(task_disk_read));
}

#[inline(always)]
fn owner_of(thread: &Thread, path: PathId) -> Owner {
    let mut owner = Owner::default();
    (owner.path, owner.actor, owner.index) = (path, thread.call.actor, thread.call.index);
    owner
}

global!(
    /// Charges `thread.call` with what the current task has fetched since it was last looked at.
    pub fn charge_fetched(thread: &mut Thread, marks: Marks, lane: Lane) {
        let (before, call) = (thread.disk_before, &thread.call);
        // A copy fetches its source.
        let is_copy = call.fd >= 0 && call.other != PathId::NONE;
        let owner = owner_of(thread, if is_copy { call.other } else { call.path });
        skip_fetched(Typed::current_task(), thread);
        let fetched = thread.disk_before.saturating_sub(before);
        if fetched != 0 && thread.unseen.is_prepared {
            charge(&owner, fetched, marks, lane);
        }
    }
);

/// The current task queues a direct write of `size` bytes.
#[inline(always)]
pub fn sent(size: u32) -> Option<()> {
    let task = Typed::current_task();
    // Within a driver, this is a bio that was seen already, on its way to a lower device.
    if task.address().get::<u64>(at!(task_bios)) != 0 || !scope::includes(task) {
        return None;
    }
    let thread = Thread::find_or_add(task)?;
    let writes = |thread: &Thread| thread.traits.has(Traits::WRITES.union(Traits::AWAITS));
    (describe(thread, Lane::BIO) && writes(thread))
        .then(|| charge(&owner_of(thread, thread.call.path), size.into(), Marks::SENT, Lane::BIO))?
}
