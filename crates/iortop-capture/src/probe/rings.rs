//! The memory that is shared with the probe: the rings of calls, and the control block.
//!
//! The kernel's own ring buffer takes a lock and two helper calls for each record. These rings are
//! plain arrays: the probe takes a slot with one atomic add, fills it, and stamps it last.

use std::io;
use std::mem::offset_of;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use iortop_abi::{Call, Control, Cursor, DeviceUse, Lost, Request, Slot, Total};

use super::Sizes;
use super::mapped::Mapped;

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

    /// Makes the probe walk every path again.
    pub fn advance_epoch(&self) {
        self.control.word(offset_of!(Control, epoch)).fetch_add(1, Ordering::SeqCst);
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
