//! The benchmark's workloads, which time themselves so that a tracer's start and end stay out.
//!
//! Each takes `MILLISECONDS`, pauses, works in the directory `counted`, prints
//! `timed STEPS NANOSECONDS_PER_STEP`, and pauses again.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use io_uring::{IoUring, opcode, types};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags};
use rustix::mm::{Advice, MapFlags, ProtFlags};

use rustix::thread::CpuSet;

use crate::disk::Page;
use crate::frame::{Args, Workload, checked, moved, pause};
use crate::{aio, uring};

pub const WORKLOADS: &[Workload] = &[
    ("timed-pread", |args| timed(args, pread)),
    ("timed-pread-all", |args| timed(args, pread_on_every_core)),
    ("timed-pwrite", |args| timed(args, pwrite)),
    ("timed-stat", |args| timed(args, stat)),
    ("timed-open", |args| timed(args, open_and_close)),
    ("timed-temporary", |args| timed(args, temporary_files)),
    ("timed-uring", |args| timed(args, uring_read)),
    ("timed-aio", |args| timed(args, aio_read)),
    ("timed-direct", |args| timed(args, direct_read)),
    ("timed-fault", |args| timed(args, fault)),
    ("timed-spawn", |args| timed(args, spawn)),
    ("timed-switch", |args| timed(args, switch)),
    ("timed-pipe", |args| timed(args, ping_pong)),
    ("timed-command", command),
    ("churn", churn),
    ("long-names", long_names),
];

const BLOCK: usize = 4096;
const DEEP: &str = "counted/usr/local/lib/python3/site-packages/vendor/package/module";

struct Timing {
    steps: usize,
    nanos_per_step: f64,
}

fn timed(args: &Args, work: fn(Duration) -> io::Result<Timing>) -> io::Result<()> {
    between_pauses(|| work(Duration::from_millis(args.number(0))))
}

fn between_pauses(work: impl FnOnce() -> io::Result<Timing>) -> io::Result<()> {
    pause()?;
    let Timing { steps, nanos_per_step } = work()?;
    writeln!(io::stdout(), "timed {steps} {nanos_per_step}")?;
    pause()
}

/// The time is the tenth percentile of the batches, which leaves out those that were preempted.
fn repeat(
    length: Duration,
    batch: usize,
    mut step: impl FnMut(usize) -> io::Result<()>,
) -> io::Result<Timing> {
    let (began, mut batches) = (Instant::now(), Vec::new());
    while batches.is_empty() || began.elapsed() < length {
        let start = Instant::now();
        (batches.len() * batch..).take(batch).try_for_each(&mut step)?;
        batches.push(start.elapsed());
    }
    batches.sort_unstable();
    let nanos_per_step = batches[batches.len() / 10].as_nanos() as f64 / batch as f64;
    Ok(Timing { steps: batches.len() * batch, nanos_per_step })
}

/// A file of one block, made with a `write`.
fn block_file(name: &str) -> io::Result<File> {
    let mut file = File::create_new(format!("counted/{name}"))?;
    file.write_all(&[b'b'; BLOCK])?;
    Ok(file)
}

fn pread_of(name: &str, length: Duration) -> io::Result<Timing> {
    let (file, mut block) = (block_file(name)?, [0; BLOCK]);
    repeat(length, 500, |_| file.read_exact_at(&mut block, 0))
}

fn pread(length: Duration) -> io::Result<Timing> {
    pread_of("file", length)
}

fn pread_on_every_core(length: Duration) -> io::Result<Timing> {
    let cores = thread::available_parallelism()?.get();
    let threads: Vec<_> =
        (0..cores).map(|core| thread::spawn(move || pread_of(&core.to_string(), length))).collect();
    let mut all = Timing { steps: 0, nanos_per_step: 0.0 };
    for thread in threads {
        let one = thread.join().expect("a reader panicked")?;
        all.steps += one.steps;
        all.nanos_per_step += one.nanos_per_step / cores as f64;
    }
    Ok(all)
}

fn pwrite(length: Duration) -> io::Result<Timing> {
    let file = block_file("file")?;
    repeat(length, 500, |_| file.write_all_at(&[b'w'; BLOCK], 0))
}

