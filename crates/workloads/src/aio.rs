//! I/O through Linux AIO: `io_submit` and `io_getevents`.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Instant;

use crate::disk::Page;
use crate::frame::{Args, Workload, checked, moved};

pub const WORKLOADS: &[Workload] =
    &[("aio", transfer), ("aio-batch", batch), ("aio-then-idle", then_idle)];

// The `IOCB_CMD_` numbers of linux/aio_abi.h.
const READ: u16 = 0;
const WRITE: u16 = 1;
const FSYNC: u16 = 2;
const READV: u16 = 7;
const WRITEV: u16 = 8;

/// In each of the ways `plain`, `direct` and `vectored`: 256 reads of 4 KiB from `WAY.in`, and as
/// many writes and then a sync on `WAY.out`. Last, asks the 10-byte file `short` for 4 KiB.
fn transfer(_: &Args) -> io::Result<()> {
    let context = setup(8)?;
    let mut page = Page([6; 4096]);
    let vector = libc::iovec { iov_base: page.0.as_mut_ptr().cast(), iov_len: 4096 };
    let request = |opcode, file: &File, page: i64| {
        // SAFETY: an `iocb` is all integers.
        let mut request: libc::iocb = unsafe { std::mem::zeroed() };
        request.aio_lio_opcode = opcode;
        request.aio_fildes = file.as_raw_fd() as u32;
        request.aio_offset = page * 4096;
        (request.aio_buf, request.aio_nbytes) = match opcode {
            READ | WRITE => (vector.iov_base as u64, 4096),
            READV | WRITEV => (&raw const vector as u64, 1),
            _ => (0, 0),
        };
        request
    };

    let ways = [
        ("plain", 0, READ, WRITE),
        ("direct", libc::O_DIRECT, READ, WRITE),
        ("vectored", 0, READV, WRITEV),
    ];
    for (way, flags, read, write) in ways {
        let source = File::options().read(true).custom_flags(flags).open(format!("{way}.in"))?;
        let mut options = File::options();
        let target =
            options.write(true).create_new(true).custom_flags(flags).open(format!("{way}.out"))?;
        // Each batch mixes the two files.
        for first in (0..256).step_by(4) {
            let pair = |page| [request(read, &source, page), request(write, &target, page)];
            complete(context, &mut Vec::from_iter((first..first + 4).flat_map(pair)), 4096)?;
        }
        complete(context, &mut [request(FSYNC, &target, 0)], 0)?;
    }
    complete(context, &mut [request(READ, &File::open("short")?, 0)], 10)
}

/// `COUNT`: with one `io_submit`, reads a page of each of that many files `N.in`, and writes one to
/// each `N.out`. Then syncs those.
fn batch(args: &Args) -> io::Result<()> {
    let (count, mut page) = (args.number::<usize>(0), Page([6; 4096]));
    let pair = |n| Ok([File::open(format!("{n}.in"))?, File::create_new(format!("{n}.out"))?]);
    let files = (0..count).map(pair).collect::<io::Result<Vec<_>>>()?;
    let buffer = page.0.as_mut_ptr() as u64;
    let request = |opcode, file| {
        let mut request = write_of_a_byte(file);
        (request.aio_lio_opcode, request.aio_buf, request.aio_nbytes) = (opcode, buffer, 4096);
        request
    };
    let requests = files.iter().flat_map(|[from, to]| [request(READ, from), request(WRITE, to)]);
    complete(setup(2 * count)?, &mut Vec::from_iter(requests), 4096)?;
    files.iter().try_for_each(|[_, written]| written.sync_data())
}

/// `FILE`: reads its first page directly 100 times, and prints the nanoseconds that took. Then it waits
/// for a second with nothing under way, as a server's loop does.
fn then_idle(args: &Args) -> io::Result<()> {
    let file = File::options().read(true).custom_flags(libc::O_DIRECT).open(args.path(0))?;
    let (context, mut page, mut read) = (setup(1)?, Page([0; 4096]), write_of_a_byte(&file));
    (read.aio_lio_opcode, read.aio_buf, read.aio_nbytes) = (READ, page.0.as_mut_ptr() as u64, 4096);
    let began = Instant::now();
    (0..100).try_for_each(|_| complete(context, &mut [read], 4096))?;
    writeln!(io::stdout(), "{}", began.elapsed().as_nanos())?;
    let (mut event, timeout) = ([0_usize; 4], libc::timespec { tv_sec: 0, tv_nsec: 250_000_000 });
    (0..4).try_for_each(|_| {
        // SAFETY: there is room for one event.
        let ended = unsafe {
            libc::syscall(
                libc::SYS_io_getevents,
                context,
                1_usize,
                1_usize,
                &raw mut event,
                &raw const timeout,
            )
        };
        checked(ended).map(drop)
    })
}

/// A context for so many requests at once.
pub fn setup(count: usize) -> io::Result<u64> {
    let mut context = 0_u64;
    // SAFETY: the kernel writes one word.
    checked(unsafe { libc::syscall(libc::SYS_io_setup, count, &raw mut context) })?;
    Ok(context)
}

pub fn write_of_a_byte(file: &File) -> libc::iocb {
    // SAFETY: an `iocb` is all integers.
    let mut request: libc::iocb = unsafe { std::mem::zeroed() };
    (request.aio_lio_opcode, request.aio_fildes) = (WRITE, file.as_raw_fd() as u32);
    (request.aio_buf, request.aio_nbytes) = (b"a".as_ptr() as u64, 1);
    request
}

pub fn submit(context: u64, requests: &mut [libc::iocb]) -> io::Result<()> {
    let pointers: Vec<*mut libc::iocb> = requests.iter_mut().map(std::ptr::from_mut).collect();
    for batch in pointers.chunks(256) {
        // SAFETY: the length is that of the array, and each caller keeps its requests' buffers.
        let taken =
            unsafe { libc::syscall(libc::SYS_io_submit, context, batch.len(), batch.as_ptr()) };
        assert_eq!(checked(taken)? as usize, batch.len());
    }
    Ok(())
}

/// Submits requests and waits for them all. Each must move `bytes`.
pub fn complete(context: u64, requests: &mut [libc::iocb], bytes: usize) -> io::Result<()> {
    let count = requests.len();
    submit(context, requests)?;
    // An `io_event` is four words, of which the third is the result.
    let mut events = vec![[0_usize; 4]; count];
    // SAFETY: the array holds `count` items, and the requests' buffers outlive the wait.
    let done = unsafe {
        checked(libc::syscall(
            libc::SYS_io_getevents,
            context,
            count,
            count,
            events.as_mut_ptr(),
            0_usize,
        ))?
    };
    assert_eq!(done as usize, count);
    events.iter().try_for_each(|event| moved(event[2], bytes))
}
