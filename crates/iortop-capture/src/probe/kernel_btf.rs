//! The files that have the types of the kernel, and of its modules.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;

use memmap2::{Mmap, MmapOptions};

use crate::machine::preflight::KERNEL_BTF;

/// Its megabytes come a page for each `read`, which takes 10 ms. From Linux 6.16 they can be mapped.
pub(super) enum KernelBtf {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl KernelBtf {
    pub fn read() -> io::Result<Self> {
        let (mut file, mut bytes) = (File::open(KERNEL_BTF)?, Vec::new());
        // SAFETY: the kernel never changes it.
        let mapped = unsafe { MmapOptions::new().map_copy_read_only(&file) };
        mapped
            .map(Self::Mapped)
            .or_else(|_| file.read_to_end(&mut bytes).map(|_| Self::Read(bytes)))
    }
}

impl Deref for KernelBtf {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(bytes) => bytes,
            Self::Read(bytes) => bytes,
        }
    }
}

/// The filesystems whose own structs the probe reads.
const FILESYSTEMS: [&str; 4] = ["btrfs", "ext4", "overlay", "xfs"];

/// The BTF of each of them that is a module and is loaded.
pub(super) fn of_filesystems() -> Vec<Vec<u8>> {
    let read = |name| std::fs::read(format!("/sys/kernel/btf/{name}")).ok();
    FILESYSTEMS.into_iter().filter_map(read).collect()
}
