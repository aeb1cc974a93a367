//! A running capture as a growing profile, which is compacted on another thread to stay in its budget.

use std::pin::Pin;
use std::sync::Arc;

use iortop_capture::capture::Event;
use iortop_profile::model::{Profile, Segment};
use iortop_profile::{Bytes, Timestamp};
use tokio::sync::mpsc;

use super::sink::{Inlet, blocking};
use crate::budget::Budget;

/// What [`LiveProfile::next`] has waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// The profile has a new segment, or has been compacted.
    Changed,
    /// It has every call that was made before a flush was asked for.
    Flushed,
    /// The capture has stopped. This comes once.
    Closed,
}

pub struct LiveProfile {
    profile: Profile,
    budget: Budget,
    events: mpsc::Receiver<Event>,
    is_closed: bool,
    skips_idle: bool,
    compaction: Option<Pin<Box<dyn Future<Output = Profile>>>>,
}

impl LiveProfile {
    /// The inlet waits for [`Self::next`], so its owner must call that or [`Self::finish`] without delay.
    pub fn new(budget: Budget) -> (Inlet, Self) {
        let (sender, events) = mpsc::channel(2);
        let inlet = move |event: &Event| drop(sender.blocking_send(event.clone()));
        let profile = Profile::default();
        let live =
            Self { profile, budget, events, is_closed: false, skips_idle: false, compaction: None };
        (Box::new(inlet), live)
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Leaves out idle segments from now on. After a run's end they would only thin its rates out.
    pub fn skip_idle(&mut self) {
        self.skips_idle = true;
    }

    /// Waits for the next update, and may be cancelled. Compaction merges no segment from before
    /// `frozen_at` with a later one, so that the totals up to that moment stay as they are.
    pub async fn next(&mut self, frozen_at: Option<Timestamp>) -> Update {
        let share = self.budget.live_profile();
        if self.compaction.is_none() && self.profile.outgrows(share) {
            let mut profile = self.profile.clone();
            self.compaction = Some(Box::pin(blocking(move || {
                profile.fit_with(share, |profile, aim| compact_around(&profile, frozen_at, aim));
                profile
            })));
        }
        // If compaction falls behind, the capture has to wait, and the kernel sums the calls meanwhile.
        let is_full = self.compaction.is_some()
            && self.profile.memory() as u64 > self.budget.live_profile_limit().0;
        loop {
            tokio::select! {
                event = self.events.recv(), if !is_full && !self.is_closed => match event {
                    Some(Event::Segment(segment)) if !(self.skips_idle && is_idle(&segment)) => {
                        self.profile.push(segment);
                        return Update::Changed;
                    }
                    Some(Event::Flushed) => return Update::Flushed,
                    Some(_) => {}
                    None => {
                        self.is_closed = true;
                        return Update::Closed;
                    }
                },
                Some(compacted) = async { Some(self.compaction.as_mut()?.await) } => {
                    self.adopt(compacted);
                    return Update::Changed;
                }
                else => std::future::pending().await,
            }
        }
    }

    /// Takes the result of a compaction, with the segments that have come since it began.
    fn adopt(&mut self, mut compacted: Profile) {
        let end = compacted.span().unwrap_or_default().end;
        let later = self.profile.segments().iter().filter(|segment| segment.span().end > end);
        later.for_each(|segment| compacted.push(segment.clone()));
        (self.profile, self.compaction) = (compacted, None);
    }

    /// Waits for the capture to stop, and returns all that it has yielded.
    pub async fn finish(mut self) -> Profile {
        while let Some(event) = self.events.recv().await {
            if let Event::Segment(segment) = event {
                self.profile.push(segment);
            }
        }
        self.profile
    }
}

fn is_idle(segment: &Segment) -> bool {
    segment.rows().len() == 0 && segment.calls().in_flight.is_empty() && segment.lost() == 0
}

/// Compacts each side of `frozen_at` alone. The earlier side is what the user is looking at, so it gets
/// all of `aim` but what the later side needs, which is at most a quarter.
fn compact_around(profile: &Profile, frozen_at: Option<Timestamp>, aim: Bytes) -> Profile {
    let is_frozen = |segment: &Arc<Segment>| frozen_at.is_some_and(|at| segment.span().start < at);
    let sides = profile.segments().split_at(profile.segments().partition_point(is_frozen));
    let [earlier, later] = <[_; 2]>::from(sides).map(|it| it.iter().cloned().collect::<Profile>());
    let (aim, quarter) = (aim.0, aim.0 / 4);
    let mut whole = earlier.compact(Bytes(aim - quarter.min(later.memory() as u64)));
    whole.merge(&later.compact(Bytes(aim.saturating_sub(whole.memory() as u64).max(quarter))));
    whole
}
