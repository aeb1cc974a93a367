//! Things that programs may do, and seldom do.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{ptr, thread};

use rustix::mm::{self, MapFlags, ProtFlags};
use rustix::thread::UnshareFlags;

use crate::frame::{Args, Workload, checked, moved, pause};

pub const WORKLOADS: &[Workload] = &[
    ("odd-descriptors", odd_descriptors),
    ("odd-names", odd_names),
    ("private-thread", private_thread),
    ("leaderless", leaderless),
    ("rename-race", rename_race),
    ("no-files", no_files),
    ("huge-writes", huge_writes),
];

/// Writes to `f` 1 byte through descriptor 900, and 2 through a number with junk in its upper half.
/// Then four writes to bad descriptors, an anonymous mapping that names `f`, and an `fcntl` on it.
fn odd_descriptors(_: &Args) -> io::Result<()> {
    let file = rustix::io::fcntl_dupfd_cloexec(File::create("f")?, 900)?;
    let write = |fd: i64, size: usize| {
        // SAFETY: the buffer holds as many bytes as any of these calls asks for.
        checked(unsafe { libc::syscall(libc::SYS_write, fd, c"ab".as_ptr(), size) })
    };
    write(900, 1)?;
    write(900 | 1 << 40, 2)?;
    for fd in [-1, libc::AT_FDCWD, 901, i32::MAX] {
        write(fd.into(), 1).expect_err("it is not open");
    }
    let anonymous = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new mapping, at an address of the kernel's choice.
    unsafe { libc::mmap(ptr::null_mut(), 4096, libc::PROT_READ, anonymous, file.as_raw_fd(), 0) };
    Ok(rustix::fs::fcntl_getfl(&file).map(drop)?)
}

/// Fails to `statx`: the empty name; `edge`, whose last byte is the last of its mapping; 4,095
/// bytes of `m/`; 5,000 bytes of `n`; `lost` relative to a bad descriptor. Last, with that
/// descriptor, the absolute name of `found`.
fn odd_names(_: &Args) -> io::Result<()> {
    let statx = |dir: i32, name: *const libc::c_char| {
        // SAFETY: only the kernel follows the name, and the buffer is as large as a `statx`.
        let result =
            unsafe { libc::syscall(libc::SYS_statx, dir, name, 0, 0, [0_u64; 32].as_mut_ptr()) };
        assert_eq!(result, -1);
    };
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: two new pages, of which the second is given back and the first written to.
    let edge = unsafe {
        let end = mm::mmap_anonymous(ptr::null_mut(), 8192, access, MapFlags::PRIVATE)?.add(4096);
        mm::munmap(end, 4096)?;
        end.sub(5).copy_from(c"edge".as_ptr().cast(), 5);
        end.sub(5)
    };
    statx(libc::AT_FDCWD, edge.cast());
    for name in [String::new(), "m/".repeat(2047) + "m", "n".repeat(5000)] {
        statx(libc::AT_FDCWD, CString::new(name)?.as_ptr());
    }
    statx(901, c"lost".as_ptr());
    statx(901, CString::new(format!("{}/found", std::env::current_dir()?.display()))?.as_ptr());
    Ok(())
}

/// A thread with its own descriptors and directory gives the number of `f` to `d/g`, and writes 2
/// bytes to it. The first thread then writes 1 byte to the same number.
fn private_thread(_: &Args) -> io::Result<()> {
    fs::create_dir("d")?;
    let mut file = File::create("f")?;
    let apart = || {
        // SAFETY: this thread passes no descriptor to the other.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::FILES | UnshareFlags::FS) }?;
        std::env::set_current_dir("d")?;
        fs::metadata("missing").expect_err("there is none");
        let other = File::create("g")?;
        // SAFETY: only this thread's copy of the descriptor is replaced.
        checked(unsafe { libc::dup2(other.as_raw_fd(), file.as_raw_fd()) })?;
        (&file).write_all(b"22")
    };
    thread::scope(|scope| scope.spawn(apart).join()).expect("the thread does not panic")?;
    file.write_all(b"1")
}

/// The first thread exits. The second pauses, and writes 3 bytes to `f`.
fn leaderless(_: &Args) -> io::Result<()> {
    thread::spawn(|| {
        let is_zombie =
            || fs::read_to_string("/proc/self/stat").is_ok_and(|stat| stat.contains(") Z "));
        while !is_zombie() {
            thread::yield_now();
        }
        std::process::exit(pause().and_then(|()| fs::write("f", "abc")).is_err().into())
    });
    // SAFETY: the other thread borrows nothing from this one.
    unsafe { libc::syscall(libc::SYS_exit, 0) };
    unreachable!()
}

/// `COUNT`: writes a byte to a file COUNT times, while another thread moves it to and fro between
/// `here/short` and a name in `there` that is too long to be kept inside its dentry.
fn rename_race(args: &Args) -> io::Result<()> {
    ["here", "there"].into_iter().try_for_each(fs::create_dir)?;
    let (short, long) = ("here/short", format!("there/{}", "long".repeat(20)));
    let (mut file, done) = (File::create(short)?, AtomicBool::new(false));
    thread::scope(|scope| {
        let mover = scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                fs::rename(short, &long)?;
                fs::rename(&long, short)?;
            }
            Ok(())
        });
        let wrote = (0..args.number::<u32>(0)).try_for_each(|_| file.write_all(b"r"));
        done.store(true, Ordering::Relaxed);
        wrote.and(mover.join().expect("the thread does not panic"))
    })
}

/// Writes 5 bytes to a socket and 8 to an eventfd, and prints the kernel's names for them.
fn no_files(_: &Args) -> io::Result<()> {
    let (socket, _peer) = UnixStream::pair()?;
    let event = rustix::event::eventfd(0, rustix::event::EventfdFlags::empty())?;
    rustix::io::write(&socket, b"12345")?;
    rustix::io::write(&event, &1_u64.to_ne_bytes())?;
    for fd in [socket.as_raw_fd(), event.as_raw_fd()] {
        println!("{}", fs::read_link(format!("/proc/self/fd/{fd}"))?.display());
    }
    Ok(())
}

/// Three writes of 1.5 GiB each to `/dev/null`, which never looks at them.
fn huge_writes(_: &Args) -> io::Result<()> {
    let (mut null, zeroes) = (File::create("/dev/null")?, vec![0; 3 << 29]);
    (0..3).try_for_each(|_| moved(null.write(&zeroes)?, zeroes.len()))
}
