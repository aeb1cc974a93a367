//! Workloads whose traffic to the disk differs from their reads and writes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::{ptr, slice};

use rustix::fs::Advice;
use rustix::mm::{self, MapFlags, MsyncFlags, ProtFlags};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::frame::{Args, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("fill", fill),
    ("fill-text", fill_text),
    ("evict", evict),
    ("read-through", read_through),
    ("rewrite", rewrite),
    ("overwrite-sync", overwrite_sync),
    ("direct", direct),
    ("map-read", |args| map_read(args, mm::Advice::Normal)),
    ("map-read-by-page", |args| map_read(args, mm::Advice::Random)),
    ("map-write", map_write),
    ("write-from-map", write_from_map),
    ("read-into-map", read_into_map),
    ("write-from-memory", write_from_memory),
    ("dirty-on-each-cpu", dirty_on_each_cpu),
];

const MIB: usize = 1 << 20;
pub const PAGE: usize = 4096;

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

/// `FILE MIB`: as [`fill`], of hex digits that even LZ4 shrinks to a third.
fn fill_text(args: &Args) -> io::Result<()> {
    let (mut file, mut random) = (File::create_new(args.path(0))?, fastrand::Rng::with_seed(1));
    (0..args.number::<u32>(1)).try_for_each(|_| {
        let lines = (0..MIB / 128).map(|_| format!("{:032x}", random.u128(..)).repeat(4));
        file.write_all(String::from_iter(lines).as_bytes())
    })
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

/// `FILE`: maps it and reads a byte of every page. With `Random`, each page is a fault of its own.
fn map_read(args: &Args, advice: mm::Advice) -> io::Result<()> {
    let (start, length) = map(&File::open(args.path(0))?, ProtFlags::READ)?;
    // SAFETY: this is the whole mapping, and neither advice changes its contents.
    unsafe { mm::madvise(start.cast(), length, advice) }?;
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

/// `MAPPED FILE direct|buffered`: writes all of a mapping of the first to the second, which is new.
fn write_from_map(args: &Args) -> io::Result<()> {
    let (start, length) = map(&File::open(args.path(0))?, ProtFlags::READ)?;
    let mut options = File::options();
    options.write(true).create_new(true).custom_flags(direct_if_asked(args));
    let mut file = options.open(args.path(1))?;
    // SAFETY: this is the whole mapping, and nothing changes its file.
    file.write_all(unsafe { slice::from_raw_parts(start, length) })?;
    file.sync_all()
}

/// `MAPPED FILE direct|buffered`: fills a mapping of the first from the second, and syncs it.
fn read_into_map(args: &Args) -> io::Result<()> {
    let mapped = File::options().read(true).write(true).open(args.path(0))?;
    let (start, length) = map(&mapped, ProtFlags::READ | ProtFlags::WRITE)?;
    let mut file =
        File::options().read(true).custom_flags(direct_if_asked(args)).open(args.path(1))?;
    // SAFETY: this is the whole mapping, and nothing else uses it.
    file.read_exact(unsafe { slice::from_raw_parts_mut(start, length) })?;
    mapped.sync_all()
}

fn direct_if_asked(args: &Args) -> i32 {
    if args.path(2) == Path::new("direct") { libc::O_DIRECT } else { 0 }
}

/// `FILE MIB`: fills that much memory, and only then writes it to a new file.
fn write_from_memory(args: &Args) -> io::Result<()> {
    let memory = vec![7; args.number::<usize>(1) * MIB];
    let mut file = File::create_new(args.path(0))?;
    memory.chunks(MIB).try_for_each(|block| file.write_all(block).and_then(|()| file.sync_data()))
}

/// `COUNT`: writes a page to each of that many new files: one on each CPU, and the rest on the last.
fn dirty_on_each_cpu(args: &Args) -> io::Result<()> {
    let allowed = sched_getaffinity(None)?;
    let mut cpus = (0..CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu));
    (0..args.number::<u32>(0)).try_for_each(|number| {
        if let Some(cpu) = cpus.next() {
            let mut only = CpuSet::new();
            only.set(cpu);
            sched_setaffinity(None, &only)?;
        }
        File::create_new(format!("f{number}"))?.write_all(&[7; PAGE])
    })
}

pub fn map(file: &File, protection: ProtFlags) -> io::Result<(*mut u8, usize)> {
    let length = file.metadata()?.len() as usize;
    // SAFETY: a new mapping, at an address of the kernel's choice.
    let start =
        unsafe { mm::mmap(ptr::null_mut(), length, protection, MapFlags::SHARED, file, 0) }?;
    Ok((start.cast(), length))
}
