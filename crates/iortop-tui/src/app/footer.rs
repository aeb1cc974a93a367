//! The last line, with the keys that matter here, and the messages above it.

use ratatui::style::Style;

use super::history::History;
use super::playback::Mode;
use super::prompt::Prompt;
use super::{App, Overlay, Tone, keymap};
use crate::action::Action;
use crate::draw::{BOLD, Canvas, PLAIN, Phrase, text};

impl App {
    /// `window` is the word for the key that chooses the window.
    fn hints<'a>(&self, window: &'a str) -> Vec<(u8, Action, &'a str)> {
        let (navigation, playback) = (&self.navigation, &self.playback);
        let mut hints = vec![(0, Action::Help, "help")];
        hints.extend(navigation.can_go_back().then_some((1, Action::Back, "back")));
        hints.push((1, Action::Find, "filter"));
        if !navigation.filter.is_empty() {
            hints.push((3, Action::RemoveTerm, "unfilter"));
        }
        for hint in navigation.view().hints() {
            // A view that gives one of those keys another meaning replaces its hint.
            match hints.iter_mut().find(|(_, action, _)| *action == hint.1) {
                Some(usual) => *usual = hint,
                None => hints.push(hint),
            }
        }
        let (pause, pause_rank, save_rank) = match playback.mode {
            Mode::Live if playback.frozen.is_some() => ("thaw", 1, 3),
            Mode::Live => ("freeze", 3, 3),
            Mode::Replay => (if playback.playing { "pause" } else { "play" }, 5, 9),
        };
        if playback.history.as_ref().is_some_and(History::is_long) {
            hints.extend([(3, Action::TypeTime, "time"), (4, Action::Worst, "worst")]);
        }
        if !playback.incidents().is_empty() {
            hints.push((1, Action::NextIncident(1), "incident"));
        }
        hints.extend([
            (pause_rank, Action::Pause, pause),
            (6, Action::Step(1), "step"),
            (2, Action::Window, window),
            (9, Action::Baseline, "baseline"),
            (save_rank, Action::Save, "save"),
            (8, Action::Export, "export"),
            (0, Action::Quit, "quit"),
        ]);
        hints
    }

    pub(super) fn draw_footer(&self, canvas: &mut Canvas) {
        if let Some(Overlay::Prompt(prompt)) = &self.overlay {
            return prompt.draw(canvas);
        }
        let (palette, window) = (canvas.palette, self.playback.window_text(&self.appearance.zone));
        let phrase = |(rank, action, word)| {
            let key = Phrase::new(rank, keymap::label_of(action), palette.key());
            key.and(format!(" {word}"), PLAIN).on_click(action)
        };
        let mut phrases: Vec<_> = self.hints(&window).into_iter().map(phrase).collect();
        let busy =
            self.playback.awaited.map(|_| "loading…").or(self.is_waiting().then_some("working…"));
        phrases.extend(busy.map(|word| Phrase::new(0, word, palette.warning())));
        canvas.put_phrases(1, 0, 2, phrases);
    }

    /// What a reader of the figures has to know.
    fn all_notes(&self) -> Vec<String> {
        let of_profile = self.answers.summary.iter().flat_map(|summary| &summary.notes);
        self.notes.iter().chain(of_profile).cloned().collect()
    }

    /// Whoever opens a snapshot did not choose its filter, and would take a part for the whole.
    fn saved_filter_notice(&self) -> Option<String> {
        let terms = self.saved_filter.len();
        let key = keymap::label_of(if terms == 1 { Action::RemoveTerm } else { Action::Reset });
        (terms > 0 && self.navigation.filter == self.saved_filter).then(|| {
            format!("the filter was saved with this file, and hides calls; {key} clears it")
        })
    }

    /// What was traced, and every note in full, for the help.
    pub(super) fn about(&self) -> Vec<String> {
        let scope =
            self.answers.summary.as_ref().map(|summary| format!("traced: {}", summary.scope));
        scope.into_iter().chain(self.all_notes()).collect()
    }

    /// The lines between the view and the timeline.
    pub(super) fn messages(&self, width: usize) -> Vec<(String, Style)> {
        let (mut notes, palette) = (self.all_notes(), self.appearance.palette);
        if notes.len() > 3 {
            let more = notes.drain(2..).count();
            notes.push(format!("and {more} more notes in the help"));
        }
        let mut lines: Vec<_> = notes.into_iter().map(|line| (line, palette.faint())).collect();
        lines.extend(self.saved_filter_notice().map(|line| (line, palette.warning())));
        let prompt = match &self.overlay {
            Some(Overlay::Prompt(Prompt { mistake: Some(mistake), .. })) => {
                Some((Tone::Bad, &*mistake.message))
            }
            Some(Overlay::Prompt(prompt)) => Some((Tone::Plain, prompt.label_and_help().1)),
            _ => None,
        };
        let status = self.status.as_ref().map(|(tone, message)| (*tone, &**message));
        for (tone, message) in prompt.into_iter().chain(status) {
            let style = match tone {
                Tone::Plain => PLAIN,
                Tone::Good => palette.good().patch(BOLD),
                Tone::Bad => palette.bad(),
            };
            let wrapped = text::wrap(message, width.saturating_sub(2));
            lines.extend(wrapped.into_iter().map(|line| (line.to_owned(), style)));
        }
        lines
    }
}
