//! How much a name matters.

use crate::segment::StoredRow;
use crate::store::Labels;
use crate::{Figures, Segment};

/// Calls, time, bytes and disk bytes: a name can be worth keeping for any of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale([f32; 4]);

impl Scale {
    fn weigh(sums: &Figures) -> [f32; 4] {
        let bytes = |a: Option<crate::Bytes>, b: Option<_>| {
            (a.unwrap_or_default() + b.unwrap_or_default()).0
        };
        let (moved, disk) = (bytes(sums.read, sums.write), bytes(sums.disk_read, sums.disk_write));
        [sums.count, sums.time.unwrap_or_default().0, moved, disk].map(|figure| figure as f32)
    }

    /// Measures rows against the totals of `segments`.
    pub fn of<'a>(segments: impl Iterator<Item = &'a Segment>) -> Self {
        let mut all = Figures::default();
        segments.for_each(|it| all.merge_sums(&it.sums()));
        Self(Self::weigh(&all).map(|total| 1.0 / total.max(1.0)))
    }

    /// The row's shares of the totals, added up. A real error is kept before anything.
    pub fn heat(self, segment: &Segment, row: StoredRow) -> f32 {
        let shape = segment.shape(row);
        let failed = shape.errno.is_some_and(|errno| !segment.meaning(shape).expects(errno));
        let weights = Self::weigh(&segment.figures.sums(row.figures));
        let shares: f32 = weights.iter().zip(self.0).map(|(weight, per)| weight * per).sum();
        if failed { shares * 100.0 } else { shares }
    }
}

/// Adds each node's heat to its ancestors', so that none is hotter than its parent.
pub(super) fn include_descendants(tree: &Labels, heat: &mut [f32]) {
    for node in (1..crate::store::narrow(tree.len())).rev() {
        heat[tree.parent(node) as usize] += heat[node as usize];
    }
}

/// Hottest first, and of equals the earlier, which in a tree is the ancestor.
pub(super) fn hottest_first(heat: &[f32], ids: impl Iterator<Item = u32>) -> Vec<u32> {
    // Floats that are not negative are in the order of their bits.
    let mut keyed: Vec<_> = ids.map(|id| (!heat[id as usize].to_bits(), id)).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, id)| id).collect()
}
