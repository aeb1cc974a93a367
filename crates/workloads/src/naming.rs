//! Workloads in which it is hard to tell which file a call is about.

use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr;

use rustix::mm::{self, MapFlags, ProtFlags};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

use crate::frame::{Args, Workload, checked, fork, reap};

pub const WORKLOADS: &[Workload] = &[
    ("write-each", write_each),
    ("untouched-name", untouched_name),
    ("share-fd", share_fd),
    ("exec-with-fds", exec_with_fds),
    ("read-fds", read_fds),
    ("churn-files", churn_files),
    ("churn-dirs", churn_dirs),
];

/// `FILE…`: the first gets 1 byte, the second 2, and so on.
fn write_each(args: &Args) -> io::Result<()> {
    (1..).zip(args.rest(0)).try_for_each(|(size, file)| fs::write(file, vec![b'e'; size]))
}

/// `FILE`: opens the missing name that FILE holds, straight from a mapping that was never touched.
/// Then opens a name at an address where nothing is mapped.
fn untouched_name(args: &Args) -> io::Result<()> {
    let file = File::open(args.path(0))?;
    // SAFETY: a new mapping, at an address of the kernel's choice.
    let page =
        unsafe { mm::mmap(ptr::null_mut(), 4096, ProtFlags::READ, MapFlags::SHARED, file, 0) }?;
    for name in [page as usize, 8] {
        // SAFETY: only the kernel follows the pointer, and it checks it.
        let opened =
            unsafe { libc::syscall(libc::SYS_openat, libc::AT_FDCWD, name, libc::O_RDONLY) };
        assert_eq!(opened, -1);
    }
    Ok(())
}

/// Opens `f`. Three processes then write 100 bytes each, and print their pids: this one through a
/// duplicate, a child that inherited it, and an older child that is sent it over a socket.
fn share_fd(_: &Args) -> io::Result<()> {
    fn write_100(fd: impl AsFd) -> io::Result<()> {
        println!("{}", std::process::id());
        Ok(rustix::io::write(fd, &[b'h'; 100]).map(drop)?)
    }
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (sender, receiver) = UnixDatagram::pair()?;
    let older = fork(|| {
        let mut control = RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(
            &receiver,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::empty(),
        )?;
        match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(mut fds)) => fds.try_for_each(write_100),
            _ => Err(io::Error::other("no descriptor came")),
        }
    })?;

    let file = File::create("f")?;
    let mut duplicate = OwnedFd::from(File::create("replaced")?);
    rustix::io::dup2(&file, &mut duplicate)?;
    drop(file);
    write_100(&duplicate)?;
    reap(fork(|| write_100(&duplicate))?)?;

    let fds = [duplicate.as_fd()];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&fds));
    net::sendmsg(&sender, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    reap(older)
}

/// Opens `closed` with `O_CLOEXEC` and `kept` without, execs, and reads from both numbers.
fn exec_with_fds(_: &Args) -> io::Result<()> {
    // Above the numbers that the loader is about to use.
    let closed = rustix::io::fcntl_dupfd_cloexec(File::open("closed")?, 40)?;
    let kept = rustix::io::dup(File::open("kept")?)?;
    let numbers = [&closed, &kept].map(|fd| fd.as_raw_fd().to_string());
    Err(Command::new(std::env::current_exe()?).arg("read-fds").args(numbers).exec())
}

/// `FD…`: asks each for 64 bytes, and prints the answer.
fn read_fds(args: &Args) -> io::Result<()> {
    for index in 0..args.rest(0).len() {
        let mut buffer = [0_u8; 64];
        // SAFETY: the buffer is as long as stated.
        let read = unsafe { libc::read(args.number(index), buffer.as_mut_ptr().cast(), 64) };
        println!("{:?}", checked(read).map_err(|error| error.raw_os_error()));
    }
    Ok(())
}

/// `DIR COUNT`: makes, writes and deletes `DIR/fN` in turn. File N gets N mod 97 + 1 bytes.
fn churn_files(args: &Args) -> io::Result<()> {
    (0..args.number(1)).try_for_each(|n| use_once(&format!("{}/f{n}", args.text(0)), n))
}

/// `DIR COUNT`: the same with `DIR/dN/f`, whose directory is made and removed too.
fn churn_dirs(args: &Args) -> io::Result<()> {
    (0..args.number(1)).try_for_each(|n| {
        let dir = format!("{}/d{n}", args.text(0));
        fs::create_dir(&dir)?;
        use_once(&format!("{dir}/f"), n)?;
        fs::remove_dir(&dir)
    })
}

fn use_once(file: &str, n: usize) -> io::Result<()> {
    File::create_new(file)?.write_all(&[b'c'; 97][..n % 97 + 1])?;
    fs::remove_file(file)
}
