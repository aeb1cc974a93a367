//! What the probe keeps for each thread in scope.

use core::ops::Range;
use core::ptr::null;

use aya_ebpf::bindings::BPF_F_NO_PREALLOC;
use aya_ebpf::bindings::bpf_map_type::BPF_MAP_TYPE_TASK_STORAGE;
use aya_ebpf::helpers::generated as helper;
use aya_ebpf::macros::btf_map;
use iortop_abi::{
    ActorId, Call, CallIndex, DiskStreak, Marks, PathId, Request, Traits, Watch, Watches,
};

use crate::plumbing::compiler::mask_index;
use crate::plumbing::kernel::{Address, Typed};
use crate::state::emit::emit_call;
use crate::state::maps;
use crate::state::owner::Fill;
use crate::state::positions::Positions;
use crate::state::unseen::Unseen;
use crate::state::waits::{Waits, emit_parts};

const CLAIMS: usize = 16;

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Phase(u32);

impl Phase {
    pub const IDLE: Self = Self(0);
    /// It has entered `call`.
    pub const CALLING: Self = Self(1);
    /// A signal ended `call`, and it is not yet known whether the caller gets EINTR.
    pub const INTERRUPTED: Self = Self(2);
    /// It is submitting or reaping AIO requests, which count in place of the call.
    pub const ASYNCHRONOUS: Self = Self(3);
    /// User space knows that it has ended, and waits for its last CPU time.
    pub const EXITED: Self = Self(4);
    /// It has slept outside any counted call, in what may be a page fault. `call` has when that began.
    pub const FAULTING: Self = Self(5);
}

/// Who is to be charged for a file's pages.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Claim {
    pub mapping: u64,
    pub path: PathId,
    pub generation: u32,
    pub index: CallIndex,
}

/// How things stood at the entry of a thread's call.
#[repr(C)]
pub struct Entry {
    pub switches: u64,
    pub transfers: u64,
    /// A hash of the string that names its file, or 0.
    pub name: u64,
}

#[repr(C)]
pub struct Thread {
    pub call: Call,
    pub phase: Phase,
    /// The generation in which `actor` was last defined.
    pub actor_generation: u32,
    pub actor: ActorId,
    /// What `actor` was made from.
    pub actor_fingerprint: u64,
    pub last_ended: u64,
    /// The task's count of bytes fetched, when `call` began.
    pub disk_before: u64,
    /// The open file of `call`, or null.
    pub file: Address,
    /// Where in the file `call` began.
    pub offset: u64,
    /// The arguments of `call`, and the working directory in the place of `NO_ARG`.
    pub args: [u64; 8],
    /// The directory and the name that `call` opens.
    pub opens: (i32, u64),
    /// Those of the row of `call`.
    pub traits: Traits,
    /// The files whose space `call` may change. They are stale unless `traits` says that it may.
    pub watches: Watches,
    /// The mapped file that a fault has dirtied, which can happen within `call`.
    pub faulted: Watch,
    pub entry: Entry,
    pub waits: Waits,
    pub streak: DiskStreak,
    /// The mapped file whose pages it last read in or dirtied.
    pub mapped: PathId,
    /// Tells the fault that began at `call.began` from later ones.
    pub fault: u64,

    pub positions: Positions,
    /// The files of its latest asynchronous requests.
    claims: [Claim; CLAIMS],
    /// The one of those that is replaced next.
    oldest_claim: u64,
    /// The `iocb`s of its `io_submit` that the kernel may not have come to yet.
    pub batch: Range<u32>,
    pub fill: Fill,
    /// The call in which the probe found it asleep. Only the task iterator uses this.
    pub earlier: Call,
    pub unseen: Unseen,
}

/// Task-local storage, for which `aya-ebpf` has no type. The loader reads the members' types.
#[repr(C)]
pub struct TaskStorage {
    r#type: *const [i32; BPF_MAP_TYPE_TASK_STORAGE as usize],
    key: *const i32,
    value: *const Thread,
    map_flags: *const [i32; BPF_F_NO_PREALLOC as usize],
}

// SAFETY: the pointers are never followed.
unsafe impl Sync for TaskStorage {}

#[btf_map]
static THREADS: TaskStorage =
    TaskStorage { r#type: null(), key: null(), value: null(), map_flags: null() };

impl Thread {
    #[inline(always)]
    pub fn find(task: Typed) -> Option<&'static mut Self> {
        Self::storage(task, 0)
    }

    #[inline(always)]
    pub fn find_or_add(task: Typed) -> Option<&'static mut Self> {
        Self::storage(task, aya_ebpf::bindings::BPF_LOCAL_STORAGE_GET_F_CREATE)
    }

    #[inline(always)]
    fn storage(task: Typed, flags: u32) -> Option<&'static mut Self> {
        let (map, zeros) = (maps::handle(&THREADS), core::ptr::null_mut());
        // SAFETY: the value is a `Thread`, and lives as long as the task.
        unsafe {
            helper::bpf_task_storage_get(map, task.as_ptr(), zeros, flags.into())
                .cast::<Self>()
                .as_mut()
        }
    }

    #[inline(always)]
    pub fn arg(&self, position: u8) -> u64 {
        self.args[mask_index::<8>(position.into())]
    }

    /// The claim on `mapping` if there is one, and else that on some other.
    #[inline(always)]
    pub fn claim(&mut self, mapping: u64) -> &Claim {
        &self.claims[mask_index::<CLAIMS>(place_of_claim(self, mapping))]
    }

    #[inline(always)]
    pub fn add_claim(&mut self, request: &Request, generation: u32) {
        let place = mask_index::<CLAIMS>(place_of_claim(self, request.mapping));
        if self.claims[place].mapping != request.mapping {
            self.oldest_claim += 1;
        }
        let Request { mapping, call: Call { path, index, .. }, .. } = *request;
        self.claims[place] = Claim { mapping, path, generation, index };
    }

    /// Emits an interrupted call: as failed with EINTR, or else as restarted.
    #[inline(always)]
    pub fn finish_interrupted(&mut self, fails: bool) {
        if self.phase == Phase::INTERRUPTED {
            self.phase = Phase::IDLE;
            self.call.ret = -4;
            if !fails {
                self.call.marks = self.call.marks.union(Marks::RESTARTED);
            }
            emit_call(&self.call);
            self.finish_parts();
        }
    }

    /// Emits the other parts of `call`, which has just been emitted.
    #[inline(always)]
    pub fn finish_parts(&mut self) {
        if self.waits.is_used && self.call.apart != 0 {
            emit_parts(&mut self.call, &self.waits.split);
        }
    }

    /// Whether the time that it now spends belongs to `call`.
    #[inline(always)]
    pub fn is_timed(&self) -> bool {
        self.phase == Phase::CALLING || self.phase == Phase::FAULTING
    }
}

global!(
    fn place_of_claim(thread: &Thread, mapping: u64) -> u64 {
        let place = thread.claims.iter().position(|claim| claim.mapping == mapping);
        place.map_or(thread.oldest_claim, |place| place as u64)
    }
);
