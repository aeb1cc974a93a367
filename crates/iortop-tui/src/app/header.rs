//! The first lines: the totals, the verdict, and the tabs with the window and the filter.

use iortop_profile::words::Percent;
use iortop_profile::{Count, words};

use super::App;
use super::playback::Mode;
use crate::action::{Action, ViewId};
use crate::column::{Column, RowFigures};
use crate::data::{Summary, stopwatch, verdict_lines};
use crate::draw::{BOLD, Canvas, PLAIN, Phrase, REVERSED, text};
use crate::views::{calls, findings};

/// The ways to draw the tabs, from the widest.
#[derive(Clone, Copy)]
enum TabRoom {
    Wide,
    Tight,
    Abbreviated,
    Numbers,
}

impl App {
    fn state(&self) -> Phrase {
        let palette = self.appearance.palette;
        let (word, style) = match (self.playback.mode, &self.playback.ended) {
            _ if self.playback.frozen.is_some() => ("‖ frozen", palette.warning().patch(BOLD)),
            _ if self.playback.playing => ("► playing", palette.good().patch(BOLD)),
            (Mode::Live, Some(how)) => {
                return Phrase::new(0, format!("■ {how}"), palette.warning().patch(BOLD));
            }
            (Mode::Live, None) => ("● live", palette.good().patch(BOLD)),
            (Mode::Replay, _) => ("replay", palette.key()),
        };
        let whole = self.answers.summary.as_ref().and_then(|summary| summary.whole);
        let whole = self.playback.history.as_ref().and_then(|history| history.stored).or(whole);
        let length = whole.map(|whole| format!(" {}", stopwatch(whole.length())));
        Phrase::new(0, word, style).and(length.unwrap_or_default(), PLAIN).on_click(Action::Pause)
    }

    fn totals(&self, summary: &Summary) -> Vec<Phrase> {
        let (palette, faint) = (self.appearance.palette, self.appearance.palette.faint());
        let figures = RowFigures::new(&summary.totals.now, summary.totals.before.as_ref());
        let per = if summary.scale.rates { "/s" } else { "" };
        let value = |column: Column| column.value(figures, summary.scale);
        let text = |column: Column| column.text(figures, summary.scale);
        let some = |column: Column| column.is_nonzero(figures, summary.scale);
        let noun = if text(Column::CALLS) == "1" { "call" } else { "calls" };
        let mut phrases = Vec::new();
        if summary.is_waits_only {
            phrases.push(Phrase::new(0, "waits only", palette.key().patch(BOLD)));
        }
        if !summary.is_waits_only || value(Column::CALLS).is_some() {
            let calls = Phrase::new(1, text(Column::CALLS), BOLD);
            phrases.push(calls.and(format!(" {noun}{per}"), faint));
        }
        for (word, moved, disk) in [
            ("read ", Column::READ, Column::DISK_READ),
            ("write ", Column::WRITE, Column::DISK_WRITE),
        ] {
            if value(moved).is_some() {
                phrases.push(Phrase::new(2, word, faint).and(text(moved), BOLD).and(per, faint));
            }
            if some(disk) && value(moved).is_none() {
                let phrase = Phrase::new(2, format!("disk {word}"), faint).and(text(disk), BOLD);
                phrases.push(phrase.and(per, faint));
            } else if some(disk) {
                let phrase = Phrase::new(6, "(disk ", faint).and(text(disk), PLAIN);
                phrases.push(phrase.and(format!("{per})"), faint));
            }
        }
        if value(Column::ERRORS).is_some() {
            let (rank, style) = if some(Column::ERRORS) { (1, palette.bad()) } else { (5, PLAIN) };
            let count = text(Column::ERRORS);
            let word = words::plural(count.parse().unwrap_or(0), "error");
            phrases.push(Phrase::new(rank, count, style).and(format!(" {word}{per}"), faint));
        }
        phrases.push(match summary.lost {
            0 => Phrase::new(3, "lost ", faint).and("0", PLAIN),
            lost => Phrase::new(0, format!("lost {}", Count(lost)), palette.bad()),
        });
        for (what, share) in summary.losses.shares().filter(|(_, share)| *share > 0.0) {
            let text = format!("no {what} {}", Percent(share));
            phrases.push(Phrase::new(0, text, palette.warning()).on_click(Action::Help));
        }
        if summary.in_flight > 0 {
            let phrase = Phrase::new(0, format!("{} in flight", summary.in_flight), palette.bad());
            phrases.push(phrase.on_click(Action::Show(calls::ID)));
        }
        phrases
    }

