//! Picks the few calls that a segment keeps whole.

use iortop_abi::{Call, Marks};

use super::names::Stack;

const LATEST: usize = 64;
const SLOWEST: usize = 16;

pub(super) type Picked = (Call, Option<Stack>);

#[derive(Default)]
pub(super) struct CallPicker {
    /// The last calls of the ring that is being read, as a circular buffer.
    ring_tail: Vec<Picked>,
    offered: usize,
    latest: Vec<Picked>,
    /// The slowest first.
    slowest: Vec<Picked>,
    /// A call must be slower than this to be among them.
    threshold: u64,
}

impl CallPicker {
    #[inline]
    pub fn offer(&mut self, call: &Call, stack: Option<Stack>) {
        if call.marks.has(Marks::DISK_ONLY) {
            return;
        }
        if call.latency() > self.threshold {
            self.add_slow((*call, stack.clone()));
        }
        match self.ring_tail.get_mut(self.offered % LATEST) {
            Some(slot) => *slot = (*call, stack),
            None => self.ring_tail.push((*call, stack)),
        }
        self.offered += 1;
    }

    #[cold]
    fn add_slow(&mut self, slow: Picked) {
        let at = self.slowest.partition_point(|(call, _)| call.latency() >= slow.0.latency());
        self.slowest.insert(at, slow);
        self.slowest.truncate(SLOWEST);
        self.threshold = self.slowest.get(SLOWEST - 1).map_or(0, |(call, _)| call.latency());
    }

    /// Merges the last calls of a ring into `latest`. Calls are in order only within one ring, so this must
    /// be called before the next ring is read.
    pub fn end_ring(&mut self) {
        if !self.ring_tail.is_empty() {
            self.offered = 0;
            self.latest.append(&mut self.ring_tail);
            self.latest.sort_by_key(|(call, _)| call.ended);
            self.latest.drain(..self.latest.len().saturating_sub(LATEST));
        }
    }

    /// The latest, oldest first, and the slowest.
    pub fn finish(mut self) -> (Vec<Picked>, Vec<Picked>) {
        self.end_ring();
        (self.latest, self.slowest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_and_slowest_are_chosen_across_rings() {
        let mut picker = CallPicker::default();
        for ring in 0..3 {
            for ended in (1000..2000).filter(|ended| ended % 3 == ring) {
                picker.offer(
                    &Call { began: ended - ended * 7 % 1000, ended, ..Call::default() },
                    None,
                );
            }
            picker.end_ring();
        }
        let (latest, slowest) = picker.finish();
        assert!(latest.iter().map(|(call, _)| call.ended).eq(2000 - LATEST as u64..2000));
        assert!(slowest.iter().map(|(call, _)| call.latency()).eq((0..1000).rev().take(SLOWEST)));
    }
}
