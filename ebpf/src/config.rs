//! Reads the settings that the loader wrote.

use iortop_abi::{Config, Row};

// SAFETY: `Config` is plain data, for which zeros are valid.
#[unsafe(no_mangle)]
pub static CONFIG: Config = unsafe { core::mem::zeroed() };

/// The compiler must not assume the zeros above.
#[inline(always)]
pub fn fresh<T: Copy>(value: &T) -> T {
    // SAFETY: it is a reference.
    unsafe { core::ptr::read_volatile(value) }
}

/// The value of a setting.
macro_rules! setting {
    ($($path:tt)+) => {
        $crate::config::fresh(&$crate::config::CONFIG.$($path)+)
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
        setting!(layout.$member)
    };
}

/// Whether this kernel has a member.
macro_rules! has {
    ($member:ident) => {
        (at!($member) != iortop_abi::ABSENT)
    };
}

/// The row at `index` of one of the tables.
#[inline(always)]
pub fn row<const N: usize>(table: &'static [Row; N], index: u64) -> &'static Row {
    let row = &table[crate::kernel::below::<N>(index)];
    // SAFETY: it is the same reference, which the compiler can no longer see through.
    unsafe { &*(crate::kernel::opaque(core::ptr::from_ref(row) as u64) as *const _) }
}

/// A row for a global function, whose pointers the verifier wants to be writable.
#[inline(always)]
pub fn copy(row: &Row) -> Row {
    bytemuck::cast(fresh(bytemuck::cast_ref::<Row, [u64; 2]>(row)))
}
