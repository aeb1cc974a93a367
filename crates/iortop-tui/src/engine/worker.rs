//! The thread that answers the app's jobs.

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use iortop_profile::Cancel;

use super::{Answer, Engine, Job};

/// The machine may be in trouble already, so a refresh is followed by a rest this many times as long.
const REST: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(5);

/// The job that waits. A newer one replaces it: each holds a profile, and a queue of them would keep
/// every segment that has been folded since the slow query began.
#[derive(Clone, Default)]
struct Waiting(Arc<Mutex<Option<(Job, Cancel)>>>);

impl Waiting {
    fn replace(&self, job: Option<(Job, Cancel)>) -> Option<(Job, Cancel)> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), job)
    }
}

/// Runs an [`Engine`] on a thread of its own, which ends when this is dropped.
pub struct Worker {
    waiting: Waiting,
    wake: mpsc::SyncSender<()>,
    /// The serial of the latest job, and what stops all jobs with that serial.
    latest: (u64, Cancel),
}

impl Worker {
    /// Starts the thread, which hands each part of an answer to `deliver`.
    pub fn spawn(mut deliver: impl FnMut(Answer) + Send + 'static) -> io::Result<Self> {
        let (waiting, (wake, woken)) = (Waiting::default(), mpsc::sync_channel(1));
        let next = waiting.clone();
        thread::Builder::new().name("iortop-query".into()).spawn(move || {
            let mut engine = Engine::default();
            let (mut last, mut rested) = (None, Instant::now());
            while woken.recv().is_ok() {
                let Some((mut job, mut cancel)) = next.replace(None) else { continue };
                let request = |job: &Job| Some((job.serial, job.rows.clone()));
                // Only the user's own requests cut a rest short.
                while request(&job) == last
                    && let Some(rest) = rested.checked_duration_since(Instant::now())
                    && woken.recv_timeout(rest).is_ok()
                {
                    (job, cancel) = next.replace(None).unwrap_or((job, cancel));
                }
                let began = Instant::now();
                engine.answer(&job, &cancel, &mut deliver);
                (last, rested) =
                    (request(&job), Instant::now() + (began.elapsed() * REST).min(LONGEST_REST));
            }
        })?;
        Ok(Self { waiting, wake, latest: Default::default() })
    }

    /// A change by the user cancels the job under way. New figures alone do not, or a query that takes
    /// over a second would never finish on a live screen.
    pub fn submit(&mut self, job: Job) {
        if job.serial != self.latest.0 {
            std::mem::replace(&mut self.latest, (job.serial, Cancel::default())).1.cancel();
        }
        self.waiting.replace(Some((job, self.latest.1.clone())));
        // It fails if the thread is to wake already, or has ended by a panic, which was reported.
        let _ = self.wake.try_send(());
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.latest.1.cancel();
    }
}
