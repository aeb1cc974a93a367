//! The sink that keeps the last minute, and makes an incident of it when a trigger matches.

use std::collections::VecDeque;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};

use iortop_capture::capture::Event;
use iortop_profile::error::Result;
use iortop_profile::model::{Call, Profile, Segment, Source};
use iortop_profile::query::Filter;
use iortop_profile::{Bytes, Nanos, Span, Timestamp, build};
use tokio::sync::mpsc;

use super::health::Health;
use super::incident::Incident;
use super::keeper::Delivery;
use super::retention::{Retention, seconds};
use super::trigger::Trigger;
use crate::history::IncidentName;
use crate::message::{say, warn};
use crate::session::{Inlet, Link, Sink, Task, blocking};

const BEFORE: Nanos = seconds(60);
const AFTER: Nanos = seconds(10);
/// How many single calls lead up to a match, beside those that each segment keeps.
const LEADING_CALLS: usize = 128;

pub struct Watch {
    pub triggers: Vec<Filter>,
    pub retention: Retention,
    pub health: Arc<Health>,
    pub keeper: Sender<Delivery>,
}

impl Sink for Watch {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        let (sender, mut events) = mpsc::channel(16);
        let inlet = move |event: &Event| drop(sender.blocking_send(event.clone()));
        let task = async move {
            let mut watcher = Watcher::new(*self, Arc::clone(&link.start().source));
            blocking(move || {
                while let Some(event) = events.blocking_recv() {
                    match event {
                        Event::Calls { calls, .. } => watcher.see_calls(&calls),
                        Event::Segment(segment) => watcher.see_segment(segment)?,
                        _ => {}
                    }
                }
                watcher.close()
            })
            .await
        };
        (Box::new(inlet), Box::pin(task))
    }
}

/// What a trigger has matched since the last segment.
struct Match {
    slowest: Call,
    span: Span,
    /// When the first matched, and the single calls up to it.
    at: Timestamp,
    calls: Vec<Call>,
}

pub struct Watcher {
    settings: Watch,
    triggers: Vec<(Trigger, Option<Match>)>,
    source: Arc<Source>,
    segments: VecDeque<Arc<Segment>>,
    calls: VecDeque<Call>,
    /// The one that waits for the seconds after it.
    open: Option<Incident>,
    /// Those that the keeper may not have saved yet.
    delivered: Vec<(Weak<Vec<u8>>, Bytes)>,
}

impl Watcher {
    pub fn new(settings: Watch, source: Arc<Source>) -> Self {
        let triggers =
            settings.triggers.iter().map(|it| (Trigger::new(it.clone()), None)).collect();
        let (segments, calls) = Default::default();
        Self { settings, triggers, source, segments, calls, open: None, delivered: Vec::new() }
    }

    pub fn see_calls(&mut self, calls: &[Call]) {
        for (index, call) in calls.iter().enumerate() {
            self.try_triggers(call, &calls[..=index]);
        }
        self.calls.extend(calls[calls.len().saturating_sub(LEADING_CALLS)..].iter().cloned());
        self.calls.drain(..self.calls.len().saturating_sub(LEADING_CALLS));
    }

    /// `newest` are the single calls up to this one that are not in `self.calls` yet.
    fn try_triggers(&mut self, call: &Call, newest: &[Call]) {
        let span = Span { start: call.began, end: call.ended() };
        let matching = self.triggers.iter_mut().filter(|it| it.0.matches(call, &self.source));
        for (_, found) in matching {
            let found = found.get_or_insert_with(|| {
                let earlier = self.calls.iter().chain(newest).rev().take(LEADING_CALLS);
                let is_recent = |it: &&Call| span.end.since(it.ended()) < BEFORE;
                let calls = earlier.filter(is_recent).cloned().collect();
                Match { slowest: call.clone(), span, at: span.end, calls }
            });
            found.span = found.span.union(span);
            if call.latency > found.slowest.latency {
                found.slowest = call.clone();
            }
        }
    }

    pub fn see_segment(&mut self, segment: Arc<Segment>) -> Result<()> {
        // After a step of the clock, the earlier times do not lead up to these.
        if segment.source().id != self.source.id {
            self.close()?;
            self.segments.clear();
            self.calls.clear();
        }
        self.source = Arc::clone(segment.source());
        for blocked in &segment.calls().in_flight {
            self.try_triggers(
                &build!(Call { latency: Some(blocked.age), ..blocked.call.clone() }),
                &[],
            );
        }
        let span = segment.span();
        for (trigger, found) in &mut self.triggers {
            let ordinal = trigger.advance(span.length(), found.is_some());
            match (found.take(), &mut self.open, ordinal) {
                (Some(found), None, Some(ordinal)) => {
                    self.open = Some(Incident {
                        name: IncidentName { at: found.at, source: self.source.id.into(), ordinal },
                        trigger: trigger.filter.clone(),
                        call: found.slowest,
                        stall: found.span,
                        calls: found.calls,
                    });
                    self.settings.health.count_incident();
                }
                (Some(found), Some(open), _) if open.trigger == trigger.filter => {
                    open.stall = open.stall.union(found.span);
                    if found.slowest.latency > open.call.latency {
                        open.call = found.slowest;
                    }
                }
                _ => {}
            }
        }
        self.remember(segment);
        if self.open.as_ref().is_some_and(|open| span.end >= open.name.at + AFTER) {
            self.close()?;
        }
        Ok(())
    }

    fn remember(&mut self, segment: Arc<Segment>) {
        let now = self.open.as_ref().map_or(segment.span().end, |open| open.name.at);
        self.segments.push_back(segment);
        while self.segments.pop_front_if(|old| now.since(old.span().end) > BEFORE).is_some() {}
        // Names are folded, and never time: an incident is there for its whole seconds.
        let most = self.settings.retention.incident().0;
        if self.segments.iter().map(|it| it.memory() as u64).sum::<u64>() > most {
            let share = Bytes(most / 4 * 3 / self.segments.len() as u64);
            let fold = |segment| Segment::join(std::slice::from_ref(segment), share);
            self.segments = self.segments.iter().filter_map(fold).collect();
        }
    }

    /// Tells of the open incident, and has it saved.
    pub fn close(&mut self) -> Result<()> {
        let Some(incident) = self.open.take() else { return Ok(()) };
        let profile: Profile = self.segments.iter().cloned().collect();
        let verdict = incident.verdict(&profile)?;
        say(&verdict);
        self.delivered.retain(|(bytes, _)| bytes.strong_count() > 0);
        let waiting: u64 = self.delivered.iter().map(|(_, size)| size.0).sum();
        if waiting > self.settings.retention.incident().0 / 2 {
            warn("it is not saved: earlier incidents fill the memory while they wait for the disk");
            return Ok(());
        }
        let bytes = incident.encode(&profile, &verdict)?;
        self.delivered.push((Arc::downgrade(&bytes), Bytes(bytes.len() as u64)));
        // Without a keeper the session is ending.
        let _ = self.settings.keeper.send(Delivery::Incident(incident.name, bytes));
        Ok(())
    }
}
