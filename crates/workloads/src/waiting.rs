//! Workloads that wait. A loaded machine stretches any sleep, so each measures its own waits, and
//! prints for each the least and the most nanoseconds that it can have lasted.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, FlockOperation, Mode};
use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::frame::{Args, Workload, checked, moved};

pub const WORKLOADS: &[Workload] = &[
    ("blocked-reads", blocked_reads),
    ("blocked-locks", blocked_locks),
    ("moved-asleep", moved_asleep),
    ("interrupted", interrupted),
    ("gap", gap),
];

/// `FIFO MS…`: makes the FIFO, and reads from it once for each MS, blocked for that long.
fn blocked_reads(args: &Args) -> io::Result<()> {
    let fifo = fifo(args.text(0))?;
    (1..args.rest(0).len()).try_for_each(|index| {
        let read = || (&fifo).read_exact(&mut [0]);
        block(libc::SYS_read, args.number(index), read, || (&fifo).write_all(b"x"))
    })
}

/// Waits 100 ms in `flock` on the file `flock`, then in `fcntl` on the file `fcntl`. The locks
/// that it waits for are held through the hard links `flock.held` and `fcntl.held`.
fn blocked_locks(_: &Args) -> io::Result<()> {
    let both = |name| {
        let (file, link) = (File::create(name)?, format!("{name}.held"));
        std::fs::hard_link(name, &link)?;
        io::Result::Ok((file, File::create(link)?))
    };
    let flock = |file, how| Ok(rustix::fs::flock(file, how)?);
    let (waiter, holder) = both("flock")?;
    flock(&holder, FlockOperation::LockExclusive)?;
    let lock = || flock(&waiter, FlockOperation::LockExclusive);
    block(libc::SYS_flock, 100, lock, || flock(&holder, FlockOperation::Unlock))?;

    let fcntl = |file: &File, kind: i32| {
        let whole =
            libc::flock { l_type: kind as i16, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
        // SAFETY: the command takes a pointer to a `flock`.
        checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLKW, &whole) }).map(drop)
    };
    let (waiter, holder) = both("fcntl")?;
    fcntl(&holder, libc::F_WRLCK)?;
    block(libc::SYS_fcntl, 100, || fcntl(&waiter, libc::F_WRLCK), || fcntl(&holder, libc::F_UNLCK))
}

/// Waits 20 times for a lock on `f`. As soon as it sleeps, a thread that spins on the same CPU moves it to
/// another. It prints the bounds of all the waits together.
fn moved_asleep(_: &Args) -> io::Result<()> {
    let allowed = sched_getaffinity(None)?;
    let cpus: Vec<_> = (0..CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu)).collect();
    let (waiter, caller) = (File::create("f")?, rustix::thread::gettid());
    let pin = |cpu| {
        let mut only = CpuSet::new();
        only.set(cpu);
        sched_setaffinity(Some(caller), &only)
    };
    std::fs::hard_link("f", "f.held")?;
    // Reading its syscall instead would take it off the queue.
    let stat = File::open(format!("/proc/self/task/{}/stat", caller.as_raw_pid()))?;
    let (holder, mut bounds) = (File::open("f.held")?, [Duration::ZERO; 2]);
    for _ in 0..20 {
        holder.lock()?;
        pin(cpus[0])?;
        let is_calling = AtomicBool::new(false);
        let wait = || {
            // Only a thread that has had more than its share of the CPU stays queued.
            let began = Instant::now();
            while began.elapsed() < Duration::from_millis(10) {}
            let began = Instant::now();
            is_calling.store(true, SeqCst);
            waiter.lock().and_then(|()| waiter.unlock()).map(|()| began.elapsed())
        };
        let (most, least) = beside(wait, || {
            let mut line = [0; 64];
            while !line.windows(3).any(|state| state == b") S") {
                if is_calling.load(SeqCst) {
                    stat.read_at(&mut line, 0)?;
                }
            }
            pin(cpus[cpus.len() - 1])?;
            let slept = sleep(20);
            holder.unlock().map(|()| slept)
        })?;
        bounds = [bounds[0] + least, bounds[1] + most?];
    }
    println!("{} {}", bounds[0].as_nanos(), bounds[1].as_nanos());
    Ok(())
}

