//! Workloads that change the space that files take.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use io_uring::{IoUring, opcode, types};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::mm::ProtFlags;

use crate::disk::{PAGE, map};
use crate::frame::{Args, Workload, checked, fork, reap};
use crate::uring::complete;

pub const WORKLOADS: &[Workload] =
    &[("resize", resize), ("uring-resize", resize_with_uring), ("five-writers", five_writers)];

const UNIT: usize = 256 << 10;

/// Changes a file in each way. The files named `old-…` must be there, with a mebibyte each.
fn resize(_: &Args) -> io::Result<()> {
    let (block, unit) = (vec![7; UNIT], UNIT as u64);
    let writable = |name| File::options().write(true).open(name);
    File::create_new("written")?.write_all(&block)?;
    writable("old-overwritten")?.write_all(&block)?;
    File::create_new("sparse")?.write_all_at(&block, 400 * unit)?;
    File::create_new("empty")?.set_len(400 * unit)?;
    fallocate(File::create_new("allocated")?, FallocateFlags::KEEP_SIZE, 0, 8 * unit)?;
    let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    fallocate(writable("old-punched")?, punch, 0, 2 * unit)?;
    io::copy(&mut File::open("written")?, &mut File::create_new("copied")?)?;
    fill_mapped("mapped", 2 * UNIT)?;

    writable("old-shortened")?.set_len(unit)?;
    // SAFETY: it takes a string and a number.
    checked(unsafe { libc::truncate(c"old-truncated".as_ptr(), UNIT as libc::off_t) })?;
    File::create("old-emptied")?.write_all(&block)?;
    fs::remove_file("old-deleted")?;
    fs::rename("old-moved", "moved")?;
    fs::write("new", &block)?;
    fs::rename("new", "old-replaced")?;
    fs::hard_link("old-linked", "link")?;
    fs::remove_file("link")?;
    let mut held = writable("old-held")?;
    fs::remove_file("old-held")?;
    (0..8).try_for_each(|_| held.write_all(&block))?;

    let append = || {
        let mut log = File::options().create(true).append(true).open("shared")?;
        (0..200).try_for_each(|_| log.write_all(&block[..1500]))
    };
    [fork(append)?, fork(append)?, fork(append)?].into_iter().try_for_each(reap)
}

/// Deletes `old-unlinked`, and empties `old-opened`.
fn resize_with_uring(_: &Args) -> io::Result<()> {
    let (mut ring, cwd) = (IoUring::new(4)?, types::Fd(libc::AT_FDCWD));
    let open = opcode::OpenAt::new(cwd, c"old-opened".as_ptr());
    let requests = [
        opcode::UnlinkAt::new(cwd, c"old-unlinked".as_ptr()).build(),
        open.flags(libc::O_WRONLY | libc::O_TRUNC).build(),
    ];
    complete(&mut ring, &requests, 2)?.into_iter().try_for_each(|result| checked(result).map(drop))
}

/// `BYTES`: five processes, which in units of that many overwrite 50 in `table`, write 30 to `scratch`
/// and delete them, append 5 to `log`, allocate 200 in `image`, and add 20 to `mapped`.
fn five_writers(args: &Args) -> io::Result<()> {
    let block = vec![7; args.number(0)];
    let repeat = |times, mut file: File| (0..times).try_for_each(|_| file.write_all(&block));
    let overwrite = || {
        let table = File::options().write(true).open("table")?;
        (0..50).try_for_each(|_| table.write_all_at(&block, 0))
    };
    let allocate = || {
        let length = 200 * block.len() as u64;
        Ok(fallocate(File::create_new("image")?, FallocateFlags::empty(), 0, length)?)
    };
    let children = [
        fork(overwrite)?,
        fork(|| {
            repeat(30, File::create_new("scratch")?).and_then(|()| fs::remove_file("scratch"))
        })?,
        fork(|| repeat(5, File::options().create(true).append(true).open("log")?))?,
        fork(allocate)?,
        fork(|| fill_mapped("mapped", 20 * block.len()))?,
    ];
    children.into_iter().try_for_each(reap)
}

/// Makes a file with no blocks, and then gives it those through a mapping.
fn fill_mapped(name: &str, length: usize) -> io::Result<()> {
    let file = File::create_new(name)?;
    file.set_len(length as u64)?;
    let (start, length) = map(&file, ProtFlags::READ | ProtFlags::WRITE)?;
    for offset in (0..length).step_by(PAGE) {
        // SAFETY: the offset is inside the mapping, which is writable.
        unsafe { start.add(offset).write_volatile(1) };
    }
    Ok(())
}
