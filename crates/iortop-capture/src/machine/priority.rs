//! Getting the CPU on a crowded machine, without being able to starve it.
//!
//! Among ten thousand busy threads, even the best `nice` earns a hundredth of a CPU. So while the
//! machine is crowded, a governor keeps iortop's threads at the lowest real-time priorities, and
//! takes that away for the rest of a period once they have used half of it between them.

use std::fs;
use std::num::NonZero;
use std::sync::Once;
use std::time::{Duration, Instant};

use rustix::process::{Pid, getpid};
use rustix::time::{ClockId, clock_gettime};

use crate::machine::cgroup::Hierarchy;
use crate::worker;

pub(crate) const INGEST_THREAD: &str = "iortop-ingest";

const PERIOD: Duration = Duration::from_millis(100);
const ALLOWANCE: Duration = Duration::from_millis(50);
/// How often the governor checks what has been used of the allowance.
const USAGE_POLL: Duration = Duration::from_millis(10);
/// How often it checks whether the machine has become crowded.
const CROWD_POLL: Duration = Duration::from_millis(250);
/// A machine is crowded with more runnable threads than this for each CPU.
const CROWD: usize = 4;

/// From now on, all threads of this process get up to half a CPU between them, however many others
/// want it. They can use more only in fair competition.
///
/// This needs `CAP_SYS_NICE`. It does nothing for a process that has been made nice, or given a
/// scheduling policy or a quota of CPU time.
pub fn reserve_cpu() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let Some(usual) = Policy::own().filter(|_| !has_quota()) else { return };
        // The governor is born with this thread's policy, so it does not have to wait for its turn.
        let Some(rank) = [Policy::realtime, Policy::favoured]
            .into_iter()
            .find(|rank| rank(3).inherited().apply(None))
        else {
            return;
        };
        let governor = std::thread::Builder::new().name("iortop-governor".into());
        // If it starts, it raises this thread again within a period.
        let _ = governor.spawn(move || govern(usual, rank));
        usual.apply(None);
    });
}

fn govern(usual: Policy, rank: fn(u32) -> Policy) {
    loop {
        if !is_crowded() {
            std::thread::sleep(CROWD_POLL);
            continue;
        }
        while is_crowded() {
            let (began, before) = (Instant::now(), cpu_time());
            set_all(|is_ingest| rank(1 + u32::from(is_ingest)));
            while began.elapsed() < PERIOD && cpu_time() - before < ALLOWANCE {
                std::thread::sleep(USAGE_POLL);
                // Each write has a new one, and they start as ordinary processes.
                set_workers(rank(1));
            }
            // Several threads can overdraw the allowance between two checks, and then wait longer.
            let used = cpu_time() - before;
            if used >= ALLOWANCE {
                set_all(|_| usual);
                let due = PERIOD.mul_f64(used.div_duration_f64(ALLOWANCE));
                std::thread::sleep(due.saturating_sub(began.elapsed()));
            }
        }
        set_all(|_| usual);
    }
}

fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
        + worker::cpu_time()
}

fn is_crowded() -> bool {
    let runnable = || {
        let load = fs::read_to_string("/proc/loadavg").ok()?;
        load.split(' ').nth(3)?.split_once('/')?.0.parse::<usize>().ok()
    };
    let cpus =
        rustix::thread::sched_getaffinity(None).ok().and_then(|set| NonZero::new(set.count()));
    runnable().is_some_and(|runnable| runnable > CROWD * cpus.map_or(1, NonZero::get) as usize)
}

/// A quota does not bind real-time threads, and whoever set one meant it.
fn has_quota() -> bool {
    let hierarchy = Hierarchy::from_mountinfo(&fs::read(super::mountinfo::OWN).unwrap_or_default());
    let (Some(hierarchy), Ok(own)) = (hierarchy, fs::read_to_string("/proc/self/cgroup")) else {
        return false;
    };
    let own = own.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let quota = |cgroup| fs::read_to_string(hierarchy.mount.join(cgroup).join("cpu.max")).ok();
    std::path::Path::new(own).ancestors().filter_map(quota).any(|quota| !quota.starts_with("max"))
}

/// Sets every worker process, and every thread but the caller. `policy` is told which is the ingest thread.
fn set_all(policy: impl Fn(bool) -> Policy) {
    for thread in fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
        let tid = thread.file_name().to_str().and_then(|tid| Pid::from_raw(tid.parse().ok()?));
        let Some(tid) = tid.filter(|tid| *tid != rustix::thread::gettid() && is_own(*tid)) else {
            continue;
        };
        let name = fs::read_to_string(thread.path().join("comm")).unwrap_or_default();
        policy(name.trim_end() == INGEST_THREAD).apply(Some(tid));
    }
    set_workers(policy(false));
}

fn set_workers(policy: Policy) {
    worker::pids().into_iter().for_each(|pid| _ = policy.apply(Some(pid)));
}

/// `/proc` may be that of another PID namespace, where the same number means a stranger.
fn is_own(tid: Pid) -> bool {
    // SAFETY: it takes no pointer, and signal 0 is not sent.
    unsafe { libc::syscall(libc::SYS_tgkill, getpid().as_raw_pid(), tid.as_raw_pid(), 0) == 0 }
}

/// Keeps ordinary threads from preempting the calling one until it is dropped, if that is allowed.
pub(crate) struct Unpreempted(Option<Policy>);

impl Unpreempted {
    pub fn begin() -> Self {
        Self(Policy::own().filter(|_| Policy::realtime(1).apply(None)))
    }
}

impl Drop for Unpreempted {
    fn drop(&mut self) {
        self.0.map(|usual| usual.apply(None));
    }
}

/// How a thread is scheduled. Its children and new threads start as ordinary ones.
#[derive(Clone, Copy)]
struct Policy(libc::sched_attr);

impl Policy {
    fn new(policy: i32, sched_nice: i32, sched_priority: u32) -> Self {
        Self(libc::sched_attr {
            size: size_of::<libc::sched_attr>() as u32,
            sched_policy: policy as u32,
            sched_flags: libc::SCHED_FLAG_RESET_ON_FORK as u64,
            sched_nice,
            sched_priority,
            sched_runtime: 0,
            sched_deadline: 0,
            sched_period: 0,
        })
    }

    /// That of the calling thread, unless somebody has chosen to hold it back or to put it first.
    fn own() -> Option<Self> {
        let mut own = Self::new(libc::SCHED_OTHER, 0, 0).0;
        // SAFETY: the size is that of `own`.
        let result =
            unsafe { libc::syscall(libc::SYS_sched_getattr, 0, &raw mut own, own.size, 0) };
        let is_usual =
            result == 0 && own.sched_policy == libc::SCHED_OTHER as u32 && own.sched_nice <= 0;
        is_usual.then(|| Self::new(libc::SCHED_OTHER, own.sched_nice, 0).inherited())
    }

    fn realtime(priority: u32) -> Self {
        Self::new(libc::SCHED_RR, 0, priority)
    }

    /// The most that a cgroup allows if it has no real-time budget.
    fn favoured(_: u32) -> Self {
        Self::new(libc::SCHED_OTHER, -20, 0)
    }

    fn inherited(self) -> Self {
        Self(libc::sched_attr { sched_flags: 0, ..self.0 })
    }

    /// To a thread, or else to the calling one. Returns whether the kernel allowed it.
    fn apply(self, thread: Option<Pid>) -> bool {
        // SAFETY: the attributes give their own size.
        unsafe {
            libc::syscall(libc::SYS_sched_setattr, Pid::as_raw(thread), &raw const self.0, 0) == 0
        }
    }
}
