//! The parts of a scope that change during a capture. They only spare work: the probe lets through
//! whatever they do not rule out, and user space decides.

use bytemuck::{Pod, Zeroable};

const ANCHOR_WORDS: usize = 1 << 10;
const CGROUP_SLOTS: usize = 1 << 15;

/// User space writes it, but for `mounts_seen`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ScopeHints {
    /// A number that changes with the host's mounts, as the probe last saw it. It is never 0.
    pub mounts_seen: u64,
    /// The same number for the mounts from which `anchors` were made; 0 while there are none.
    pub anchored_at: u64,
    /// A bit for each [`Anchor`] of `--path`.
    pub anchors: [u64; ANCHOR_WORDS],
    /// Cgroups that are known to be outside the scope: the low half of each id, in its slot.
    pub outside: [u32; CGROUP_SLOTS],
}

impl ScopeHints {
    pub const ANCHOR_WORDS: usize = ANCHOR_WORDS;
    pub const CGROUP_SLOTS: usize = CGROUP_SLOTS;

    pub const fn cgroup_slot(id: u64) -> u64 {
        id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CGROUP_SLOTS.ilog2())
    }
}

/// A hash of a filesystem and a path from its top, which names a file whatever is mounted where.
///
/// It takes the text of a [`PathNote`](crate::PathNote) from the last byte to the first, so that the
/// hashes of a file's directories come up on the way.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor(pub u64);

impl Anchor {
    pub const fn of_filesystem(device: u32) -> Self {
        Self(device as u64).then(1)
    }

    #[must_use]
    pub const fn then(self, byte: u8) -> Self {
        Self((self.0.rotate_left(29) ^ byte as u64).wrapping_mul(0xbf58_476d_1ce4_e5b9))
    }

    /// Its word in [`ScopeHints::anchors`].
    pub const fn word(self) -> u64 {
        self.0 >> (64 - ANCHOR_WORDS.ilog2())
    }

    /// Its bit in that word.
    pub const fn bit(self) -> u64 {
        1 << (self.0 >> 48 & 63)
    }
}
