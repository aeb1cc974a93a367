//! How a capture's memory is shared out.

use iortop_abi::Slot;
use iortop_profile::Bytes;

const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    /// A power of two. On a machine with more CPUs than rings, some share one.
    pub rings: u32,
    /// A power of two.
    pub ring_slots: u32,
    /// A power of two. The ring of notes is mapped twice, and so is resident twice.
    pub note_bytes: u32,
    pub totals: u32,
    pub requests: u32,
    pub owners: u32,
    /// How many stacks the probe can be copying at once.
    pub stack_copies: u32,
    /// What one segment's rows and new names may take before it is sealed early.
    pub interval: usize,
    /// For the names of files that wait for writeback.
    pub pinned: usize,
    pub unwinder: Bytes,
}

impl Sizes {
    const FEWEST_SLOTS: u32 = 2048;
    /// Each CPU takes this many free entries of an LRU map at a time, and keeps them from the others.
    const LRU_BATCH: u32 = 128;

    /// `cpus` is how many the machine can ever have, and `online` how many it has.
    pub fn new(memory: Bytes, stacks: bool, cpus: u32, online: u32) -> Self {
        let memory = memory.0.clamp(16 * MIB, 512 * MIB);
        let power_below = |amount: u64| 1u32 << amount.ilog2();
        let slots = power_below(memory / 4 / size_of::<Slot>() as u64);
        let rings = online.next_power_of_two().min(slots / Self::FEWEST_SLOTS);
        Self {
            rings,
            ring_slots: slots / rings,
            note_bytes: power_below(memory / if stacks { 4 } else { 8 }),
            totals: (memory / 2048) as u32,
            requests: (memory / 4096) as u32,
            owners: (memory / 2048) as u32 + online * Self::LRU_BATCH,
            stack_copies: if stacks { 2 * cpus } else { 1 },
            interval: (memory / 8) as usize,
            pinned: (memory / 8) as usize,
            unwinder: Bytes(memory / 2),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rings_keep_to_their_share_on_any_machine() {
        for (mebibytes, cpus) in [(0, 1), (16, 3), (64, 2), (64, 384), (100, 24), (1 << 20, 4096)] {
            let sizes = Sizes::new(Bytes(mebibytes * MIB), false, cpus, cpus);
            assert!(sizes.rings.is_power_of_two() && sizes.ring_slots.is_power_of_two());
            assert!(u64::from(sizes.ring_slots) >= 8 * iortop_abi::RING_SLACK);
            let bytes = u64::from(sizes.rings * sizes.ring_slots) * size_of::<Slot>() as u64;
            assert!(bytes <= mebibytes.max(16) * MIB / 4, "{sizes:?}");
        }
    }
}
