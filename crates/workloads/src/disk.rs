//! Workloads whose traffic to the disk differs from their reads and writes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::ptr;

use rustix::fs::Advice;
use rustix::mm::{self, MapFlags, MsyncFlags, ProtFlags};

use crate::frame::{Args, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("fill", fill),
    ("evict", evict),
    ("read-through", read_through),
    ("rewrite", rewrite),
    ("overwrite-sync", overwrite_sync),
    ("direct", direct),
    ("map-read", map_read),
    ("map-write", map_write),
];

const MIB: usize = 1 << 20;
const PAGE: usize = 4096;

/// A buffer that `O_DIRECT` accepts.
#[repr(align(4096))]
pub struct Page(pub [u8; PAGE]);

/// `FILE MIB`: writes a new file of bytes that do not compress, and leaves it in the cache.
fn fill(args: &Args) -> io::Result<()> {
    let mut block = vec![0; MIB];
    fastrand::Rng::with_seed(1).fill(&mut block);
    let mut file = File::create_new(args.path(0))?;
    (0..args.number::<u32>(1)).try_for_each(|_| file.write_all(&block))
}

/// `FILE`: syncs it and drops it from the cache.
fn evict(args: &Args) -> io::Result<()> {
    let file = File::open(args.path(0))?;
    file.sync_all()?;
    Ok(rustix::fs::fadvise(file, 0, None, Advice::DontNeed)?)
}

/// `FILE`: reads it from start to end.
fn read_through(args: &Args) -> io::Result<()> {
    let (mut file, mut block) = (File::open(args.path(0))?, vec![0; 128 << 10]);
    while file.read(&mut block)? > 0 {}
    Ok(())
}

/// `FILE`: writes and reads the same 16 KiB, 10,000 times.
fn rewrite(args: &Args) -> io::Result<()> {
    let (file, mut block) = (File::create_new(args.path(0))?, vec![7; 16 << 10]);
    (0..10_000).try_for_each(|_| {
        file.write_all_at(&block, 0)?;
        file.read_exact_at(&mut block, 0)
    })
}

/// `FILE`: overwrites its first 4 KiB and calls `fdatasync`, 100 times.
fn overwrite_sync(args: &Args) -> io::Result<()> {
    let file = File::options().write(true).open(args.path(0))?;
    (0..100).try_for_each(|round| {
        file.write_all_at(&[round; PAGE], 0)?;
        file.sync_data()
    })
}

/// `FILE`: with `O_DIRECT`, writes 256 pages to a new file and reads the first 128 back.
fn direct(args: &Args) -> io::Result<()> {
    let mut options = File::options();
    options.read(true).write(true).create_new(true).custom_flags(libc::O_DIRECT);
    let (file, mut page) = (options.open(args.path(0))?, Page([9; PAGE]));
    (0..256).try_for_each(|n| file.write_all_at(&page.0, n * PAGE as u64))?;
    (0..128).try_for_each(|n| file.read_exact_at(&mut page.0, n * PAGE as u64))
}

/// `FILE`: maps it and reads a byte of every page.
fn map_read(args: &Args) -> io::Result<()> {
    let (start, length) = map(&File::open(args.path(0))?, ProtFlags::READ)?;
    for offset in (0..length).step_by(PAGE) {
        // SAFETY: the offset is inside the mapping.
        unsafe { start.add(offset).read_volatile() };
    }
    Ok(())
}

/// `FILE`: maps it, changes a byte of every page, and calls `msync`.
fn map_write(args: &Args) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(args.path(0))?;
    let (start, length) = map(&file, ProtFlags::READ | ProtFlags::WRITE)?;
    for offset in (0..length).step_by(PAGE) {
        // SAFETY: the offset is inside the mapping, which is writable.
        unsafe { start.add(offset).write_volatile(1) };
    }
    // SAFETY: this is the whole mapping.
    Ok(unsafe { mm::msync(start.cast(), length, MsyncFlags::SYNC) }?)
}

fn map(file: &File, protection: ProtFlags) -> io::Result<(*mut u8, usize)> {
    let length = file.metadata()?.len() as usize;
    // SAFETY: a new mapping, at an address of the kernel's choice.
    let start =
        unsafe { mm::mmap(ptr::null_mut(), length, protection, MapFlags::SHARED, file, 0) }?;
    Ok((start.cast(), length))
}
