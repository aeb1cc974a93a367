//! Reading kernel and user memory, and the helpers. The verifier proves each access safe before the
//! kernel runs any of this, which is what every `SAFETY` comment in the probe rests on.

use core::arch::asm;
use core::ffi::c_void;
use core::intrinsics::{self, AtomicOrdering};
use core::mem::MaybeUninit;

use aya_ebpf::helpers::generated as helper;
use bytemuck::Pod;
use iortop_abi::CAST_PLACEHOLDER;

use crate::plumbing::compiler::{barrier, opaque};
use crate::plumbing::offset::{Member, Offset};

pub const UNINTERRUPTIBLE: u32 = 2;
/// That, and `TASK_INTERRUPTIBLE`.
pub const ASLEEP: u32 = 3;

pub const PF_EXITING: u32 = 0x4;
pub const PF_IO_WORKER: u32 = 0x10;
pub const PF_WQ_WORKER: u32 = 0x20;
pub const PF_SIGNALED: u32 = 0x400;
pub const PF_KTHREAD: u32 = 0x20_0000;

/// A kernel pointer whose type the verifier knows, so that its members are plain loads.
#[derive(Clone, Copy)]
pub struct Typed(*const u8);

impl Typed {
    #[inline(always)]
    pub fn current_task() -> Self {
        // SAFETY: it takes no arguments.
        Self(unsafe { helper::bpf_get_current_task_btf() }.cast())
    }

    /// A program's context, which the verifier treats as a struct too.
    #[inline(always)]
    pub fn new(pointer: *const c_void) -> Self {
        Self(pointer.cast())
    }

    /// A task's registers, as it entered the kernel.
    #[inline(always)]
    pub fn saved_registers(self) -> Self {
        // SAFETY: the verifier checks that it is a task.
        Self(unsafe { helper::bpf_task_pt_regs(self.as_ptr()) } as *const u8)
    }

    /// Copies the return addresses of a task that is not running, the innermost first and without
    /// the scheduler's own. Returns how many there are.
    #[inline(always)]
    pub fn copy_kernel_stack(self, to: &mut [u64]) -> u32 {
        let (size, to) = (size_of_val(to) as u32, to.as_mut_ptr().cast());
        // SAFETY: the size is that of `to`, and the verifier checks that it is a task.
        let copied = unsafe { helper::bpf_get_task_stack(self.as_ptr(), to, size, 0) };
        copied.max(0) as u32 / 8
    }

    /// The CPU that the current task is on.
    #[inline(always)]
    pub fn cpu(self) -> u32 {
        if has!(task_cpu) {
            self.get(at!(task_cpu))
        } else {
            // SAFETY: it takes no arguments.
            unsafe { helper::bpf_get_smp_processor_id() }
        }
    }

    /// Follows a pointer that the kernel declares `__rcu`. Where the compiler has kept that in the
    /// BTF, as Clang does, the verifier wants it tested for null.
    #[inline(always)]
    pub fn follow_rcu(self, offset: impl Offset) -> Option<Self> {
        Some(self.follow(offset)).filter(|pointer| !pointer.is_null())
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline(always)]
    pub fn as_ptr<T>(self) -> *mut T {
        self.0.cast_mut().cast()
    }
}

impl Pointer for Typed {
    #[inline(always)]
    fn get<T: Pod>(self, offset: impl Offset) -> T {
        if offset.is_absent() {
            return T::zeroed();
        }
        // SAFETY: the verifier checks the offset against the type, and a load that faults gives 0.
        let word = unsafe { offset.load(self.0, size_of::<T>()) };
        const { assert!(size_of::<T>() <= 8) };
        bytemuck::pod_read_unaligned(&word.to_le_bytes()[..size_of::<T>()])
    }

    #[inline(always)]
    fn follow(self, offset: impl Offset) -> Self {
        Self(self.get::<u64>(offset) as *const u8)
    }

    #[inline(always)]
    fn address(self) -> Address {
        let mut address = self.0 as u64;
        // SAFETY: it only negates a register twice; the verifier forgets the type at the first.
        unsafe { asm!("{0} = -{0}", "{0} = -{0}", inout(reg) address, options(nomem, nostack)) };
        Address(address)
    }
}

