//! The thread that answers the screen's questions.

use std::sync::mpsc;
use std::{io, thread};

use iortop_profile::Cancel;

use crate::{Answer, Engine, Job};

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
            while let Ok(first) = queue.recv() {
                let (job, cancel) = queue.try_iter().last().unwrap_or(first);
                engine.answer(&job, &cancel, &mut deliver);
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
