//! The probe's clock, which counts from boot and goes on during suspend.

use std::time::SystemTime;

use iortop_profile::Timestamp;
use rustix::time::{ClockId, clock_gettime};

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
        let mut clock = Self { offset: boot_offset(&offsets).unwrap_or(0), boot: Timestamp(0) };
        let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        clock.boot = Timestamp(wall.saturating_sub(clock.now()));
        clock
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
