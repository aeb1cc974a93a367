//! Disk bytes that no synchronous call accounts for: writeback, faults, and buffered asynchronous
//! reads. What a call fetches itself is in the task's own counter, and direct I/O is its own size.

mod bio;
mod owner;
mod reads;
mod writes;

pub use self::bio::{is_unmeasurable, queued};
pub use self::owner::Owner;
pub use self::reads::{Fill, added, review};
pub use self::writes::dirtied;
