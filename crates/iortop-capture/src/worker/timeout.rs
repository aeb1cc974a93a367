//! Work that may hang without touching a filesystem, such as asking a directory server for a user.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use tracing::info;

/// Runs work that may hang on a thread. What touches a filesystem needs `FileJobs` instead.
#[derive(Debug, Default)]
pub(crate) struct TimeoutRunner {
    /// Each unfinished job holds a clone.
    ticket: Arc<()>,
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
        if Arc::strong_count(&self.ticket) > Self::MOST_STUCK {
            return None;
        }
        let ticket = Arc::clone(&self.ticket);
        let (sender, receiver) = mpsc::sync_channel(1);
        let job = move || {
            let result = work();
            drop(ticket);
            // The caller may have stopped waiting.
            let _ = sender.send(result);
        };
        thread::Builder::new().name("iortop-files".into()).spawn(job).ok()?;
        receiver.recv_timeout(patience).inspect_err(|why| info!(%why, "gave up a thread")).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
