//! Picks the few calls that a segment keeps whole.

use iortop_abi::{Call, Marks};

use super::Stack;

const LATEST: usize = 64;
const SLOWEST: usize = 16;

pub(super) type Kept = (Call, Option<Stack>);

#[derive(Default)]
pub(super) struct Keeper {
    /// The last calls of the run that is being read, written round and round.
    run: Vec<Kept>,
    offered: usize,
    latest: Vec<Kept>,
    /// The slowest first.
    slowest: Vec<Kept>,
    /// A call must be slower than this to be among them.
    threshold: u64,
}

fn latency(call: &Call) -> u64 {
    call.ended.saturating_sub(call.began)
}

impl Keeper {
    #[inline]
    pub fn offer(&mut self, call: &Call, stack: Option<Stack>) {
        if call.marks.has(Marks::DISK_ONLY) {
            return;
        }
        if latency(call) > self.threshold {
            self.keep_slow((*call, stack.clone()));
        }
        match self.run.get_mut(self.offered % LATEST) {
            Some(place) => *place = (*call, stack),
            None => self.run.push((*call, stack)),
        }
        self.offered += 1;
    }

    #[cold]
    fn keep_slow(&mut self, slow: Kept) {
        let at = self.slowest.partition_point(|(call, _)| latency(call) >= latency(&slow.0));
        self.slowest.insert(at, slow);
        self.slowest.truncate(SLOWEST);
        self.threshold = self.slowest.get(SLOWEST - 1).map_or(0, |(call, _)| latency(call));
    }

    /// Calls are in order only within one ring, so this must come between two rings.
    pub fn end_run(&mut self) {
        if !self.run.is_empty() {
            self.offered = 0;
            self.latest.append(&mut self.run);
            self.latest.sort_by_key(|(call, _)| call.ended);
            self.latest.drain(..self.latest.len().saturating_sub(LATEST));
        }
    }

    /// The latest, oldest first, and the slowest.
    pub fn finish(mut self) -> (Vec<Kept>, Vec<Kept>) {
        self.end_run();
        (self.latest, self.slowest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_and_slowest_are_chosen_across_rings() {
        let mut keeper = Keeper::default();
        for ring in 0..3 {
            for ended in (1000..2000).filter(|ended| ended % 3 == ring) {
                keeper.offer(
                    &Call { began: ended - ended * 7 % 1000, ended, ..Call::default() },
                    None,
                );
            }
            keeper.end_run();
        }
        let (latest, slowest) = keeper.finish();
        assert!(latest.iter().map(|(call, _)| call.ended).eq(2000 - LATEST as u64..2000));
        assert!(slowest.iter().map(|(call, _)| latency(call)).eq((0..1000).rev().take(SLOWEST)));
    }
}
