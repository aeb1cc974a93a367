//! How the daemon itself is doing, for any thread to read.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use iortop_profile::{Bytes, Nanos};

#[derive(Debug, Default)]
pub struct Health {
    incidents: AtomicU64,
    unwritten: AtomicU64,
    kept: AtomicU64,
    live: AtomicU64,
}

impl Health {
    /// How many there have been since the start.
    pub fn incidents(&self) -> u64 {
        self.incidents.load(Relaxed)
    }

    /// The recorded time that waits in memory for the disk.
    pub fn unwritten(&self) -> Nanos {
        Nanos(self.unwritten.load(Relaxed))
    }

    /// What counts towards `--max-disk`.
    pub fn disk_used(&self) -> Bytes {
        Bytes(self.kept.load(Relaxed) + self.live.load(Relaxed))
    }

    pub(super) fn count_incident(&self) {
        self.incidents.fetch_add(1, Relaxed);
    }

    pub(super) fn count_recorded(&self, length: Nanos) {
        self.unwritten.fetch_add(length.0, Relaxed);
    }

    pub(super) fn count_written(&self, length: Nanos) {
        let less = |unwritten: u64| Some(unwritten.saturating_sub(length.0));
        let _ = self.unwritten.fetch_update(Relaxed, Relaxed, less);
    }

    /// The room that the keeper's files take.
    pub(super) fn set_kept(&self, size: Bytes) {
        self.kept.store(size.0, Relaxed);
    }

    /// The room that the piece which is being appended to takes.
    pub(super) fn set_live(&self, size: Bytes) {
        self.live.store(size.0, Relaxed);
    }
}
