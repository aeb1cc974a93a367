//! All that differs between architectures: syscall numbers, registers, and a few open flags.

use std::str::FromStr;

use iortop_abi::Registers;
use iortop_profile::OpenFlags;
use syscalls::{aarch64, x86, x86_64};

use super::spec::Spec;
use crate::machine::btf::KernelTypes;

/// Syscalls that the crate does not know yet. New ones have the same number in every ABI.
pub(super) const NEWER: [(&str, usize); 3] =
    [("listns", 470), ("rseq_slice_yield", 471), ("fchroot", 472)];

/// One way of numbering syscalls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abi {
    X86_64,
    I386,
    Arm64,
}

impl Abi {
    pub fn number(self, name: &str) -> Option<usize> {
        if let Some((_, number)) = NEWER.iter().find(|(newer, _)| *newer == name) {
            return Some(*number);
        }
        let number = match self {
            Self::X86_64 => x86_64::Sysno::from_str(name).ok()?.id(),
            // This `mmap` takes its arguments in a struct. C libraries call `mmap2`.
            Self::I386 if name == "mmap" => return None,
            Self::I386 => x86::Sysno::from_str(name).ok()?.id(),
            Self::Arm64 => aarch64::Sysno::from_str(name).ok()?.id(),
        };
        usize::try_from(number).ok()
    }

    pub(super) fn numbers(self, spec: &Spec) -> impl Iterator<Item = usize> {
        let names = std::iter::once(&spec.name).chain(spec.aliases);
        names.filter_map(move |name| self.number(name))
    }
}

/// A register: a member of `pt_regs`, and an index into it if it is an array.
type Register = (&'static str, u32);

#[derive(Debug)]
pub(crate) struct Architecture {
    /// The native ABI, and the 32-bit one if iortop knows it.
    pub abis: &'static [Abi],
    args: [[Register; 6]; 2],
    /// Those of a function of the kernel, from the second.
    parameters: [Register; 3],
    /// The syscall's number, then the instruction, stack and frame pointers and the link register.
    others: [Register; 5],
    /// A member of the task, and its bit that marks a 32-bit call.
    compat: (&'static str, u32),
    stores_are_ordered: bool,
    /// Whether a tracepoint reaches its `__traceiter_` function by a static call. A plain call can be
    /// inlined, and a kprobe on that function then attaches and never runs.
    pub has_static_calls: bool,
    /// Whether a load through a cast pointer gives 0 for an address in user space, without touching it.
    /// Only then may the probe cast an address that could be anything.
    pub guards_loads: bool,
    /// Its values of `O_DIRECT`, `O_LARGEFILE`, `O_DIRECTORY` and `O_NOFOLLOW`.
    flags: [u32; 4],
}

const X86_64: Architecture = Architecture {
    abis: &[Abi::X86_64, Abi::I386],
    args: [
        [("di", 0), ("si", 0), ("dx", 0), ("r10", 0), ("r8", 0), ("r9", 0)],
        [("bx", 0), ("cx", 0), ("dx", 0), ("si", 0), ("di", 0), ("bp", 0)],
    ],
    parameters: [("si", 0), ("dx", 0), ("cx", 0)],
    others: [("orig_ax", 0), ("ip", 0), ("sp", 0), ("bp", 0), ("ip", 0)],
    // `TS_COMPAT` is also set when a 64-bit program uses `int 0x80`, which `cs` would not show.
    compat: ("task_struct.thread_info.status", 2),
    stores_are_ordered: true,
    has_static_calls: true,
    guards_loads: true,
    flags: [0o40_000, 0o100_000, 0o200_000, 0o400_000],
};

const ARM64: Architecture = Architecture {
    abis: &[Abi::Arm64],
    // The result takes the place of the first.
    args: [[("orig_x0", 0), ("regs", 1), ("regs", 2), ("regs", 3), ("regs", 4), ("regs", 5)]; 2],
    parameters: [("regs", 1), ("regs", 2), ("regs", 3)],
    others: [("syscallno", 0), ("pc", 0), ("sp", 0), ("regs", 29), ("regs", 30)],
    // `TIF_32BIT`.
    compat: ("task_struct.thread_info.flags", 1 << 22),
    stores_are_ordered: false,
    has_static_calls: false,
    guards_loads: false,
    flags: [0o200_000, 0o400_000, 0o40_000, 0o100_000],
};

impl Architecture {
    pub fn native() -> Option<&'static Self> {
        Self::named(std::env::consts::ARCH)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        match name {
            "x86_64" => Some(&X86_64),
            "aarch64" => Some(&ARM64),
            _ => None,
        }
    }

    pub fn registers(&self, types: &KernelTypes) -> Option<Registers> {
        let offset = |(member, index): Register| {
            Some(types.offset(&format!("pt_regs.{member}"))? + 8 * index)
        };
        let mut args = [[0; 6]; 2];
        for (to, register) in args.as_flattened_mut().iter_mut().zip(self.args.as_flattened()) {
            *to = offset(*register)?;
        }
        let [number, ip, sp, fp, lr] = self.others.map(offset);
        let [second, third, fourth] = self.parameters.map(offset);
        Some(Registers {
            args,
            parameters: [second?, third?, fourth?],
            number: number?,
            ip: ip?,
            sp: sp?,
            fp: fp?,
            lr: lr?,
            compat_word: types.offset(self.compat.0)?,
            compat_bit: self.compat.1,
            stores_are_ordered: self.stores_are_ordered.into(),
        })
    }

    /// The flags as a profile has them. `O_LARGEFILE`, which every file has, and the bits that the
    /// kernel keeps for itself are left out.
    pub fn open_flags(&self, native: u32) -> OpenFlags {
        const COMMON: u32 = 0o37_037_703;
        const LARGEFILE: usize = 1;
        let moved = (0..4).filter(|&i| i != LARGEFILE && native & self.flags[i] != 0);
        OpenFlags(moved.fold(native & COMMON, |flags, i| flags | X86_64.flags[i]))
    }
}
