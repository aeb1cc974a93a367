//! Why calls, or parts of what is known of them, were lost, and what the user can do about it.

use std::time::Duration;

use iortop_profile::Source;
use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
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

impl Cause {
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

/// The time that has been spent so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    /// By all threads: while ingest waits for one that is busy, iortop is not stalled.
    pub running: Duration,
    /// By the ingest thread, in a run queue.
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

/// Tells why the ingest thread has fallen behind, in case it turns out that it has.
#[derive(Debug)]
pub(super) struct Pace {
    usage: Usage,
    /// The longest that one round of its loop has taken beyond its poll interval, since `usage`.
    longest_delay: Duration,
    previous: Cause,
}

impl Pace {
    /// A delay that is shorter than this explains nothing.
    const NOTABLE: Duration = Duration::from_millis(100);

    pub fn new(usage: Usage) -> Self {
        Self { usage, longest_delay: Duration::ZERO, previous: Cause::Flood }
    }

    pub fn note_round(&mut self, delay: Duration) {
        self.longest_delay = self.longest_delay.max(delay);
    }

    /// Judges the time since the last call. A loss can be read a segment after it happened, so the
    /// time before that counts too.
    pub fn cause(&mut self, usage: Usage) -> Cause {
        let running = usage.running.saturating_sub(self.usage.running);
        let queued = usage.queued.saturating_sub(self.usage.queued);
        let cause = if self.longest_delay > running + queued + Self::NOTABLE {
            Cause::Stalled
        } else if queued > Self::NOTABLE.max(2 * running) {
            Cause::Starved
        } else {
            Cause::Flood
        };
        let previous = self.previous;
        *self = Self { previous: cause, ..Self::new(usage) };
        cause.max(previous)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn falling_behind_is_blamed_on_where_the_time_went() {
        let ms = Duration::from_millis;
        for (running, queued, delay, expected) in [
            (950, 10, 900, Cause::Flood),
            (500, 500, 400, Cause::Flood),
            (5, 20, 20, Cause::Flood),
            (20, 3000, 2900, Cause::Starved),
            (20, 30, 4000, Cause::Stalled),
        ] {
            let usage = Usage { running: ms(running), queued: ms(queued) };
            let mut pace = Pace::new(Usage::default());
            pace.note_round(ms(delay));
            let causes = [(); 3].map(|()| pace.cause(usage));
            assert_eq!(causes, [expected, expected, Cause::Flood], "{usage:?}");
        }
    }
}
