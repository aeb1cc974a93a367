//! A tree within a budget of memory.

use crate::model::Profile;
use crate::query::{Query, Tree};
use crate::{Bytes, Cancel, Cancelled};

impl Profile {
    /// The tree, such that it and the profile fit in `memory` while it is drawn or exported.
    ///
    /// A tree can be far larger than its profile: each comm has its own copy of the paths below it,
    /// and each path of the stacks. Then it is made from a copy of the profile with more detail
    /// folded, which comes with it.
    pub fn tree_within(
        &self,
        memory: Bytes,
        query: &Query,
        cancel: &Cancel,
    ) -> Result<(Tree, Option<Profile>), Cancelled> {
        /// For one frame, in the tree and in what is made of it.
        const FRAME: u64 = 104;
        const FEWEST_FRAMES: u64 = 100_000;
        let frames = (memory.0.saturating_sub(self.memory() as u64) / FRAME).max(FEWEST_FRAMES);
        let (mut frames, mut folded) = (frames.try_into().unwrap_or(usize::MAX), None::<Profile>);
        loop {
            let profile = folded.as_ref().unwrap_or(self);
            if let Some(mut tree) = profile.tree_of_at_most(frames, query, cancel)? {
                tree.is_folded_further = folded.is_some();
                return Ok((tree, folded));
            }
            let within: Profile = profile.within(query.span).cloned().collect();
            let before = within.memory();
            folded = None;
            let smaller = folded.insert(within.into_compact(Bytes(before as u64 / 2)));
            if smaller.memory() > before / 8 * 7 {
                frames = usize::MAX;
            }
        }
    }
}
