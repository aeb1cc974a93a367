//! Room to work in, since a program has 512 bytes of stack.

use aya_ebpf::btf_maps::PerCpuArray;
use aya_ebpf::macros::btf_map;
use iortop_abi::{
    Anchor, PathId, PathNote, Request, TEXT_MAX, TaskNote, TaskSample, VIEW_MOUNTS, ViewNote,
};

use crate::plumbing::compiler::mask_index;
use crate::plumbing::hash;
use crate::plumbing::kernel::{Address, Location, Pointer, Step, Typed, repeat};
use crate::state::maps;
use crate::state::waits::Waits;

/// The longest component, with its closing zero.
pub const COMPONENT_MAX: usize = 256;
const STRIDE: usize = 32;

/// Which of a CPU's copies of [`Scratch`] a program uses. One program can interrupt another, though
/// never itself, so each needs a copy of its own.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Lane(pub u32);

const LANES: usize = 14;

#[btf_map]
static SCRATCH: PerCpuArray<Scratch, LANES> = PerCpuArray::new();

impl Lane {
    pub const ENTER: Self = Self(0);
    pub const EXIT: Self = Self(1);
    pub const SUBMIT: Self = Self(2);
    pub const COMPLETE: Self = Self(3);
    pub const DIRTY: Self = Self(4);
    pub const BIO: Self = Self(5);
    pub const MAPPINGS: Self = Self(6);
    pub const BIRTH: Self = Self(7);
    pub const EXEC: Self = Self(8);
    pub const DEATH: Self = Self(9);
    pub const TASK_ITER: Self = Self(10);
    pub const FILL: Self = Self(11);
    pub const SWITCH: Self = Self(12);
    pub const FAULT: Self = Self(13);

    #[inline(always)]
    pub fn scratch(self) -> Option<&'static mut Scratch> {
        maps::value(SCRATCH.get_ptr_mut(self.0))
    }
}

words! {
    Lane: |lane| lane.0.into(), |word| Self(word as u32);
}

#[repr(C)]
pub struct Scratch {
    /// The task that is being described, where that is not the current one.
    pub subject: Address,
    pub task: TaskNote,
    pub request: Request,
    pub sample: TaskSample,
    pub walk: Walk,
    pub view: View,
    pub waits: Waits,
    /// The nodes of a tree, or the frames of a stack, that are still to be visited.
    pub pending: [u64; 64],
    pub depth: u64,
    /// The name of one of the kernel's functions.
    pub symbol: [u64; 6],
    /// What a loop has found or summed so far.
    pub result: u64,
    pub len: u64,
    /// A note and its text lie side by side, as they are sent.
    pub path: PathNote,
    pub text: [u8; TEXT_MAX + COMPONENT_MAX],
}

/// How far the walk up a path has come.
#[repr(C)]
pub struct Walk {
    pub at: Location,
    pub root: Location,
    pub own_root: u64,
    /// The root of the mount that it is in.
    pub mount_root: Address,
    /// The length of the text when the walk left the first mount, and when it passed the host's root.
    pub below_mount: u64,
    pub below_own_root: u64,
    /// The root of the last mount that it left.
    pub top: u64,
    /// The next component of the source of its first mount.
    pub source: Address,
    /// The hash of the end of the text, and how much of it comes before that.
    pub anchor: Anchor,
    pub unhashed: u64,
}

/// How far the listing of a task's mounts has come.
#[repr(C)]
pub struct View {
    /// The mount of its root, and the one that is being visited.
    pub first: Address,
    pub mount: Address,
    /// What to name in that one; null once it and all below it have been named.
    pub dentry: Address,
    pub count: u64,
    /// The note and its ids lie side by side, as they are sent.
    pub note: ViewNote,
    pub points: [PathId; VIEW_MOUNTS],
}

impl Scratch {
    #[inline(always)]
    pub fn task_address(&self) -> Address {
        if self.subject.is_null() { Typed::current_task().address() } else { self.subject }
    }

    /// Adds a component, with its closing zero, to the text. Returns whether there was room.
    #[inline(always)]
    pub fn append(&mut self, name: Address) -> bool {
        let end = mask_index::<TEXT_MAX>(self.len);
        let len = end as u64 + name.copy_string(&mut self.text[end..end + COMPONENT_MAX]);
        let fits = len < TEXT_MAX as u64;
        if fits {
            self.len = len;
        }
        fits
    }

    /// Folds the first `len` bytes of the text into `seed`.
    #[inline(always)]
    pub fn hash_text(&mut self, seed: u64) -> u64 {
        let end = mask_index::<TEXT_MAX>(self.len);
        // SAFETY: there is room for a component after any `end`.
        unsafe {
            self.text.as_mut_ptr().add(end).cast::<[u64; STRIDE / 8]>().write_volatile([0; 4])
        };
        self.result = seed ^ self.len;
        repeat(end.div_ceil(STRIDE) as u32, HashText(self));
        self.result
    }
}

struct HashText<'a>(&'a mut Scratch);

impl Step for HashText<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let from = mask_index::<{ TEXT_MAX / STRIDE }>(round.into()) * STRIDE;
        // SAFETY: the text is aligned, and `from` is a whole stride before its end.
        let words = unsafe { self.0.text.as_ptr().add(from).cast::<[u64; STRIDE / 8]>().read() };
        self.0.result = hash::mix_text(self.0.result, words);
        true
    }
}
