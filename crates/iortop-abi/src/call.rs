//! The record of one call, and its figures.

use bytemuck::{Pod, Zeroable};

use crate::{Cause, Reason};

crate::codes! {
    /// A seeded hash of a path and of all that its [`PathNote`](crate::PathNote) says.
    PathId: u64 {
        /// No file, or one that is left out.
        NONE = 0,
        /// The note could not be sent.
        UNNAMED = 1,
        /// The argument could not be read from the caller's memory.
        UNREADABLE = 2,
        /// The call counts though it names no file: it takes none, or its fd is bad.
        NO_FILE = 3,
        /// Only within the probe: the name of an open that has not been read.
        DEFERRED = 4,
        /// iortop's own root directory.
        ROOT = 8,
    }
}

crate::codes! {
    /// A seeded hash of a thread and of all that its [`TaskNote`](crate::TaskNote) says.
    ActorId: u64 {
        UNKNOWN = 0,
    }
}

crate::codes! {
    /// The loader's number for a kind of call.
    CallIndex: u16 {
        NONE = 0,
    }
}

crate::bits! {
    /// What else is known of a call.
    Marks: u16 {
        HAS_FLAGS = 1,
        HAS_GAP = 1 << 1,
        /// Its end was not seen, so `ret` is what it asked for and it has no latency.
        UNTIMED = 1 << 2,
        SEQUENTIAL = 1 << 3,
        /// An open that made its file.
        CREATED = 1 << 4,
        /// It left data in the page cache, whose disk bytes come later, as writeback.
        DIRTIED = 1 << 5,
        /// No call of its own: disk bytes that an asynchronous call, a fault or writeback moved,
        /// or growth.
        DISK_ONLY = 1 << 6,
        /// A signal interrupted it and the kernel starts it again.
        RESTARTED = 1 << 7,
        /// Its stack was wanted, and the rate did not allow it.
        UNSAMPLED = 1 << 8,
        /// It is `UNTIMED` because its process had used up its share of the table of requests.
        TURNED_AWAY = 1 << 9,
        /// No call of its own: the time that a call spent on a cause other than its main one.
        PART = 1 << 10,
        /// Its disk bytes are those of a direct write.
        SENT = 1 << 11,
        /// What it fetched may have been compressed, and so stand for more of the file.
        COMPRESSED = 1 << 14,
        /// What it fetched cannot be told.
        DISK_UNKNOWN = 1 << 15,
    }
}

/// An entry paired with its exit. Times are nanoseconds of `CLOCK_BOOTTIME`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Call {
    pub began: u64,
    pub ended: u64,
    pub gap: u64,
    pub ret: i64,
    /// The file; of a copy its target, of a rename its old name, of a link its new one.
    pub path: PathId,
    /// The other file of a copy, a rename or a link.
    pub other: PathId,
    pub actor: ActorId,
    pub file_size: u64,
    /// Bytes fetched from storage; for writeback, sent to it.
    pub disk: u64,
    /// The change in the space that its file takes. The new name of a rename gets its own in a record that
    /// is `DISK_ONLY`.
    pub growth: i64,
    /// Of a syscall, how much of its latency is in the records of its parts. Of an asynchronous
    /// request, how long its thread waited for it.
    pub apart: u64,
    pub flags: u32,
    /// Negative when it has none.
    pub fd: i32,
    pub index: CallIndex,
    pub marks: Marks,
    pub reason: Reason,
}

/// The figures of one call, or the sums of those that found their ring full.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Total {
    pub count: u64,
    pub time: u64,
    pub blocked: u64,
    pub max: u64,
    pub gap: u64,
    pub moved: u64,
    pub disk: u64,
    pub file_size: u64,
    /// In two's complement.
    pub growth: u64,
}

impl Call {
    /// Its figures. A part has no latency of its own.
    #[inline(always)]
    pub const fn total(&self) -> Total {
        let (Self { gap, disk, file_size, growth, .. }, (time, blocked)) =
            (*self, self.time_and_blocked());
        let max = if self.marks.has(Marks::PART) { 0 } else { self.latency() };
        let (moved, growth) = (self.moved(), growth.cast_unsigned());
        Total { count: 1, time, blocked, max, gap, moved, disk, file_size, growth }
    }

    /// The error number, or 0.
    pub const fn errno(&self) -> u16 {
        let failed = self.ret < 0 && self.ret > -4096 && !self.marks.has(Marks::RESTARTED);
        if failed { -self.ret as u16 } else { 0 }
    }

    pub const fn latency(&self) -> u64 {
        self.ended.saturating_sub(self.began)
    }

    /// The time that belongs to its own cause, and how much of that a thread was off the CPU.
    #[inline(always)]
    const fn time_and_blocked(&self) -> (u64, u64) {
        let (cause, own) = (self.reason.cause(), self.latency().saturating_sub(self.apart));
        match cause {
            Cause::ASYNC => (self.latency(), self.apart),
            _ if cause.is_off_cpu() => (own, own),
            _ => (own, 0),
        }
    }

    /// The bytes moved, if it is a call that moves any.
    pub const fn moved(&self) -> u64 {
        if self.ret > 0 { self.ret as u64 } else { 0 }
    }
}
