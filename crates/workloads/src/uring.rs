//! I/O through io_uring.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use io_uring::squeue::{Entry, Flags};
use io_uring::{IoUring, opcode, types};

use crate::disk::Page;
use crate::frame::{Args, Workload, moved};

pub const WORKLOADS: &[Workload] =
    &[("uring", transfer), ("uring-names", names), ("uring-blocked", blocked)];

const DEPTH: usize = 8;

/// `WAY…`: in each way, 256 reads of 4 KiB from `WAY.in`, and as many writes to `WAY.out`.
fn transfer(args: &Args) -> io::Result<()> {
    for way in (0..args.rest(0).len()).map(|index| args.text(index)) {
        let mut options = File::options();
        options.custom_flags(if way == "direct" { libc::O_DIRECT } else { 0 });
        move_mebibyte(way, &options.clone().read(true).open(format!("{way}.in"))?, false)?;
        let target = options.write(true).create_new(true).open(format!("{way}.out"))?;
        move_mebibyte(way, &target, true)?;
        target.sync_all()?;
    }
    Ok(())
}

fn move_mebibyte(way: &str, file: &File, writing: bool) -> io::Result<()> {
    let mut builder = IoUring::builder();
    if way == "sqpoll" {
        builder.setup_sqpoll(1);
    }
    let mut ring = builder.build(2 * DEPTH as u32)?;
    let mut page = Box::new(Page([5; 4096]));
    let buffer = page.0.as_mut_ptr();
    let vector = libc::iovec { iov_base: buffer.cast(), iov_len: 4096 };
    let mut fd = types::Fd(file.as_raw_fd());
    let flags = match way {
        "registered" => {
            // Slot 1, which as a descriptor would be standard output.
            ring.submitter().register_files(&[-1, fd.0])?;
            fd = types::Fd(1);
            Flags::FIXED_FILE
        }
        "buffers" => {
            // SAFETY: the page outlives every request on this ring.
            unsafe { ring.submitter().register_buffers(&[vector]) }?;
            Flags::empty()
        }
        "async" => Flags::ASYNC,
        "skipped" => Flags::SKIP_SUCCESS | Flags::IO_LINK,
        _ => Flags::empty(),
    };
    let request = |page: usize| {
        let at = page as u64 * 4096;
        let entry = match (way, writing) {
            ("vectored", false) => opcode::Readv::new(fd, &vector, 1).offset(at).build(),
            ("vectored", true) => opcode::Writev::new(fd, &vector, 1).offset(at).build(),
            ("buffers", false) => opcode::ReadFixed::new(fd, buffer, 4096, 0).offset(at).build(),
            ("buffers", true) => opcode::WriteFixed::new(fd, buffer, 4096, 0).offset(at).build(),
            (_, false) => opcode::Read::new(fd, buffer, 4096).offset(at).build(),
            (_, true) => opcode::Write::new(fd, buffer, 4096).offset(at).build(),
        };
        entry.flags(flags)
    };
    for first in (0..256).step_by(DEPTH) {
        let mut batch: Vec<Entry> = (first..first + DEPTH).map(request).collect();
        if way == "skipped" {
            // Only the end of the chain completes, and only with 0 if all before it were whole.
            batch.push(opcode::Nop::new().build());
            assert_eq!(complete(&mut ring, &batch, 1)?, [0]);
        } else {
            assert_eq!(complete(&mut ring, &batch, DEPTH)?, [4096; DEPTH]);
        }
    }
    Ok(())
}

/// With the 10-byte file `f`: an open, a read that asks for 4 KiB, a sync, a `statx` and a write
/// that fails with EBADF. Then an open of `missing`.
fn names(_: &Args) -> io::Result<()> {
    let mut ring = IoUring::new(4)?;
    let mut one = |entry| io::Result::Ok(complete(&mut ring, &[entry], 1)?[0]);
    let (cwd, mut page) = (types::Fd(libc::AT_FDCWD), Page([0; 4096]));
    let buffer = page.0.as_mut_ptr();
    let fd = types::Fd(one(opcode::OpenAt::new(cwd, c"f".as_ptr()).build())?);
    assert_eq!(one(opcode::Read::new(fd, buffer, 4096).build())?, 10);
    assert_eq!(one(opcode::Fsync::new(fd).build())?, 0);
    assert_eq!(one(opcode::Statx::new(cwd, c"f".as_ptr(), buffer.cast()).build())?, 0);
    assert_eq!(one(opcode::Write::new(fd, buffer, 1).build())?, -libc::EBADF);
    assert_eq!(one(opcode::OpenAt::new(cwd, c"missing".as_ptr()).build())?, -libc::ENOENT);
    Ok(())
}

/// A read of the FIFO `fifo` that completes 100 ms after it was submitted. Prints the least and
/// the most nanoseconds that it can have taken.
fn blocked(_: &Args) -> io::Result<()> {
    let (mut ring, mut fifo, mut byte) = (IoUring::new(4)?, crate::waiting::fifo("fifo")?, 0);
    let read = opcode::Read::new(types::Fd(fifo.as_raw_fd()), &raw mut byte, 1).build();
    let outer = Instant::now();
    complete(&mut ring, &[read], 0)?;
    let inner = Instant::now();
    std::thread::sleep(Duration::from_millis(100));
    let least = inner.elapsed();
    moved(fifo.write(b"x")?, 1)?;
    assert_eq!(complete(&mut ring, &[], 1)?, [1]);
    println!("{} {}", least.as_nanos(), outer.elapsed().as_nanos());
    Ok(())
}

/// Submits requests, and returns the results of the next `count` that complete.
pub fn complete(ring: &mut IoUring, requests: &[Entry], count: usize) -> io::Result<Vec<i32>> {
    // SAFETY: each caller keeps its buffers until their requests are done.
    unsafe { ring.submission().push_multiple(requests) }.map_err(io::Error::other)?;
    ring.submit()?;
    let mut results = Vec::new();
    while results.len() < count {
        ring.submit_and_wait(1)?;
        results.extend(ring.completion().map(|completion| completion.result()));
    }
    Ok(results)
}
