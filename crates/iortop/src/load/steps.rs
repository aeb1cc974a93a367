//! Cuts the segments of an archive into steps of equal length, and holds one step at a time.

use std::sync::Arc;

use iortop_profile::error::Result;
use iortop_profile::model::{Profile, Segment};
use iortop_profile::words::from_and_to;
use iortop_profile::{Bytes, Nanos, Span, Timestamp};
use jiff::tz::TimeZone;

use super::segments::Segments;

/// Steps begin at multiples of their length since the Unix epoch, so that those of all hosts line
/// up. A segment cannot be cut, and belongs to the step that it starts in.
pub struct Steps<'a> {
    segments: Segments<'a>,
    length: Nanos,
    budget: Bytes,
    /// The first segment of the next step.
    ahead: Option<Arc<Segment>>,
    /// Where segments have reached far beyond their step, and the longest of them.
    coarse: Option<(Span, Nanos)>,
}

impl<'a> Steps<'a> {
    pub fn new(segments: Segments<'a>, length: Nanos, budget: Bytes) -> Self {
        Self { segments, length, budget, ahead: None, coarse: None }
    }

    /// The next step in which anything was recorded.
    pub fn next(&mut self) -> Result<Option<Profile>> {
        let (mut step, mut end) = (Profile::default(), None);
        loop {
            let next = match self.ahead.take() {
                None => self.segments.next(&step)?,
                ahead => ahead,
            };
            let Some(segment) = next else { return Ok(end.map(|_| step)) };
            let span = segment.span();
            let start = Timestamp(span.start.0 - span.start.0 % self.length.0);
            let end = *end.get_or_insert(start + self.length);
            if span.start >= end && !step.segments().is_empty() {
                self.ahead = Some(segment);
                return Ok(Some(step));
            }
            if span.end.since(end) > Nanos::SECOND {
                let (all, longest) = self.coarse.unwrap_or((span, Nanos(0)));
                self.coarse = Some((all.union(span), longest.max(span.length())));
            }
            step.push(segment);
            step.fit(self.budget);
        }
    }

    /// What to say of the steps so far, if they are not all as long as they should be.
    pub fn caveat(&self) -> Option<String> {
        let (span, longest) = self.coarse?;
        Some(format!(
            "from {}, time is stored in intervals of up to {longest}, which cannot be cut into steps \
             of {}; start_time and end_time say what each row covers",
            from_and_to(span, &TimeZone::system()),
            self.length
        ))
    }
}
