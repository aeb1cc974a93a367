//! Workloads that give storage something to be slow about, for as long as they are told.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::time::{Duration, Instant};

use rustix::fs::Advice;

use crate::disk::{PAGE, Page};
use crate::frame::{Args, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("random-reads", random_reads),
    ("commits", commits),
    ("extend-direct", extend_direct),
    ("overwrite-for", overwrite_for),
    ("make-files", make_files),
];

/// Repeats `work` for as many seconds as the second argument says.
fn repeat(args: &Args, mut work: impl FnMut(u64) -> io::Result<()>) -> io::Result<()> {
    let end = Instant::now() + Duration::from_secs_f64(args.number(1));
    (0..).take_while(|_| Instant::now() < end).try_for_each(&mut work)
}

/// `FILE SECONDS KIB`: reads blocks of that size from all over it, through the cache and with no
/// readahead.
fn random_reads(args: &Args) -> io::Result<()> {
    let (file, mut random) = (File::open(args.path(0))?, fastrand::Rng::with_seed(1));
    let mut block = vec![0; args.number::<usize>(2) << 10];
    let (size, length) = (block.len() as u64, file.metadata()?.len());
    rustix::fs::fadvise(&file, 0, None, Advice::Random)?;
    repeat(args, |_| file.read_exact_at(&mut block, random.u64(..length / size) * size))
}

/// `FILE SECONDS MS`: appends 100 bytes, syncs, and sleeps that long.
fn commits(args: &Args) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(args.path(0))?;
    let rest = Duration::from_millis(args.number(2));
    repeat(args, |_| {
        file.write_all(&[b'c'; 100])?;
        file.sync_all().map(|()| std::thread::sleep(rest))
    })
}

/// `FILE SECONDS`: appends pages, and holds the inode's lock until each is on the disk and synced.
fn extend_direct(args: &Args) -> io::Result<()> {
    let flags = libc::O_DIRECT | libc::O_DSYNC;
    let mut file =
        File::options().append(true).create(true).custom_flags(flags).open(args.path(0))?;
    repeat(args, |_| file.write_all(&Page([1; PAGE]).0))
}

/// `FILE SECONDS`: overwrites its first page in the cache, with a millisecond between writes.
fn overwrite_for(args: &Args) -> io::Result<()> {
    let file = File::options().write(true).open(args.path(0))?;
    repeat(args, |_| {
        file.write_all_at(&[2; PAGE], 0).map(|()| std::thread::sleep(Duration::from_millis(1)))
    })
}

/// `DIR SECONDS`: makes empty files there, and removes each a thousand files later.
fn make_files(args: &Args) -> io::Result<()> {
    let path = |number: u64| args.path(0).join(number.to_string());
    std::fs::create_dir(args.path(0))?;
    repeat(args, |round| {
        File::create(path(round))?;
        round.checked_sub(1000).map_or(Ok(()), |old| std::fs::remove_file(path(old)))
    })
}
