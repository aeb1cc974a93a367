//! Files and directories that are open, so that any stretch of their time can be read.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::Instant;

use iortop_formats::snapshot::{Decompressor, Index, SavedView, SnapshotWriter};
use iortop_profile::error::{Failure, FailureKind, Result};
use iortop_profile::{Bytes, Span};
use jiff::tz::TimeZone;
use tempfile::SpooledTempFile;
use tracing::info;

use super::member::Member;
use super::progress::{Counted, Progress};
use super::segments::{Entry, Segments};
use super::{Loaded, coverage, directory, label, refused, summaries, unreadable};
use crate::budget::raise_open_file_limit;
use crate::message::{reason, warn};

/// A copy stays in memory up to this size, and then moves to a file without a name.
const COPY_IN_MEMORY: usize = 8 << 20;

pub struct Archive {
    pub(super) members: Vec<Member>,
    /// Every segment, by its start, and of those that start together the longest first.
    entries: Vec<Entry>,
    view: SavedView,
    /// What was wrong with the files as they were opened.
    warnings: Vec<String>,
    /// The warnings that have been printed.
    printed: Vec<String>,
}

impl Archive {
    /// Finds the time of every segment. What has no span frames is read through for that, into a
    /// temporary copy that has them.
    pub fn open(paths: &[PathBuf], budget: Bytes) -> Result<Self> {
        Self::open_with(paths, budget, Progress::new(None))
    }

    /// The same while the screen has the terminal.
    pub fn open_quietly(paths: &[PathBuf], budget: Bytes) -> Result<Self> {
        Self::open_with(paths, budget, Progress::hidden())
    }

    fn open_with(paths: &[PathBuf], budget: Bytes, progress: Progress) -> Result<Self> {
        super::require_one_stdin(paths)?;
        paths.iter().try_for_each(|path| super::size(path).map(drop))?;
        raise_open_file_limit();

        let began = Instant::now();
        let archive = Self {
            members: Vec::new(),
            entries: Vec::new(),
            view: SavedView::new(),
            warnings: Vec::new(),
            printed: Vec::new(),
        };
        let mut opener =
            Opener { archive, copy: None, zstd: Decompressor::default(), budget, progress };
        for path in paths {
            match super::is_directory(path) {
                true => opener.add_directory(path)?,
                false => opener.add(path, super::open(path)?, false)?,
            }
        }
        let archive = opener.finish()?;
        let (files, segments) = (archive.members.len(), archive.entries.len());
        info!(took = ?began.elapsed(), files, segments, "found the time of each segment");
        Ok(archive)
    }

    /// From its first moment to its last; `None` when nothing in it has a time.
    pub fn span(&self) -> Option<Span> {
        self.spans().reduce(Span::union)
    }

    /// Whether a part of it has no times.
    pub fn has_imports(&self) -> bool {
        self.spans().count() < self.entries.len()
    }

    fn spans(&self) -> impl Iterator<Item = Span> {
        self.entries.iter().map(|entry| entry.span).filter(|span| *span != Span::default())
    }

    /// `span` with some segments on each side: one, or as many as take `size` on disk.
    pub fn around(&self, span: Span, size: Bytes) -> Span {
        /// Enough to fill the screen's timeline.
        const MOST: usize = 150;
        let timed = || self.entries.iter().filter(|entry| entry.span != Span::default());
        let widen = |span: Span, side: &mut dyn Iterator<Item = &Entry>| {
            let mut taken = 0;
            let fitting = side.take(MOST).take_while(|entry| {
                let has_room = taken < size.0.max(1);
                taken += self.members[entry.member].index.stored_size(entry.number).0;
                has_room
            });
            fitting.map(|entry| entry.span).fold(span, Span::union)
        };
        let earlier = widen(span, &mut timed().rev().filter(|entry| entry.span.end <= span.start));
        widen(earlier, &mut timed().filter(|entry| entry.span.start >= span.end))
    }

    pub(super) fn entries_of(&self, member: usize) -> impl Iterator<Item = Entry> {
        let spans = self.members[member].index.spans().enumerate();
        spans.map(move |(number, span)| Entry { span, member, number })
    }

    /// The view that the first file with one was saved in.
    pub fn view(&self) -> &SavedView {
        &self.view
    }

    /// Reads what `window` touches, folding detail away where it would not fit in `budget`, and
    /// prints the warnings.
    pub fn load(&mut self, window: Option<Span>, budget: Bytes) -> Result<Loaded> {
        let (segments, is_summary) = self.segments_or_summaries(window, budget);
        let progress = Progress::new(Some(segments.stored_size().0));
        let profile = segments.with_progress(progress).into_profile()?;
        let (view, warnings, mut caveats) = (self.view.clone(), self.warn(), self.caveats(window));
        caveats.extend(is_summary.then(|| summaries::CAVEAT.into()));
        Ok(Loaded { profile, view, warnings, before: None, window, caveats })
    }

