//! Single habits of real programs from which a tracer easily draws a wrong figure.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use io_uring::{IoUring, opcode, types};

use crate::counting::refuse_syscall;
use crate::frame::{Args, Workload, fork, reap};
use crate::uring::complete;

pub const WORKLOADS: &[Workload] = &[
    ("set-title", set_title),
    ("write-behind", write_behind),
    ("uring-upkeep", uring_upkeep),
    ("fchroot", fchroot),
    ("without-iterators", without_iterators),
    #[cfg(target_arch = "x86_64")]
    ("pwritev2-32", pwritev2_32),
];

/// `ended|unended PADDING…`: overwrites its arguments with a title of `t`s, and a child then writes
/// `f`. One that is ended takes 20 bytes of the environment too. Prints the title.
fn set_title(args: &Args) -> io::Result<()> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let address = |field: usize| stat.split(' ').nth(field - 1).unwrap().parse::<usize>().unwrap();
    let (start, end) = (address(48), address(49));
    let is_ended = args.text(0) == "ended";
    let title = "t".repeat(end - start + if is_ended { 20 } else { 0 });
    assert!(address(51) > end + 20, "the environment is too small");
    let bytes = [title.as_bytes(), if is_ended { b"\0" } else { b"" }].concat();
    // SAFETY: that is the memory of the arguments and the environment, which nothing reads again.
    unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), start as *mut u8, bytes.len()) };
    reap(fork(|| std::fs::write("f", "x"))?)?;
    writeln!(io::stdout(), "{title}")
}

/// `FILE`: reads it in order, 4 KiB at a time, and writes each block again 256 KiB later.
fn write_behind(args: &Args) -> io::Result<()> {
    let (file, mut block) = (File::options().read(true).write(true).open(args.path(0))?, [0; 4096]);
    for offset in (0..file.metadata()?.len()).step_by(block.len()) {
        file.read_exact_at(&mut block, offset)?;
        if let Some(behind) = offset.checked_sub(256 << 10) {
            file.write_all_at(&block, behind)?;
        }
    }
    Ok(())
}

/// Through io_uring: 600 small writes to `log`, each with a `sync_file_range`; an unlink of the
/// directory `dir`; and a `fallocate` of `grown`. Prints `cut` if it could also truncate `cut`.
fn uring_upkeep(_: &Args) -> io::Result<()> {
    let mut ring = IoUring::new(2)?;
    let mut one = |entry| io::Result::Ok(complete(&mut ring, &[entry], 1)?[0]);
    let open = |name| File::options().write(true).open(name);
    let (log, grown, cut) = (open("log")?, open("grown")?, open("cut")?);
    let fd = |file: &File| types::Fd(file.as_raw_fd());
    let flags = libc::SYNC_FILE_RANGE_WRITE | libc::SYNC_FILE_RANGE_WAIT_AFTER;
    for _ in 0..600 {
        log.write_all_at(b"entry", 0)?;
        assert_eq!(one(opcode::SyncFileRange::new(fd(&log), 0).flags(flags).build())?, 0);
    }
    let unlink = opcode::UnlinkAt::new(types::Fd(libc::AT_FDCWD), c"dir".as_ptr());
    assert_eq!(one(unlink.build())?, -libc::EISDIR);
    assert_eq!(one(opcode::Fallocate::new(fd(&grown), 4096).build())?, 0);
    // Linux has it from 6.9.
    if one(opcode::Ftruncate::new(fd(&cut), 0).build())? == 0 {
        println!("cut");
    }
    Ok(())
}

/// `DIR`: an `fchroot` with flags that no kernel takes.
fn fchroot(args: &Args) -> io::Result<()> {
    const FCHROOT: libc::c_long = 472;
    let directory = File::open(args.path(0))?;
    // SAFETY: it takes no pointer.
    assert_eq!(unsafe { libc::syscall(FCHROOT, directory.as_raw_fd(), u32::MAX) }, -1);
    Ok(())
}

/// `PROGRAM [ARG…]`: becomes that program, which cannot then start a BPF iterator.
fn without_iterators(args: &Args) -> io::Result<()> {
    const BPF_ITER_CREATE: u32 = 33;
    refuse_syscall(libc::SYS_bpf, Some(BPF_ITER_CREATE))?;
    Err(Command::new(args.path(0)).args(args.rest(1)).exec())
}

/// As 32-bit calls: 7 bytes to `near` at the offset -1, which means its position, and 7 to `far`
/// at 4 GiB and 1 byte.
#[cfg(target_arch = "x86_64")]
fn pwritev2_32(_: &Args) -> io::Result<()> {
    use crate::every_syscall::abi::{Abi, LowMemory};
    let (abi, mut memory) = (Abi::X86, LowMemory::new()?);
    let vector = abi.pack(&[memory.put(&[0; 7]), 7]);
    let (vector, number) = (memory.put(&vector), abi.number("pwritev2").expect("x86 has it"));
    for (name, low, high) in [("near", u32::MAX, u32::MAX), ("far", 1, 1)] {
        let file = File::create(name)?;
        let words = [file.as_raw_fd() as u64, vector, 1, low.into(), high.into()];
        crate::frame::moved(abi.call(number, &words) as usize, 7)?;
    }
    Ok(())
}
