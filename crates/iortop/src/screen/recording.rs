//! The files behind a replay, from which the screen loads the detail of where it goes.

use std::path::{Path, PathBuf};
use std::{io, slice, thread};

use iortop_profile::error::{Failure, Result};
use iortop_profile::model::Profile;
use iortop_profile::{Bytes, Span, Timestamp};
use iortop_tui::effect::Load;
use tokio::sync::mpsc;

use crate::budget::Budget;
use crate::history::incidents;
use crate::load::{self, Archive, Loaded};

/// About how many times as much memory segments take as they do disk.
const EXPANSION: u64 = 16;

pub struct Recording {
    paths: Vec<PathBuf>,
    /// Plain files are opened so only when the first detail is asked for.
    archive: Option<Archive>,
    budget: Budget,
    /// All of its time; `None` if it cannot be read again.
    pub(super) stored: Option<Span>,
    /// Only a window of it has been loaded.
    pub(super) is_excerpt: bool,
    pub(super) incidents: Vec<(Timestamp, PathBuf)>,
}

/// What was read, and what was newly found wrong with the files.
pub type Outcome = Result<(Profile, Vec<String>)>;

impl Recording {
    /// Loads what the screen opens on. `choose` picks that from all the time that there is.
    pub fn open(
        paths: &[PathBuf],
        choose: Option<impl FnOnce(Option<Span>) -> Result<Option<Span>>>,
        budget: Budget,
    ) -> Result<(Self, Loaded)> {
        let mut incidents = Vec::from_iter(paths.iter().flat_map(|path| incidents(path)));
        incidents.sort();
        incidents.dedup_by_key(|(moment, _)| *moment);
        let mut recording = Self {
            paths: paths.to_vec(),
            archive: None,
            budget,
            stored: None,
            is_excerpt: false,
            incidents,
        };
        if choose.is_none() && !load::has_directory(paths) {
            let loaded = Loaded::read(paths, budget.screen())?;
            let stays = |path: &PathBuf| path != Path::new("-") && path.is_file();
            recording.stored = loaded.profile.span().filter(|_| paths.iter().all(stays));
            return Ok((recording, loaded));
        }
        let archive = recording.archive.insert(Archive::open(paths, budget.screen())?);
        recording.stored = archive.span();
        let window = choose.map(|choose| choose(archive.span())).transpose()?.flatten();
        // A small recording is loaded whole, so that the timeline shows what is around the window.
        let size = archive.segments(None, budget.screen()).stored_size();
        let part = window.filter(|_| size.0 > budget.screen().0 / EXPANSION / 4);
        let mut loaded = archive.load(part, budget.screen())?;
        recording.is_excerpt = part.is_some();
        // The screen's notes stay when its window moves, and that shows by itself what it covers.
        (loaded.window, loaded.caveats) = (window, archive.caveats(None));
        Ok((recording, loaded))
    }

    /// Answers loads on a thread, which nothing waits for when the screen closes.
    pub(super) fn serve(
        mut self,
        answers: mpsc::UnboundedSender<(Load, Outcome)>,
    ) -> io::Result<std::sync::mpsc::Sender<Load>> {
        let (sender, loads) = std::sync::mpsc::channel();
        let work =
            move || loads.iter().try_for_each(|load| answers.send((load, self.load(load))).ok());
        thread::Builder::new().name("iortop-loader".into()).spawn(work).map(|_| sender)
    }

    fn load(&mut self, load: Load) -> Outcome {
        let (whole, excerpt) = (self.budget.screen(), self.budget.excerpt());
        if let Load::Incident(number) = load {
            let path = slice::from_ref(&self.incidents[number].1);
            return read(&mut Archive::open_quietly(path, excerpt)?, None, excerpt, &[]);
        }
        let archive = match &mut self.archive {
            Some(archive) => archive,
            None => self.archive.insert(Archive::open_quietly(&self.paths, excerpt)?),
        };
        let known = archive.warnings();
        match load {
            Load::Whole => read(archive, None, whole, &known),
            Load::Around(span) => {
                let window = archive.around(span, Bytes(excerpt.0 / EXPANSION / 4));
                read(archive, Some(window), excerpt, &known)
            }
            _ => Err(Failure::without_remedy("the screen asked for an unknown part of its files")),
        }
    }
}

fn read(archive: &mut Archive, window: Option<Span>, budget: Bytes, known: &[String]) -> Outcome {
    let profile = match window {
        None => archive.segments_or_summaries(None, budget).0.into_profile()?,
        _ => archive.segments(window, budget).into_profile()?,
    };
    Ok((profile, archive.warnings().into_iter().filter(|it| !known.contains(it)).collect()))
}