/// A kernel address of no known type, so that each read takes a cast or a helper. What cannot be read is zeros.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address(pub u64);

impl Address {
    pub const NULL: Self = Self(0);

    #[inline(always)]
    pub fn plus(self, offset: impl Offset) -> Self {
        Self(self.0.wrapping_add(offset.value().into()))
    }

    /// The struct that has this as its member at `offset`.
    #[inline(always)]
    pub fn container(self, offset: impl Offset) -> Self {
        Self(self.0.wrapping_sub(offset.value().into()))
    }

    /// Tells the verifier the type, by its id in the kernel's BTF. Linux 6.1 cannot be told.
    #[inline(always)]
    pub fn cast(self, type_id: u32) -> Typed {
        // SAFETY: the loader makes this a call of `bpf_rdonly_cast`, which has this signature.
        let cast: extern "C" fn(u64, u32) -> *const u8 =
            unsafe { core::mem::transmute(CAST_PLACEHOLDER as usize) };
        Typed(cast(self.0, type_id))
    }

    /// The place of an element in an array of pointers.
    #[inline(always)]
    pub fn slot(self, index: u32) -> Self {
        Self(self.0.wrapping_add(u64::from(index) * 8))
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// Writes the name of the kernel's function here. Unlike `/proc/kallsyms`, this needs no time at
    /// the start, cannot be hidden, and knows the modules that are loaded later.
    #[inline(always)]
    pub fn copy_symbol(self, to: &mut [u64; 6]) {
        // The verifier wants a format in read-only memory.
        #[unsafe(no_mangle)]
        static SYMBOL_FORMAT: [u8; 4] = *b"%ps\0";
        let (mut argument, format) = (self.0, SYMBOL_FORMAT.as_ptr().cast());
        // SAFETY: the sizes are those of `to` and of `argument`.
        unsafe { helper::bpf_snprintf(to.as_mut_ptr().cast(), 48, format, &raw mut argument, 8) };
    }

    /// Copies the string here. Returns its length with the closing zero, or 0 on failure.
    #[inline(always)]
    pub fn copy_string(self, to: &mut [u8]) -> u64 {
        let (from, size) = (self.0 as *const c_void, to.len() as u32);
        // SAFETY: the size is that of `to`.
        string_length(unsafe {
            helper::bpf_probe_read_kernel_str(to.as_mut_ptr().cast(), size, from)
        })
    }
}

impl Pointer for Address {
    #[inline(always)]
    fn get<T: Pod>(self, offset: impl Offset) -> T {
        if offset.is_absent() {
            return T::zeroed();
        }
        let (place, word_type) = (self.plus(offset), setting!(word_type));
        if word_type != 0 {
            return place.cast(word_type).get(0);
        }
        let (mut value, from) = (MaybeUninit::<T>::uninit(), place.0 as *const c_void);
        // SAFETY: the helper fills all of `value`, with zeros if it fails.
        unsafe {
            helper::bpf_probe_read_kernel(value.as_mut_ptr().cast(), size_of::<T>() as u32, from);
            value.assume_init()
        }
    }

    #[inline(always)]
    fn follow(self, offset: impl Offset) -> Self {
        Self(self.get(offset))
    }

    #[inline(always)]
    fn address(self) -> Address {
        self
    }
}

/// Either kind of kernel pointer.
pub trait Pointer: Copy {
    fn get<T: Pod>(self, offset: impl Offset) -> T;
    fn follow(self, offset: impl Offset) -> Self;
    /// The same pointer as a number, which can be hashed or given to a global function.
    fn address(self) -> Address;
}

/// An address in the current process. Reading fails where the page is not in memory.
#[derive(Clone, Copy)]
pub struct User(pub u64);

impl User {
    #[inline(always)]
    pub fn get<T: Pod>(self, offset: u64) -> Option<T> {
        let mut value = T::zeroed();
        Self(self.0.wrapping_add(offset)).copy(bytemuck::bytes_of_mut(&mut value)).then_some(value)
    }

