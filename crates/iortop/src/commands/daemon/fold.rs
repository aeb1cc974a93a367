//! Makes one coarser piece of several, with the same totals.

use std::sync::Arc;

use iortop_formats::snapshot::{SavedView, SnapshotWriter};
use iortop_profile::error::Result;
use iortop_profile::model::{Profile, Segment};
use iortop_profile::{Bytes, Nanos, Span};

use super::retention::{Retention, TIERS, share_slot};
use crate::history::PieceName;

/// A piece that is being made.
pub struct Fold {
    grain: Nanos,
    retention: Retention,
    writer: SnapshotWriter<Vec<u8>>,
    /// The segments that are to become the next one, and their memory.
    parts: Vec<Arc<Segment>>,
    memory: u64,
    span: Option<Span>,
}

/// The segments of a piece, or why they may not be all that it holds.
pub fn decode(name: PieceName, bytes: &[u8], memory: Bytes) -> Result<Profile, String> {
    let mut profile = Profile::default();
    let extras = iortop_formats::input::read(bytes, &mut profile, memory);
    match extras.map(|extras| extras.warnings) {
        // A crash leaves no end, and may leave no whole segment.
        Err(error) if name.is_partial && error.is_unfinished() => Ok(profile),
        Err(error) => Err(error.to_string()),
        Ok(mut warnings) if warnings.len() > usize::from(name.is_partial) => {
            Err(warnings.swap_remove(warnings.len() - 1))
        }
        Ok(_) => Ok(profile),
    }
}

impl Fold {
    pub fn new(grain: Nanos, retention: Retention) -> Result<Self> {
        let writer = SnapshotWriter::new(Vec::new(), &SavedView::new())?;
        Ok(Self { grain, retention, writer, parts: Vec::new(), memory: 0, span: None })
    }

    /// Takes the segments in their order.
    pub fn add(&mut self, segment: Arc<Segment>) -> Result<()> {
        let span = segment.span();
        let goes_on = |last: &Arc<Segment>| {
            last.span().end == span.start
                && share_slot(self.parts[0].span().start, span.start, self.grain)
        };
        if self.grain == TIERS[0].grain || !self.parts.last().is_some_and(goes_on) {
            self.write_parts()?;
        }
        self.span = Some(self.span.map_or(span, |so_far| so_far.union(span)));
        self.memory += segment.memory() as u64;
        self.parts.push(segment);
        let most = self.retention.budget.piece().0 / 4;
        if self.memory > most {
            self.parts = Vec::from_iter(Segment::join(&self.parts, Bytes(most / 2)));
            self.memory = self.parts.iter().map(|part| part.memory() as u64).sum();
        }
        Ok(())
    }

    fn write_parts(&mut self) -> Result<()> {
        let parts = std::mem::take(&mut self.parts);
        self.memory = 0;
        let joined = Segment::join(&parts, self.retention.segment(self.grain));
        Ok(joined.map_or(Ok(()), |segment| self.writer.append(&segment))?)
    }

    /// The time that it covers and its bytes; `None` if it has no segment.
    pub fn finish(mut self) -> Result<Option<(Span, Vec<u8>)>> {
        self.write_parts()?;
        Ok(self.span.zip(Some(self.writer.finish()?)))
    }
}
