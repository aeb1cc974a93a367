//! How much a name matters.

use crate::model::segment::StoredRow;
use crate::model::{Figures, Segment};
use crate::store::{Interner, Labels};

#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    /// One over the total of calls, time, bytes, disk bytes and growth: a name can be worth keeping for
    /// any.
    per_figure: [f32; 5],
    segments: usize,
}

impl Scale {
    fn weigh(sums: &Figures) -> [f32; 5] {
        let bytes = |a: Option<crate::Bytes>, b: Option<_>| {
            (a.unwrap_or_default() + b.unwrap_or_default()).0
        };
        let (moved, disk) = (bytes(sums.read, sums.write), bytes(sums.disk_read, sums.disk_write));
        let growth = sums.growth.unwrap_or_default().0.unsigned_abs();
        [sums.count, sums.time.unwrap_or_default().0, moved, disk, growth]
            .map(|figure| figure as f32)
    }

    /// Measures rows against the totals of `segments`.
    pub fn of<'a>(segments: impl Iterator<Item = &'a Segment>) -> Self {
        let mut all = Figures::default();
        let segments = segments.inspect(|it| all.merge_sums(&it.sums())).count();
        let mut totals = Self::weigh(&all);
        // The net growth can be nothing however much each file changed, and most change is by writes.
        totals[4] += all.write.unwrap_or_default().0 as f32;
        Self { per_figure: totals.map(|total| 1.0 / total.max(1.0)), segments }
    }

    /// Each row with its heat. Beside the row's share of the totals, that has a stake which is the
    /// same for every process and is spread over its rows. So a process with a flood of names loses
    /// those before a quiet one loses its few.
    pub fn heats(self, segment: &Segment) -> impl Iterator<Item = (StoredRow, f32)> {
        let mut processes = Interner::default();
        let of_actor =
            Vec::from_iter(segment.actors().iter().map(|it| processes.intern(&it.process)));
        let process_of = move |row| of_actor[segment.shape(row).actor.0 as usize] as usize;
        let mut rows = vec![0; processes.values().len()];
        segment.rows.iter().for_each(|&row| rows[process_of(row)] += 1);
        let stake = 1.0 / (self.segments * rows.len()).max(1) as f32;
        let heat = move |row| self.share(segment, row) + stake / rows[process_of(row)] as f32;
        segment.rows.iter().map(move |&row| (row, heat(row)))
    }

    /// The row's shares of the totals, added up. A real error is kept before anything.
    fn share(self, segment: &Segment, row: StoredRow) -> f32 {
        let shape = segment.shape(row);
        let failed = segment.meaning(shape).is_real_error(shape.errno);
        let weights = Self::weigh(&segment.figures.sums(row.figures));
        let shares: f32 =
            weights.iter().zip(self.per_figure).map(|(weight, per)| weight * per).sum();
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
