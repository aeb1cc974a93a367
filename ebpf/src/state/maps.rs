//! The maps. The loader sets the sizes that are 1 here.

use core::ffi::c_void;
use core::ptr::{from_ref, null};

use aya_ebpf::bindings::bpf_map_type::BPF_MAP_TYPE_TASK_STORAGE;
use aya_ebpf::bindings::{BPF_F_MMAPABLE, BPF_F_NO_PREALLOC};
use aya_ebpf::btf_maps::{Array, CgroupArray, HashMap, LruHashMap, PerCpuArray, RingBuf};
use aya_ebpf::helpers::generated as helper;
use aya_ebpf::macros::btf_map;
use iortop_abi::{
    CGROUPS_MAX, Control, Cursor, Request, RequestKey, Slot, Total, TotalKey, Verdict,
};

use crate::programs::disk::Owner;
use crate::programs::stack::StackScratch;
use crate::state::scratch::{LANES, Scratch};
use crate::state::thread::Thread;

const SHARED: usize = BPF_F_MMAPABLE as usize;
pub const CACHE_ENTRIES: usize = 1 << 16;

#[btf_map]
pub static CONTROL: Array<Control, 1, SHARED> = Array::new();
#[btf_map]
pub static CURSORS: Array<Cursor, 1, SHARED> = Array::new();
/// The rings of calls, one after another.
#[btf_map]
pub static SLOTS: Array<Slot, 1, SHARED> = Array::new();
#[btf_map]
pub static NOTES: RingBuf<u64, 1> = RingBuf::new();
#[btf_map]
pub static TOTALS: HashMap<TotalKey, Total, 1> = HashMap::new();
#[btf_map]
pub static REQUESTS: HashMap<RequestKey, Request, 1> = HashMap::new();
/// Who last dirtied a file's pages, by the address of its `address_space`.
#[btf_map]
pub static OWNERS: LruHashMap<u64, Owner, 1> = LruHashMap::new();

#[btf_map]
pub static ROOTS: HashMap<u32, Verdict, 1> = HashMap::new();
#[btf_map]
pub static CGROUPS: CgroupArray<{ CGROUPS_MAX as usize }> = CgroupArray::new();

/// The ids whose notes have been sent, each mixed with its generation.
#[btf_map]
pub static SENT: Array<u64, CACHE_ENTRIES> = Array::new();
#[btf_map]
pub static SCRATCH: PerCpuArray<Scratch, LANES> = PerCpuArray::new();
/// One for each CPU: it is larger than a per-CPU map's values can be.
#[btf_map]
pub static STACK_SCRATCH: Array<StackScratch, 1> = Array::new();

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
pub static THREADS: TaskStorage =
    TaskStorage { r#type: null(), key: null(), value: null(), map_flags: null() };

/// A map as helpers take it.
#[inline(always)]
pub fn handle<M>(map: &'static M) -> *mut c_void {
    from_ref(map).cast_mut().cast()
}

/// A value that a lookup found.
#[inline(always)]
pub fn value<T>(found: Option<*mut T>) -> Option<&'static mut T> {
    // SAFETY: a map's value outlives the program's run. Those that CPUs share are changed
    // atomically, or are checked by their readers.
    found.map(|pointer| unsafe { &mut *pointer })
}

#[inline(always)]
pub fn control() -> Option<&'static mut Control> {
    value(CONTROL.get_ptr_mut(0))
}

/// The bytes in the ring of notes that user space has not read.
#[inline(always)]
pub fn unread_notes() -> u64 {
    // SAFETY: it is a ring buffer; 0 is `BPF_RB_AVAIL_DATA`.
    unsafe { helper::bpf_ringbuf_query(handle(&NOTES), 0) }
}