fn uring_read(length: Duration) -> io::Result<Timing> {
    let (file, mut block, mut ring) = (block_file("file")?, [0; BLOCK], IoUring::new(4)?);
    let read =
        [opcode::Read::new(types::Fd(file.as_raw_fd()), block.as_mut_ptr(), BLOCK as u32).build()];
    repeat(length, 500, |_| moved(uring::complete(&mut ring, &read, 1)?[0] as usize, BLOCK))
}

fn aio_read(length: Duration) -> io::Result<Timing> {
    let (file, mut block, mut context) = (block_file("file")?, [0_u8; BLOCK], 0_u64);
    // SAFETY: the kernel writes one word.
    checked(unsafe { libc::syscall(libc::SYS_io_setup, 1, &raw mut context) })?;
    // SAFETY: an `iocb` is all integers. Its opcode 0 is a read.
    let mut read: libc::iocb = unsafe { std::mem::zeroed() };
    read.aio_fildes = file.as_raw_fd() as u32;
    (read.aio_buf, read.aio_nbytes) = (block.as_mut_ptr() as u64, BLOCK as u64);
    repeat(length, 500, |_| aio::complete(context, &mut [read], BLOCK))
}

fn direct_read(length: Duration) -> io::Result<Timing> {
    let (file, mut page) = (block_file("file")?, Page([0; BLOCK]));
    file.sync_all()?;
    rustix::fs::fcntl_setfl(&file, OFlags::DIRECT)?;
    repeat(length, 20, |_| file.read_exact_at(&mut page.0, 0))
}

/// A hundred absolute paths. Making them takes no `stat`, `openat` or `close`.
fn deep_paths() -> io::Result<Vec<CString>> {
    let mut directory = std::env::current_dir()?;
    for (depth, component) in DEEP.split('/').enumerate() {
        directory.push(component);
        if depth > 0 {
            fs::create_dir(&directory)?;
        }
    }
    let mut paths = Vec::new();
    for number in 0..100 {
        let path = directory.join(format!("file-{number}.py")).into_os_string();
        let path = CString::new(path.into_encoded_bytes())?;
        let regular = FileType::RegularFile;
        rustix::fs::mknodat(CWD, &path, regular, Mode::RWXU, 0)?;
        paths.push(path);
    }
    Ok(paths)
}

fn stat(length: Duration) -> io::Result<Timing> {
    let paths = deep_paths()?;
    let flags = AtFlags::empty();
    repeat(length, 500, |step| {
        Ok(rustix::fs::statat(CWD, &paths[step % paths.len()], flags).map(drop)?)
    })
}

fn open_and_close(length: Duration) -> io::Result<Timing> {
    let paths = deep_paths()?;
    repeat(length, 500, |step| {
        Ok(rustix::fs::openat(CWD, &paths[step % paths.len()], OFlags::RDONLY, Mode::empty())
            .map(drop)?)
    })
}

/// `openat`, `write`, `close` and `unlinkat`, on a name that is used only once.
fn temporary_file(path: &str) -> io::Result<()> {
    File::create(path)?.write_all(&[b't'; 100])?;
    Ok(rustix::fs::unlinkat(CWD, path, AtFlags::empty())?)
}

fn temporary_files(length: Duration) -> io::Result<Timing> {
    repeat(length, 100, |step| temporary_file(&format!("counted/tmp-{step}")))
}

/// Minor faults on anonymous memory, with one `madvise` for every 256.
fn fault(length: Duration) -> io::Result<Timing> {
    const PAGES: usize = 256;
    let page = rustix::param::page_size();
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the kernel chooses an address that nothing uses.
    let memory = unsafe {
        rustix::mm::mmap_anonymous(ptr::null_mut(), PAGES * page, access, MapFlags::PRIVATE)
    }?;
    repeat(length, PAGES, |step| {
        let turn = step % PAGES;
        // SAFETY: both stay inside the mapping, to which there is no reference.
        unsafe {
            if turn == 0 {
                rustix::mm::madvise(memory, PAGES * page, Advice::LinuxDontNeed)?;
            }
            memory.cast::<u8>().add(turn * page).write_volatile(1);
        }
        Ok(())
    })
}

