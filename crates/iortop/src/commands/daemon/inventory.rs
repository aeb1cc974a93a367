//! The files that the daemon keeps, and what is to be done with them next. It touches no disk.

use iortop_profile::{Bytes, Nanos, Timestamp};

use super::retention::{Retention, TIERS, Tier, share_slot};
use crate::history::{IncidentName, PieceName};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub name: PieceName,
    pub size: Bytes,
    /// The size of its summary, if it has one.
    pub summary: Option<Bytes>,
    /// It grows with the time that is recorded, so a step of the clock ages nothing.
    pub age: Nanos,
    /// It could not be read whole, so a folded copy would lose something.
    pub is_unreadable: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Chore {
    Delete(PieceName),
    DeleteIncident(IncidentName),
    /// Make one piece of this tier from these, which follow each other.
    Fold(Vec<Piece>, &'static Tier),
    /// Give it a summary of this grain.
    Summarise(Piece, Nanos),
}

/// A smaller piece is about as quickly read as its summary would be.
const WORTH_A_SUMMARY: Bytes = Bytes(512 << 10);

#[derive(Debug)]
pub struct Inventory {
    retention: Retention,
    /// The oldest first.
    pieces: Vec<Piece>,
    /// The oldest first.
    incidents: Vec<(IncidentName, Bytes)>,
}

fn total(sizes: impl Iterator<Item = Bytes>) -> Bytes {
    Bytes(sizes.map(|size| size.0).sum())
}

impl Inventory {
    /// Of the files that are found at `now`.
    pub fn new(
        retention: Retention,
        now: Timestamp,
        pieces: Vec<(PieceName, Bytes)>,
        mut incidents: Vec<(IncidentName, Bytes)>,
    ) -> Self {
        incidents.sort();
        let mut inventory = Self { retention, pieces: Vec::new(), incidents };
        for (name, size) in pieces {
            inventory.add(name, size, now.since(name.span.end));
        }
        inventory
    }

    pub fn add(&mut self, name: PieceName, size: Bytes, age: Nanos) {
        let place = |it: &Piece| (std::cmp::Reverse(it.age), it.name.span.start, it.name.first);
        let piece = Piece { name, size, summary: None, age, is_unreadable: false };
        let at = self.pieces.partition_point(|other| place(other) <= place(&piece));
        self.pieces.insert(at, piece);
    }

    /// Takes the piece that has just been recorded, by whose length all others get older.
    pub fn add_newest(&mut self, name: PieceName, size: Bytes) {
        self.pieces.iter_mut().for_each(|piece| piece.age += name.span.length());
        self.add(name, size, Nanos(0));
    }

    pub fn add_incident(&mut self, name: IncidentName, size: Bytes) {
        self.incidents.push((name, size));
    }

    pub fn remove(&mut self, name: PieceName) {
        self.pieces.retain(|piece| piece.name != name);
    }

    pub fn remove_incident(&mut self, name: IncidentName) {
        self.incidents.retain(|incident| incident.0 != name);
    }

    /// Returns whether there is such a piece.
    pub fn add_summary(&mut self, name: PieceName, size: Bytes) -> bool {
        let piece = self.pieces.iter_mut().find(|piece| piece.name == name);
        piece.map(|piece| piece.summary = Some(size)).is_some()
    }

    pub fn mark_unreadable(&mut self, name: PieceName) {
        self.pieces.iter_mut().for_each(|piece| piece.is_unreadable |= piece.name == name);
    }

    pub fn size(&self) -> Bytes {
        let size = |piece: &Piece| piece.size + piece.summary.unwrap_or_default();
        total(self.pieces.iter().map(size)) + self.size_of_incidents()
    }

    fn size_of_incidents(&self) -> Bytes {
        total(self.incidents.iter().map(|incident| incident.1))
    }

    /// A piece that a fold has replaced. Only a crash or a failure leaves one for long.
    pub fn superseded(&self) -> Option<PieceName> {
        let names = || self.pieces.iter().map(|piece| piece.name);
        let folded: Vec<_> = names().filter(|name| !name.is_partial).collect();
        names().find(|name| folded.iter().any(|other| other.supersedes(name)))
    }

    /// What must go, so that the limits hold with `incoming` bytes of an incident on top.
    pub fn next_deletion(&self, incoming: Bytes) -> Option<Chore> {
        if self.size_of_incidents() + incoming > self.retention.room_for_incidents() {
            // The first of a storm tells how it began.
            let names = || self.incidents.iter().map(|incident| incident.0);
            let least = names().find(|name| name.ordinal > 1).or(names().next());
            if let Some(name) = least {
                return Some(Chore::DeleteIncident(name));
            }
        }
        let oldest = self.pieces.first()?;
        (oldest.age >= self.retention.keep || self.size() + incoming > self.retention.room())
            .then_some(Chore::Delete(oldest.name))
    }

    pub fn next_fold(&self) -> Option<Chore> {
        if let Some(left) = self.pieces.iter().find(|it| it.name.is_partial && !it.is_unreadable) {
            return Some(Chore::Fold(vec![*left], &TIERS[0]));
        }
        let steps = || TIERS.iter().zip(&TIERS[1..]);
        let by_age = steps().find_map(|(from, to)| {
            let run = self.oldest_run(from, to);
            (run.last()?.age >= to.age).then_some(Chore::Fold(run, to))
        });
        // When room is short, detail goes before time does. It begins before anything must be deleted.
        let room = self.retention.room().0.saturating_sub(self.size_of_incidents().0);
        let is_short = self.size() + self.retention.piece() > self.retention.room();
        by_age.or_else(|| {
            let size = |tier| total(self.of_tier(tier).map(|piece| piece.size));
            let (from, to) = steps().max_by_key(|(from, _)| size(from))?;
            let is_large = size(from).0 > room / TIERS.len() as u64;
            (is_short && is_large).then(|| Chore::Fold(self.oldest_run(from, to), to))
        })
    }

    pub fn next_summary(&self) -> Option<Chore> {
        let lacks_one = |it: &&Piece| it.summary.is_none() && it.size >= WORTH_A_SUMMARY;
        let of_tier = |tier: &'static Tier| {
            Some(Chore::Summarise(*self.of_tier(tier).find(lacks_one)?, tier.summary))
        };
        TIERS.iter().find_map(of_tier)
    }

    fn of_tier(&self, tier: &'static Tier) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().filter(|it| it.name.grain == tier.grain && !it.is_unreadable)
    }

    /// The oldest pieces of the tier `from` that can become one of the tier `to`.
    fn oldest_run(&self, from: &'static Tier, to: &Tier) -> Vec<Piece> {
        let (mut run, mut size) = (Vec::<Piece>::new(), Bytes(0));
        for piece in self.of_tier(from) {
            if let Some(last) = run.last() {
                if piece.name.source != last.name.source {
                    continue;
                }
                let (start, slot) = (run[0].name.span.start, self.retention.slot(to));
                if !last.name.precedes(&piece.name)
                    || !share_slot(start, piece.name.span.start, slot)
                    || size + piece.size > self.retention.piece()
                {
                    break;
                }
            }
            size += piece.size;
            run.push(*piece);
        }
        run
    }
}
