//! Programs that crowd a machine, or flood a tracer.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::thread;

use io_uring::{IoUring, opcode, types};
use rustix::fd::AsRawFd;

use crate::frame::{Args, Workload, fork, moved, pause, reap};
use crate::{aio, uring};

pub const WORKLOADS: &[Workload] = &[
    ("writers", writers),
    ("busy", busy),
    ("rename-self", rename_self),
    ("stat-long-names", stat_long_names),
    ("brief-threads", brief_threads),
    ("aio-unreaped", aio_unreaped),
    ("aio-reaped", aio_reaped),
];

/// `syscall|uring PROCESSES COUNT`: all at once, process N writes N bytes to the file `N`, COUNT times.
fn writers(args: &Args) -> io::Result<()> {
    let (through_uring, count) = (args.text(0) == "uring", args.number::<u32>(2));
    let write = |size: usize| {
        let (file, block) = (File::create(size.to_string())?, vec![0; size]);
        if !through_uring {
            return (0..count).try_for_each(|_| moved(file.write_at(&block, 0)?, size));
        }
        let mut ring = IoUring::new(2)?;
        let request = opcode::Write::new(types::Fd(file.as_raw_fd()), block.as_ptr(), size as u32);
        let request = [request.build()];
        (0..count)
            .try_for_each(|_| moved(uring::complete(&mut ring, &request, 1)?[0] as usize, size))
    };
    let children = (1..=args.number(1)).map(|size| fork(|| write(size)));
    children.collect::<io::Result<Vec<_>>>()?.into_iter().try_for_each(reap)
}

/// `THREADS`: each reads this program's file in a loop, for as long as the process pauses.
fn busy(args: &Args) -> io::Result<()> {
    let file: &File = Box::leak(Box::new(File::open("/proc/self/exe")?));
    let start: &std::sync::RwLock<()> = Box::leak(Box::default());
    let closed = start.write();
    for _ in 0..args.number::<u32>(0) {
        small_thread().spawn(move || {
            drop(start.read());
            while file.read_at(&mut [0], 0).is_ok() {}
        })?;
    }
    drop(closed);
    pause()
}

fn small_thread() -> thread::Builder {
    thread::Builder::new().stack_size(64 << 10)
}

/// `COUNT`: writes a byte to `noise` under each of so many names.
fn rename_self(args: &Args) -> io::Result<()> {
    let file = File::create("noise")?;
    (0..args.number::<u32>(0)).try_for_each(|n| {
        rustix::thread::set_name(&CString::new(format!("noisy-{n}"))?)?;
        moved(file.write_at(b"n", 0)?, 1)
    })
}

/// `COUNT`: looks for so many missing files, each with a path of 4,000 bytes.
fn stat_long_names(args: &Args) -> io::Result<()> {
    let directories = format!("{}/", "d".repeat(199)).repeat(19);
    for n in 0..args.number::<u32>(0) {
        rustix::fs::stat(format!("{directories}{n:0200}")).expect_err("it is missing");
    }
    Ok(())
}

/// `COUNT`: so many threads, one after another, each write a byte to `noise`.
fn brief_threads(args: &Args) -> io::Result<()> {
    let file = File::create("noise")?;
    (0..args.number::<u32>(0)).try_for_each(|_| {
        thread::scope(|scope| {
            let thread =
                small_thread().spawn_scoped(scope, || moved(file.write_at(b"n", 0)?, 1))?;
            thread.join().expect("it does not panic")
        })
    })
}

/// `COUNT`: submits so many writes of a byte to `noise`, reaps none, and pauses.
fn aio_unreaped(args: &Args) -> io::Result<()> {
    let file = File::create("noise")?;
    let mut requests = vec![aio::write_of_a_byte(&file); args.number(0)];
    aio::submit(aio::setup(requests.len())?, &mut requests)?;
    pause()
}

/// `FILE COUNT`: submits so many writes of a byte, and reaps them.
fn aio_reaped(args: &Args) -> io::Result<()> {
    let file = File::create(args.path(0))?;
    let mut requests = vec![aio::write_of_a_byte(&file); args.number(1)];
    aio::complete(aio::setup(requests.len())?, &mut requests, 1)
}
