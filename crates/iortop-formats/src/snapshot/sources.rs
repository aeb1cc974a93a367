//! Which source each segment of a file is of. Version 1 states it only where it changes.

use std::collections::HashMap;
use std::sync::Arc;

use iortop_profile::model::Source;
use iortop_profile::{Nanos, SourceId, Span, Timestamp, build};

use super::v1;
use crate::error::ReadError;
use crate::room::Room;

const UNKNOWN: &str = "the part of a file that said where and what was recorded is damaged";

#[derive(Default)]
pub(super) struct Sources {
    /// Merged recordings take turns, and repeat their source each time.
    known: HashMap<SourceId, Arc<Source>>,
    held: usize,
    /// `None` until a snapshot has had a segment.
    last: Option<Last>,
}

/// The source of the segment before.
struct Last {
    source: Arc<Source>,
    /// From the start of its first segment to the end of its last.
    span: Span,
    /// The snapshot has had no other source.
    is_alone: bool,
}

impl Last {
    /// Whether a segment that follows damage is of this source too. The damage may have taken a
    /// change of source with it. A capture cuts its segments at whole seconds from its start, to the
    /// nanosecond, and that tells it from another.
    fn goes_on_with(&self, next: Span) -> bool {
        let phase = |time: Timestamp| time.0 % Nanos::SECOND.0;
        let own = [self.span.start, self.span.end].map(phase);
        let is_in_step = [next.start, next.end].iter().any(|&time| own.contains(&phase(time)));
        let is_close = next.start.since(self.span.end) <= Nanos::SECOND;
        self.is_alone && next.start >= self.span.end && (is_in_step || is_close)
    }
}

impl Sources {
    pub fn begin_snapshot(&mut self) {
        self.last = None;
    }

    /// The source of a segment that has `stored` in its head.
    pub fn of(
        &mut self,
        stored: Option<Source>,
        span: Span,
        follows_damage: bool,
        room: Room,
    ) -> Result<Arc<Source>, ReadError> {
        let source = match (stored, &self.last) {
            (Some(stored), _) => self.intern(stored, room)?,
            (None, Some(last)) if !follows_damage || last.goes_on_with(span) => last.source.clone(),
            (None, _) if follows_damage => Arc::new(build!(Source {
                // The same for each reading, so that a file that is given twice counts once.
                id: SourceId(u128::from(span.start.0) << 64 | u128::from(span.end.0)),
                scope: "unknown".into(),
                notes: vec![UNKNOWN.into()],
                ..v1::without(Source::default(), &[], &[])
            })),
            (None, _) => return Err(ReadError::damaged("it has no source")),
        };
        let (span, is_alone) = match self.last.take() {
            Some(last) if last.source.id == source.id => (last.span.union(span), last.is_alone),
            other => (span, other.is_none()),
        };
        self.last = Some(Last { source: source.clone(), span, is_alone });
        Ok(source)
    }

    fn intern(&mut self, source: Source, room: Room) -> Result<Arc<Source>, ReadError> {
        let known = self.known.entry(source.id).or_default();
        if **known != source {
            let names = [&source.host, &source.boot_id, &source.kernel].into_iter().flatten();
            let names = names.chain(&source.notes).chain([&source.scope]);
            self.held += names.map(|name| name.len() + 128).sum::<usize>();
            room.check(self.held)?;
            *known = Arc::new(source);
        }
        Ok(known.clone())
    }
}
