//! Reads a daemon's summaries in the place of its files, where those could not stay unfolded anyway.
//! They have the same totals, and spare a week of reading and folding.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use iortop_formats::snapshot::{Decompressor, Index};
use iortop_profile::{Bytes, Span};

use super::archive::Archive;
use super::member::Member;
use super::segments::{Entry, Segments};
use crate::history::SUMMARIES;

pub const CAVEAT: &str = "this much time is read from the daemon's summaries, which have the same \
    totals in fewer steps and names; a shorter --from and --to shows more";

impl Archive {
    /// As [`Self::segments`], but of summaries where there is far more than fits. It also says
    /// whether it has found any.
    pub fn segments_or_summaries(
        &mut self,
        window: Option<Span>,
        budget: Bytes,
    ) -> (Segments<'_>, bool) {
        let (mut entries, whole) =
            (self.entries_in(window), self.segments(window, budget).stored_size());
        if whole.0 > budget.0 / 2 {
            entries = self.summarise(entries);
        }
        let segments = Segments::new(&self.members, entries, budget);
        let is_summary = segments.stored_size() != whole;
        (segments, is_summary)
    }

    /// `entries`, but for each file that they have all of, those of its summary if it has one.
    fn summarise(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let mut wanted = HashMap::<usize, (usize, Span)>::new();
        for entry in &entries {
            let (count, span) = wanted.entry(entry.member).or_insert((0, entry.span));
            (*count, *span) = (*count + 1, span.union(entry.span));
        }
        let mut replaced = HashMap::new();
        for (&member, &(count, span)) in &wanted {
            // A summary's steps need not line up with those of another copy of its time.
            let is_alone =
                wanted.iter().all(|(&it, other)| it == member || span.overlap(other.1).0 == 0);
            if is_alone && count == self.members[member].index.spans().len() {
                replaced.extend(self.summary_of(member, span).map(|summary| (member, summary)));
            }
        }
        entries.retain(|entry| !replaced.contains_key(&entry.member));
        entries.extend(replaced.into_values().flat_map(|member| self.entries_of(member)));
        Entry::sort(&mut entries);
        entries
    }

    /// The member that is the summary of `member`, which covers `span`.
    fn summary_of(&mut self, member: usize, span: Span) -> Option<usize> {
        if self.members[member].summary.is_none() {
            let path = &self.members[member].path;
            let path = path.with_file_name(Path::new(SUMMARIES).join(path.file_name()?));
            let file = File::open(Some(&path).filter(|path| path.is_file())?).ok()?;
            let index = Index::of(&file, &mut Decompressor::default()).ok()??;
            let is_whole = index.warnings(false).is_empty();
            if !is_whole || index.spans().reduce(Span::union) != Some(span) {
                return None;
            }
            self.members[member].summary = Some(self.members.len());
            self.members.push(Member::new(&path, Box::new(file), index, true));
        }
        self.members[member].summary
    }
}