    #[inline(always)]
    pub fn copy(self, to: &mut [u8]) -> bool {
        let (from, size) = (self.0 as *const c_void, to.len() as u32);
        // SAFETY: the size is that of `to`.
        unsafe { helper::bpf_probe_read_user(to.as_mut_ptr().cast(), size, from) == 0 }
    }

    /// Like [`Address::copy_string`].
    #[inline(always)]
    pub fn copy_string(self, to: &mut [u8]) -> u64 {
        let (from, size) = (self.0 as *const c_void, to.len() as u32);
        // SAFETY: the size is that of `to`.
        string_length(unsafe {
            helper::bpf_probe_read_user_str(to.as_mut_ptr().cast(), size, from)
        })
    }
}

/// Older kernels count the closing zero of any string but an empty one.
#[inline(always)]
fn string_length(result: i64) -> u64 {
    if result < 0 { 0 } else { result.max(1) as u64 }
}

#[inline(always)]
pub fn now() -> u64 {
    // SAFETY: it takes no arguments.
    unsafe { helper::bpf_ktime_get_boot_ns() }
}

/// Adds atomically, and returns the value before. It is a full barrier on every architecture.
#[inline(always)]
pub fn fetch_add(to: &mut u64, amount: u64) -> u64 {
    // SAFETY: it is a reference.
    opaque(unsafe { intrinsics::atomic_xadd::<u64, u64, { AtomicOrdering::SeqCst }>(to, amount) })
}

/// Stores atomically, and returns the value before.
#[inline(always)]
pub fn exchange(to: &mut u64, value: u64) -> u64 {
    // SAFETY: it is a reference.
    unsafe { intrinsics::atomic_xchg::<u64, { AtomicOrdering::SeqCst }>(to, value) }
}

/// Stores after all earlier stores have become visible.
#[inline(always)]
pub fn publish(to: &mut u64, value: u64) {
    barrier();
    if on!(registers.stores_are_ordered) {
        *to = value;
    } else {
        exchange(to, value);
    }
}

/// The body of a loop. Whatever changes between rounds belongs in map memory, where the verifier
/// does not follow it and so checks the body once.
pub trait Step {
    /// Returns whether to go on.
    fn step(&mut self, round: u32) -> bool;
}

/// Runs up to `rounds` steps with `bpf_loop`: Linux 6.1 cannot verify long plain loops.
#[inline(always)]
pub fn repeat<S: Step>(rounds: u32, mut body: S) {
    extern "C" fn callback<S: Step>(round: u32, body: &mut S) -> u64 {
        opaque((!body.step(round)).into()) & 1
    }
    // SAFETY: the callback takes what it is given.
    unsafe { helper::bpf_loop(rounds, callback::<S> as *mut c_void, (&raw mut body).cast(), 0) };
}

/// The mapping of the current process that holds `address`, or null.
#[inline(always)]
pub fn find_vma(address: u64) -> Address {
    extern "C" fn callback(_: *const c_void, vma: *const c_void, found: &mut Address) -> u64 {
        *found = Typed::new(vma).address();
        0
    }
    let mut found = Address::NULL;
    let (task, context) = (Typed::current_task().as_ptr(), (&raw mut found).cast());
    // SAFETY: the callback takes what it is given.
    unsafe { helper::bpf_find_vma(task, address, callback as *mut c_void, context, 0) };
    found
}

/// The kernel's `struct path`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location {
    pub mount: Address,
    pub dentry: Address,
}

impl Location {
    #[inline(always)]
    pub fn read(from: Address, offset: impl Offset) -> Self {
        let path = from.plus(offset);
        Self { mount: path.follow(0), dentry: path.follow(8) }
    }

    /// The root or the working directory of a task.
    #[inline(always)]
    pub fn of_task<const SETTING: usize>(task: Typed, member: Member<SETTING>) -> Self {
        let fs = task.follow(at!(task_fs));
        Self {
            mount: fs.follow(member).address(),
            dentry: fs.follow(member.second_word()).address(),
        }
    }
}