/// A signal interrupts a read on each of two FIFOs. On `restarted` the kernel starts the read
/// again, and it gets 5 bytes. On `abandoned` it fails with EINTR.
fn interrupted(_: &Args) -> io::Result<()> {
    static HANDLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn handle(_: i32) {
        HANDLED.store(true, SeqCst);
    }

    for (name, flags) in [("restarted", libc::SA_RESTART), ("abandoned", 0)] {
        HANDLED.store(false, SeqCst);
        // SAFETY: zeroes are a valid `sigaction`, and the handler only stores to an atomic.
        checked(unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = flags;
            libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut())
        })?;
        let (fifo, reader) = (fifo(name)?, rustix::thread::gettid());
        let interrupt = || {
            await_blocked(reader, libc::SYS_read)?;
            let (pid, tid) = (std::process::id(), reader.as_raw_pid());
            // SAFETY: `tgkill` takes no pointer.
            checked(unsafe { libc::syscall(libc::SYS_tgkill, pid, tid, libc::SIGUSR1) })?;
            while !HANDLED.load(SeqCst) {
                thread::yield_now();
            }
            (&fifo).write_all(b"12345")
        };
        match beside(|| (&fifo).read(&mut [0; 64]), interrupt)?.0 {
            Ok(bytes) if flags != 0 => moved(bytes, 5)?,
            Err(error) if flags == 0 && error.kind() == io::ErrorKind::Interrupted => {}
            other => return Err(io::Error::other(format!("{name}: {other:?}"))),
        }
    }
    Ok(())
}

/// Writes to `first`, sleeps 100 ms, and writes to `second`.
fn gap(_: &Args) -> io::Result<()> {
    let (mut first, mut second) = (File::create("first")?, File::create("second")?);
    let outer = Instant::now();
    first.write_all(b"1")?;
    let least = sleep(100);
    second.write_all(b"2")?;
    println!("{} {}", least.as_nanos(), outer.elapsed().as_nanos());
    Ok(())
}

/// Makes a FIFO and opens both of its ends.
pub fn fifo(name: &str) -> io::Result<File> {
    rustix::fs::mkfifoat(CWD, name, Mode::from(0o600))?;
    File::options().read(true).write(true).open(name)
}

/// Makes `call`, and from another thread calls `release` once it has blocked for `ms`.
fn block(
    syscall: libc::c_long,
    ms: u64,
    call: impl FnOnce() -> io::Result<()>,
    release: impl FnOnce() -> io::Result<()> + Send,
) -> io::Result<()> {
    let caller = rustix::thread::gettid();
    let timed = || {
        let began = Instant::now();
        call().map(|()| began.elapsed())
    };
    let (most, least) = beside(timed, || {
        await_blocked(caller, syscall)?;
        let slept = sleep(ms);
        release().map(|()| slept)
    })?;
    println!("{} {}", least.as_nanos(), most?.as_nanos());
    Ok(())
}

/// Runs `main` on this thread while `helper` runs on another.
fn beside<A, B: Send>(
    main: impl FnOnce() -> A,
    helper: impl FnOnce() -> io::Result<B> + Send,
) -> io::Result<(A, B)> {
    thread::scope(|scope| {
        let helper = scope.spawn(helper);
        Ok((main(), helper.join().expect("helpers do not panic")?))
    })
}

fn await_blocked(thread: Pid, syscall: libc::c_long) -> io::Result<()> {
    let state = format!("/proc/self/task/{}/syscall", thread.as_raw_pid());
    while !std::fs::read_to_string(&state)?.starts_with(&format!("{syscall} ")) {
        thread::yield_now();
    }
    Ok(())
}

fn sleep(ms: u64) -> Duration {
    let began = Instant::now();
    thread::sleep(Duration::from_millis(ms));
    began.elapsed()
}
