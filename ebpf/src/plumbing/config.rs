//! Reads the settings that the loader wrote.

use iortop_abi::{Config, Row, SETTING_PLACEHOLDER};

use crate::plumbing::compiler::{mask_index, opaque, read_once};

// SAFETY: `Config` is plain data, for which zeros are valid.
#[unsafe(no_mangle)]
pub static CONFIG: Config = unsafe { core::mem::zeroed() };

/// The 32 bits at `OFFSET` in the settings. The loader writes them into the instruction itself: the
/// probe runs right after the barrier of a syscall's entry, where each dependent load shows.
#[inline(always)]
pub fn immediate<const OFFSET: usize>() -> u32 {
    let value: u32;
    // SAFETY: it only sets a register.
    unsafe {
        core::arch::asm!("{} = {}", out(wreg) value, const SETTING_PLACEHOLDER + OFFSET as u32, options(nomem, nostack));
    }
    value
}

/// The value of a setting that is a `u32`.
macro_rules! setting {
    ($($path:tt)+) => {{
        const _: fn(&iortop_abi::Config) -> u32 = |config| config.$($path)+;
        $crate::plumbing::config::immediate::<{ core::mem::offset_of!(iortop_abi::Config, $($path)+) }>()
    }};
}

/// The offset of one of the saved registers.
macro_rules! register {
    ($name:ident) => {
        $crate::plumbing::offset::Member::<
            { core::mem::offset_of!(iortop_abi::Config, registers.$name) },
        >
    };
}

/// The offset in the saved registers of one argument of one ABI.
macro_rules! argument_at {
    ($abi:literal, $arg:literal) => {
        $crate::plumbing::offset::Member::<
            { core::mem::offset_of!(iortop_abi::Config, registers.args) + 4 * (6 * $abi + $arg) },
        >
    };
}

/// The offset in a kprobe's registers of one of a tracepoint's arguments.
macro_rules! parameter_at {
    ($index:literal) => {
        $crate::plumbing::offset::Member::<
            { core::mem::offset_of!(iortop_abi::Config, registers.parameters) + 4 * $index },
        >
    };
}

/// The value of any other setting.
macro_rules! stored {
    ($($path:tt)+) => {
        $crate::plumbing::compiler::read_once(&$crate::plumbing::config::CONFIG.$($path)+)
    };
}

/// Whether a switch is on.
macro_rules! on {
    ($($path:tt)+) => {
        (setting!($($path)+) != 0)
    };
}

/// The offset of a member of a kernel struct.
macro_rules! at {
    ($member:ident) => {
        $crate::plumbing::offset::Member::<
            { core::mem::offset_of!(iortop_abi::Config, layout.$member) },
        >
    };
}

/// Whether this kernel has a member.
macro_rules! has {
    ($member:ident) => {
        (setting!(layout.$member) != iortop_abi::ABSENT)
    };
}

/// The row at `index` of one of the tables.
#[inline(always)]
pub fn row<const N: usize>(table: &'static [Row; N], index: u64) -> &'static Row {
    let row = &table[mask_index::<N>(index)];
    // SAFETY: it is the same reference, which the compiler can no longer see through.
    unsafe { &*(opaque(core::ptr::from_ref(row) as u64) as *const _) }
}

/// A row for a global function, whose pointers the verifier wants to be writable.
#[inline(always)]
pub fn copy(row: &Row) -> Row {
    bytemuck::cast(read_once(bytemuck::cast_ref::<Row, [u64; 2]>(row)))
}
