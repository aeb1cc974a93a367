//! Where a call's time went.

use bytemuck::{Pod, Zeroable};

use crate::{Call, Marks};

crate::codes! {
    /// What a thread was doing for a part of a call. Where the functions on a sleeping thread's
    /// stack suggest several of those from `OTHER` to `MEMORY`, the highest is the true one.
    Cause: u32 {
        CPU = 0,
        RUNQUEUE = 1,
        OTHER = 2,
        DISK = 3,
        REMOTE = 4,
        LOCK = 5,
        JOURNAL = 6,
        THROTTLE = 7,
        DIRTY = 8,
        /// Asleep for want of memory.
        MEMORY = 9,
        /// Running, to reclaim memory.
        RECLAIM = 10,
        /// Running, in a call that found a lock taken and did not wait for it.
        REFUSED = 11,
        ASYNC = 12,
    }
}

impl Cause {
    /// A power of two above every cause.
    pub const LIMIT: usize = 16;

    pub const fn is_off_cpu(self) -> bool {
        self.0 >= Self::RUNQUEUE.0 && self.0 <= Self::MEMORY.0
    }
}

crate::codes! {
    /// A hash of what a [`BlockerNote`](crate::BlockerNote) says. Its lowest four bits are zero.
    BlockerId: u32 {
        NONE = 0,
    }
}

crate::codes! {
    /// A cause and a blocker in one word.
    Reason: u32 {}
}

impl Reason {
    const CAUSE: u32 = Cause::LIMIT as u32 - 1;

    pub const fn new(cause: Cause, blocker: BlockerId) -> Self {
        Self(cause.0 | blocker.0)
    }

    pub const fn cause(self) -> Cause {
        Cause(self.0 & Self::CAUSE)
    }

    pub const fn blocker(self) -> BlockerId {
        BlockerId(self.0 & !Self::CAUSE)
    }
}

/// A call's nanoseconds by cause. The call's own record carries the cause that took most, and each
/// of the others follows in a record that is marked as a `PART`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Split {
    pub times: [u64; Cause::LIMIT],
    /// The blockers of `LOCK` and of `OTHER`.
    pub lock: BlockerId,
    pub other: BlockerId,
}

impl Split {
    #[inline(always)]
    pub const fn reason(&self, cause: Cause) -> Reason {
        let blocker = match cause {
            Cause::LOCK | Cause::REFUSED => self.lock,
            Cause::OTHER => self.other,
            _ => BlockerId::NONE,
        };
        Reason::new(cause, blocker)
    }

    /// Turns a call's record, or that of another of its parts, into the one for `time` of `cause`.
    #[inline(always)]
    pub const fn make_part(&self, call: &mut Call, cause: Cause, time: u64) {
        const OF_THE_ROW: Marks =
            Marks::HAS_FLAGS.union(Marks::CREATED).union(Marks::RESTARTED).union(Marks::UNSAMPLED);
        call.marks = Marks(call.marks.0 & OF_THE_ROW.0).union(Marks::PART);
        call.began = call.ended.wrapping_sub(time);
        call.reason = self.reason(cause);
        call.ret = if call.ret < 0 { call.ret } else { 0 };
        (call.gap, call.disk, call.growth, call.apart) = (0, 0, 0, 0);
    }
}

/// The start of the names of some of the kernel's functions, and why a thread sleeps in them.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Sleeper {
    pub prefix: [u64; 4],
    /// The bits of a name that must equal those of `prefix`.
    pub mask: [u64; 4],
    pub cause: Cause,
    pub padding: u32,
}
