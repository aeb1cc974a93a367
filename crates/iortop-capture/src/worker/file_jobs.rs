//! Work on the filesystems of traced programs, any of which may have stopped answering.

use std::hash::Hash;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{fs, thread};

use hashbrown::HashMap;
use tracing::info;

use super::process;

/// A job is given up when it has slept this long without once being woken. One that is only slow
/// wakes with each answer.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);
/// A job is given up after this long, however busy it is.
const LONGEST_JOB: Duration = Duration::from_secs(5);
/// The subject of a job that was given up is left alone until the job ends, and at least this long.
const BACKOFF: Duration = Duration::from_secs(5);
/// With this many workers stuck, no more are started.
const MOST_STUCK: usize = 64;

/// A job gave no answer in time. Another attempt may get one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NoAnswer;

/// Runs jobs in worker processes. Each has a subject, such as the file that it reads. A job that hangs
/// costs its caller one short wait, and holds up no job on another subject.
#[derive(Debug)]
pub(crate) struct FileJobs<Subject> {
    /// When each was given up, and its worker's pid, which lives as long as the job.
    stuck: HashMap<Subject, (Instant, Weak<AtomicI32>)>,
    /// What the jobs read, for the log.
    reads: &'static str,
}

impl<Subject: Eq + Hash> FileJobs<Subject> {
    pub fn reading(what: &'static str) -> Self {
        Self { stuck: HashMap::new(), reads: what }
    }

    /// Whether a job on `subject` would be started.
    pub fn accepts(&mut self, subject: &Subject) -> bool {
        self.stuck.retain(|_, (since, job)| job.strong_count() > 0 || since.elapsed() < BACKOFF);
        !self.stuck.contains_key(subject) && self.stuck.len() < MOST_STUCK
    }

    /// `work` starts with no descriptors, and must return none.
    pub fn run<T: Send + 'static>(
        &mut self,
        subject: Subject,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, NoAnswer> {
        if !self.accepts(&subject) {
            return Err(NoAnswer);
        }
        let (pid, (sender, answer)) = (Arc::new(AtomicI32::new(0)), mpsc::sync_channel(1));
        let its_pid = Arc::clone(&pid);
        let job = move || {
            let _ = sender.send(process::run(&its_pid, || {
                // Where no worker could be started, the descriptors are iortop's own.
                if its_pid.load(Ordering::Relaxed) != 0 {
                    process::drop_descriptors();
                }
                work()
            }));
        };
        thread::Builder::new().name("iortop-files".into()).spawn(job).or(Err(NoAnswer))?;

        let (began, mut last_seen) = (Instant::now(), (None, Instant::now()));
        while began.elapsed() < LONGEST_JOB && last_seen.1.elapsed() < LONGEST_SLEEP {
            match answer.recv_timeout(LONGEST_SLEEP / 10) {
                Err(RecvTimeoutError::Timeout) => {}
                outcome => return outcome.or(Err(NoAnswer)),
            }
            let sleep = sleep_number(pid.load(Ordering::Relaxed));
            if sleep.is_none() || sleep != last_seen.0 {
                last_seen = (sleep, Instant::now());
            }
        }
        info!(pid = pid.load(Ordering::Relaxed), waited = ?began.elapsed(), "gave up a worker that reads {}", self.reads);
        self.stuck.insert(subject, (Instant::now(), Arc::downgrade(&pid)));
        Err(NoAnswer)
    }
}

/// How often a process has gone to sleep; `None` unless it is asleep now.
fn sleep_number(pid: i32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = |key| status.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    value("State:").filter(|state| !state.starts_with('R'))?;
    value("voluntary_ctxt_switches:")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_hangs_costs_only_its_own_subject() {
        let (mut jobs, (_release, stuck)) = (FileJobs::reading("nothing"), mpsc::channel::<()>());
        assert_eq!(jobs.run("hung", move || stuck.recv()), Err(NoAnswer));
        assert!(!jobs.accepts(&"hung"));
        assert_eq!(jobs.run("healthy", || 7), Ok(7));
    }
}
