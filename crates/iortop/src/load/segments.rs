//! Reads the segments of an archive in order of time, and each stretch of a source's time once.
//!
//! That cannot be left to `Profile::push`. Folding between two pushes can merge a fine segment with
//! its neighbour, and the coarse copy that comes next would then cover only half of the result.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::vec;

use iortop_formats::snapshot::Decompressor;
use iortop_profile::error::Result;
use iortop_profile::model::{Profile, Segment};
use iortop_profile::{Bytes, Detail, SourceId, Span};

use super::member::Member;
use super::progress::Progress;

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
    members: &'a [Member],
    /// By their start, and of those that start together the longest first.
    entries: vec::IntoIter<Entry>,
    /// What reading one may take.
    pub(super) budget: Bytes,
    zstd: Decompressor,
    /// Segments of one span that have been read, the next one last.
    ready: Vec<Arc<Segment>>,
    /// Of each source, the segment so far that reaches furthest.
    furthest: HashMap<SourceId, (Span, Detail)>,
    progress: Arc<Mutex<Progress>>,
}

impl<'a> Segments<'a> {
    pub(super) fn new(members: &'a [Member], entries: Vec<Entry>, budget: Bytes) -> Self {
        let (zstd, ready, furthest) = Default::default();
        let (entries, progress) = (entries.into_iter(), Arc::new(Progress::hidden().into()));
        Self { members, entries, budget, zstd, ready, furthest, progress }
    }

    pub(super) fn with_progress(self, progress: Progress) -> Self {
        Self { progress: Arc::new(progress.into()), ..self }
    }

    fn size_of(&self, entry: &Entry) -> u64 {
        self.members[entry.member].index.stored_size(entry.number).0
    }

    /// How much of the files is still to be read.
    pub fn stored_size(&self) -> Bytes {
        Bytes(self.entries.as_slice().iter().map(|entry| self.size_of(entry)).sum())
    }

    /// The time of what is still to be read.
    pub(super) fn span(&self) -> Option<Span> {
        let spans = self.entries.as_slice().iter().map(|entry| entry.span);
        spans.filter(|span| *span != Span::default()).reduce(Span::union)
    }

    /// Cuts the rest into at most `count` parts of like size. No segment reaches across a cut, so each
    /// part can be read without the others.
    pub(super) fn split(mut self, count: u64) -> Vec<Self> {
        let (share, mut size) = (self.stored_size().0 / count, 0);
        let mut reach = self.furthest.values().map(|(span, _)| span.end).max().unwrap_or_default();
        let mut parts = vec![Vec::new()];
        for entry in std::mem::take(&mut self.entries) {
            let is_clean = entry.span.start >= reach && entry.span.length().0 > 0;
            if is_clean && size > share * parts.len() as u64 && (parts.len() as u64) < count {
                parts.push(Vec::new());
            }
            (size, reach) = (size + self.size_of(&entry), reach.max(entry.span.end));
            parts.last_mut().expect("there is one from the start").push(entry);
        }
        self.entries = parts.remove(0).into_iter();
        let later = |entries| Self {
            progress: self.progress.clone(),
            ..Self::new(self.members, entries, self.budget)
        };
        let mut parts: Vec<_> = parts.into_iter().map(later).collect();
        parts.insert(0, self);
        parts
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
        if let Ok(mut progress) = self.progress.lock() {
            progress.advance(self.size_of(&entry));
        }
        self.members[entry.member].read(entry.number, &mut self.zstd, (held, self.budget))
    }
}
