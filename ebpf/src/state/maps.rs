//! The maps that many programs share; the others stand with their values' types. The loader sets the
//! size of any map that is declared with 1 entry.

use core::ffi::c_void;
use core::ptr::from_ref;

use aya_ebpf::bindings::BPF_F_MMAPABLE;
use aya_ebpf::btf_maps::{Array, HashMap, RingBuf};
use aya_ebpf::helpers::generated as helper;
use aya_ebpf::macros::btf_map;
use iortop_abi::{
    Control, Cursor, DEVICE_USERS, DeviceUse, DeviceUser, Request, RequestKey, ScopeHints, Slot,
    Total, TotalKey, Verdict,
};

use crate::plumbing::kernel::{Pointer, Typed};

const SHARED: usize = BPF_F_MMAPABLE as usize;
pub const CACHE_ENTRIES: usize = 1 << 16;

/// A variable, which needs no lookup, in a section of its own, which user space maps.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".bss.control")]
// SAFETY: it is plain data, for which zeros are valid.
static mut CONTROL: Control = unsafe { core::mem::zeroed() };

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

#[btf_map]
pub static DEVICE_USES: HashMap<DeviceUser, DeviceUse, { DEVICE_USERS as usize }> = HashMap::new();

#[btf_map]
pub static ROOTS: HashMap<u32, Verdict, 1> = HashMap::new();
#[btf_map]
pub static HINTS: Array<ScopeHints, 1, SHARED> = Array::new();

/// A map as helpers take it.
#[inline(always)]
pub fn handle<M>(map: &'static M) -> *mut c_void {
    from_ref(map).cast_mut().cast()
}

/// A value that a lookup found.
#[inline(always)]
pub fn value<T>(found: Option<*mut T>) -> Option<&'static mut T> {
    // SAFETY: a map's value outlives the program's run. Other CPUs may hold the same reference, so the
    // probe is compiled with `-Zmutable-noalias=no`, which keeps the compiler from taking it to be the
    // only one. Values that CPUs share are changed atomically, or are checked by their readers.
    found.map(|pointer| unsafe { &mut *pointer })
}

#[inline(always)]
pub fn control() -> &'static mut Control {
    let control = &raw mut CONTROL;
    // SAFETY: as for any other value that CPUs share.
    unsafe { &mut *control }
}

#[inline(always)]
pub fn hints() -> Option<&'static mut ScopeHints> {
    value(HINTS.get_ptr_mut(0))
}

/// The bytes in the ring of notes that user space has not read.
#[inline(always)]
pub fn unread_notes() -> u64 {
    // SAFETY: it is a ring buffer; 0 is `BPF_RB_AVAIL_DATA`.
    unsafe { helper::bpf_ringbuf_query(handle(&NOTES), 0) }
}

/// The io_uring request that a worker is carrying out.
#[inline(always)]
pub fn request_of_worker(task: Typed) -> Option<&'static mut Request> {
    if !has!(worker_work) {
        return None;
    }
    let work = task.address().follow(at!(task_worker)).follow(at!(worker_work));
    value(
        REQUESTS.get_ptr_mut(RequestKey { address: work.container(at!(request_work)).0, owner: 0 }),
    )
}
