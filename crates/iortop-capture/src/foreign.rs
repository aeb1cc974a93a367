//! Reading files that others control: the runtimes' state, and the binaries of traced programs.
//!
//! Such a path may lead to a FIFO, a device or a hung mount, and iortop is root.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags};

/// Opens `path` only if it is a regular file.
pub(crate) fn open(path: &Path) -> Option<File> {
    // Opening a device can itself do harm (it arms a watchdog); an `O_PATH` handle opens nothing.
    reopen(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?)
}

/// Opens the regular file behind an `O_PATH` handle.
pub(crate) fn reopen(handle: impl AsFd) -> Option<File> {
    let stat = rustix::fs::fstat(&handle).ok()?;
    // Files of `/proc` and tracefs pass for regular, and reading one can drain it. They have no size.
    if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile || stat.st_size == 0 {
        return None;
    }
    let again = format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd());
    // Without `O_NONBLOCK`, the holder of a lease on the file could keep the open waiting.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::open(again, flags, Mode::empty()).ok().map(File::from)
}

/// The content of a regular file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    open(path)?.take(limit + 1).read_to_end(&mut content).ok()?;
    (content.len() as u64 <= limit).then_some(content)
}

/// Runs work that may hang on a thread. What touches a filesystem needs `FileJobs` instead.
#[derive(Debug, Default)]
pub(crate) struct TimeoutRunner {
    unfinished: Arc<AtomicUsize>,
}

impl TimeoutRunner {
    const PATIENCE: Duration = Duration::from_secs(5);
    /// With this many threads stuck, no more work is tried until one comes back.
    const MOST_STUCK: usize = 2;

    /// The result of `work`, or `None` if it hangs or panics.
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        self.run_within(Self::PATIENCE, work)
    }

    fn run_within<T: Send + 'static>(
        &self,
        patience: Duration,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        if self.unfinished.load(Ordering::Relaxed) >= Self::MOST_STUCK {
            return None;
        }
        let ticket = Ticket::take(&self.unfinished);
        let (sender, receiver) = mpsc::sync_channel(1);
        let job = move || {
            let result = work();
            drop(ticket);
            // The caller may have stopped waiting.
            let _ = sender.send(result);
        };
        thread::Builder::new().name("iortop-files".into()).spawn(job).ok()?;
        receiver.recv_timeout(patience).ok()
    }
}

/// Counts one unfinished job for as long as it lives.
struct Ticket(Arc<AtomicUsize>);

impl Ticket {
    fn take(unfinished: &Arc<AtomicUsize>) -> Self {
        unfinished.fetch_add(1, Ordering::Relaxed);
        Self(Arc::clone(unfinished))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_regular_files_within_the_limit_are_read() {
        let dir = tempfile::tempdir().unwrap();
        let (file, fifo) = (dir.path().join("file"), dir.path().join("fifo"));
        std::fs::write(&file, "12345").unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, Mode::RWXU).unwrap();

        assert_eq!(read(&file, 5).unwrap(), b"12345");
        assert_eq!(read(&file, 4), None);
        for other in [&fifo, dir.path(), Path::new("/dev/zero"), Path::new("/proc/self/status")] {
            assert!(open(other).is_none(), "{other:?} was opened");
        }
    }

    #[test]
    fn work_that_hangs_is_given_up_and_threads_do_not_pile_up() {
        let runner = TimeoutRunner::default();
        let mut releases = Vec::new();
        for _ in 0..TimeoutRunner::MOST_STUCK {
            assert_eq!(runner.run(|| 7), Some(7));
            let (release, stuck) = mpsc::channel::<()>();
            releases.push(release);
            assert_eq!(runner.run_within(Duration::from_millis(1), move || stuck.recv()), None);
        }
        assert_eq!(runner.run(|| 7), None);
    }
}
