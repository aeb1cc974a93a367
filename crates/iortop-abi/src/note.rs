//! Everything but calls: names, and events in the lives of processes. Notes share one ring, so they
//! arrive in order, and a name's note is committed before any call that uses its id.

use bytemuck::{Pod, Zeroable};

use crate::{ActorId, BlockerId, CMDLINE_MAX, Call, PathId, Split};

crate::codes! {
    /// The first word of every note.
    NoteKind: u32 {
        /// Only wakes the reader, because a ring of calls is filling.
        WAKEUP = 0,
        PATH = 1,
        TASK = 2,
        CGROUP = 3,
        OWNER = 4,
        MAPPING = 5,
        STACK = 6,
        BLOCKER = 7,
        VIEW = 8,
    }
}

crate::codes! {
    /// How to read the text of a [`PathNote`].
    PathForm: u8 {
        /// Components from the file up to `root`, each ended by a zero.
        ROOTED = 0,
        /// The same, but the root was not reached.
        CUT = 1,
        /// The name of a file that is in no directory, such as a pipe.
        DETACHED = 2,
        /// A call's argument, which starts from the directory `base`.
        ARGUMENT = 3,
    }
}

/// Defines a path's id. Its text follows it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct PathNote {
    pub kind: NoteKind,
    pub form: PathForm,
    pub deleted: u8,
    /// The ring was filling, so this is only the file's directory.
    pub coarse: u8,
    pub storage: u8,
    pub id: PathId,
    pub base: PathId,
    /// 0 for the host's root. For an argument, the id of the caller's [`ViewNote`] instead, which is 0
    /// for the host's mounts.
    pub root: u64,
    /// The cgroup of a process that has that root.
    pub cgroup: u64,
    pub inode: u64,
    pub mode: u32,
    /// How much of the text lies below the mount point.
    pub below_mount: u32,
    /// The kernel's number for its filesystem's device, or for the block device that it is.
    pub device: u32,
    /// That of its filesystem in either case.
    pub filesystem: u32,
    /// How much at the end of the text is no part of the path, but its mount's *source*: the components
    /// from what is mounted up to the top of its filesystem.
    pub source_len: u32,
    pub padding: u32,
    pub fstype: [u8; 16],
}

impl PathNote {
    /// A bit of `mode`: the probe cannot see what this file moves to and from storage.
    pub const UNMEASURABLE: u32 = 1 << 16;
    /// A bit of `mode`: it has the inode's number of `--path`, and more than one name.
    pub const LINKED: u32 = 1 << 17;
    /// A bit of `mode`: its mount is one of the host's.
    pub const OF_HOST: u32 = 1 << 18;
    /// A bit of `mode`: the text has all of the source.
    pub const HAS_SOURCE: u32 = 1 << 19;
    /// A bit of `mode`: its mount is one of iortop's own.
    pub const OF_IORTOP: u32 = 1 << 20;

    pub const fn has(&self, bit: u32) -> bool {
        self.mode & bit != 0
    }
}

/// Defines the mounts that a process sees. The id of the path of its root follows, and then that of
/// each mount point, a mount before those on it and in the order in which they were made.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct ViewNote {
    pub kind: NoteKind,
    /// 0 if there were more than it has room for.
    pub is_whole: u32,
    pub id: u64,
}

impl ViewNote {
    /// The most generations that an id is used in.
    pub const GENERATIONS: u64 = 8;
}

crate::codes! {
    /// Why a [`TaskNote`] was sent.
    TaskEvent: u32 {
        /// It defines `actor`.
        CALLED = 0,
        FORKED = 1,
        EXECED = 2,
        THREAD_EXITED = 3,
        PROCESS_EXITED = 4,
        /// Only `thread` and `cpu` are set. The scheduler has now added the last time slice.
        FREED = 5,
    }
}

/// A thread and its process. Pids are those of iortop's namespace, or 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct TaskNote {
    pub kind: NoteKind,
    pub event: TaskEvent,
    pub at: u64,
    pub actor: ActorId,
    /// The same for a thread's whole life, which its tid is not.
    pub thread: u64,
    pub cpu: u64,
    pub born: u64,
    pub parent_born: u64,
    pub cgroup: u64,
    pub pid: u32,
    pub tid: u32,
    pub ppid: u32,
    pub uid: u32,
    pub comm: [u8; 16],
    pub thread_name: [u8; 16],
    /// `actor` stands for all threads of the process, under whatever names they take.
    pub coarse: u32,
    /// 0 when it could not be read.
    pub cmdline_len: u16,
    /// How much of that lies where the arguments were. A longer title goes on over the environment.
    pub arguments_len: u16,
    pub cmdline: [u8; CMDLINE_MAX],
}

/// Defines a cgroup's id. Its components follow, as those of a path do.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct CgroupNote {
    pub kind: NoteKind,
    /// It lies outside the host's cgroup namespace, so its path starts further up.
    pub is_beyond: u32,
    pub id: u64,
}

/// A file has dirty pages, so these ids will be used again at writeback, perhaps minutes from now.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct OwnerNote {
    pub kind: NoteKind,
    pub padding: u32,
    pub path: PathId,
    pub actor: ActorId,
}

/// Defines a blocker's id: the process that holds a lock, or else the function that a thread sleeps in.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct BlockerNote {
    pub kind: NoteKind,
    pub id: BlockerId,
    /// 0 for a function.
    pub pid: u32,
    pub padding: u32,
    pub name: [u64; 6],
}

/// A process has mapped code.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct MappingNote {
    pub kind: NoteKind,
    pub pid: u32,
    pub start: u64,
    pub end: u64,
    pub page_offset: u64,
    pub inode: u64,
    pub path: PathId,
}

/// A call, in place of its slot in a ring. The top of the caller's stack follows.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct StackNote {
    pub kind: NoteKind,
    pub pid: u32,
    pub ip: u64,
    pub sp: u64,
    pub fp: u64,
    pub lr: u64,
    pub call: Call,
    /// The call's other parts, which have the same stack.
    pub split: Split,
}

/// What the task iterator writes for each thread in scope.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct TaskSample {
    pub thread: u64,
    pub cpu: u64,
    pub born: u64,
    pub parent_born: u64,
    pub pid: u32,
    pub ppid: u32,
    pub comm: [u8; 16],
    /// The call that it is in; its index is `NONE` when there is none.
    pub call: Call,
}
