//! New segments from old ones, for a caller that chooses itself which to merge.

use std::sync::Arc;

use super::rewrite::{Retained, join, rewrite};
use crate::model::{Call, KeptCalls, Profile, Segment};
use crate::{Bytes, Name};

impl Segment {
    /// One segment with the totals of `parts`, which follow each other in one source. Its coldest names
    /// are folded if it would take more than `size` of memory. `None` if there are no parts.
    pub fn join(parts: &[Arc<Self>], size: Bytes) -> Option<Arc<Self>> {
        let whole = (!parts.is_empty()).then(|| join(parts))?;
        Profile::from_distinct(vec![whole]).into_compact(size).into_segments().pop()
    }

    /// A copy whose source also has `note`, and which also keeps `calls` whole, as far as there is room.
    #[must_use]
    pub fn annotated(&self, note: Name, calls: &[Call]) -> Self {
        let mut source = Arc::clone(self.source());
        Arc::make_mut(&mut source).notes.push(note);
        let mut copy = rewrite(&[self], &Retained::default());
        let latest = &mut copy.names.calls.latest;
        let missing: Vec<_> = calls.iter().filter(|it| !latest.contains(it)).cloned().collect();
        latest.extend(missing);
        latest.sort_by_key(Call::ended);
        copy.names.calls.truncate(KeptCalls::LIMIT);
        let detail = (self.detail(), self.lost());
        Self::new(source, self.span(), detail, copy.names, copy.rows, copy.figures)
            .with_losses(|| self.losses())
    }
}
