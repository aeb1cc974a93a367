//! Syscalls by number, through the machine's own entry or through x86's 32-bit one.

use std::io;
use std::os::fd::BorrowedFd;

use rustix::mm::{self, MapFlags, ProtFlags};

#[derive(Clone, Copy, PartialEq)]
pub enum Abi {
    Native,
    /// `int 0x80` from this 64-bit process: the code segment does not give it away.
    #[cfg(target_arch = "x86_64")]
    X86,
}

impl Abi {
    pub fn named(name: &str) -> Self {
        match name {
            "native" => Self::Native,
            #[cfg(target_arch = "x86_64")]
            "x86" => Self::X86,
            _ => panic!("there is no ABI `{name}` here"),
        }
    }

    pub fn number(self, name: &str) -> Option<i32> {
        match self {
            Self::Native => name.parse::<syscalls::Sysno>().ok().map(|call| call.id()),
            // This one takes its arguments in memory; `mmap2` is the twin of the 64-bit `mmap`.
            #[cfg(target_arch = "x86_64")]
            Self::X86 if name == "mmap" => None,
            #[cfg(target_arch = "x86_64")]
            Self::X86 => name.parse::<syscalls::x86::Sysno>().ok().map(|call| call.id()),
        }
    }

    /// An array of this ABI's words.
    pub fn pack(self, words: &[u64]) -> Vec<u8> {
        let width = if self == Self::Native { 8 } else { 4 };
        words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(width)).collect()
    }

    /// Returns minus the error number on failure.
    pub fn call(self, number: i32, words: &[u64]) -> i64 {
        let [a, b, c, d, e, f] = std::array::from_fn(|n| words.get(n).copied().unwrap_or(0));
        match self {
            // SAFETY: the table's pointers are all into `LowMemory`, which Rust does not read again.
            Self::Native => match unsafe { libc::syscall(number.into(), a, b, c, d, e, f) } {
                -1 => -i64::from(io::Error::last_os_error().raw_os_error().unwrap_or(0)),
                result => result,
            },
            #[cfg(target_arch = "x86_64")]
            Self::X86 => {
                // The kernel ignores the upper halves, and so must a tracer.
                let [a, b, c, d, e, f] = [a, b, c, d, e, f].map(|word| word | 0xdead << 32);
                let mut result = i64::from(number);
                // SAFETY: as above. rbx and rbp cannot be operands, so they are swapped in and out.
                unsafe {
                    std::arch::asm!(
                        "xchg rbx, r12", "xchg rbp, r13", "int 0x80", "xchg rbp, r13", "xchg rbx, r12",
                        inout("rax") result,
                        in("r12") a, in("rcx") b, in("rdx") c, in("rsi") d, in("rdi") e, in("r13") f,
                        out("r8") _, out("r9") _, out("r10") _, out("r11") _,
                    );
                }
                i64::from(result as i32)
            }
        }
    }
}

/// Memory that a 32-bit pointer can reach.
pub struct LowMemory {
    next: usize,
}

impl LowMemory {
    const START: usize = 0x2000_0000;
    const SIZE: usize = 1 << 20;

    pub fn new() -> io::Result<Self> {
        let (access, flags) =
            (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::FIXED_NOREPLACE);
        // SAFETY: it replaces no mapping.
        unsafe { mm::mmap_anonymous(Self::START as _, Self::SIZE, access, flags) }?;
        Ok(Self { next: Self::START })
    }

    /// Copies bytes in, and returns their address.
    pub fn put(&mut self, bytes: &[u8]) -> u64 {
        let address = self.take(bytes.len(), 8);
        // SAFETY: `take` hands out each part of the mapping once.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len()) };
        address as u64
    }

    /// Maps the first page of an open file in, and returns its address.
    pub fn map(&mut self, fd: i32) -> io::Result<u64> {
        let (address, flags) = (self.take(4096, 4096), MapFlags::SHARED | MapFlags::FIXED);
        // SAFETY: it replaces a page that nothing uses, and the descriptor is never closed.
        unsafe {
            mm::mmap(address as _, 4096, ProtFlags::READ, flags, BorrowedFd::borrow_raw(fd), 0)
        }?;
        Ok(address as u64)
    }

    fn take(&mut self, size: usize, alignment: usize) -> usize {
        let address = self.next.next_multiple_of(alignment);
        self.next = address + size;
        assert!(self.next <= Self::START + Self::SIZE);
        address
    }
}
