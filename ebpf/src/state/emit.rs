//! The ways out of the kernel: a call goes to its CPU's ring or else to the totals, and all else to
//! the ring of notes.

use core::ffi::c_void;

use aya_ebpf::bindings::{BPF_NOEXIST, BPF_RB_FORCE_WAKEUP, BPF_RB_NO_WAKEUP};
use aya_ebpf::helpers::generated as helper;
use iortop_abi::{
    ActorId, BlockerId, Call, Cursor, Lost, Marks, NoteKind, PathId, RING_SLACK, Reason, Total,
    TotalKey, latency_bucket,
};

use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::kernel::{Typed, fetch_add, publish};
use crate::state::maps::{self, CACHE_ENTRIES, CURSORS, NOTES, SLOTS, TOTALS};
use crate::state::share::{self, Share};

// SAFETY: `Total` is plain data, for which zeros are valid.
static EMPTY: Total = unsafe { core::mem::zeroed() };

/// Counts a call, one way or another.
#[inline(always)]
pub fn call_of(task: Typed, call: &Call) -> Option<()> {
    let ring = task.cpu() & setting!(ring_mask);
    let cursor = maps::value(CURSORS.get_ptr_mut(ring))?;
    let slots = setting!(ring_slots);
    // The tail is read second and may have passed the head that was read first.
    let used = read_once(&cursor.head).wrapping_sub(read_once(&cursor.tail)) as i64;
    if used >= i64::from(slots / 4 * 3) && overflows(call, cursor, used) {
        return None;
    }
    let position = fetch_add(&mut cursor.head, 1);
    let slot = maps::value(SLOTS.get_ptr_mut(ring * slots + (position as u32 & (slots - 1))))?;
    slot.call = *call;
    publish(&mut slot.stamp, position + 1);
    if (position + 1) as u32 & (slots / 8 - 1) == 0 {
        output(&u64::from(NoteKind::WAKEUP.0), 8, BPF_RB_FORCE_WAKEUP);
    }
    Some(())
}

global!(
    /// [`call_of`], for the places where speed matters less than size.
    pub fn emit_call(call: &Call) {
        call_of(Typed::current_task(), call);
    }
);

global!(
    /// Adds a call to the totals, unless its process can have one of the last slots of the ring.
    fn overflows(call: &Call, cursor: &mut Cursor, used: i64) -> bool {
        let (share, slots) = (Share::own(), u64::from(setting!(ring_slots)) - RING_SLACK);
        if i64::from(share.slots) < slots as i64 - used {
            share.slots += 1;
            return false;
        }
        // User space takes the totals of a past generation once it has seen this at zero.
        fetch_add(&mut cursor.totalling, 1);
        if let Some(total) = find_total(call, call.total().max) {
            let Total { count, time, blocked, max, gap, moved, disk, file_size, growth } =
                call.total();
            fetch_add(&mut total.count, count);
            fetch_add(&mut total.time, time);
            fetch_add(&mut total.blocked, blocked);
            fetch_add(&mut total.gap, gap);
            fetch_add(&mut total.moved, moved);
            fetch_add(&mut total.disk, disk);
            fetch_add(&mut total.growth, growth);
            total.max = total.max.max(max);
            total.file_size = total.file_size.max(file_size);
        } else if !call.marks.has(Marks::DISK_ONLY.union(Marks::PART)) {
            lose(Lost::NoRoom);
        }
        fetch_add(&mut cursor.totalling, u64::MAX);
        true
    }
);

