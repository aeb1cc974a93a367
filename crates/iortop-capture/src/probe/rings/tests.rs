//! The reader of the rings, on plain memory, against a writer that does what the probe does.

use std::os::fd::AsFd;

use iortop_abi::RING_SLACK;
use iortop_profile::Bytes;
use rustix::fs::{MemfdFlags, ftruncate, memfd_create};

use super::*;

const SLOTS: u64 = 1024;

/// Two mappings of the same memory: the reader's, and the probe's.
fn rings() -> [Rings; 2] {
    let sizes = Sizes { rings: 2, ring_slots: SLOTS as u32, ..Sizes::new(Bytes(0), false, 2, 2) };
    let files = [(); 3].map(|()| {
        let file = memfd_create("ring", MemfdFlags::CLOEXEC).unwrap();
        ftruncate(&file, 2 * SLOTS * size_of::<Slot>() as u64).unwrap();
        file
    });
    [(); 2].map(|()| Rings::map(files.each_ref().map(AsFd::as_fd), &sizes).unwrap())
}

impl Rings {
    fn take_slot(&self, ring: usize) -> u64 {
        self.cursor(ring, offset_of!(Cursor, head)).fetch_add(1, Ordering::SeqCst)
    }

    fn fill(&self, ring: usize, position: u64, ended: u64) {
        let slot = (ring as u64 * SLOTS + position % SLOTS) as usize * size_of::<Slot>();
        // SAFETY: the slot is this writer's until it is stamped.
        unsafe { self.slots.at::<Call>(slot).write(Call { ended, ..Call::default() }) };
        self.slots.word(slot + offset_of!(Slot, stamp)).store(position + 1, Ordering::Release);
    }

    fn push(&self, ring: usize, times: impl IntoIterator<Item = u64>) {
        times.into_iter().for_each(|ended| self.fill(ring, self.take_slot(ring), ended));
    }

    fn read(&self, ring: usize, limit: u64) -> Vec<u64> {
        let mut times = Vec::new();
        self.drain(ring, limit, |call| times.push(call.ended));
        times
    }
}

#[test]
fn each_ring_gives_its_own_calls_up_to_the_limit_and_once() {
    let [reader, probe] = rings();
    probe.push(0, [1, 2, 3]);
    probe.push(1, [7]);
    assert_eq!(reader.read(0, 3), [1, 2]);
    assert_eq!(reader.read(0, u64::MAX), [3]);
    assert_eq!(reader.read(0, u64::MAX), [0_u64; 0]);
    assert_eq!(reader.read(1, u64::MAX), [7]);
}

#[test]
fn a_slot_that_is_still_being_written_holds_back_those_after_it() {
    let [reader, probe] = rings();
    // From the second time round, the slot has the stamp of an older call.
    for _ in 0..SLOTS {
        let slow = probe.take_slot(0);
        probe.push(0, [2, 3]);
        assert_eq!(reader.read(0, u64::MAX), [0_u64; 0]);
        probe.fill(0, slow, 1);
        assert_eq!(reader.read(0, u64::MAX), [1, 2, 3]);
    }
}

#[test]
fn an_overrun_is_lost_and_nothing_counts_twice() {
    let [reader, probe] = rings();
    probe.push(0, 0..SLOTS + 10);
    let read = [reader.read(0, u64::MAX), reader.read(0, u64::MAX)].concat();
    assert_eq!(read, Vec::from_iter(10..SLOTS + 10));
    assert_eq!(reader.lost(Lost::NoRoom), 10);
}

#[test]
fn writers_that_race_the_reader_lose_nothing_and_keep_their_order() {
    const EACH: u64 = 20 * SLOTS;
    let [reader, probe] = rings();
    let mut read = Vec::new();
    std::thread::scope(|threads| {
        threads.spawn(move || {
            let cursor = |member| probe.cursor(0, member).load(Ordering::SeqCst);
            // Two writers by turns, of which the first to take a slot is the last to fill it.
            for ended in 0..EACH {
                while cursor(offset_of!(Cursor, head)) - cursor(offset_of!(Cursor, tail))
                    >= SLOTS - RING_SLACK
                {
                    std::thread::yield_now();
                }
                let (first, second) = (probe.take_slot(0), probe.take_slot(0));
                probe.fill(0, second, 2 * ended + 1);
                probe.fill(0, first, 2 * ended);
            }
        });
        while (read.len() as u64) < 2 * EACH {
            read.extend(reader.read(0, u64::MAX));
            std::thread::yield_now();
        }
    });
    assert!(read.into_iter().eq(0..2 * EACH));
    assert_eq!(reader.lost(Lost::NoRoom), 0);
}
