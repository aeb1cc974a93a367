//! The probe's read-only settings. The verifier knows their values, and drops the code that they
//! turn off.

use bytemuck::{Pod, Zeroable};

use crate::{CallIndex, Layout, OPCODES, Row, SLEEPERS, SYSCALLS, Sleeper, TEXT_MAX};

crate::codes! {
    /// Whether a thread is in scope, as far as that cannot change during its life.
    Verdict: u8 {
        UNKNOWN = 0,
        OUT = 1,
        /// It comes into scope when it calls `exec`.
        WAITING = 2,
        /// In scope, and what it starts is not.
        ALONE = 3,
        IN = 4,
    }
}

/// The key of a process, or of one thread, among the roots of the scope.
pub const fn root_key(id: u32, thread: bool) -> u32 {
    id | (thread as u32) << 31
}

/// Offsets in the saved registers, and how to tell a 32-bit call.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Registers {
    /// The arguments of a native call and of a 32-bit one.
    pub args: [[u32; 6]; 2],
    /// The second to fourth argument of a function of the kernel.
    pub parameters: [u32; 3],
    pub number: u32,
    pub ip: u32,
    pub sp: u32,
    pub fp: u32,
    pub lr: u32,
    /// A word in the task, and its bit that is set during a 32-bit call.
    pub compat_word: u32,
    pub compat_bit: u32,
    /// Whether other CPUs see plain stores in the order in which they were made.
    pub stores_are_ordered: u32,
}

/// A switch is 0 or 1.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Config {
    pub seed: u64,
    pub layout: Layout,
    pub registers: Registers,

    /// iortop's pid, and the inode of the namespace in which it has that pid.
    pub own_pid: u32,
    pub own_pid_namespace: u32,
    /// Whether the host's root and mounts, and the top of its cgroups, are those of process 1 and not
    /// iortop's own.
    pub has_root_of_init: u32,
    pub has_cgroups_of_init: u32,
    /// One less than the number of rings. It and `ring_slots` come from powers of two.
    pub ring_mask: u32,
    pub ring_slots: u32,
    pub note_bytes: u32,
    pub totals_capacity: u32,
    pub requests_capacity: u32,
    /// Whether this kernel may skip a run of a program.
    pub may_skip: u32,

    /// Whether nothing is attached to syscalls, and each sleep is a record.
    pub waits_only: u32,
    pub all: u32,
    pub stacks: u32,
    pub cmdline: u32,
    pub has_roots: u32,
    pub follow: u32,
    pub has_uid: u32,
    pub uid: u32,
    pub has_cgroups: u32,
    pub has_comm: u32,
    pub has_path: u32,
    /// Whether `path` starts from a container's root.
    pub path_has_label: u32,
    pub path_len: u32,
    /// The file that `--path` names, for its hard links; 0 for a directory.
    pub path_inode: u64,
    pub comm: [u64; 2],
    /// As in a [`PathNote`](crate::PathNote): last component first, each ended by a zero.
    pub path: [u8; TEXT_MAX / 2],

    pub fault: CallIndex,
    pub writeback: CallIndex,
    /// The ids of structs in the kernel's BTF; 0 where pointers cannot be cast to them.
    pub dentry_type: u32,
    pub inode_type: u32,
    /// It starts with a pointer to a file, and so passes for a slot in a table of fds.
    pub file_slot_type: u32,
    /// It starts with a number of 64 bits, and so passes for any member of any struct.
    pub word_type: u32,
    /// How many of `sleepers` are in use.
    pub sleeper_count: u32,
    pub sleepers: [Sleeper; SLEEPERS],
    /// The native table, then the 32-bit one.
    pub syscalls: [Row; 2 * SYSCALLS],
    pub uring: [Row; OPCODES],
    pub aio: [Row; OPCODES],
}