/// The most exact total that exists or that the process has room for.
#[expect(clippy::needless_borrows_for_generic_args, reason = "a copy would take stack")]
#[inline(always)]
fn find_total(call: &Call, latency: u64) -> Option<&'static mut Total> {
    let control = maps::control();
    let mut key = TotalKey {
        path: call.path,
        other: call.other,
        actor: call.actor,
        generation: read_once(&control.generation) as u32,
        second: (call.ended.saturating_sub(control.start) / 1_000_000_000) as u32,
        flags: call.flags,
        index: call.index,
        marks: call.marks,
        errno: call.errno(),
        latency_bucket: latency_bucket(latency),
        reason: call.reason,
    };
    let (share, free) = (Share::own(), share::free_totals());
    let mut find_or_add = |key: &TotalKey, limit: u64| {
        let found = TOTALS.get_ptr_mut(key);
        if found.is_some() || u64::from(share.totals) >= limit {
            return maps::value(found);
        }
        if TOTALS.insert(key, &EMPTY, BPF_NOEXIST.into()).is_ok() {
            fetch_add(&mut control.totals, 1);
            share.totals += 1;
        }
        maps::value(TOTALS.get_ptr_mut(key))
    };
    if let Some(total) = find_or_add(&key, free) {
        return Some(total);
    }
    key.second = TotalKey::ANY_SECOND;
    if let Some(total) = find_or_add(&key, 2 * free) {
        return Some(total);
    }
    key.actor = ActorId::UNKNOWN;
    key.reason = Reason::new(key.reason.cause(), BlockerId::NONE);
    if let Some(total) = find_or_add(&key, 4 * free) {
        return Some(total);
    }
    key.path.0 = key.path.0.min(PathId::UNNAMED.0);
    key.other.0 = key.other.0.min(PathId::UNNAMED.0);
    find_or_add(&key, u64::MAX)
}

/// Notes that something in scope is in no figure.
#[inline(always)]
pub fn lose(why: Lost) {
    fetch_add(&mut maps::control().lost[why as usize], 1);
}

/// Sends the `len` bytes that start at `note`. The reader is woken only when the ring is filling.
#[inline(always)]
pub fn note<T>(note: *const T, len: usize) -> bool {
    let step = u64::from(setting!(note_bytes) / 16);
    let unread = maps::unread_notes();
    let crosses_a_step = (unread ^ (unread + len as u64 + 16)) >= step;
    output(note, len, if crosses_a_step { BPF_RB_FORCE_WAKEUP } else { BPF_RB_NO_WAKEUP })
}

#[inline(always)]
fn output<T>(note: *const T, len: usize, flags: u32) -> bool {
    let data = note.cast::<c_void>().cast_mut();
    // SAFETY: the verifier checks that `len` bytes can be read there.
    unsafe { helper::bpf_ringbuf_output(maps::handle(&NOTES), data, len as u64, flags.into()) == 0 }
}

/// The ids whose notes have been sent, each mixed with its generation.
#[unsafe(no_mangle)]
static mut SENT: [u64; CACHE_ENTRIES] = [0; CACHE_ENTRIES];

/// An id's entry in the table of notes that have been sent. It is one word, so that CPUs can share it
/// without a lock: 36 bits of the id, 24 of the generation, and 4 that count how often the note has
/// been deferred. The highest count means that it has been sent.
pub struct SentEntry {
    place: &'static mut u64,
    /// What `place` holds once the note has been sent in this generation.
    when_sent: u64,
}

impl SentEntry {
    /// The count of a note that has been sent.
    const SENT: u64 = 15;
    const ID_SHIFT: u32 = 28;

    #[inline(always)]
    pub fn of(id: u64) -> Self {
        // SAFETY: a word is read and written whole.
        let place = unsafe { &mut SENT[mask_index::<CACHE_ENTRIES>(id >> 48)] };
        let generation = read_once(&maps::control().generation) << 4 & ((1 << Self::ID_SHIFT) - 1);
        Self { place, when_sent: id >> 4 << Self::ID_SHIFT | generation | Self::SENT }
    }

    /// Whether the note has been sent in this generation.
    #[inline(always)]
    pub fn is_sent(&self) -> bool {
        read_once(self.place) == self.when_sent
    }

    /// Returns whether the note can wait. That of a busy file, which keeps being asked for, cannot.
    #[inline(always)]
    pub fn defer(&mut self) -> bool {
        let known = read_once(self.place);
        let count =
            if (known ^ self.when_sent) >> Self::ID_SHIFT == 0 { known & Self::SENT } else { 0 };
        let holds = count + 1 < Self::SENT;
        if holds {
            *self.place = self.when_sent - Self::SENT + count + 1;
        }
        holds
    }

    #[inline(always)]
    pub fn mark_sent(self) {
        *self.place = self.when_sent;
    }
}