    pub(super) fn draw_header(&self, canvas: &mut Canvas) {
        let summary = self.answers.summary.as_ref();
        let mut phrases = vec![Phrase::new(3, "iortop", BOLD)];
        let host = summary.and_then(|summary| summary.host.as_ref());
        phrases.extend(host.map(|host| Phrase::new(4, text::cut_end(host, 24), PLAIN)));
        phrases.push(self.state());
        phrases.extend(summary.map(|summary| self.totals(summary)).unwrap_or_default());
        canvas.put_phrases(1, 0, if canvas.width() < 130 { 2 } else { 3 }, phrases);
    }

    /// Returns how many lines it took. An import has no verdict, and gets none.
    pub(super) fn draw_verdict(&self, canvas: &mut Canvas) -> usize {
        let is_timed = self.answers.summary.as_ref().is_none_or(|summary| summary.whole.is_some());
        let lines = if is_timed || self.playback.mode == Mode::Live {
            verdict_lines(self.appearance.size)
        } else {
            0
        };
        if let Some(verdict) = &self.answers.diagnosis.verdict {
            let style =
                if verdict.is_waiting { canvas.palette.warning().patch(BOLD) } else { PLAIN };
            let wrapped = text::wrap(&verdict.sentence, canvas.width().saturating_sub(2));
            for y in 0..lines.min(wrapped.len()) {
                let line =
                    if y + 1 == lines { wrapped[y..].join(" ") } else { wrapped[y].to_owned() };
                let end = canvas.put_cut(1, y, &line, style);
                canvas.on_click(1, end, y, Action::Show(findings::ID));
            }
        }
        lines
    }

    /// Returns how many lines it took: the window and the filter get their own if they do not fit
    /// beside the tabs.
    pub(super) fn draw_tabs(&self, canvas: &mut Canvas) -> usize {
        let (palette, width) = (self.appearance.palette, canvas.width());
        let tab = |number: usize, view: ViewId, room: TabRoom| {
            let current = view == self.navigation.tab();
            let title = match (room, view.title()) {
                (TabRoom::Numbers, _) if !current => String::new(),
                (TabRoom::Abbreviated, title) if !current && title.len() > 8 => {
                    format!(" {title:.4}.")
                }
                (_, title) => format!(" {title}"),
            };
            let gap = if matches!(room, TabRoom::Wide | TabRoom::Numbers) { " " } else { "" };
            let found = Some(self.answers.diagnosis.findings.len())
                .filter(|count| view == findings::ID && *count > 0);
            let count = found.map(|count| format!(" ({count})")).unwrap_or_default();
            let phrase = match current {
                true => Phrase::new(0, format!(" {number}{title}{count} "), BOLD.patch(REVERSED)),
                false => Phrase::new(1, format!(" {number}"), palette.key())
                    .and(title, PLAIN)
                    .and(count + gap, palette.warning()),
            };
            phrase.on_click(Action::Show(view))
        };
        let numbered = || (1..).zip(self.navigation.tabs());
        let tabs = |room| Vec::from_iter(numbered().map(|(at, view)| tab(at, view.id(), room)));
        let sum = |phrases: &[Phrase], gap| {
            phrases.iter().map(|phrase| phrase.width() + gap).sum::<usize>()
        };
        let titled = [TabRoom::Wide, TabRoom::Tight, TabRoom::Abbreviated];
        let room = titled.into_iter().find(|room| sum(&tabs(*room), 0) <= width);
        let end = canvas.put_phrases(0, 0, 0, tabs(room.unwrap_or(TabRoom::Numbers)));

        let window = self.playback.window_text(&self.appearance.zone);
        let mut chosen = vec![Phrase::new(0, window, PLAIN).on_click(Action::Window)];
        if let Some(baseline) = self.playback.baseline {
            let end = self.playback.time_text(baseline.end, &self.appearance.zone);
            let text = format!("baseline {} to {end}", baseline.length());
            chosen.push(Phrase::new(1, text, palette.warning()).on_click(Action::Baseline));
        }
        let filter = &self.navigation.filter;
        if filter.is_empty() && self.playback.baseline.is_none() && end + sum(&chosen, 2) > width {
            // The footer names the window instead.
            return 1;
        }
        if !filter.is_empty() {
            let filter =
                text::cut_middle(&filter.to_string(), width.saturating_sub(sum(&chosen, 3) + 11));
            let phrase = Phrase::new(0, "filter: ", palette.faint()).and(filter, palette.key());
            chosen.push(phrase.on_click(Action::Find));
        }
        let needed = sum(&chosen, 3);
        let (x, y) = if end + needed <= width + 1 { (width + 2 - needed, 0) } else { (1, 1) };
        canvas.put_phrases(x, y, 3, chosen);
        y + 1
    }
}
