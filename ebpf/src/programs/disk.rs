//! Disk bytes that no synchronous call accounts for: writeback, faults, and buffered asynchronous
//! reads. What a call fetches itself is in the task's own counter, and direct I/O is its own size.

mod bio;
mod owner;
mod reads;
mod users;
mod writes;

use self::bio::Bio;
pub use self::owner::charge;
pub use self::reads::{added, mark_if_throttled};
pub use self::writes::dirtied;
use crate::plumbing::kernel::{Address, PF_WQ_WORKER, Pointer, Typed};
use crate::programs::{causes, waits_only};

const REQ_OP_READ: u8 = 0;
const REQ_OP_WRITE: u8 = 1;
const REQ_OP_ZONE_APPEND: u8 = 7;
/// Its number up to Linux 6.7. What has that number since then carries no data.
const REQ_OP_OLD_ZONE_APPEND: u8 = 13;
const REQ_SYNC: u32 = 1 << 11;
const REQ_META: u32 = 1 << 12;
const REQ_IDLE: u32 = 1 << 15;

/// The block layer has been given a request.
#[inline(always)]
pub fn queued(bio: Address) -> Option<()> {
    let [size, operation] = [bio.get::<u32>(at!(bio_size)), bio.get(at!(bio_operation))];
    if Typed::current_task().get::<u32>(at!(task_flags)) & PF_WQ_WORKER != 0 {
        causes::note_release(bio);
    }
    if size == 0 {
        return None;
    }
    // The two flags together mark a direct write. Its pages are the caller's memory, which can be a
    // mapping of some other file.
    let is_direct_write = operation & (REQ_SYNC | REQ_IDLE) == REQ_SYNC | REQ_IDLE;
    let is_write =
        matches!(operation as u8, REQ_OP_WRITE | REQ_OP_ZONE_APPEND | REQ_OP_OLD_ZONE_APPEND);
    let pages = if is_write && !is_direct_write { writes::source(bio) } else { Address::NULL };
    if is_write || operation as u8 == REQ_OP_READ {
        users::count(bio, pages, is_write, operation & REQ_META != 0);
    }
    match operation as u8 {
        _ if is_write && is_direct_write && on!(waits_only) => {
            (operation & REQ_META == 0).then(|| waits_only::disk::sent(size))?
        }
        _ if is_write => writes::sent(pages, size),
        REQ_OP_READ if on!(waits_only) && reads::is_charged_to_call(Bio(bio)) => None,
        REQ_OP_READ if operation & REQ_META == 0 => reads::fetched(Bio(bio), size),
        _ => None,
    }
}
