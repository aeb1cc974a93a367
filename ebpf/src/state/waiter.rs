//! Shares the time that a thread waits for its asynchronous requests among those that are under way.
//!
//! Each such thread has a clock, which runs while it waits, at the rate of 1 / (its requests). A
//! request's share is how far that clock has gone between its submission and its completion.

use iortop_abi::Request;

use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::kernel::{fetch_add, now};

/// Threads whose tids differ by a multiple of this take turns in one slot.
const SLOTS: usize = 1 << 13;

/// It is not in the thread's own storage, because a request can complete in another thread.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Waiter {
    tid: u32,
    requests: u64,
    clock: u64,
    /// Since when it has waited without the clock showing that, or 0.
    since: u64,
}

#[unsafe(no_mangle)]
static mut WAITERS: [Waiter; SLOTS] = [Waiter { tid: 0, requests: 0, clock: 0, since: 0 }; SLOTS];

impl Waiter {
    #[inline(always)]
    fn slot(tid: u32) -> &'static mut Self {
        // SAFETY: `requests` is changed atomically, and the others need only be about right.
        unsafe { &mut WAITERS[mask_index::<SLOTS>(tid.into())] }
    }

    /// The thread with this machine-wide tid, if it has submitted requests.
    #[inline(always)]
    pub fn of(tid: u32) -> Option<&'static mut Self> {
        Some(Self::slot(tid)).filter(|waiter| tid != 0 && read_once(&waiter.tid) == tid)
    }

    /// Makes `request` one that the thread waits for.
    #[inline(always)]
    pub fn join(tid: u32, request: &mut Request) {
        let waiter = Self::slot(tid);
        if waiter.tid != tid {
            (waiter.tid, waiter.requests, waiter.since) = (tid, 0, 0);
        }
        fetch_add(&mut waiter.requests, 1);
        (request.waiter, request.waited_before) = (tid, waiter.clock);
    }

    #[inline(always)]
    pub fn leave(&mut self) {
        if self.has_requests() {
            self.advance();
            fetch_add(&mut self.requests, u64::MAX);
        }
    }

    /// How long the thread has waited for `request`.
    #[inline(always)]
    pub fn share_of(request: &Request) -> u64 {
        Self::of(request.waiter).map_or(0, |it| it.clock.wrapping_sub(request.waited_before))
    }

    #[inline(always)]
    pub fn has_requests(&self) -> bool {
        read_once(&self.requests) as i64 > 0
    }

    #[inline(always)]
    pub fn begin_waiting(&mut self) {
        self.since = now();
    }

    #[inline(always)]
    pub fn end_waiting(&mut self) {
        self.advance();
        self.since = 0;
    }

    #[inline(always)]
    fn advance(&mut self) {
        let since = read_once(&self.since);
        if since != 0 {
            self.since = now();
            let share = self.since.saturating_sub(since).checked_div(read_once(&self.requests));
            self.clock = self.clock.wrapping_add(share.unwrap_or(0));
        }
    }
}
