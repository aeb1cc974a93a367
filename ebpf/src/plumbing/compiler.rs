//! Keeps the compiler from optimising away what the verifier or another CPU needs.

use core::arch::asm;

/// Reads a value that the loader or another CPU may have changed behind the compiler's back.
#[inline(always)]
pub fn read_once<T: Copy>(value: &T) -> T {
    // SAFETY: it is a reference.
    unsafe { core::ptr::read_volatile(value) }
}

/// Hides what the compiler knows of a value, so that it keeps a check that the verifier needs.
#[inline(always)]
pub fn opaque(mut value: u64) -> u64 {
    // SAFETY: it changes nothing. Were it empty, the kernel would refuse its line in the BTF.
    unsafe { asm!("{0} = {0}", inout(reg) value, options(nomem, nostack)) };
    value
}

/// `value` as an index that the verifier knows to be below `N`, a power of two.
#[inline(always)]
pub fn mask_index<const N: usize>(value: u64) -> usize {
    opaque(value) as usize & (N - 1)
}

/// Keeps the compiler from moving memory accesses across this point.
#[inline(always)]
pub fn barrier() {
    // SAFETY: it changes nothing, and the verifier removes it.
    unsafe { asm!("goto +0", options(nostack)) };
}