/// Two threads on one CPU yield to each other. A step is one `sched_yield` and one switch.
fn switch(length: Duration) -> io::Result<Timing> {
    stay_on_this_cpu()?;
    // Under the fair scheduler, a yield often comes back with no switch.
    let lowest = libc::sched_param { sched_priority: 1 };
    // SAFETY: the kernel only reads it.
    checked(unsafe { libc::sched_setscheduler(0, libc::SCHED_FIFO, &lowest) })?;
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                thread::yield_now();
            }
        });
        let round_trips = repeat(length, 500, |_| {
            thread::yield_now();
            Ok(())
        });
        is_done.store(true, Ordering::Relaxed);
        round_trips
            .map(|it| Timing { steps: 2 * it.steps, nanos_per_step: it.nanos_per_step / 2.0 })
    })
}

/// Two threads on one CPU pass a byte back and forth through pipes. A step is a round trip.
fn ping_pong(length: Duration) -> io::Result<Timing> {
    stay_on_this_cpu()?;
    let ((mut from_near, mut to_far), (mut from_far, mut to_near)) = (io::pipe()?, io::pipe()?);
    thread::spawn(move || {
        while from_near.read_exact(&mut [0]).and_then(|()| to_near.write_all(b"b")).is_ok() {}
    });
    repeat(length, 200, |_| to_far.write_all(b"a").and_then(|()| from_far.read_exact(&mut [0])))
}

fn stay_on_this_cpu() -> io::Result<()> {
    let mut cpu = CpuSet::new();
    cpu.set(rustix::thread::sched_getcpu());
    Ok(rustix::thread::sched_setaffinity(None, &cpu)?)
}

fn spawn(length: Duration) -> io::Result<Timing> {
    repeat(length, 5, |_| run(&mut Command::new("/bin/true")))
}

/// `MILLISECONDS PROGRAM [ARG…]`: one run of it, however long that takes.
fn command(args: &Args) -> io::Result<()> {
    let mut command = Command::new(args.path(1));
    command.args(args.rest(2)).current_dir("counted").stdin(Stdio::null()).stdout(Stdio::null());
    between_pauses(|| repeat(Duration::ZERO, 1, |_| run(&mut command)))
}

fn run(command: &mut Command) -> io::Result<()> {
    let status = command.status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{command:?}: {status}"))) }
}

/// `SECONDS`: looks for ever new missing files in `counted` as fast as it can, with names of up to
/// 4,000 bytes. They take turns at being long, deep, and short below a long working directory.
/// Prints how many there were.
fn long_names(args: &Args) -> io::Result<()> {
    const ROUND: Duration = Duration::from_millis(1500);
    let (began, length) = (Instant::now(), Duration::from_secs(args.number(0)));
    let long = vec!["d".repeat(240); 15].join("/");
    fs::create_dir_all(format!("counted/{long}"))?;
    let (near, far) = (File::open("counted")?, File::open(format!("counted/{long}"))?);
    let mut made = 0u64;
    while began.elapsed() < length {
        let (directory, name) = match began.elapsed().as_millis() / ROUND.as_millis() % 5 {
            0 => (&near, format!("{made:0200}")),
            1 => (&near, format!("{made}/{long}")),
            2 => (&near, format!("{made}{}", "/d".repeat(1950))),
            3 => (&near, format!("{made}{}", "/dir".repeat(50))),
            _ => (&far, made.to_string()),
        };
        if rustix::fs::statat(directory, &*name, AtFlags::empty()).is_ok() {
            return Err(io::Error::other(format!("{name} is there")));
        }
        made += 1;
    }
    writeln!(io::stdout(), "{made}")
}

/// `SECONDS FILES PROCESSES`: that many temporary files and short processes in each second, in a
/// new directory of `counted` each second. Prints how many files there were.
fn churn(args: &Args) -> io::Result<()> {
    let (seconds, files, processes): (u64, u64, u64) =
        (args.number(0), args.number(1), args.number(2));
    let began = Instant::now();
    for second in 0..seconds {
        let directory = format!("counted/job-{second}");
        fs::create_dir(&directory)?;
        (0..files)
            .try_for_each(|file| temporary_file(&format!("{directory}/tmp-{second}-{file}")))?;
        for process in 0..processes {
            run(Command::new("/bin/true").arg(format!("task-{second}-{process}")))?;
        }
        fs::remove_dir(&directory)?;
        thread::sleep(Duration::from_secs(second + 1).saturating_sub(began.elapsed()));
    }
    writeln!(io::stdout(), "{}", seconds * files)
}
