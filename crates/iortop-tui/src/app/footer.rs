//! The last line, with the keys that matter here, and the messages above it.

use iortop_profile::Detail;
use iortop_profile::query::Filter;
use ratatui::style::Style;

use super::{App, Mode, Overlay, Tone};
use crate::canvas::{Canvas, Phrase};
use crate::keys::Action;
use crate::text;
use crate::theme::{BOLD, PLAIN};
use crate::view::View;

/// What compaction has given up in the window.
fn folded(detail: Detail) -> Option<String> {
    let what = match detail {
        Detail::Whole => return None,
        Detail::TimeFolded => "old seconds are merged",
        Detail::ThreadsFolded => "old seconds and ended threads are merged",
        Detail::ProcessesFolded => "old seconds and ended processes are merged",
        Detail::PathsFolded => "the coldest files are in [other]",
    };
    Some(format!("detail folded to fit --max-memory: {what}; totals are exact"))
}

impl App {
    /// The keys worth a hint here, each with how soon it gives way.
    fn hints(&self) -> Vec<(u8, Action, String)> {
        use Action as A;
        let arrangement = &self.arrangement;
        let mut hints = vec![(0, A::Help, "help")];
        if !self.trail.is_empty() {
            hints.push((1, A::Back, "back"));
        }
        hints.push((1, A::Edit, if self.is_on(View::Flame) { "search" } else { "filter" }));
        if !arrangement.filter.is_empty() {
            hints.push((3, A::Widen, "unfilter"));
        }
        match (arrangement.view, arrangement.table()) {
            _ if self.subject.is_some() => {
                hints.extend([(2, A::Open, "go on"), (4, A::Narrow, "focus")])
            }
            (view, Some(table)) => {
                hints.extend([(2, A::Open, "details"), (4, A::Sideways(1), "sort")]);
                hints.extend(table.tree.then_some((3, A::Unfold(true), "unfold")));
                hints.extend((view != View::Syscalls).then_some((
                    5,
                    A::Tree,
                    if table.tree { "flat" } else { "tree" },
                )));
                hints.extend([(6, A::Group, "group"), (7, A::Narrow, "focus")]);
            }
            (View::Flame, _) => {
                hints.extend((!self.search.is_empty()).then_some((2, A::Match(1), "next")));
                hints.extend([
                    (2, A::Open, "zoom"),
                    (3, A::Metric, "metric"),
                    (4, A::Order, "order"),
                    (7, A::Narrow, "focus"),
                ]);
            }
            (View::Latency, _) if arrangement.gaps => hints.push((2, A::Metric, "latency")),
            (View::Latency, _) => {
                hints.extend([(2, A::Open, "these calls"), (4, A::Metric, "gaps")])
            }
            (View::Calls, _) => hints.extend([(2, A::Open, "details"), (4, A::Group, "one list")]),
            _ => hints.push((2, A::Open, "rows behind it")),
        }
        let space = match self.mode {
            Mode::Live if self.frozen.is_some() => (1, A::Freeze, "thaw"),
            Mode::Live => (3, A::Freeze, "freeze"),
            Mode::Replay => (5, A::Freeze, if self.playing { "pause" } else { "play" }),
        };
        let (window, save) = (self.window_text(), if self.mode == Mode::Live { 3 } else { 9 });
        hints.extend([
            space,
            (6, A::Step(1), "step"),
            (2, A::Window, &window),
            (9, A::Baseline, "baseline"),
        ]);
        hints.extend([(save, A::Save, "save"), (8, A::Export, "export"), (0, A::Quit, "quit")]);
        hints.into_iter().map(|(rank, action, word)| (rank, action, format!(" {word}"))).collect()
    }

    pub(super) fn draw_footer(&self, canvas: &mut Canvas) {
        if let Some(Overlay::Prompt(prompt)) = &self.overlay {
            return prompt.draw(canvas);
        }
        let hint = |(rank, action, word): (u8, Action, String)| {
            Phrase::new(rank, action.label(), self.palette.key()).and(word, PLAIN).on_click(action)
        };
        let mut phrases: Vec<_> = self.hints().into_iter().map(hint).collect();
        phrases
            .extend(self.is_waiting().then(|| Phrase::new(0, "working…", self.palette.warning())));
        canvas.put_phrases(1, 0, 2, phrases);
    }

    /// What a reader of the figures has to know.
    fn caveats(&self) -> Vec<String> {
        let summary = self.shown.summary.iter();
        let of_profile = summary
            .flat_map(|summary| folded(summary.detail).into_iter().chain(summary.notes.clone()));
        self.notes.iter().cloned().chain(of_profile).collect()
    }

    /// Whoever opens a snapshot did not choose its filter, and would take a part for the whole.
    fn saved_filter_notice(&self) -> Option<String> {
        let terms = Filter::term_ranges(&self.saved_filter).len();
        let key = if terms == 1 { Action::Widen } else { Action::Reset }.label();
        (terms > 0 && self.arrangement.filter == self.saved_filter).then(|| {
            format!("the filter was saved with this file, and hides calls; {key} clears it")
        })
    }

    /// What was traced, and every caveat in full, for the help.
    pub(super) fn about(&self) -> Vec<String> {
        let scope = self.shown.summary.as_ref().map(|summary| format!("traced: {}", summary.scope));
        scope.into_iter().chain(self.caveats()).collect()
    }

    /// The lines between the view and the timeline.
    pub(super) fn messages(&self, width: usize) -> Vec<(String, Style)> {
        let mut caveats = self.caveats();
        if caveats.len() > 3 {
            let more = caveats.drain(2..).count();
            caveats.push(format!("and {more} more notes in the help"));
        }
        let mut lines: Vec<_> =
            caveats.into_iter().map(|line| (line, self.palette.faint())).collect();
        lines.extend(self.saved_filter_notice().map(|line| (line, self.palette.warning())));
        let prompt = match &self.overlay {
            Some(Overlay::Prompt(prompt)) => Some(prompt.message()),
            _ => None,
        };
        for (tone, message) in prompt.iter().chain(&self.status) {
            let style = match tone {
                Tone::Plain => PLAIN,
                Tone::Good => self.palette.good().patch(BOLD),
                Tone::Bad => self.palette.bad(),
            };
            lines.extend(
                text::wrap(message, width.saturating_sub(2))
                    .into_iter()
                    .map(|line| (line.to_owned(), style)),
            );
        }
        lines
    }
}
