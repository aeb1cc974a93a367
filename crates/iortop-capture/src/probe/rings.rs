//! The memory that is shared with the probe: the rings of calls, and the control block.
//!
//! The kernel's own ring buffer takes a lock and two helper calls for each record. These rings are
//! plain arrays: the probe takes a slot with one atomic add, fills it, and stamps it last.

use std::ffi::c_void;
use std::io;
use std::mem::offset_of;
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use iortop_abi::{Call, Control, Cursor, DeviceUse, Lost, Request, Slot, Total};
use rustix::mm::{MapFlags, ProtFlags};

use super::Sizes;

/// An array map, mapped.
struct Mapped {
    start: *mut c_void,
    len: usize,
}

// SAFETY: it owns the mapping, which any thread may use.
unsafe impl Send for Mapped {}

impl Mapped {
    fn new(map: BorrowedFd, len: usize) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the place, so nothing is replaced.
        let start = unsafe { rustix::mm::mmap(null_mut(), len, access, MapFlags::SHARED, map, 0) }?;
        Ok(Self { start, len })
    }

    fn at<T>(&self, offset: usize) -> *mut T {
        assert!(offset + size_of::<T>() <= self.len && offset.is_multiple_of(8));
        self.start.wrapping_byte_add(offset).cast()
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: it is aligned and inside the mapping, and the probe uses it as a whole word too.
        unsafe { AtomicU64::from_ptr(self.at(offset)) }
    }

    /// What the probe has written in a syscall of this thread.
    fn read<T: Pod>(&self, offset: usize) -> T {
        // SAFETY: it is aligned and inside the mapping, and any bytes are a `T`.
        unsafe { self.at::<T>(offset).read_volatile() }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: every reference into it borrowed `self`. A failure would only leave it mapped.
        let _ = unsafe { rustix::mm::munmap(self.start, self.len) };
    }
}

pub(crate) struct Rings {
    control: Mapped,
    cursors: Mapped,
    slots: Mapped,
    count: usize,
    ring_slots: u64,
}

impl Rings {
    /// Slots are freed in batches: each write of the tail takes its cache line from the probe's CPU.
    const BATCH: u64 = 256;

    pub fn map([control, cursors, slots]: [BorrowedFd; 3], sizes: &Sizes) -> io::Result<Self> {
        let count = sizes.rings as usize;
        Ok(Self {
            control: Mapped::new(control, size_of::<Control>())?,
            cursors: Mapped::new(cursors, count * size_of::<Cursor>())?,
            slots: Mapped::new(slots, count * sizes.ring_slots as usize * size_of::<Slot>())?,
            count,
            ring_slots: sizes.ring_slots.into(),
        })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    fn cursor(&self, ring: usize, member: usize) -> &AtomicU64 {
        self.cursors.word(ring * size_of::<Cursor>() + member)
    }

    /// Gives `take` the calls of one ring that ended before `limit`, at most once around.
    #[inline]
    pub fn drain(&self, ring: usize, limit: u64, mut take: impl FnMut(&Call)) {
        let tail = self.cursor(ring, offset_of!(Cursor, tail));
        let first = tail.load(Ordering::Relaxed);
        let mut position = first;
        while position < first + self.ring_slots {
            let index = ring as u64 * self.ring_slots + (position & (self.ring_slots - 1));
            let slot = index as usize * size_of::<Slot>();
            let stamp = self.slots.word(slot + offset_of!(Slot, stamp)).load(Ordering::Acquire);
            if stamp <= position {
                break;
            }
            if stamp != position + 1 {
                // The slot was overwritten before it was read: more writers than there are spare slots
                // found room at the same moment.
                self.lost_for(Lost::NoRoom).fetch_add(1, Ordering::Relaxed);
                position += 1;
                continue;
            }
            // SAFETY: the stamp says that it is written, and it stays so until the tail has passed.
            let call = unsafe { &*self.slots.at::<Call>(slot + offset_of!(Slot, call)) };
            if call.ended >= limit {
                break;
            }
            take(call);
            position += 1;
            if position.is_multiple_of(Self::BATCH) {
                tail.store(position, Ordering::Release);
            }
        }
        tail.store(position, Ordering::Release);
    }

    /// Lets the probe count, with its seconds reckoned from `start`.
    pub fn begin(&self, start: u64) {
        self.control.word(offset_of!(Control, start)).store(start, Ordering::Release);
    }

    /// Whether the probe has found iortop's own task, and so its namespace.
    pub fn is_ready(&self) -> bool {
        self.control.word(offset_of!(Control, pid_namespace)).load(Ordering::Acquire) != 0
    }

    /// Starts a generation and returns its number, once nothing adds to the totals of those before.
    pub fn advance_generation(&self) -> u32 {
        let generation = self.control.word(offset_of!(Control, generation));
        let next = generation.fetch_add(1, Ordering::SeqCst) + 1;
        let deadline = Instant::now() + Duration::from_secs(1);
        for ring in 0..self.count {
            let totalling = self.cursor(ring, offset_of!(Cursor, totalling));
            while totalling.load(Ordering::SeqCst) != 0 && Instant::now() < deadline {
                std::thread::yield_now();
            }
        }
        next as u32
    }

    /// The entries in the table of totals.
    pub fn totals(&self) -> &AtomicU64 {
        self.control.word(offset_of!(Control, totals))
    }

    fn lost_for(&self, why: Lost) -> &AtomicU64 {
        self.control.word(offset_of!(Control, lost) + why as usize * size_of::<u64>())
    }

    /// The calls lost for one reason since the start.
    pub fn lost(&self, why: Lost) -> u64 {
        self.lost_for(why).load(Ordering::Relaxed)
    }

    /// What the last operation found.
    pub(super) fn found_total(&self) -> Total {
        self.control.read(offset_of!(Control, total))
    }

    pub(super) fn found_device_use(&self) -> DeviceUse {
        self.control.read(offset_of!(Control, device_use))
    }

    pub(super) fn found_request(&self) -> Request {
        self.control.read(offset_of!(Control, request))
    }
}

#[cfg(test)]
mod tests;
