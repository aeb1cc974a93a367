//! Workloads in which it is hard to get the calls and the bytes right.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread;

use rustix::io::ReadWriteFlags;
use rustix::pipe::{SpliceFlags, splice};
use rustix::process::{Resource, Rlimit};

use crate::frame::{Args, Workload, checked, fork, moved, reap};

pub const WORKLOADS: &[Workload] = &[
    ("partial", partial),
    ("copies", copies),
    ("many-threads", many_threads),
    ("many-children", many_children),
    ("exec-from-thread", exec_from_thread),
    ("denied-by-seccomp", denied_by_seccomp),
];

const MIB: usize = 1 << 20;

/// On `vectors`: a `pwritev2` of 30 + 70 bytes, then a `readv` that asks for 64 + 64 and gets 100.
/// On `short`: a `write` of 5,000 bytes that a limit cuts to 3,000, and one that fails with EFBIG.
fn partial(_: &Args) -> io::Result<()> {
    let file = File::create_new("vectors")?;
    let parts = [IoSlice::new(&[1; 30]), IoSlice::new(&[2; 70])];
    moved(rustix::io::pwritev2(&file, &parts, 0, ReadWriteFlags::DSYNC)?, 100)?;
    let (mut first, mut second) = ([0; 64], [0; 64]);
    let mut parts = [IoSliceMut::new(&mut first), IoSliceMut::new(&mut second)];
    moved(rustix::io::readv(File::open("vectors")?, &mut parts)?, 100)?;

    // SAFETY: ignoring a signal runs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    rustix::process::setrlimit(
        Resource::Fsize,
        Rlimit { current: Some(3000), maximum: Some(3000) },
    )?;
    let mut file = File::create_new("short")?;
    moved(file.write(&[3; 5000])?, 3000)?;
    file.write(&[3; 2000]).expect_err("the file is at its limit");
    Ok(())
}

/// Moves the 1 MiB of `WAY.in` to `WAY.out`, for each of three ways. `splice` takes 16 rounds
/// through a pipe, the others one call that asks for twice as much.
fn copies(_: &Args) -> io::Result<()> {
    let ends = |way| {
        io::Result::Ok((File::open(format!("{way}.in"))?, File::create(format!("{way}.out"))?))
    };
    let (source, target) = ends("sendfile")?;
    moved(rustix::fs::sendfile(target, source, None, 2 * MIB)?, MIB)?;
    let (source, target) = ends("copy_file_range")?;
    moved(rustix::fs::copy_file_range(source, None, target, None, 2 * MIB)?, MIB)?;

    let (source, target) = ends("splice")?;
    let (out_of_pipe, into_pipe) = rustix::pipe::pipe()?;
    let round = MIB / 16;
    for _ in 0..16 {
        moved(splice(&source, None, &into_pipe, None, round, SpliceFlags::empty())?, round)?;
        moved(splice(&out_of_pipe, None, &target, None, round, SpliceFlags::empty())?, round)?;
    }
    Ok(())
}

/// `FILE THREADS READS`: threads named `reader-N` each read one byte, READS times.
fn many_threads(args: &Args) -> io::Result<()> {
    let (file, reads) = (File::open(args.path(0))?, args.number::<u32>(2));
    let read = || (0..reads).try_for_each(|_| file.read_exact_at(&mut [0], 0));
    thread::scope(|scope| {
        let start =
            |n| thread::Builder::new().name(format!("reader-{n}")).spawn_scoped(scope, read);
        let threads = (0..args.number::<u32>(1)).map(start).collect::<io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("readers do not panic"))
    })
}

/// `FILE COUNT`: child N names itself `child-N`, writes 3 bytes and exits. Prints their pids.
fn many_children(args: &Args) -> io::Result<()> {
    let mut file = File::create(args.path(0))?;
    let mut pids = String::new();
    for n in 0..args.number::<u32>(1) {
        let child = fork(|| {
            rustix::thread::set_name(&std::ffi::CString::new(format!("child-{n}"))?)?;
            file.write_all(b"abc")
        })?;
        reap(child)?;
        pids += &format!("{}\n", child.as_raw_pid());
    }
    io::stdout().write_all(pids.as_bytes())
}

/// `PROGRAM [ARG…]`: prints its pid. A thread named `second` writes 5 bytes to `before` and execs.
fn exec_from_thread(args: &Args) -> io::Result<()> {
    println!("{}", std::process::id());
    let exec = || {
        std::fs::write("before", "12345")?;
        Err(Command::new(args.path(0)).args(args.rest(1)).exec())
    };
    thread::scope(|scope| {
        let second = thread::Builder::new().name("second".into()).spawn_scoped(scope, exec)?;
        second.join().expect("the thread does not panic")
    })
}

/// Writes 7 bytes to `f`, ten times. After each comes an `fsync` that seccomp refuses, which the
/// kernel reports as an exit with no entry.
fn denied_by_seccomp(_: &Args) -> io::Result<()> {
    refuse_syscall(libc::SYS_fsync, None)?;
    let mut file = File::create("f")?;
    for _ in 0..10 {
        file.write_all(&[0; 7])?;
        file.sync_all().expect_err("the filter refuses it");
    }
    Ok(())
}

/// Makes seccomp answer EPERM to a syscall: always, or only when it has this first argument.
pub fn refuse_syscall(number: libc::c_long, first: Option<u32>) -> io::Result<()> {
    let op = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset| op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, offset);
    let unless = |value, skip| op(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, skip, value);
    let mut filter = [
        load(0),
        unless(number as u32, 3),
        load(16),
        unless(first.unwrap_or(0), first.is_some().into()),
        op(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        op(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: `program` and the filter that it points to outlive the call.
    checked(unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) })
        .map(drop)
}
