//! Runs a closure in a short-lived process that shares this one's memory.
//!
//! A call on a frozen filesystem, or on a FUSE mount whose server has stopped, sleeps where not even
//! SIGKILL wakes it. A process with such a thread cannot be reaped: its shell waits for ever. When the
//! sleeper is a process of its own, iortop can exit and leave it behind, and it dies as it wakes.

use std::ffi::{c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, ptr};

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::time::{ClockId, clock_gettime};

const STACK: usize = 2 << 20;
/// A multiple of every page size.
const GUARD: usize = 64 << 10;
/// The kernel ignores `CLONE_DETACHED`, and the probe takes it to mean that the child is iortop.
/// With no signal in the low bits, its end raises no SIGCHLD.
const FLAGS: c_int = libc::CLONE_VM | libc::CLONE_FILES | libc::CLONE_FS | 0x40_0000;

/// The pid of each worker, or 0 for one that has not started or has ended.
static WORKERS: Mutex<Vec<Arc<AtomicI32>>> = Mutex::new(Vec::new());
static CPU_NANOS: AtomicU64 = AtomicU64::new(0);

/// Does `work` in a process that no capture counts, and waits for it. If the work never returns,
/// neither does this, but the calling program can still exit.
///
/// The work has this thread's rights and the program's descriptors. It must not start threads.
pub fn in_worker_process<T>(work: impl FnOnce() -> T) -> T {
    run(&Arc::default(), work)
}

/// Like [`in_worker_process`]. `pid` holds the worker's id while it lives.
pub(super) fn run<T>(pid: &Arc<AtomicI32>, work: impl FnOnce() -> T) -> T {
    let (mut work, mut outcome, parent) = (Some(work), None, process::getpid());
    workers().push(Arc::clone(pid));
    start_and_wait(pid, &mut || {
        let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
        if process::getppid() == Some(parent) {
            pid.store(process::getpid().as_raw_pid(), Ordering::Relaxed);
            outcome = work.take().map(|work| panic::catch_unwind(AssertUnwindSafe(work)));
            let used: Duration =
                clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default();
            CPU_NANOS.fetch_add(used.as_nanos() as u64, Ordering::Relaxed);
        }
    });
    workers().retain(|other| !Arc::ptr_eq(other, pid));
    match (outcome, work) {
        (Some(outcome), _) => outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)),
        // The machine has no process to spare, which is no reason to leave the work undone.
        (None, Some(work)) => work(),
        (None, None) => panic!("iortop's worker process was killed"),
    }
}

fn workers() -> MutexGuard<'static, Vec<Arc<AtomicI32>>> {
    WORKERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The workers that exist now.
pub(crate) fn pids() -> Vec<Pid> {
    workers().iter().filter_map(|pid| Pid::from_raw(pid.load(Ordering::Relaxed))).collect()
}

/// The CPU time of the workers that have ended.
pub(crate) fn cpu_time() -> Duration {
    Duration::from_nanos(CPU_NANOS.load(Ordering::Relaxed))
}

/// Gives the calling worker an empty table of descriptors, so that if it is left behind it holds
/// no pipe open and no probe attached.
pub(super) fn drop_descriptors() {
    // SAFETY: it closes only copies, in a table that nothing else uses.
    unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) };
}

fn start_and_wait(pid: &AtomicI32, mut body: &mut dyn FnMut()) {
    extern "C" fn enter(body: *mut c_void) -> c_int {
        // SAFETY: it is the reference below, whose owner waits until this process has ended.
        unsafe { (*body.cast::<&mut dyn FnMut()>())() };
        0
    }
    // SAFETY: the stack is mapped for the child alone, and outlives it. The child runs on this
    // thread's thread-local storage, which is sound because this thread leaves that alone meanwhile:
    // no signal handler can run on it, and rustix waits without libc, so without `errno`.
    unsafe {
        let (access, kind) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE);
        let Ok(stack) = mm::mmap_anonymous(ptr::null_mut(), STACK, access, kind) else { return };
        let _ = mm::mprotect(stack, GUARD, MprotectFlags::empty());
        let (mut all, mut usual): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut usual);
        let child = libc::clone(enter, stack.add(STACK), FLAGS, (&raw mut body).cast());
        if child > 0 {
            // The child notes it too, but on a crowded machine it runs only once it is known.
            pid.store(child, Ordering::Relaxed);
            let any_kind = WaitOptions::from_bits_retain(libc::__WALL as u32);
            let _ = rustix::io::retry_on_intr(|| process::waitpid(Pid::from_raw(child), any_kind));
            pid.store(0, Ordering::Relaxed);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, ptr::null_mut());
        let _ = mm::munmap(stack, STACK);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_work_is_done_by_another_process_whose_result_and_panic_come_back() {
        let (worker, listed) = in_worker_process(|| (process::getpid(), pids()));
        assert!(
            worker != process::getpid() && listed.contains(&worker) && !pids().contains(&worker)
        );
        assert!(panic::catch_unwind(|| in_worker_process(|| panic!("on purpose"))).is_err());
    }
}
