//! Tells the probe which calls it need not send, for the parts of a scope that change.

use std::io;
use std::mem::offset_of;
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering;

use iortop_abi::{Anchor, ScopeHints};

use super::mapped::Mapped;

pub(crate) struct Hints(Mapped);

impl Hints {
    pub(super) fn map(map: BorrowedFd) -> io::Result<Self> {
        Mapped::new(map, size_of::<ScopeHints>()).map(Self)
    }

    pub fn leave_out_cgroups(&self, ids: impl IntoIterator<Item = u64>) {
        for id in ids {
            let slot = ScopeHints::cgroup_slot(id) as usize;
            // Only this thread writes, so the other slot of the word stays as it is.
            let word = self.0.word(offset_of!(ScopeHints, outside) + slot / 2 * size_of::<u64>());
            let mut pair: [u32; 2] = bytemuck::cast(word.load(Ordering::Relaxed));
            pair[slot % 2] = id as u32;
            word.store(bytemuck::cast(pair), Ordering::Relaxed);
        }
    }

    /// The version of the mounts for which the probe needs anchors, if it has none for them.
    pub fn wants_anchors(&self) -> Option<u64> {
        let load = |member| self.0.word(member).load(Ordering::Acquire);
        let seen = load(offset_of!(ScopeHints, mounts_seen));
        (seen != load(offset_of!(ScopeHints, anchored_at))).then_some(seen)
    }

    /// `anchors` must be made of mounts that were read after `version` was.
    pub fn set_anchors(&self, anchors: &[Anchor], version: u64) {
        let mut words = [0; ScopeHints::ANCHOR_WORDS];
        anchors.iter().for_each(|anchor| words[anchor.word() as usize] |= anchor.bit());
        for (at, word) in words.into_iter().enumerate() {
            let place = offset_of!(ScopeHints, anchors) + at * size_of::<u64>();
            self.0.word(place).store(word, Ordering::Relaxed);
        }
        self.0.word(offset_of!(ScopeHints, anchored_at)).store(version, Ordering::Release);
    }
}
