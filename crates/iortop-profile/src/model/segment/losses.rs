//! Counting what a segment's calls have lost.

use super::Segment;
use crate::Detail;
use crate::basics::path;
use crate::model::{Losses, Missing, UNNAMED};

impl Segment {
    /// What its calls have lost. That is read from the rows, and only if the source has noted a
    /// loss: otherwise `[unnamed]` is a name like any other.
    pub fn losses(&self) -> Losses {
        *self.losses.get_or_init(|| match self.source().has_lost_detail() {
            true => self.count_losses(),
            false => Losses { calls: self.sums().count, ..Losses::default() },
        })
    }

    /// Takes on losses that its rows may no longer show: those of the segments that it was folded
    /// from, or those that were saved with it.
    #[must_use]
    pub fn with_losses(self, losses: impl FnOnce() -> Losses) -> Self {
        if self.source().has_lost_detail() {
            self.losses.get_or_init(losses);
        }
        self
    }

    fn count_losses(&self) -> Losses {
        let mut is_unnamed = vec![false];
        for (parent, label) in self.names.paths.iter() {
            is_unnamed.push(is_unnamed[parent as usize] || path::name(label) == UNNAMED.as_bytes());
        }
        let mut losses = Losses::default();
        for &row in &self.rows {
            let (figures, actor) = (self.figures.figures(row.figures), self.actor(self.shape(row)));
            let is_nobody = actor.process.is_none() && actor.comm.is_none();
            let all_if = |is_so: bool| if is_so { figures.count } else { 0 };
            let without = |what| match what {
                Missing::Name => all_if(is_unnamed[row.path as usize]),
                Missing::Process => all_if(is_nobody && self.detail() < Detail::ProcessesFolded),
                Missing::Thread => all_if(actor.thread.as_deref() == Some(UNNAMED.as_bytes())),
                Missing::Time => figures.count.saturating_sub(figures.latencies.count()),
            };
            let mut own = Losses { calls: figures.count, ..Losses::default() };
            Missing::ALL.iter().for_each(|&what| *own.without_mut(what) = without(what));
            losses.merge(own);
        }
        losses
    }
}
