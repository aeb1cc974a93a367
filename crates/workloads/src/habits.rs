//! The bad habits that findings point out. Each takes `bad`, or `good` to follow the advice.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use rustix::fs::{Advice, FlockOperation, fadvise, flock};
use rustix::process::{Resource, Rlimit};

use crate::frame::{Args, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("habit-reopen", reopen),
    ("habit-restat", restat),
    ("habit-reread", reread),
    ("habit-scatter", scatter),
    ("habit-contend", contend),
    ("habit-leak", leak),
];

fn is_bad(args: &Args) -> bool {
    args.text(0) == "bad"
}

/// Appends 1,500 lines to `log`, opening it for each, or once.
fn reopen(args: &Args) -> io::Result<()> {
    let open = || File::options().create(true).append(true).open("log");
    let mut log = open()?;
    for _ in 0..1500 {
        if is_bad(args) {
            log = open()?;
        }
        log.write_all(&[b'l'; 80])?;
    }
    Ok(())
}

/// Writes 2,500 lines, and checks `config` for changes before each, or before every 500th.
fn restat(args: &Args) -> io::Result<()> {
    let mut log = File::create("log")?;
    for line in 0..2500 {
        if is_bad(args) || line % 500 == 0 {
            fs::metadata("config")?;
        }
        log.write_all(&[b'l'; 80])?;
    }
    Ok(())
}

/// Goes through `data` ten times, reading it each time, or once.
fn reread(args: &Args) -> io::Result<()> {
    let file = File::open("data")?;
    let mut content = vec![0; file.metadata()?.len() as usize];
    for _ in 0..if is_bad(args) { 10 } else { 1 } {
        (0..)
            .step_by(1 << 16)
            .zip(content.chunks_mut(1 << 16))
            .try_for_each(|(at, part)| file.read_exact_at(part, at))?;
    }
    Ok(())
}

/// Looks up a record in each page of a cold `data`, in random order for 3 s, or once in order.
fn scatter(args: &Args) -> io::Result<()> {
    let file = File::open("data")?;
    file.sync_all()?;
    let (size, mut spent) = (file.metadata()?.len(), Duration::ZERO);
    let mut pages: Vec<_> = (0..size).step_by(4096).collect();
    if !is_bad(args) {
        fadvise(&file, 0, None, Advice::DontNeed)?;
        return pages.into_iter().try_for_each(|at| file.read_exact_at(&mut [0; 4096], at));
    }
    fastrand::Rng::with_seed(1).shuffle(&mut pages);
    fadvise(&file, 0, None, Advice::Random)?;
    loop {
        fadvise(&file, 0, None, Advice::DontNeed)?;
        for &at in &pages {
            let began = Instant::now();
            file.read_exact_at(&mut [0; 256], at)?;
            spent += began.elapsed();
            if spent > Duration::from_secs(3) {
                return Ok(());
            }
        }
    }
}

/// Takes the lock on `lock` 400 times. Four times, another thread works for 400 ms while it holds
/// that lock, or after it has let go.
fn contend(args: &Args) -> io::Result<()> {
    let (ours, theirs, turn) = (File::create("lock")?, File::open("lock")?, Barrier::new(2));
    let work = || std::thread::sleep(Duration::from_millis(400));
    let hold = || -> io::Result<()> {
        for _ in 0..4 {
            turn.wait();
            flock(&theirs, FlockOperation::LockExclusive)?;
            if !is_bad(args) {
                flock(&theirs, FlockOperation::Unlock)?;
            }
            turn.wait();
            work();
            flock(&theirs, FlockOperation::Unlock)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let holder = scope.spawn(hold);
        for round in 0..400 {
            if round % 100 == 0 {
                turn.wait();
                turn.wait();
            }
            flock(&ours, FlockOperation::LockExclusive)?;
            flock(&ours, FlockOperation::Unlock)?;
        }
        holder.join().expect("the holder does not panic")
    })
}

/// Opens `config` 100 times with room for 64 descriptors, and never closes it, or does.
fn leak(args: &Args) -> io::Result<()> {
    rustix::process::setrlimit(Resource::Nofile, Rlimit { current: Some(64), maximum: Some(64) })?;
    let opened = (0..100).filter_map(|_| File::open("config").ok());
    drop(opened.filter(|_| is_bad(args)).collect::<Vec<_>>());
    Ok(())
}
