//! Writing that can be given up, so that no output keeps iortop from hearing signals and `--duration`.
//!
//! The work runs on a thread of its own, and says when it takes a [`step`] that may hang. Whoever
//! waits for it goes on waiting as long as each step ends in time, however long the whole takes.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use iortop_profile::error::{Failure, Result};
use iortop_profile::{Name, Nanos};
use rustix::fd::BorrowedFd;
use rustix::io::FdFlags;
use tracing::info;

use crate::caller::as_caller;
use crate::message::{relay, shown, warn};

/// What a step waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Filesystem,
    /// A pipe, a socket or a terminal, whose reader may simply be slow.
    Stream,
}

#[derive(Clone, Debug)]
struct Step {
    medium: Medium,
    path: PathBuf,
    began: Instant,
}

type Current = Arc<Mutex<Option<Step>>>;

thread_local! {
    /// The step that this thread is in, if it is a [`Writer`]'s.
    static CURRENT: RefCell<Option<Current>> = const { RefCell::new(None) };
}

/// A worker process may have been left asleep in the kernel.
static ABANDONED: AtomicBool = AtomicBool::new(false);

/// A step that did not end in time.
#[derive(Debug)]
pub struct Stalled {
    pub medium: Medium,
    pub path: PathBuf,
    waited: Duration,
}

impl From<&Stalled> for Failure {
    fn from(Stalled { medium, path, waited }: &Stalled) -> Self {
        let (symptom, remedy) = match medium {
            Medium::Filesystem => (
                "its filesystem has not answered",
                "another filesystem, such as /dev/shm: this one is frozen or hung",
            ),
            Medium::Stream => ("nothing has read it", "-o FILE"),
        };
        let (what, waited) = (label(path), Nanos(waited.as_nanos() as u64));
        Self::destination(format_args!("cannot write {what}: {symptom} for {waited}"), remedy)
    }
}

impl From<Stalled> for Failure {
    fn from(stalled: Stalled) -> Self {
        Self::from(&stalled)
    }
}

/// What messages call an output.
pub fn label(path: &Path) -> Name {
    if path == "-" { "standard output".into() } else { shown(path) }
}

/// Does `work` at `path` with the caller's rights, in a way that a [`Writer`] can give up.
pub fn on_filesystem<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    as_caller(|| step(Medium::Filesystem, path, work))
}

/// Does `open` before a capture that is to last `duration`, which is also how long it waits for a
/// frozen filesystem or for the reader of a FIFO.
pub fn open_in_time<T: Send + 'static>(
    duration: Option<Duration>,
    open: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    relay::start();
    let began = Instant::now();
    Writer::spawn(open).wait_until(|| duration.is_some_and(|it| began.elapsed() >= it))?
}

/// Does `work`, which writes to `path` and may hang. A filesystem can put it to sleep where no signal
/// wakes it, so there it runs in a process that iortop can leave behind.
pub fn step<T>(medium: Medium, path: &Path, work: impl FnOnce() -> T) -> T {
    // It is taken out meanwhile, so a nested step finds none and runs as a plain call.
    let Some(current) = CURRENT.take() else { return work() };
    let set = |step| *current.lock().unwrap_or_else(PoisonError::into_inner) = step;
    set(Some(Step { medium, path: path.to_owned(), began: Instant::now() }));
    let result = match medium {
        Medium::Filesystem => iortop_capture::worker::in_worker_process(work),
        Medium::Stream => work(),
    };
    set(None);
    CURRENT.set(Some(current));
    result
}

/// Work under way.
#[derive(Debug)]
pub struct Writer<T> {
    current: Current,
    result: mpsc::Receiver<thread::Result<T>>,
    /// How long a step on a filesystem may take.
    patience: Duration,
}

impl<T: Send + 'static> Writer<T> {
    /// One `fsync` on a flooded disk can take seconds.
    const FILESYSTEM_PATIENCE: Duration = Duration::from_secs(10);
    const STREAM_PATIENCE: Duration = Duration::from_secs(5);
    /// That of a main thread, since whole commands run here.
    const STACK: usize = 8 << 20;

    pub fn spawn(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (current, (sender, result)) = (Current::default(), mpsc::sync_channel(1));
        let its_current = current.clone();
        let run = move || {
            CURRENT.set(Some(its_current));
            let _ = sender.send(panic::catch_unwind(AssertUnwindSafe(work)));
        };
        let thread = thread::Builder::new().name("iortop-writer".into()).stack_size(Self::STACK);
        thread.spawn(run).expect("cannot start a thread; see ulimit -u");
        Self { current, result, patience: Self::FILESYSTEM_PATIENCE }
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Gives up on the first step that does not end in time.
    pub fn wait(self) -> Result<T, Stalled> {
        self.wait_until(|| true)
    }

    /// Steps have no time limit until `is_urgent`: a frozen filesystem may be thawed, and the reader
    /// of a stream may be a person with a pager.
    pub fn wait_until(self, is_urgent: impl Fn() -> bool) -> Result<T, Stalled> {
        let (mut calm_until, mut has_warned) = (Instant::now(), false);
        loop {
            if let Ok(result) = self.result.recv_timeout(Duration::from_millis(50)) {
                return Ok(result.unwrap_or_else(|payload| panic::resume_unwind(payload)));
            }
            let is_urgent = is_urgent();
            if !is_urgent {
                calm_until = Instant::now();
            }
            let step = self.current.lock().unwrap_or_else(PoisonError::into_inner).clone();
            let Some(Step { medium, path, began }) = step else { continue };
            let is_late = match medium {
                Medium::Filesystem => began.elapsed() > self.patience,
                Medium::Stream => began.max(calm_until).elapsed() > Self::STREAM_PATIENCE,
            };
            let stalled = Stalled { medium, path, waited: began.elapsed() };
            if is_late && is_urgent {
                info!(?medium, waited = ?stalled.waited, "gave up a step on {}", label(&stalled.path));
                mark_abandoned();
                return Err(stalled);
            }
            if is_late && !mem::replace(&mut has_warned, true) {
                warn(format_args!(
                    "{}; waiting for it, or for Ctrl-C",
                    Failure::from(stalled).cause
                ));
            }
        }
    }
}

/// Records that a write was given up while it was under way.
pub fn mark_abandoned() {
    ABANDONED.store(true, Ordering::Relaxed);
}

/// The last thing before exiting. A worker that is left behind shares iortop's descriptors, and
/// whoever reads its output, as `ssh` does, would wait for them to be closed.
pub fn close_inherited_if_abandoned() {
    if !ABANDONED.load(Ordering::Relaxed) {
        return;
    }
    for fd in 0..1024 {
        // SAFETY: what iortop opened itself has `CLOEXEC`, so nothing owns the others.
        unsafe {
            let flags = rustix::io::fcntl_getfd(BorrowedFd::borrow_raw(fd));
            if flags.is_ok_and(|flags| !flags.contains(FdFlags::CLOEXEC)) {
                rustix::io::close(fd);
            }
        }
    }
}
