//! The thread that answers the screen's questions.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use iortop_profile::Cancel;

use crate::{Answer, Engine, Job};

/// The machine may be in trouble already, so a refresh is followed by a rest this many times as long.
const REST: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(5);

/// Runs an [`Engine`] on a thread of its own, which ends when this is dropped.
pub struct Worker {
    jobs: mpsc::Sender<(Job, Cancel)>,
    /// The serial of the latest question, and what stops its jobs.
    latest: (u64, Cancel),
}

impl Worker {
    pub fn spawn(mut deliver: impl FnMut(Answer) + Send + 'static) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<(Job, Cancel)>();
        thread::Builder::new().name("iortop-query".into()).spawn(move || {
            let mut engine = Engine::default();
            let (mut last, mut rested) = (None, Instant::now());
            while let Ok(first) = queue.recv() {
                let (mut job, mut cancel) = queue.try_iter().last().unwrap_or(first);
                let request = |job: &Job| Some((job.serial, job.visible.clone()));
                // Only the user's own requests cut a rest short.
                while request(&job) == last
                    && let Some(rest) = rested.checked_duration_since(Instant::now())
                    && let Ok(newer) = queue.recv_timeout(rest)
                {
                    (job, cancel) = newer;
                }
                let began = Instant::now();
                engine.answer(&job, &cancel, &mut deliver);
                (last, rested) =
                    (request(&job), Instant::now() + (began.elapsed() * REST).min(LONGEST_REST));
            }
        })?;
        Ok(Self { jobs, latest: Default::default() })
    }

    /// A new question cancels the work on the last. New figures alone do not, or a query that takes
    /// over a second would never finish on a live screen.
    pub fn submit(&mut self, job: Job) {
        if job.serial != self.latest.0 {
            std::mem::replace(&mut self.latest, (job.serial, Cancel::default())).1.cancel();
        }
        // The thread ends early only by a panic, which has been reported.
        let _ = self.jobs.send((job, self.latest.1.clone()));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.latest.1.cancel();
    }
}
