//! The offsets of the members of kernel structs, which only the loader knows.

use iortop_abi::{ABSENT, Config, Need, OFFSET_PLACEHOLDER, need_at};

use crate::plumbing::config::immediate;

/// Where a member is in a kernel struct.
pub trait Offset: Copy {
    fn value(self) -> u32;

    /// Whether this kernel lacks the member, which then reads as 0.
    #[inline(always)]
    fn is_absent(self) -> bool {
        false
    }

    /// Loads the `size` bytes, at most 8, at this offset from `base`.
    ///
    /// # Safety
    /// The verifier must know the type of `base`.
    unsafe fn load(self, base: *const u8, size: usize) -> u64;
}

impl Offset for u32 {
    #[inline(always)]
    fn value(self) -> u32 {
        self
    }

    #[inline(always)]
    unsafe fn load(self, base: *const u8, size: usize) -> u64 {
        // SAFETY: the verifier checks the offset against the type.
        unsafe {
            let at = base.add(self as usize);
            match size {
                1 => at.read_volatile().into(),
                2 => at.cast::<u16>().read_volatile().into(),
                4 => at.cast::<u32>().read_volatile().into(),
                _ => at.cast::<u64>().read_volatile(),
            }
        }
    }
}

/// The offset that the setting at `SETTING` holds, and `WORDS` words more. The loader writes it
/// into the load itself, which is then one instruction and not four.
#[derive(Clone, Copy)]
pub struct Member<const SETTING: usize, const WORDS: usize = 0>;

impl<const SETTING: usize> Member<SETTING> {
    /// The second half of a member of 16 bytes.
    #[inline(always)]
    pub fn second_word(self) -> Member<SETTING, 1> {
        Member
    }
}

impl<const SETTING: usize, const WORDS: usize> Offset for Member<SETTING, WORDS> {
    #[inline(always)]
    fn value(self) -> u32 {
        immediate::<SETTING>() + 8 * WORDS as u32
    }

    #[inline(always)]
    fn is_absent(self) -> bool {
        let is_certain = const {
            let need = need_at(SETTING - core::mem::offset_of!(Config, layout));
            matches!(need, Need::Core | Need::Records)
        };
        !is_certain && immediate::<SETTING>() == ABSENT
    }

    #[inline(always)]
    unsafe fn load(self, base: *const u8, size: usize) -> u64 {
        let value;
        macro_rules! load {
            ($type:literal) => {
                core::arch::asm!(
                    concat!("{} = *(", $type, " *)({} - {})"),
                    lateout(reg) value,
                    in(reg) base,
                    const -(OFFSET_PLACEHOLDER as i32) - (SETTING + WORDS) as i32,
                    options(readonly, nostack),
                )
            };
        }
        // SAFETY: the verifier checks the offset against the type.
        unsafe {
            match size {
                1 => load!("u8"),
                2 => load!("u16"),
                4 => load!("u32"),
                _ => load!("u64"),
            }
        }
        value
    }
}
