//! Why calls, or parts of what is known of them, were lost, and what the user can do about it.

use std::time::{Duration, Instant};

use iortop_profile::model::Source;
use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LossCause {
    /// The ingest thread ran, and could not keep up.
    #[default]
    Flood,
    /// It waited for a CPU.
    Starved,
    /// It was stopped, or waited for whoever takes its segments.
    Stalled,
    TooManyRequests,
    UnseenCompletion,
    Skipped,
    NoMemory,
}

impl LossCause {
    pub fn note(self) -> String {
        Source::loss_note(match self {
            Self::Flood => {
                "a process used new names faster than iortop could read them; \
                 try a scope that leaves it out: --pid, --comm or --cgroup"
            }
            Self::Starved => {
                "iortop waited for a CPU; try running it as root, without nice or a CPU quota"
            }
            Self::Stalled => {
                "iortop was stopped, or had to wait for a disk or a pipe; \
                 try keeping it running, with its output on a healthy disk"
            }
            Self::TooManyRequests => {
                "a process had more io_uring or AIO requests under way than iortop has room for; \
                 if it reaps them in the end, try a larger --max-memory"
            }
            Self::UnseenCompletion => {
                "io_uring or AIO requests were never reaped through the kernel, or asked for no \
                 completion; only the program can change that"
            }
            Self::Skipped => {
                "the kernel skipped runs of the probe, perhaps for calls outside the scope; \
                 try iortop doctor, and stopping other eBPF tools"
            }
            Self::NoMemory => {
                "the kernel gave no memory to follow a thread; try a higher memory limit for iortop"
            }
        })
    }
}

/// Where iortop's time has gone since it started.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    /// On a CPU, summed over all threads: while ingest waits for one that is busy, iortop is not stalled.
    pub running: Duration,
    /// In a run queue, for the ingest thread alone.
    pub queued: Duration,
}

impl Usage {
    pub fn now() -> Self {
        let queued = || {
            let schedstat = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
            schedstat.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
        };
        let running = clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default();
        Self { running, queued: queued().unwrap_or_default() }
    }
}

/// Watches how the ingest thread spends its time, to say why it fell behind if calls turn out to be lost.
#[derive(Debug)]
pub(super) struct LagDetector {
    /// How long it may sleep on purpose.
    poll_interval: Duration,
    usage: Usage,
    last_progress: Instant,
    /// The longest time without progress since `usage` was read.
    longest_gap: Duration,
    /// The latest cause that was found, and when.
    found: (LossCause, Instant),
}

impl LagDetector {
    /// A delay that is shorter than this explains nothing.
    const NOTABLE: Duration = Duration::from_millis(100);
    /// How long a cause is still blamed: losses go on, and are read, for a while after it.
    const AFTERMATH: Duration = Duration::from_secs(5);

    pub fn new(usage: Usage, now: Instant, poll_interval: Duration) -> Self {
        let found = (LossCause::Flood, now);
        Self { poll_interval, usage, last_progress: now, longest_gap: Duration::ZERO, found }
    }

    pub fn mark_progress(&mut self, now: Instant) {
        let gap = now - std::mem::replace(&mut self.last_progress, now);
        self.longest_gap = self.longest_gap.max(gap);
    }

    /// The likeliest cause of any loss since this was last asked.
    pub fn cause(&mut self, usage: Usage, now: Instant) -> LossCause {
        self.mark_progress(now);
        let before = std::mem::replace(&mut self.usage, usage);
        let running = usage.running.saturating_sub(before.running);
        let queued = usage.queued.saturating_sub(before.queued);
        let explained = self.poll_interval + running + queued + Self::NOTABLE;
        let cause = if std::mem::take(&mut self.longest_gap) > explained {
            LossCause::Stalled
        } else if queued > Self::NOTABLE.max(2 * running) {
            LossCause::Starved
        } else {
            LossCause::Flood
        };
        if cause >= self.found.0 || now - self.found.1 > Self::AFTERMATH {
            self.found = (cause, now);
        }
        self.found.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn falling_behind_is_blamed_on_where_the_time_went_until_that_is_long_past() {
        let (ms, start) = (Duration::from_millis, Instant::now());
        for (running, queued, gap, expected) in [
            (950, 10, 1000, LossCause::Flood),
            (500, 500, 1000, LossCause::Flood),
            (5, 20, 270, LossCause::Flood),
            (20, 3000, 3100, LossCause::Starved),
            (20, 30, 4000, LossCause::Stalled),
        ] {
            let usage = Usage { running: ms(running), queued: ms(queued) };
            let mut lag_detector = LagDetector::new(Usage::default(), start, ms(250));
            let polls = (0..30).map(|poll| lag_detector.cause(usage, start + ms(gap + 250 * poll)));
            let causes = Vec::from_iter(polls);
            assert_eq!([causes[0], causes[9], causes[29]], [expected, expected, LossCause::Flood]);
        }
    }
}
