//! The sink that puts each segment on disk. While the disk is full or stalls, they wait in a backlog.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use iortop_capture::capture::Event;
use iortop_profile::error::{Failure, Result};
use iortop_profile::model::Segment;
use iortop_profile::{Bytes, Nanos};

use super::health::Health;
use super::keeper::Delivery;
use super::live_piece::LivePiece;
use super::retention::{Retention, TIERS, seconds};
use crate::message::{say, shown, warn};
use crate::output::{self, Directory};
use crate::session::{Backlog, Inlet, Link, Producer, Sink, Task, blocking};

const RETRY: Duration = Duration::from_millis(500);
/// With more than this in memory, the daemon says so.
const BEHIND: Nanos = seconds(4);

pub struct Appender {
    pub directory: Arc<Directory>,
    pub retention: Retention,
    pub health: Arc<Health>,
    pub keeper: Sender<Delivery>,
}

impl Sink for Appender {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        let backlog = Arc::new(Backlog::new(self.retention.budget));
        let (producer, its_backlog) = (Producer(Arc::clone(&backlog)), Arc::clone(&backlog));
        let (health, its_health) = (Arc::clone(&self.health), Arc::clone(&self.health));
        let inlet = move |event: &Event| {
            if let Event::Segment(segment) = event {
                its_health.count_recorded(segment.span().length());
                producer.push(Arc::clone(segment));
            }
        };
        let directory = Arc::clone(&self.directory);
        let task = async move {
            let outcome = tokio::select! {
                outcome = link.write(move || self.append_all(&its_backlog)) => outcome,
                never = tell_of_delays(&health, &directory) => match never {},
            };
            let Err(failure) = outcome.unwrap_or_else(|stalled| Err(stalled.into())) else {
                return Ok(());
            };
            Err(blocking(move || save_elsewhere(failure, &directory, &backlog)).await)
        };
        (Box::new(inlet), Box::pin(task))
    }
}

async fn tell_of_delays(health: &Health, directory: &Directory) -> std::convert::Infallible {
    let (mut longest, path) = (None, shown(directory.path()));
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let unwritten = health.unwritten();
        match longest {
            None if unwritten > BEHIND => {
                warn(format_args!(
                    "{path} has taken nothing for {unwritten}; recording on in memory"
                ));
                longest = Some(unwritten);
            }
            Some(most) if unwritten <= Nanos::SECOND => {
                say(format_args!("{path} takes writes again, and has the {most} that waited"));
                longest = None;
            }
            _ => longest = longest.map(|most| unwritten.max(most)),
        }
    }
}

fn save_elsewhere(failure: Failure, directory: &Directory, backlog: &Backlog) -> Failure {
    let unsaved = backlog.unsaved().0;
    if unsaved.segments().is_empty() {
        return failure;
    }
    let wanted = directory.path().join(output::snapshot_name(Some("unwritten")));
    failure.with_aftermath(match output::save_elsewhere(&wanted, unsaved) {
        Ok(path) => format!("what was not written is in {}", shown(&path)),
        Err(also) => format!("nor can what was not written be saved elsewhere: {}", also.cause),
    })
}

impl Appender {
    /// Returns when the capture has stopped. It fails only if it cannot write even then.
    pub fn append_all(&self, backlog: &Backlog) -> Result<()> {
        let (mut live, mut number) = (None::<LivePiece>, 0);
        while let Some(batch) = backlog.take() {
            let mut is_synced = false;
            for segment in batch.segments() {
                let most = self.retention.segment(TIERS[0].grain);
                let Some(segment) = Segment::join(std::slice::from_ref(segment), most) else {
                    continue;
                };
                if let Some(full) = live.take_if(|live| !live.takes(&segment, self.retention)) {
                    self.finish(full, backlog)?;
                }
                let live = match &mut live {
                    Some(live) => live,
                    None => {
                        number += 1;
                        live.insert(LivePiece::new(&segment, number)?)
                    }
                };
                live.append(&segment)?;
                is_synced = persist(backlog, || live.write(&self.directory))?;
                self.health.count_written(segment.span().length());
                self.health.set_live(live.size());
            }
            if is_synced {
                backlog.clear();
            }
        }
        live.map_or(Ok(()), |last| self.finish(last, backlog))
    }

    fn finish(&self, mut piece: LivePiece, backlog: &Backlog) -> Result<()> {
        if let Some(name) = persist(backlog, || piece.finish(&self.directory))? {
            // Without a keeper the session is ending.
            let _ = self.keeper.send(Delivery::Piece(name, piece.size()));
        }
        self.health.set_live(Bytes(0));
        Ok(())
    }
}

/// Tries `step` until it succeeds or the capture has stopped.
fn persist<T>(backlog: &Backlog, mut step: impl FnMut() -> Result<T>) -> Result<T> {
    let mut has_warned = false;
    loop {
        let is_last_try = backlog.is_closed();
        match step() {
            Err(failure) if !is_last_try => {
                if !std::mem::replace(&mut has_warned, true) {
                    warn(failure.with_aftermath("recording on in memory, and trying again"));
                }
                std::thread::sleep(RETRY);
            }
            outcome => return outcome,
        }
    }
}
