//! Where the time in calls goes.

use std::fmt;

use crate::basics::spelling::named;
use crate::words::Percent;
use crate::{Name, Nanos};

named! {
    /// What a thread was doing for a part of a call.
    #[non_exhaustive]
    pub enum Cause: "cause" => &'static str {
        Cpu = "cpu" => "running inside the call",
        Runqueue = "runqueue" => "ready to run, and had no CPU",
        Disk = "disk" => "waiting for a device or its queue",
        Throttle = "throttle" => "held back by a cgroup's I/O limit",
        Journal = "journal" => "waiting for the filesystem's journal",
        Dirty = "dirty" => "paused, as too much waits to be written",
        Lock = "lock" => "waiting for a lock or a frozen filesystem",
        Memory = "memory" => "reclaiming memory, or waiting for swap",
        Remote = "remote" => "waiting for the filesystem's server",
        Async = "async" => "the life of io_uring or AIO requests",
        Other = "other" => "asleep elsewhere in the kernel",
    }
}

impl Cause {
    /// Every one, in the order of the manual.
    pub const ALL: &[Self] = &Self::LIST;

    /// A few words that explain its name.
    pub const fn description(self) -> &'static str {
        self.about()
    }

    /// Whether more or faster CPUs are the remedy, and not other storage.
    pub const fn is_about_cpu(self) -> bool {
        matches!(self, Self::Cpu | Self::Runqueue)
    }
}

/// What kept calls waiting, where their cause does not say it all. At most one member is not empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Blocker {
    /// The process that held a lock, as `COMM PID`.
    pub holder: Name,
    /// The kernel's function that the thread slept in: for [`Cause::Other`], and for a lock whose
    /// holder is not known.
    pub wchan: Name,
}

impl Blocker {
    /// `held by pg 912`, or `in pipe_read`.
    pub fn phrase(&self) -> String {
        match self.holder.is_empty() {
            true if *self.wchan == *b"percpu_rwsem_wait" => {
                format!("in {} (a frozen filesystem?)", self.wchan)
            }
            true => format!("in {}", self.wchan),
            false => format!("held by {}", self.holder),
        }
    }

    pub(crate) fn memory(&self) -> usize {
        self.holder.memory() + self.wchan.memory()
    }
}

/// Time by cause, and after those, the time whose cause is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Causes(pub(crate) [Nanos; Cause::LIST.len() + 1]);

impl Causes {
    /// The time of one.
    pub fn get(&self, cause: Cause) -> Nanos {
        self.0[cause as usize]
    }

    /// Gives one more time. `None` is a cause that is unknown.
    #[inline]
    pub fn add(&mut self, cause: Option<Cause>, time: Nanos) {
        self.0[cause.map_or(Cause::LIST.len(), |cause| cause as usize)] += time;
    }

    /// Adds those of other calls.
    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }

    /// What is left of each without those of `other`.
    pub(crate) fn less(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(sum, less)| sum.0 = sum.0.saturating_sub(less.0));
        self
    }

    /// All of the time, whether its cause is known or not.
    pub fn total(&self) -> Nanos {
        self.0.iter().fold(Nanos(0), |sum, time| sum + *time)
    }

    pub(crate) fn sum(&self, picks: impl Fn(Cause) -> bool) -> Nanos {
        Cause::ALL.iter().filter(|it| picks(**it)).fold(Nanos(0), |sum, it| sum + self.get(*it))
    }

    /// Those that took any time, the longest first.
    pub fn ranked(&self) -> Vec<CauseShare> {
        let total = self.total().0 as f64;
        let share = |&cause: &Cause| {
            let time = self.get(cause);
            (time.0 > 0).then(|| CauseShare { cause, time, share: time.0 as f64 / total })
        };
        let mut ranked: Vec<_> = Cause::ALL.iter().filter_map(share).collect();
        ranked.sort_by_key(|it| std::cmp::Reverse(it.time));
        ranked
    }

    /// The one that took most.
    pub fn main(&self) -> Option<CauseShare> {
        self.ranked().first().copied()
    }
}

/// One cause's part of some time. It is shown as `journal 71%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CauseShare {
    /// Which it is.
    pub cause: Cause,
    /// How long it took.
    pub time: Nanos,
    /// That as a share of all of the time, from 0 to 1.
    pub share: f64,
}

impl fmt::Display for CauseShare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {}", self.cause, Percent(self.share)))
    }
}
