//! Reads the segments of an archive in order of time, and each stretch of a source's time once.
//!
//! That cannot be left to `Profile::push`. Folding between two pushes can merge a fine segment with
//! its neighbour, and the coarse copy that comes next would then cover only half of the result.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::vec;

use iortop_formats::snapshot::Index;
use iortop_profile::error::Result;
use iortop_profile::model::{Profile, Segment};
use iortop_profile::{Bytes, Detail, SourceId, Span};
use tracing::info;

use super::archive::Archive;
use super::progress::Progress;
use super::{directory, label, refused};

pub(super) trait Stored: Read + Seek + Send {}

impl<T: Read + Seek + Send> Stored for T {}

/// One snapshot of an archive.
pub(super) struct Member {
    pub path: PathBuf,
    file: Box<dyn Stored>,
    pub index: Index,
    /// It was found in a directory, so the rest is read whatever is wrong with it.
    is_listed: bool,
    /// Why the first of its segments that could not be read could not.
    failure: Option<String>,
    /// The member that is its summary, once that has been opened.
    pub summary: Option<usize>,
}

impl Member {
    pub fn new(path: &Path, file: Box<dyn Stored>, index: Index, is_listed: bool) -> Self {
        Self { path: path.into(), file, index, is_listed, failure: None, summary: None }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let may_be_cut = self.is_listed && directory::is_partial(&self.path);
        let all = self.index.warnings(may_be_cut).into_iter().chain(self.failure.clone());
        all.map(|text| format!("{}: {text}", label(&self.path)))
    }
}

/// Where a segment is stored.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub span: Span,
    pub member: usize,
    pub number: usize,
}

impl Entry {
    /// By their starts, and of those that start together the longest first.
    pub fn sort(entries: &mut [Self]) {
        entries.sort_by_key(|entry| (entry.span.start, Reverse(entry.span.end)));
    }
}

pub struct Segments<'a> {
    archive: &'a mut Archive,
    entries: vec::IntoIter<Entry>,
    budget: Bytes,
    /// Segments of one span that have been read, the next one last.
    ready: Vec<Arc<Segment>>,
    /// Of each source, the segment so far that reaches furthest.
    furthest: HashMap<SourceId, (Span, Detail)>,
    progress: Progress,
}

impl<'a> Segments<'a> {
    pub(super) fn new(archive: &'a mut Archive, window: Option<Span>, budget: Bytes) -> Self {
        let is_wanted = |entry: &Entry| window.is_none_or(|window| window.touches(entry.span));
        let entries = Vec::from_iter(archive.entries.iter().copied().filter(is_wanted)).into_iter();
        let (ready, furthest) = Default::default();
        Self { archive, entries, budget, ready, furthest, progress: Progress::hidden() }
    }

    /// Reads summaries where there is far more than fits. Returns whether it has found any.
    pub fn prefer_summaries(&mut self) -> bool {
        let whole = self.stored_size();
        if whole.0 > self.budget.0 / 2 {
            self.entries = self.archive.summarise(self.entries.by_ref().collect()).into_iter();
        }
        self.stored_size() != whole
    }

    pub(super) fn with_progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// How much of the files is still to be read.
    pub fn stored_size(&self) -> Bytes {
        let size = |it: &Entry| self.archive.members[it.member].index.stored_size(it.number).0;
        Bytes(self.entries.as_slice().iter().map(size).sum())
    }

    /// All of them, folded to fit in the budget.
    pub fn into_profile(mut self) -> Result<Profile> {
        let (began, mut profile) = (Instant::now(), Profile::default());
        let stored = self.stored_size();
        while let Some(segment) = self.next(&profile)? {
            profile.push(segment);
            profile.fit(self.budget);
        }
        let (segments, memory) = (profile.segments().len(), Bytes(profile.memory() as u64));
        info!(took = ?began.elapsed(), %stored, segments, %memory, "read the segments");
        Ok(profile)
    }

    /// `held` is what already takes a part of the budget.
    pub fn next(&mut self, held: &Profile) -> Result<Option<Arc<Segment>>> {
        while self.ready.is_empty() {
            let Some(&Entry { span, .. }) = self.entries.as_slice().first() else {
                return Ok(None);
            };
            // Of two copies with one span, a profile keeps the better.
            let mut alike = Profile::default();
            while let Some(&entry) = self.entries.as_slice().first().filter(|it| it.span == span) {
                self.entries.next();
                alike.extend(self.read(entry, held)?.filter(|segment| !self.is_covered(segment)));
                if alike.segments().len() > 1 {
                    alike.fit(self.budget);
                }
            }
            self.ready.extend(alike.segments().iter().rev().cloned());
        }
        let segment = self.ready.pop();
        if let Some(segment) = &segment {
            let furthest = self.furthest.entry(segment.source().id).or_default();
            if segment.span().end > furthest.0.end {
                *furthest = (segment.span(), segment.detail());
            }
        }
        Ok(segment)
    }

    fn is_covered(&self, segment: &Segment) -> bool {
        let own = segment.span();
        self.furthest.get(&segment.source().id).is_some_and(|&(earlier, detail)| {
            match own.length().0 {
                // Only folding takes a segment without a length into another.
                0 => detail > Detail::Whole && own.start < earlier.end,
                _ => own.end <= earlier.end,
            }
        })
    }

    fn read(&mut self, entry: Entry, held: &Profile) -> Result<Option<Arc<Segment>>> {
        let Archive { members, zstd, .. } = &mut *self.archive;
        let Member { path, file, index, is_listed, failure, .. } = &mut members[entry.member];
        self.progress.advance(index.stored_size(entry.number).0);
        match index.read((file, zstd), entry.number, (held, self.budget)) {
            Ok(segment) => Ok(segment),
            Err(error) if *is_listed => {
                failure.get_or_insert_with(|| format!("{error}; that part is left out"));
                Ok(None)
            }
            Err(error) => Err(refused(path, &error)),
        }
    }
}
