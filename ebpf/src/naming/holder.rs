//! Finds the process that holds a lock. It asks the lock itself, and so works for locks that are
//! older than the probe. The lists are read without their spinlock: a race can only lose the answer.

use iortop_abi::Traits;

use crate::plumbing::kernel::{Address, PF_KTHREAD, Pointer, Step, Typed, User, repeat};
use crate::state::scope::{name_of, pid_of};
use crate::state::thread::Thread;
use crate::state::waits::{Holder, Waits};

const F_RDLCK: u8 = 0;
const LOCK_SH: u64 = 1;
const SEEK_CUR: u16 = 1;
const SEEK_END: u16 = 2;
/// The most locks of one file that are looked at.
const LOCKS_MAX: u32 = 256;
/// The bit of an `rw_semaphore`'s owner that says that it is only one of its readers, perhaps long gone.
const READER: u64 = 1;

global!(
    /// Makes the process of `task` the holder. A null or a kernel thread changes nothing.
    pub fn set_holder(holder: &mut Holder, task: Address) {
        let leader = task.follow(at!(task_leader));
        if !leader.is_null() && task.get::<u32>(at!(task_flags)) & PF_KTHREAD == 0 {
            *holder = Holder { pid: pid_of(leader), comm: name_of(leader) };
        }
    }
);

/// Whether the kernel has PREEMPT_RT. In any other, a mutex begins with its owner.
#[inline(always)]
pub fn is_realtime() -> bool {
    setting!(layout.mutex_owner) != 0
}

/// The task that has an `rw_semaphore` for writing, or null.
#[inline(always)]
pub fn writer_of(semaphore: Address) -> Address {
    let owner: u64 = semaphore.get(at!(semaphore_owner));
    // Under PREEMPT_RT that bit says that there are waiters, and only a writer is ever the owner.
    if owner & READER == 0 || is_realtime() { Address(owner & !7) } else { Address::NULL }
}

#[inline(always)]
pub fn owner_of_mutex(mutex: Address) -> Address {
    Address(mutex.get::<u64>(at!(mutex_owner)) & !7)
}

/// The lock that a call asks for.
struct Wanted {
    start: u64,
    end: u64,
    is_shared: bool,
}

impl Wanted {
    #[inline(always)]
    fn by(thread: &Thread, is_32_bit: bool) -> Self {
        let whole = |is_shared| Self { start: 0, end: u64::MAX, is_shared };
        if !thread.traits.has(Traits::FCNTL) {
            return whole(thread.args[1] & LOCK_SH != 0);
        }
        // A `struct flock` has its type and its whence, its start, and its length.
        let Some([head, start, length]) = User(thread.args[2]).get::<[u64; 3]>(0) else {
            return whole(false);
        };
        let is_shared = head as u8 == F_RDLCK;
        if is_32_bit || (length as i64) < 0 {
            return whole(is_shared);
        }
        let start = start.wrapping_add(match (head >> 16) as u16 {
            SEEK_CUR => thread.file.get(at!(file_position)),
            SEEK_END => thread.call.file_size,
            _ => 0,
        });
        let end = if length == 0 { u64::MAX } else { start.wrapping_add(length - 1) };
        Self { start, end, is_shared }
    }
}

global!(
    /// Finds who stands in the way of the current thread's `flock` or `fcntl`.
    pub fn find_lock_holder(thread: &mut Thread, is_32_bit: bool) {
        let list = locks_of(thread.file, thread.traits);
        let files = Typed::current_task().follow(at!(task_files)).address();
        let (own, wanted) = ([thread.file, files], Wanted::by(thread, is_32_bit));
        let conflicts = |lock: Address| {
            let owner = lock.follow(at!(lock_owner));
            owner != own[0]
                && owner != own[1]
                && !(wanted.is_shared && lock.get::<u8>(at!(lock_type)) == F_RDLCK)
                && lock.get::<u64>(at!(lock_start)) <= wanted.end
                && lock.get::<u64>(at!(lock_end)) >= wanted.start
        };
        let pid = first_pid(list, &mut thread.waits.cursor, conflicts);
        set_holder(&mut thread.waits.holder, task_of(pid));
    }
);

global!(
    /// For a thread that was asleep on `file` before the probe came, and whose request cannot be read:
    /// finds who has the first of its locks that anyone waits for.
    pub fn find_awaited_holder(waits: &mut Waits, file: Address, traits: Traits) {
        let list = locks_of(file, traits);
        let is_awaited =
            |lock: Address| lock.follow(at!(lock_waiters)) != lock.plus(at!(lock_waiters));
        let pid = first_pid(list, &mut waits.cursor, is_awaited);
        set_holder(&mut waits.holder, task_of(pid));
    }
);

/// The list of a file's locks of the kind that a call with these traits takes.
#[inline(always)]
fn locks_of(file: Address, traits: Traits) -> Address {
    let locks = file.follow(at!(file_inode)).follow(at!(inode_locks));
    if traits.has(Traits::FCNTL) {
        locks.plus(at!(locks_posix))
    } else {
        locks.plus(at!(locks_flock))
    }
}

/// The machine-wide pid that took the first lock in `list` that `is_it` picks, or 0.
#[inline(always)]
fn first_pid(list: Address, cursor: &mut Address, is_it: impl Fn(Address) -> bool) -> u32 {
    *cursor = list;
    repeat(LOCKS_MAX, NextLock { list, cursor, is_it });
    if cursor.is_null() { 0 } else { cursor.container(at!(lock_link)).get(at!(lock_pid)) }
}

/// Stops at the lock that is picked, or at null.
struct NextLock<'a, F> {
    list: Address,
    cursor: &'a mut Address,
    is_it: F,
}

impl<F: Fn(Address) -> bool> Step for NextLock<'_, F> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let next = self.cursor.follow(0);
        if next.is_null() || next == self.list || round + 1 == LOCKS_MAX {
            *self.cursor = Address::NULL;
            return false;
        }
        *self.cursor = next;
        !(self.is_it)(next.container(at!(lock_link)))
    }
}

global!(
    /// The task with this machine-wide pid, or null. Linux 6.1 has no helper for that, so this descends
    /// the first namespace's tree of pids, which has 64 slots in a node.
    fn task_of(pid: u32) -> Address {
        let pids = Typed::current_task().follow(at!(task_pids)).address();
        let namespace = pids.plus(at!(pid_numbers)).follow(at!(upid_namespace));
        let mut entry = namespace.follow(at!(pid_namespace_tree));
        // A pid has at most 22 bits.
        for _ in 0..4 {
            if entry.0 & 3 == 2 {
                let node = Address(entry.0 - 2);
                let shift = node.get::<u8>(at!(tree_node_shift)) & 31;
                entry = node.plus(at!(tree_node_slots)).slot(pid >> shift & 63).follow(0);
            }
        }
        let task = entry.follow(at!(pid_tasks)).container(at!(task_pid_links));
        if pid != 0 && task.get::<u32>(at!(task_tid)) == pid { task } else { Address::NULL }
    }
);
