//! Looks after the finished files: it folds, summarises and deletes pieces, and saves incidents.
//!
//! A fold puts its piece in place before the old ones go. A reader counts time that is there twice
//! once, so a crash at any moment leaves the totals as they were.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use iortop_profile::error::{Failure, Result};
use iortop_profile::{Bytes, Nanos, Timestamp};
use tracing::info;

use super::fold::{Fold, decode};
use super::health::Health;
use super::inventory::{Chore, Inventory, Piece};
use super::retention::{Retention, Tier, on_disk};
use crate::history::{INCIDENTS, IncidentName, PieceName, SUMMARIES};
use crate::message::{reason, say, shown, warn};
use crate::output::Directory;
use crate::session::{Inlet, Link, Sink, Task};

/// A daemon that was just killed holds its lock until its last write has ended.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);
/// How soon it tries again after a failure, for an incident and for the rest.
const RETRY_INCIDENT: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(60);

pub enum Delivery {
    Piece(PieceName, Bytes),
    /// The sender can tell from the bytes whether they still wait.
    Incident(IncidentName, Arc<Vec<u8>>),
}

pub struct Keeper {
    directory: Arc<Directory>,
    incidents: Directory,
    summaries: Directory,
    inventory: Inventory,
    retention: Retention,
    health: Arc<Health>,
    deliveries: Receiver<Delivery>,
    unsaved: VecDeque<(IncidentName, Arc<Vec<u8>>)>,
    /// A piece has been folded since the last look for those that it replaces.
    may_have_superseded: bool,
}

impl Sink for Keeper {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        let task = async move { link.write(move || self.run()).await? };
        (Box::new(|_| {}), Box::pin(task))
    }
}

/// The files of `directory` that `parse` knows. It deletes the drafts that a crash has left of such.
fn own_files<N>(directory: &Directory, parse: fn(&str) -> Option<N>) -> Result<Vec<(N, Bytes)>> {
    let mut own = Vec::new();
    for (name, length) in directory.files()? {
        own.extend(parse(&name).map(|name| (name, on_disk(length.0))));
        if Directory::draft_of(&name).and_then(parse).is_some() {
            directory.remove(&name)?;
        }
    }
    Ok(own)
}

