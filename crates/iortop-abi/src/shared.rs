//! Memory and tables that the probe and user space both change.

use bytemuck::{Pod, Zeroable};

use crate::{ActorId, Call, CallIndex, Marks, PathId, Reason, Total, Traits};

/// The state of the capture as a whole. What every call reads has a cache line to itself.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Control {
    /// User space advances it with each segment. That expires the probe's caches, so every id in
    /// use is defined again and the older definitions can be dropped.
    pub generation: u64,
    /// The probe advances it whenever paths may have moved.
    pub epoch: u64,
    /// When the first second began. User space sets it once all programs are attached.
    pub start: u64,
    /// What the probe saw of iortop at its next syscall. Until then no task is in scope.
    pub pid_namespace: u64,
    pub pid_level: u64,
    /// The host's root, and the top of its cgroups.
    pub root: u64,
    pub root_mount: u64,
    pub cgroup_root: u64,
    /// How many programs the waiting command had run when the probe first saw it.
    pub command_execs: u64,
    /// The host's mount namespace, and iortop's own.
    pub mount_namespaces: [u64; 2],
    pub padding: [u64; 5],

    /// Entries in the table of totals.
    pub totals: u64,
    /// About how many entries the table of requests has.
    pub requests: u64,
    /// What is in no ring and no total, for each [`Lost`].
    pub lost: [u64; 4],
    /// Before this time, only slow calls get their stack copied.
    pub next_stack: u64,
    /// What the last [`TableOp`] found.
    pub total: Total,
    pub request: Request,
    pub device_use: DeviceUse,
}

/// Why the probe could not count a call, or what else it could not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    /// The kernel gave no storage for its thread.
    NoMemory,
    /// Its ring and the table of totals were both full.
    NoRoom,
    /// Its exit came after the entry of another call.
    Unpaired,
    /// No call, but the start or the end of a process or thread.
    Event,
}

crate::codes! {
    /// What user space asks of a hash table: the first argument of the program that does it. The
    /// key follows.
    TableOp: u64 {
        TAKE_TOTAL = 0,
        READ_REQUEST = 1,
        TAKE_REQUEST = 2,
        TAKE_DEVICE_USE = 3,
    }
}

/// The positions in one ring of calls, a cache line apart.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Cursor {
    /// Slots that the probe has taken.
    pub head: u64,
    /// Programs that are adding to the totals at this moment.
    pub totalling: u64,
    pub head_padding: [u64; 6],
    /// Slots that user space has finished with.
    pub tail: u64,
    pub tail_padding: [u64; 7],
}

/// One place in a ring of calls.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Slot {
    pub call: Call,
    /// One more than its position, written last.
    pub stamp: u64,
}

/// The calls that share a total. As the table fills, the second is left out, and then the names.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct TotalKey {
    pub path: PathId,
    pub other: PathId,
    pub actor: ActorId,
    pub generation: u32,
    /// Since the start of the capture.
    pub second: u32,
    pub flags: u32,
    pub index: CallIndex,
    pub marks: Marks,
    pub errno: u16,
    pub latency_bucket: u16,
    pub reason: Reason,
}

impl TotalKey {
    /// In place of a second that was left out.
    pub const ANY_SECOND: u32 = u32::MAX;
}

/// The bucket of the profile's histograms that a latency falls in.
pub const fn latency_bucket(nanos: u64) -> u16 {
    // BPF cannot count leading zeros, and a branch for each step would cost the verifier dearly.
    let mut rest = nanos >> 3;
    let mut shift = 0;
    let mut step = 32;
    while step > 0 {
        let by = ((rest >> step).wrapping_neg() >> 63) * step;
        rest >>= by;
        shift += by;
        step /= 2;
    }
    (shift * 8 + (nanos >> shift)) as u16
}

/// Tells an asynchronous request from all others that are under way.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct RequestKey {
    /// The kernel's address of an io_uring request, or the process's address of an `iocb`.
    pub address: u64,
    /// For AIO, the process; for io_uring, 0.
    pub owner: u64,
}

/// An io_uring or AIO request whose completion has not been seen.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Request {
    /// As it counts if that never happens: `UNTIMED`, with the bytes asked for.
    pub call: Call,
    /// The kernel's addresses of the file and of its pages.
    pub file: u64,
    pub mapping: u64,
    /// It asked for no completion unless it fails.
    pub silent: u32,
    /// Whose share of the table it takes up.
    pub share: u32,
    /// The thread that may wait for it, or 0, and the reading of that thread's clock of waits.
    pub waiter: u32,
    pub padding: u32,
    pub waited_before: u64,
    pub watches: Watches,
}

/// A file whose space a call may change.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Watch {
    /// The kernel's address of its inode, or 0 for none.
    pub inode: u64,
    /// Tells it from a later file at that address.
    pub tag: u64,
    /// How much of its space had been counted when the call began.
    pub before: u64,
}

/// Those of one call. Only a rename has two.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Watches {
    pub files: [Watch; 2],
    /// The call's traits, if it changes files that it gives by name.
    pub by_name: Traits,
    pub padding: [u16; 3],
}

/// A process that sends requests to a block device.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct DeviceUser {
    pub device: u32,
    /// Its machine-wide pid; 0 for all of the kernel's worker threads together.
    pub process: u32,
    pub generation: u32,
    pub padding: u32,
}

/// What a [`DeviceUser`] has sent.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct DeviceUse {
    pub requests: u64,
    pub read: u64,
    pub write: u64,
    /// How much of `write` it had left in the page cache.
    pub dirtied: u64,
    /// How much of both was no file's data.
    pub no_file: u64,
    pub comm: [u64; 2],
    /// In iortop's namespace, or 0.
    pub pid: u32,
    pub is_kernel: u32,
}
