//! The probe's clock, which counts from boot and goes on during suspend.

use std::time::SystemTime;

use iortop_profile::{Nanos, Timestamp};
use rustix::time::{ClockId, clock_gettime};

const SECOND: u64 = Nanos::SECOND.0;

/// Ties the probe's clock to the time of day, once, so that timestamps never jump.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    /// What this process's time namespace adds to the clock. The probe's has no such offset.
    offset: i64,
    boot: Timestamp,
}

impl Clock {
    pub fn new() -> Self {
        let offsets = std::fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
        let clock = Self { offset: boot_offset(&offsets).unwrap_or(0), boot: Timestamp(0) };
        Self { boot: clock.boot_by_time_of_day(), ..clock }
    }

    fn boot_by_time_of_day(&self) -> Timestamp {
        let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        Timestamp(wall.saturating_sub(self.now()))
    }

    /// The clock that is right now, if the time of day has been set since. It moves by whole seconds, so
    /// that segments still end on them. Slewing moves both clocks alike.
    pub fn stepped(&self) -> Option<Self> {
        // A pause between the two readings makes the boot look earlier, and never later.
        let boot = self.boot_by_time_of_day().max(self.boot_by_time_of_day());
        let seconds = (i128::from(boot.0) - i128::from(self.boot.0)) as f64 / 1e9;
        let moved = self.boot.0.saturating_add_signed(seconds.round() as i64 * SECOND as i64);
        (seconds.abs() > 0.75 && moved != self.boot.0)
            .then_some(Self { boot: Timestamp(moved), ..*self })
    }

    /// The last moment up to `since_boot` at which the time of day was a whole second.
    pub fn whole_second(&self, since_boot: u64) -> u64 {
        since_boot.saturating_sub(self.timestamp(since_boot).0 % SECOND)
    }

    pub fn now(&self) -> u64 {
        let time = clock_gettime(ClockId::Boottime);
        (time.tv_sec * 1_000_000_000 + time.tv_nsec - self.offset) as u64
    }

    pub fn timestamp(&self, since_boot: u64) -> Timestamp {
        Timestamp(self.boot.0.saturating_add(since_boot))
    }
}

fn boot_offset(offsets: &str) -> Option<i64> {
    let line = offsets.lines().find_map(|line| line.strip_prefix("boottime"))?;
    let mut numbers = line.split_whitespace().map(str::parse::<i64>);
    Some(numbers.next()?.ok()? * 1_000_000_000 + numbers.next()?.ok()?)
}
