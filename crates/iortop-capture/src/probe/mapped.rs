//! An array map of the probe's, mapped into iortop's memory.

use std::ffi::c_void;
use std::io;
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;

use bytemuck::Pod;
use rustix::mm::{MapFlags, ProtFlags};

pub(super) struct Mapped {
    start: *mut c_void,
    len: usize,
}

// SAFETY: it owns the mapping, which any thread may use.
unsafe impl Send for Mapped {}

impl Mapped {
    pub fn new(map: BorrowedFd, len: usize) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the place, so nothing is replaced.
        let start = unsafe { rustix::mm::mmap(null_mut(), len, access, MapFlags::SHARED, map, 0) }?;
        Ok(Self { start, len })
    }

    pub fn at<T>(&self, offset: usize) -> *mut T {
        assert!(offset + size_of::<T>() <= self.len && offset.is_multiple_of(8));
        self.start.wrapping_byte_add(offset).cast()
    }

    pub fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: it is aligned and inside the mapping, and the probe uses it as a whole word too.
        unsafe { AtomicU64::from_ptr(self.at(offset)) }
    }

    /// What the probe has written in a syscall of this thread.
    pub fn read<T: Pod>(&self, offset: usize) -> T {
        // SAFETY: it is aligned and inside the mapping, and any bytes are a `T`.
        unsafe { self.at::<T>(offset).read_volatile() }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: every reference into it borrowed `self`. A failure would only leave it mapped.
        let _ = unsafe { rustix::mm::munmap(self.start, self.len) };
    }
}
