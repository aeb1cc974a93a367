//! A running capture as a growing profile, kept within its memory.

use std::collections::VecDeque;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use anyhow::Result;
use iortop_capture::capture::Event;
use iortop_profile::model::{Profile, Segment};
use iortop_profile::{Bytes, Timestamp};
use iortop_tui::{App, Keep};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::session::{Ended, Session};

/// What waits for the interval under way to be sealed.
enum AfterFlush {
    Save(Box<Keep>),
    End(Ended),
}

#[derive(PartialEq)]
enum Stage {
    Running,
    Ending,
    Ended,
    /// The capture has stopped by itself.
    Broken,
}

pub struct Feed {
    // Dropped before the session, which waits for a sink that may be blocked on it.
    events: mpsc::Receiver<Event>,
    session: Session,
    stage: Stage,
    waiting: VecDeque<AfterFlush>,
    profile: Profile,
    budget: usize,
    /// The profile's size after the last compaction, which may have been unable to reach its aim.
    compacted: usize,
    compaction: Option<JoinHandle<Profile>>,
}

pub enum News {
    Capture(Option<Event>),
    Compacted(Profile),
}

fn words(ended: Ended) -> String {
    match ended {
        Ended::Command(status) => match status.signal() {
            Some(signal) => format!("killed by signal {signal}"),
            None => format!("exited {}", status.code().unwrap_or_default()),
        },
        Ended::Processes => "exited".to_owned(),
    }
}

/// Compacts each side of a frozen moment alone, so that the picture keeps its totals and still
/// shares its segments with the whole.
fn compact(profile: &Profile, frozen: Option<Timestamp>, aim: usize) -> Profile {
    let is_frozen = |segment: &Arc<Segment>| frozen.is_some_and(|end| segment.span().start < end);
    let (picture, later) =
        profile.segments().split_at(profile.segments().partition_point(is_frozen));
    let [picture, later] = [picture, later].map(|part| part.iter().cloned().collect::<Profile>());
    // What the user is looking at is folded last.
    let mut whole = picture.compact(Bytes((aim - later.memory().min(aim / 4)) as u64));
    whole.merge(&later.compact(Bytes(aim.saturating_sub(whole.memory()).max(aim / 4) as u64)));
    whole
}

impl Feed {
    pub fn start(
        start: impl FnOnce(Box<dyn FnMut(Event) + Send>) -> Result<Session>,
        budget: Bytes,
    ) -> Result<Self> {
        let (sender, events) = mpsc::channel(2);
        Ok(Self {
            session: start(Box::new(move |event| drop(sender.blocking_send(event))))?,
            events,
            stage: Stage::Running,
            waiting: VecDeque::new(),
            profile: Profile::default(),
            budget: budget.0.try_into().unwrap_or(usize::MAX),
            compacted: 0,
            compaction: None,
        })
    }

    pub fn log(&self) -> Option<&Path> {
        self.session.log()
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub async fn next(&mut self) -> News {
        // If compaction falls behind, the capture has to wait, and counts in the kernel meanwhile.
        let full = self.compaction.is_some() && self.profile.memory() > self.budget / 4 * 3;
        tokio::select! {
            event = self.events.recv(), if !full && self.stage != Stage::Broken => News::Capture(event),
            Some(Ok(profile)) = async { Some(self.compaction.as_mut()?.await) } => News::Compacted(profile),
            else => std::future::pending().await,
        }
    }

    /// Passes `news` on to the screen. It returns a save that was waiting for it.
    pub fn take(&mut self, news: News, app: &mut App) -> Option<Box<Keep>> {
        match news {
            News::Capture(Some(Event::Segment(segment))) => {
                let idle = segment.rows().len() == 0
                    && segment.calls().in_flight.is_empty()
                    && segment.lost() == 0;
                // Idle time after the end would only thin the run's rates out.
                if idle && self.stage == Stage::Ended {
                    return None;
                }
                self.profile.push(segment);
                self.check_for_end();
            }
            News::Capture(Some(Event::Flushed)) => match self.waiting.pop_front()? {
                AfterFlush::Save(keep) => return Some(keep),
                AfterFlush::End(ended) => {
                    self.stage = Stage::Ended;
                    app.end(words(ended));
                }
            },
            News::Capture(Some(_)) => return None,
            News::Capture(None) => {
                self.stage = Stage::Broken;
                app.end("capture failed".to_owned());
                app.complain(
                    "the capture has failed: s saves what there is, and q says why".to_owned(),
                );
            }
            News::Compacted(mut profile) => {
                (self.compaction, self.compacted) = (None, profile.memory());
                let end = profile.span().unwrap_or_default().end;
                let later =
                    self.profile.segments().iter().filter(|segment| segment.span().end > end);
                later.for_each(|segment| profile.push(segment.clone()));
                self.profile = profile;
            }
        }
        app.update(self.profile.clone());

        // The rest of the budget is for the copy that compaction makes, and for queries.
        let limit = (self.budget / 2).max(self.compacted + self.budget / 8);
        if self.compaction.is_none() && self.profile.memory() > limit {
            let (profile, frozen, aim) =
                (self.profile.clone(), app.frozen_at(), self.budget / 8 * 3);
            self.compaction =
                Some(tokio::task::spawn_blocking(move || compact(&profile, frozen, aim)));
        }
        None
    }

    pub fn check_for_end(&mut self) {
        if self.stage == Stage::Running
            && let Some(ended) = self.session.ended()
        {
            self.stage = Stage::Ending;
            self.after_flush(AfterFlush::End(ended));
        }
    }

    fn after_flush(&mut self, next: AfterFlush) {
        self.waiting.push_back(next);
        self.session.flush();
    }

    /// Holds a save back until the profile has every call made so far, unless no more can come.
    pub fn complete(&mut self, keep: Box<Keep>) -> Option<Box<Keep>> {
        if self.stage == Stage::Broken {
            return Some(keep);
        }
        self.after_flush(AfterFlush::Save(keep));
        None
    }

    /// Ends the capture. It gives all that was captured, the saves that were still waiting, and how
    /// the capture went.
    pub fn stop(self) -> (Profile, Vec<Keep>, Result<()>) {
        let Self { mut events, session, mut profile, waiting, .. } = self;
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                while let Some(event) = events.blocking_recv() {
                    if let Event::Segment(segment) = event {
                        profile.push(segment);
                    }
                }
            });
            session.stop()
        });
        let saves = waiting.into_iter().filter_map(|next| match next {
            AfterFlush::Save(keep) => Some(*keep),
            AfterFlush::End(_) => None,
        });
        (profile, saves.collect(), outcome)
    }
}