    /// The segments that `window` touches. `budget` is for reading one.
    pub fn segments(&self, window: Option<Span>, budget: Bytes) -> Segments<'_> {
        Segments::new(&self.members, self.entries_in(window), budget)
    }

    pub(super) fn entries_in(&self, window: Option<Span>) -> Vec<Entry> {
        let is_wanted = |entry: &Entry| window.is_none_or(|window| window.touches(entry.span));
        self.entries.iter().copied().filter(is_wanted).collect()
    }

    /// All that has been found wrong with the files so far.
    pub fn warnings(&self) -> Vec<String> {
        let later = self.members.iter().flat_map(Member::warnings);
        self.warnings.iter().cloned().chain(later).collect()
    }

    /// Prints those of the warnings that are new, and gives them all.
    pub fn warn(&mut self) -> Vec<String> {
        let warnings = self.warnings();
        warnings.iter().filter(|text| !self.printed.contains(text)).for_each(warn);
        self.printed.clone_from(&warnings);
        warnings
    }

    /// Where its segments cover less than `window`, or more.
    pub fn caveats(&self, window: Option<Span>) -> Vec<String> {
        let Some(window) = window.or_else(|| self.span()) else { return Vec::new() };
        coverage::caveats(self.spans(), window, &TimeZone::system())
    }
}

struct Opener {
    archive: Archive,
    /// The segments of all the files that cannot be read in place.
    copy: Option<SnapshotWriter<SpooledTempFile>>,
    zstd: Decompressor,
    budget: Bytes,
    progress: Progress,
}

impl Opener {
    /// A file that cannot be read is only a warning, unless that is so of all.
    fn add_directory(&mut self, path: &Path) -> Result<()> {
        let files = directory::open_all(path)?;
        let (count, mut failures) = (files.len(), Vec::new());
        for (path, file) in files {
            let file = file.map_err(|error| unreadable(&path, &error));
            match file.and_then(|file| self.add(&path, file, true)) {
                Err(failure) if failure.kind == FailureKind::Destination => return Err(failure),
                outcome => failures.extend(outcome.err()),
            }
        }
        if failures.len() == count {
            return Err(failures.into_iter().next().unwrap_or_else(|| {
                let cause = format!("cannot read {}: it holds no snapshot", label(path));
                Failure::new(cause, "the --dir of `iortop daemon`, or one with *.ior.zst files")
            }));
        }
        self.archive.warnings.extend(failures.into_iter().map(|failure| failure.cause));
        Ok(())
    }

    fn add(&mut self, path: &Path, mut file: File, is_listed: bool) -> Result<()> {
        if path != "-" && file.metadata().is_ok_and(|about| about.is_file()) {
            let index = Index::of(&file, &mut self.zstd);
            let may_be_cut = is_listed && directory::is_partial(path);
            // What is wrong with a file that has no segment is for the other reader to say.
            match index.map_err(|error| refused(path, &error))? {
                Some(index) if may_be_cut || index.spans().len() > 0 => {
                    self.keep_view(index.view());
                    let member = Member::new(path, Box::new(file), index, is_listed);
                    self.archive.members.push(member);
                    return Ok(());
                }
                _ => file.rewind().map_err(|error| unreadable(path, &error))?,
            }
        }
        let copy = match &mut self.copy {
            Some(copy) => copy,
            None => {
                let copy = SpooledTempFile::new(COPY_IN_MEMORY);
                self.copy.insert(SnapshotWriter::new(copy, &SavedView::new()).map_err(no_copy)?)
            }
        };
        let (input, mut copied) = (Counted { file, progress: &mut self.progress }, Ok(()));
        let extras = iortop_formats::input::read_each(input, self.budget, |segment| {
            if copied.is_ok() {
                copied = copy.append(segment);
            }
        });
        copied.map_err(no_copy)?;
        let extras = extras.map_err(|error| refused(path, &error))?;
        self.keep_view(&extras.view);
        let named = extras.warnings.iter().map(|text| format!("{}: {text}", label(path)));
        self.archive.warnings.extend(named);
        Ok(())
    }

    fn keep_view(&mut self, view: &SavedView) {
        if self.archive.view.is_empty() {
            self.archive.view.clone_from(view);
        }
    }

    fn finish(self) -> Result<Archive> {
        let Self { mut archive, copy, mut zstd, .. } = self;
        if let Some(copy) = copy {
            let (mut copy, name) = (copy.finish().map_err(no_copy)?, Path::new("a temporary copy"));
            let index = Index::of(&mut copy, &mut zstd);
            let index = index.map_err(|error| refused(name, &error))?;
            let index = index.ok_or_else(|| no_copy(io::ErrorKind::InvalidData.into()))?;
            archive.members.push(Member::new(name, Box::new(copy), index, false));
        }
        archive.entries =
            (0..archive.members.len()).flat_map(|it| archive.entries_of(it)).collect();
        Entry::sort(&mut archive.entries);
        Ok(archive)
    }
}

fn no_copy(error: io::Error) -> Failure {
    Failure::destination(
        format!("cannot make a temporary copy of what is read: {}", reason(&error)),
        "TMPDIR=DIR, with a directory that has room",
    )
}