impl Keeper {
    /// Takes the directory for this daemon alone.
    pub fn open(
        path: &Path,
        retention: Retention,
        health: Arc<Health>,
        deliveries: Receiver<Delivery>,
    ) -> Result<Self> {
        let (directory, began) = (Directory::open(path)?, Instant::now());
        while !directory.try_lock()? {
            if began.elapsed() > LOCK_PATIENCE {
                let cause = format!("another daemon is recording into {}", shown(path));
                return Err(Failure::new(cause, "stopping that one, or another --dir"));
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        let (incidents, summaries) = (directory.child(INCIDENTS)?, directory.child(SUMMARIES)?);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let mut inventory = Inventory::new(
            retention,
            Timestamp(now),
            own_files(&directory, PieceName::parse)?,
            own_files(&incidents, IncidentName::parse)?,
        );
        for (name, size) in own_files(&summaries, PieceName::parse)? {
            if !inventory.add_summary(name, size) {
                summaries.remove(&name.to_string())?;
            }
        }
        Ok(Self {
            directory: Arc::new(directory),
            incidents,
            summaries,
            inventory,
            retention,
            health,
            deliveries,
            unsaved: VecDeque::new(),
            may_have_superseded: true,
        })
    }

    pub fn directory(&self) -> Arc<Directory> {
        Arc::clone(&self.directory)
    }

    /// Works until nothing more can be delivered.
    fn run(mut self) -> Result<()> {
        let (mut pause, mut has_warned) = (Duration::ZERO, false);
        while self.receive(pause) {
            let outcome = self.work();
            pause = match &outcome {
                Ok(true) => Duration::ZERO,
                Ok(false) => Duration::MAX,
                Err(_) if self.unsaved.is_empty() => RETRY,
                Err(_) => RETRY_INCIDENT,
            };
            if let (Err(failure), false) = (&outcome, has_warned) {
                warn(failure.clone().with_aftermath("iortop will try again"));
            }
            has_warned = outcome.is_err();
        }
        self.tidy()
    }

    /// Takes what is delivered within `pause`, and all that waits. Returns whether more can come.
    pub fn receive(&mut self, mut pause: Duration) -> bool {
        loop {
            match self.deliveries.recv_timeout(std::mem::take(&mut pause)) {
                Ok(Delivery::Piece(name, size)) => self.inventory.add_newest(name, size),
                Ok(Delivery::Incident(name, bytes)) => self.unsaved.push_back((name, bytes)),
                Err(error) => return error == RecvTimeoutError::Timeout,
            }
        }
    }

    /// Does what is urgent, and at most one fold. Returns whether there may be more to do.
    pub fn work(&mut self) -> Result<bool> {
        self.tidy()?;
        let chore = self.inventory.next_fold().or_else(|| self.inventory.next_summary());
        let has_chore = chore.is_some();
        chore.map_or(Ok(()), |chore| self.perform(chore))?;
        Ok(has_chore)
    }

    /// Deletes what must go, and saves the incidents.
    fn tidy(&mut self) -> Result<()> {
        while let Some(name) =
            self.may_have_superseded.then(|| self.inventory.superseded()).flatten()
        {
            self.perform(Chore::Delete(name))?;
        }
        self.may_have_superseded = false;
        while let Some((name, bytes)) = self.unsaved.front().cloned() {
            let size = on_disk(bytes.len() as u64);
            self.make_room(size)?;
            self.incidents.publish(&name.to_string(), &bytes)?;
            self.inventory.add_incident(name, size);
            self.unsaved.pop_front();
            say(format_args!("saved {}", shown(&self.incidents.path().join(name.to_string()))));
        }
        self.make_room(Bytes(0))
    }

    fn make_room(&mut self, incoming: Bytes) -> Result<()> {
        while let Some(chore) = self.inventory.next_deletion(incoming) {
            self.perform(chore)?;
        }
        self.health.set_kept(self.inventory.size() + incoming);
        Ok(())
    }

    fn perform(&mut self, chore: Chore) -> Result<()> {
        match chore {
            Chore::Delete(name) => {
                self.summaries.remove(&name.to_string())?;
                self.directory.remove(&name.to_string())?;
                self.inventory.remove(name);
                info!("deleted {name}");
            }
            Chore::DeleteIncident(name) => {
                self.incidents.remove(&name.to_string())?;
                self.inventory.remove_incident(name);
                say(format_args!("deleted the incident {name} to stay within --max-disk"));
            }
            Chore::Fold(pieces, tier) => self.fold(&pieces, tier)?,
            Chore::Summarise(piece, grain) => self.summarise(piece, grain)?,
        }
        Ok(())
    }

    fn fold(&mut self, pieces: &[Piece], tier: &Tier) -> Result<()> {
        let began = Instant::now();
        let Some(fold) = self.read(pieces, tier.grain)? else { return Ok(()) };
        if let Some((span, bytes)) = fold.finish()? {
            let [oldest, newest] = [pieces[0], pieces[pieces.len() - 1]];
            let (grain, last) = (tier.grain, newest.name.last);
            let name = PieceName { span, grain, last, is_partial: false, ..oldest.name };
            self.directory.publish(&name.to_string(), &bytes)?;
            self.inventory.add(name, on_disk(bytes.len() as u64), newest.age);
            info!(pieces = pieces.len(), took = ?began.elapsed(), "folded into {name}");
        }
        self.may_have_superseded = true;
        pieces.iter().try_for_each(|piece| self.perform(Chore::Delete(piece.name)))?;
        self.may_have_superseded = false;
        Ok(())
    }

    fn summarise(&mut self, piece: Piece, grain: Nanos) -> Result<()> {
        let Some(fold) = self.read(&[piece], grain)? else { return Ok(()) };
        let bytes = fold.finish()?.unwrap_or_default().1;
        self.summaries.publish(&piece.name.to_string(), &bytes)?;
        self.inventory.add_summary(piece.name, on_disk(bytes.len() as u64));
        info!("summarised {}", piece.name);
        Ok(())
    }

    /// The segments of `pieces`, in steps of `grain`. `None` if one of them turns out to be of no use.
    fn read(&mut self, pieces: &[Piece], grain: Nanos) -> Result<Option<Fold>> {
        let mut fold = Fold::new(grain, self.retention)?;
        for &Piece { name, size, .. } in pieces {
            let bytes = self.directory.read(&name.to_string(), size);
            if bytes.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                return self.perform(Chore::Delete(name)).map(|()| None);
            }
            let bytes = bytes.map_err(|error| reason(&error));
            match bytes.and_then(|bytes| decode(name, &bytes, self.retention.budget.piece())) {
                Ok(profile) => profile.segments().iter().try_for_each(|it| fold.add(it.clone()))?,
                Err(why) => {
                    let path = shown(&self.directory.path().join(name.to_string()));
                    warn(format_args!("{path} stays as it is until it is deleted: {why}"));
                    self.inventory.mark_unreadable(name);
                    return Ok(None);
                }
            }
        }
        Ok(Some(fold))
    }
}
