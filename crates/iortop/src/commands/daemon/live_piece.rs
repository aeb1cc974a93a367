//! The piece that is being appended to. Any step may fail and be tried again.

use std::fs::File;
use std::time::{Duration, Instant};

use iortop_formats::snapshot::{SavedView, SnapshotWriter};
use iortop_profile::error::Result;
use iortop_profile::model::Segment;
use iortop_profile::{Bytes, SourceId};

use super::retention::{Retention, TIERS, on_disk, share_slot};
use crate::history::PieceName;
use crate::output::Directory;

/// With the second that a segment takes to fill, this keeps what a power cut can take under 5 s.
const SYNC_EVERY: Duration = Duration::from_millis(2500);

pub struct LivePiece {
    name: PieceName,
    source: SourceId,
    /// `None` once its end has been encoded.
    writer: Option<SnapshotWriter<Vec<u8>>>,
    file: Option<File>,
    /// The length of what is safely on disk.
    synced: u64,
    synced_at: Option<Instant>,
    /// All that follows. After a failed sync the kernel has dropped it, so it is written again.
    tail: Vec<u8>,
    /// How much of `tail` is written.
    written: usize,
    /// What its segments take in memory, as they will when it is folded.
    memory: u64,
}

impl LivePiece {
    /// An empty piece that `first` is to begin.
    pub fn new(first: &Segment, number: u64) -> Result<Self> {
        let source = first.source().id;
        let name = PieceName {
            span: first.span(),
            grain: TIERS[0].grain,
            source: source.into(),
            first: number,
            last: number,
            is_partial: true,
        };
        let writer = Some(SnapshotWriter::new(Vec::new(), &SavedView::new())?);
        let (file, synced_at, tail) = (None, None, Vec::new());
        Ok(Self { name, source, writer, file, synced: 0, synced_at, tail, written: 0, memory: 0 })
    }

    pub fn size(&self) -> Bytes {
        on_disk(self.synced + self.tail.len() as u64)
    }

    /// Whether `next` belongs in it too. A segment takes less on disk than in memory.
    pub fn takes(&self, next: &Segment, retention: Retention) -> bool {
        let (memory, slot) = (next.memory() as u64, retention.slot(&TIERS[0]));
        next.source().id == self.source
            && share_slot(self.name.span.start, next.span().start, slot)
            && self.size() + Bytes(memory / 2) <= retention.piece()
            && self.memory + memory <= retention.budget.piece().0 / 4 * 3
    }

    /// Adds it in memory.
    pub fn append(&mut self, segment: &Segment) -> Result<()> {
        if let Some(writer) = &mut self.writer {
            writer.append(segment)?;
            self.tail.append(writer.get_mut());
        }
        self.name.span.end = segment.span().end;
        self.memory += segment.memory() as u64;
        Ok(())
    }

    /// Writes what has been appended, and syncs it if that is due. Returns whether all is synced.
    pub fn write(&mut self, directory: &Directory) -> Result<bool> {
        let name = self.name.to_string();
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(directory.create(&name)?),
        };
        let offset = self.synced + self.written as u64;
        directory.write_at(&name, file, offset, &self.tail[self.written..])?;
        self.written = self.tail.len();
        if self.writer.is_some() && self.synced_at.is_some_and(|at| at.elapsed() < SYNC_EVERY) {
            return Ok(false);
        }
        let began = Instant::now();
        self.written = 0;
        directory.sync_file(&name, file)?;
        self.synced += std::mem::take(&mut self.tail).len() as u64;
        self.synced_at = Some(began);
        Ok(true)
    }

    /// Ends it and gives it its lasting name; `None` if somebody has deleted it.
    pub fn finish(&mut self, directory: &Directory) -> Result<Option<PieceName>> {
        if let Some(writer) = self.writer.take() {
            self.tail.extend(writer.finish()?);
        }
        self.write(directory)?;
        let whole = PieceName { is_partial: false, ..self.name };
        Ok(directory.rename(&self.name.to_string(), &whole.to_string())?.then_some(whole))
    }
}
