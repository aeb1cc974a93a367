//! The two sinks that show a screen.

use std::path::PathBuf;

use iortop_profile::build;
use iortop_profile::model::Profile;
use iortop_tui::Mode;
use iortop_tui::app::Options;

use super::event_loop::Screen;
use super::recording::Recording;
use super::settings::Settings;
use crate::budget::Budget;
use crate::load::Loaded;
use crate::message::{say, shown};
use crate::session::{Inlet, Link, LiveProfile, Sink, Task};

/// The screen on a running capture.
pub struct Live(pub Settings, pub Budget);

impl Sink for Live {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        let Self(settings, budget) = *self;
        let (inlet, live) = LiveProfile::new(budget);
        let show = async move {
            let whereabouts = |log: &PathBuf| format!("the command's output is in {}", shown(log));
            let note = link.start().command_log.as_ref().map(whereabouts);
            let options = build!(Options {
                notes: note.iter().cloned().collect(),
                ..settings.options(Mode::Live)
            });
            let screen = Screen::new(Profile::default(), options, Some(live), settings.output)?;
            let outcome = screen.run(link).await;
            note.into_iter().for_each(say);
            outcome
        };
        (inlet, Box::pin(show))
    }
}

/// The screen on files.
pub struct Replay(pub Settings, pub Recording, pub Loaded);

impl Sink for Replay {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        let Self(settings, recording, loaded) = *self;
        let Loaded { profile, view: saved_view, warnings, window: span, caveats, .. } = loaded;
        let options = build!(Options {
            saved_view,
            span,
            // The screen would cover the warnings that have been printed, so it shows them too.
            notes: [warnings, caveats].concat(),
            stored: recording.stored,
            is_excerpt: recording.is_excerpt,
            incidents: recording.incidents.iter().map(|(moment, _)| *moment).collect(),
            ..settings.options(Mode::Replay)
        });
        let show = async {
            let screen = Screen::new(profile, options, None, settings.output)?;
            screen.with_files(recording)?.run(link).await
        };
        (Box::new(|_| {}), Box::pin(show))
    }
}
