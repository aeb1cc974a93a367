//! When a sleeper's stack need not be looked at.

use crate::Cause;

/// Counts a thread's sleeps for as long as all have been for the disk. A look at a stack takes
/// microseconds, which a database on a fast disk would pay twice in each commit.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default)]
pub struct DiskStreak(u8);

impl DiskStreak {
    const TRUSTED: u8 = 64;
    /// A prime, so that the looks do not fall on the same sleep of each call.
    const LOOK_EVERY: u8 = 17;

    /// Counts a short wait for I/O. Returns whether it may be taken for the disk's, without a look.
    #[inline(always)]
    pub fn spares_look(&mut self) -> bool {
        let spares = (Self::TRUSTED..Self::TRUSTED + Self::LOOK_EVERY - 1).contains(&self.0);
        self.0 += u8::from(spares);
        spares
    }

    /// Takes what a look has found.
    #[inline(always)]
    pub fn note(&mut self, cause: Cause) {
        self.0 = if cause == Cause::DISK { self.0.min(Self::TRUSTED - 1) + 1 } else { 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 10,000 sleeps, how many get a look, and how many get the wrong cause.
    fn looks_and_errors(is_journal: impl Fn(u32) -> bool) -> (u32, u32) {
        let (mut streak, mut looks, mut errors) = (DiskStreak::default(), 0, 0);
        for is_journal in (0..10_000).map(is_journal) {
            if streak.spares_look() {
                errors += u32::from(is_journal);
            } else {
                streak.note(if is_journal { Cause::JOURNAL } else { Cause::DISK });
                looks += 1;
            }
        }
        (looks, errors)
    }

    #[test]
    fn a_thread_that_waits_only_for_the_disk_gets_few_looks() {
        assert_eq!(looks_and_errors(|_| false), (64 + (10_000 - 64) / 17, 0));
    }

    #[test]
    fn a_cause_that_keeps_coming_is_never_missed() {
        for period in 1..=64 {
            assert_eq!(looks_and_errors(|at| at % period == period - 1), (10_000, 0), "{period}");
        }
    }

    #[test]
    fn a_cause_that_comes_late_is_soon_found() {
        for (start, period) in (1000..1017).flat_map(|at| (1..=16).map(move |it| (at, it))) {
            let (_, errors) = looks_and_errors(|at| at >= start && at % period == 0);
            assert!(errors <= 16, "{errors} from {start}, every {period}");
        }
    }
}
