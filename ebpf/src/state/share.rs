//! Shares the rings and tables out among processes, so that the one that fills them is the first to
//! lose detail.
//!
//! The rule is the same everywhere: a process may hold some multiple of what is still free. One
//! alone can so have most of it, and however many are greedy, room is left for one that needs little.

use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::kernel::{Pointer, Typed, fetch_add};
use crate::state::maps;

/// Processes whose pids differ by a multiple of this take turns in one slot.
const SLOTS: usize = 1 << 13;
/// The count of all requests is shared by all CPUs, so a process adds to it in steps of this many.
const REQUEST_STEP: u64 = 64;

/// What a process has taken: all but its requests, in this generation.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Share {
    requests: u64,
    generation: u32,
    pid: u32,
    pub note_bytes: u32,
    pub totals: u32,
    pub slots: u32,
}

#[unsafe(no_mangle)]
static mut SHARES: [Share; SLOTS] =
    [Share { requests: 0, generation: 0, pid: 0, note_bytes: 0, totals: 0, slots: 0 }; SLOTS];

/// How much room the current process has for the notes of new names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    Enough,
    /// Only for those that stand for many: a directory for its files, a process for its threads.
    Little,
    None,
}

impl Share {
    #[inline(always)]
    fn at(slot: u32) -> &'static mut Self {
        // SAFETY: `requests` is changed atomically, and the others need only be about right.
        unsafe { &mut SHARES[mask_index::<SLOTS>(slot.into())] }
    }

    #[inline(always)]
    pub fn own_slot() -> u32 {
        Typed::current_task().get(at!(task_tgid))
    }

    #[inline(always)]
    pub fn own() -> &'static mut Self {
        Self::of(Self::own_slot())
    }

    #[inline(always)]
    fn of(pid: u32) -> &'static mut Self {
        let (share, generation) = (Self::at(pid), read_once(&maps::control().generation) as u32);
        if share.generation != generation || share.pid != pid {
            (share.generation, share.pid) = (generation, pid);
            (share.note_bytes, share.totals, share.slots) = (0, 0, 0);
        }
        share
    }
}

/// The child of a process that has taken much starts with as much, so that forking is no way to get
/// more. What a shell takes to start is not held against its commands.
#[inline(always)]
pub fn pass_to_child(child: u32) {
    let Share { note_bytes, totals, .. } = *Share::own();
    let share = Share::of(child);
    share.note_bytes = if note_bytes > setting!(note_bytes) / 64 { note_bytes } else { 0 };
    share.totals = totals;
}

/// The entries that are free in the table of totals, but for those kept for calls without names.
#[inline(always)]
pub fn free_totals() -> u64 {
    u64::from(setting!(totals_capacity) / 8 * 7).saturating_sub(read_once(&maps::control().totals))
}

words! {
    Room: |room| room as u64, |word| match word { 0 => Self::Enough, 1 => Self::Little, _ => Self::None };
}

global!(
    /// Counts a note of `len` bytes against the current process, which wants to send it.
    pub fn room_for_note(len: u64) -> Room {
        let (share, whole) = (Share::own(), u64::from(setting!(note_bytes)));
        share.note_bytes = share.note_bytes.saturating_add(len as u32);
        let free = whole.saturating_sub(maps::unread_notes());
        let is_greedy = u64::from(share.note_bytes) > free / 8;
        // Each new name would take entries of its own there.
        let fills_totals = 3 * u64::from(share.totals) > free_totals();
        // Between the two limits it can still name its directories, however full the ring is.
        let is_far_over = u64::from(share.note_bytes) > free / 3;
        if is_far_over && free < whole / 8 {
            Room::None
        } else if is_greedy && free < whole / 4 || fills_totals {
            Room::Little
        } else {
            Room::Enough
        }
    }
);

/// Counts a request for the share in `slot`. Returns whether it may have a place in the table; if
/// not, it must be released.
#[inline(always)]
pub fn hold_request(slot: u32) -> bool {
    let control = maps::control();
    let held = fetch_add(&mut Share::at(slot).requests, 1) + 1;
    if held.is_multiple_of(REQUEST_STEP) {
        fetch_add(&mut control.requests, REQUEST_STEP);
    }
    held < REQUEST_STEP
        || held
            <= 7 * u64::from(setting!(requests_capacity))
                .saturating_sub(read_once(&control.requests))
}

#[inline(always)]
pub fn release_request(slot: u32) {
    let held = fetch_add(&mut Share::at(slot).requests, u64::MAX);
    if held.is_multiple_of(REQUEST_STEP) {
        fetch_add(&mut maps::control().requests, REQUEST_STEP.wrapping_neg());
    }
}
