//! Why a thread sleeps. The functions on its kernel stack tell, by a table of names from the loader.

use iortop_abi::{Cause, SLEEPERS};

use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::config::CONFIG;
use crate::plumbing::kernel::{Address, Pointer, Step, Typed, now, repeat};
use crate::state::scratch::{Lane, Scratch};
use crate::state::waits::Waits;

/// How many of the innermost frames are looked at.
const FRAMES: usize = 16;
const KNOWN_MAX: usize = 1 << 12;
const CGROUPS: usize = 1 << 8;
/// The start of the name of the work queue that sends on the bios that a cgroup's limit held back.
const THROTTLE_QUEUE: u64 = u64::from_le_bytes(*b"kthrotld");

#[inline(always)]
pub fn is_in_iowait(task: Address) -> bool {
    let bit = setting!(layout.task_in_iowait);
    task.get::<u8>(bit / 8) >> (bit % 8) & 1 != 0
}

/// The cause of the sleep that `task` is in. `waits.cause` must have what its state suggests.
#[inline(always)]
pub fn cause_of_sleep(task: Typed, waits: &mut Waits, lane: Lane) -> Cause {
    let Some(scratch) = lane.scratch() else { return waits.cause };
    let depth = task.copy_kernel_stack(&mut scratch.pending[..FRAMES]);
    judge_stack(scratch, depth, waits)
}

global!(
    fn judge_stack(scratch: &mut Scratch, depth: u32, waits: &mut Waits) -> Cause {
        scratch.result = waits.cause.0.into();
        repeat(depth, JudgeFrame(scratch));
        let cause = match Cause(scratch.result as u32) {
            _ if waits.reclaiming_since != 0 => Cause::MEMORY,
            // The frames of a lock's own code are left out, as the scheduler's are.
            Cause::OTHER if waits.is_contended => Cause::LOCK,
            cause => cause,
        };
        let innermost = Address(if depth > 0 { scratch.pending[0] } else { 0 });
        match cause {
            Cause::LOCK => waits.lock_function = innermost,
            Cause::OTHER => waits.other_function = innermost,
            _ => {}
        }
        cause
    }
);

struct JudgeFrame<'a>(&'a mut Scratch);

impl Step for JudgeFrame<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let cause = cause_at(Address(self.0.pending[mask_index::<FRAMES>(round.into())]), self.0);
        self.0.result = self.0.result.max(cause.0.into());
        true
    }
}

/// Addresses whose function has been looked up, each shifted left to make room for its cause.
#[unsafe(no_mangle)]
static mut KNOWN_FRAMES: [u64; KNOWN_MAX] = [0; KNOWN_MAX];

global!(
    /// `OTHER` for an address in a function that the table does not have.
    fn cause_at(address: Address, scratch: &mut Scratch) -> Cause {
        let place = mask_index::<KNOWN_MAX>(address.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48);
        // SAFETY: a word is read and written whole.
        let entry = unsafe { &mut KNOWN_FRAMES[place] };
        let (known, key) = (read_once(entry), address.0 << 4);
        if known & !15 == key {
            return Cause(known as u32 & 15);
        }
        address.copy_symbol(&mut scratch.symbol);
        scratch.depth = Cause::OTHER.0.into();
        repeat(setting!(sleeper_count), FindSleeper(scratch));
        *entry = key | scratch.depth;
        Cause(scratch.depth as u32)
    }
);

/// Leaves the cause of the first entry that matches `symbol` in `depth`.
struct FindSleeper<'a>(&'a mut Scratch);

impl Step for FindSleeper<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let sleeper = &CONFIG.sleepers[mask_index::<SLEEPERS>(round.into())];
        let differs = |at: usize| {
            (self.0.symbol[at] & read_once(&sleeper.mask[at])) ^ read_once(&sleeper.prefix[at])
        };
        let matches = differs(0) | differs(1) | differs(2) | differs(3) == 0;
        if matches {
            self.0.depth = read_once(&sleeper.cause).0.into();
        }
        !matches
    }
}

/// A thread that waits for a held-back bio has the same stack as one that waits for the disk. So the
/// probe notes when each cgroup last had one sent on: up to then, its sleepers were throttled.
#[repr(C)]
struct Releases {
    /// The latest of any cgroup.
    latest: u64,
    /// The place of the I/O controller among a task's cgroups.
    controller: u32,
    /// By a hash of the address of the cgroup's state: that address, and the time.
    cgroups: [[u64; 2]; CGROUPS],
}

#[unsafe(no_mangle)]
static mut RELEASES: Releases = Releases { latest: 0, controller: 0, cgroups: [[0; 2]; CGROUPS] };

#[inline(always)]
fn releases() -> &'static mut Releases {
    let shared = &raw mut RELEASES;
    // SAFETY: CPUs that race for one entry can take a throttle for the disk, and do no other harm.
    unsafe { &mut *shared }
}

#[inline(always)]
fn entry_of(state: Address) -> &'static mut [u64; 2] {
    let hash = state.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48;
    &mut releases().cgroups[mask_index::<CGROUPS>(hash)]
}

global!(
    /// The current task, which is a worker of the kernel, queues `bio`.
    pub fn note_release(bio: Address) {
        let kthread = Typed::current_task().address().follow(at!(task_worker));
        if kthread.follow(at!(kthread_data)).get::<u64>(at!(worker_queue_name)) == THROTTLE_QUEUE {
            let (state, now) = (bio.follow(at!(bio_cgroup)).follow(at!(bio_cgroup_state)), now());
            *entry_of(state) = [state.0, now];
            releases().controller = state.follow(at!(state_controller)).get(at!(controller_id));
            releases().latest = now;
        }
    }
);

global!(
    /// When the cgroup of `task` last had a held-back bio sent on, but no earlier than `since`.
    pub fn released_at(task: Address, since: u64) -> u64 {
        if read_once(&releases().latest) <= since {
            return since;
        }
        let states = task.follow(at!(task_cgroups)).plus(at!(cgroups_states));
        let state = states.slot(releases().controller).follow(0);
        let [owner, at] = *entry_of(state);
        if owner == state.0 && !state.is_null() { at.max(since) } else { since }
    }
);
