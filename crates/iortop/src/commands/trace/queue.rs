//! The calls that wait for their line. The ingest thread never waits for the printer: what does not fit
//! is dropped, and counted.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use iortop_profile::Bytes;
use iortop_profile::model::Call;

#[derive(Debug, Default)]
pub struct QueueLimit {
    /// In bytes, like `waiting`.
    room: usize,
    waiting: AtomicUsize,
    dropped: AtomicU64,
}

impl QueueLimit {
    pub fn new(memory: Bytes) -> Self {
        Self { room: usize::try_from(memory.0).unwrap_or(usize::MAX), ..Self::default() }
    }

    /// The first of `calls` that fit, if any do. The others count as dropped.
    pub fn admit(&self, calls: &Arc<[Call]>) -> Option<Arc<[Call]>> {
        let free = self.room.saturating_sub(self.waiting.load(Relaxed));
        let sums = calls.iter().scan(0, |sum, call| {
            *sum += weight(call);
            Some(*sum)
        });
        let (fit, weight) =
            (1..).zip(sums).take_while(|(_, sum)| *sum <= free).last().unwrap_or((0, 0));
        self.waiting.fetch_add(weight, Relaxed);
        self.add_dropped((calls.len() - fit) as u64);
        (fit > 0).then(|| if fit == calls.len() { Arc::clone(calls) } else { calls[..fit].into() })
    }

    /// Gives back the room of calls that have been printed.
    pub fn release(&self, calls: &[Call]) {
        self.waiting.fetch_sub(calls.iter().map(weight).sum(), Relaxed);
    }

    pub fn add_dropped(&self, calls: u64) {
        self.dropped.fetch_add(calls, Relaxed);
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }
}

/// Names are counted for each call, though most calls share theirs.
fn weight(call: &Call) -> usize {
    size_of::<Call>() + call.path.len() + call.other_path.as_ref().map_or(0, |path| path.len())
}
