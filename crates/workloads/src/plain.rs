//! Ordinary reads and writes, for tests that only need some known I/O.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use crate::frame::{Args, Workload, pause};

pub const WORKLOADS: &[Workload] = &[
    ("write", write),
    ("write-sync", write_sync),
    ("pread", pread),
    ("steady", steady),
    ("pause-then", pause_then),
];

/// `FILE COUNT SIZE`: one `openat`, COUNT `write`s of SIZE bytes, one `close`.
fn write(args: &Args) -> io::Result<()> {
    let mut file = File::create(args.path(0))?;
    let block = vec![b'w'; args.number(2)];
    (0..args.number::<u64>(1)).try_for_each(|_| file.write_all(&block))
}

/// `FILE COUNT SIZE`: as `write`, with an `fsync` after each.
fn write_sync(args: &Args) -> io::Result<()> {
    let mut file = File::create(args.path(0))?;
    let block = vec![b'w'; args.number(2)];
    (0..args.number::<u64>(1)).try_for_each(|_| {
        file.write_all(&block)?;
        file.sync_all()
    })
}

/// `FILE COUNT SIZE`: COUNT `pread64`s at the start of a file, each asking for SIZE bytes.
fn pread(args: &Args) -> io::Result<()> {
    let file = File::open(args.path(0))?;
    let mut block = vec![0; args.number(2)];
    (0..args.number::<u64>(1)).try_for_each(|_| file.read_at(&mut block, 0).map(drop))
}

/// `FILE`: a `pwrite64` of 4 KiB and an `fsync` every 10 ms, for ten minutes or until it is killed.
fn steady(args: &Args) -> io::Result<()> {
    let file = File::create(args.path(0))?;
    for _ in 0..60_000 {
        file.write_all_at(&[b's'; 4096], 0)?;
        file.sync_all()?;
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// `PROGRAM [ARG…]`: pauses, then becomes that program. It gives `--pid` a process to attach to.
fn pause_then(args: &Args) -> io::Result<()> {
    pause()?;
    Err(Command::new(args.path(0)).args(args.rest(1)).exec())
}
