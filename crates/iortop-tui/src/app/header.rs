//! The first two lines: the totals, and the tabs with what is in force.

use iortop_profile::words::Percent;
use iortop_profile::{Count, Nanos};

use super::{App, Mode};
use crate::canvas::{Canvas, Phrase};
use crate::clock::{Window, stopwatch, time_of_day};
use crate::columns::{Column, Facts};
use crate::intervals::Summary;
use crate::keys::Action;
use crate::text;
use crate::theme::{BOLD, PLAIN, REVERSED};
use crate::view::View;

impl App {
    fn state(&self) -> Phrase {
        let palette = self.palette;
        let (word, style) = match (self.mode, &self.ended) {
            _ if self.frozen.is_some() => ("‖ frozen", palette.warning().patch(BOLD)),
            _ if self.playing => ("► playing", palette.good().patch(BOLD)),
            (Mode::Live, Some(how)) => {
                return Phrase::new(0, format!("■ {how}"), palette.warning().patch(BOLD));
            }
            (Mode::Live, None) => ("● live", palette.good().patch(BOLD)),
            (Mode::Replay, _) => ("replay", palette.key()),
        };
        let whole = self.shown.summary.as_ref().and_then(|summary| summary.whole);
        let length = whole.map(|whole| format!(" {}", stopwatch(whole.length())));
        Phrase::new(0, word, style).and(length.unwrap_or_default(), PLAIN).on_click(Action::Freeze)
    }

    fn totals(&self, summary: &Summary) -> Vec<Phrase> {
        let faint = self.palette.faint();
        let facts =
            Facts { totals: &summary.totals, before: summary.before.as_ref(), process: None };
        let per = if summary.scale.rates { "/s" } else { "" };
        let value = |column: Column| column.value(facts, summary.scale);
        let text = |column: Column| column.text(facts, summary.scale);
        let some = |column: Column| value(column).is_some_and(|value| value != 0.0);
        let mut phrases =
            vec![Phrase::new(1, text(Column::Calls), BOLD).and(format!(" calls{per}"), faint)];
        for (word, moved, disk) in [
            ("read ", Column::Read, Column::DiskRead),
            ("write ", Column::Write, Column::DiskWrite),
        ] {
            if value(moved).is_some() {
                phrases.push(Phrase::new(2, word, faint).and(text(moved), BOLD).and(per, faint));
            }
            if some(disk) {
                phrases.push(
                    Phrase::new(6, "(disk ", faint)
                        .and(text(disk), PLAIN)
                        .and(format!("{per})"), faint),
                );
            }
        }
        if value(Column::Errors).is_some() {
            let (rank, style) =
                if some(Column::Errors) { (1, self.palette.bad()) } else { (5, PLAIN) };
            let count = text(Column::Errors);
            let word = if count == "1" { "error" } else { "errors" };
            phrases.push(Phrase::new(rank, count, style).and(format!(" {word}{per}"), faint));
        }
        phrases.push(match summary.lost {
            0 => Phrase::new(3, "lost ", faint).and("0", PLAIN),
            lost => Phrase::new(0, format!("lost {}", Count(lost)), self.palette.bad()),
        });
        for (what, share) in summary.losses.shares().filter(|(_, share)| *share > 0.0) {
            let text = format!("no {what} {}", Percent(share));
            phrases.push(Phrase::new(0, text, self.palette.warning()).on_click(Action::Help));
        }
        if summary.blocked > 0 {
            let phrase =
                Phrase::new(0, format!("{} in flight", summary.blocked), self.palette.bad());
            phrases.push(phrase.on_click(Action::Show(View::Calls)));
        }
        phrases
    }

    pub(super) fn draw_header(&self, canvas: &mut Canvas) {
        let summary = self.shown.summary.as_ref();
        let mut phrases = vec![Phrase::new(3, "iortop", BOLD)];
        phrases.extend(
            summary
                .and_then(|summary| summary.host.as_ref())
                .map(|host| Phrase::new(4, text::cut_end(host, 24), PLAIN)),
        );
        phrases.push(self.state());
        phrases.extend(summary.map(|summary| self.totals(summary)).unwrap_or_default());
        canvas.put_phrases(1, 0, if canvas.width() < 130 { 2 } else { 3 }, phrases);
    }

    pub(super) fn window_text(&self) -> String {
        let length = |length: Nanos| match length.0 / Nanos::SECOND.0 {
            60 => "1 min".to_owned(),
            seconds => format!("{seconds} s"),
        };
        let clock = |moment| time_of_day(moment, &self.zone, "%T");
        match (self.clock.range, self.clock.window, self.clock.end) {
            (Some(range), ..) => format!("{} to {}", clock(range.start), clock(range.end)),
            (None, Window::Everything, _) => "everything".to_owned(),
            (None, Window::Last(last), None) => format!("last {}", length(last)),
            (None, Window::Last(last), Some(end)) => format!("{} to {}", length(last), clock(end)),
        }
    }

    /// Returns how many lines it took: what is in force gets its own if it does not fit beside.
    pub(super) fn draw_tabs(&self, canvas: &mut Canvas) -> usize {
        let (palette, width) = (self.palette, canvas.width());
        let tab = |view: View, titled: bool| {
            let (number, current) = (view as usize + 1, view == self.arrangement.view);
            let title =
                if titled || current { format!(" {}", view.title()) } else { String::new() };
            let found =
                Some(self.shown.findings).filter(|count| view == View::Findings && *count > 0);
            let count = found.map(|count| format!(" ({count})")).unwrap_or_default();
            let phrase = match current {
                true => Phrase::new(0, format!(" {number}{title}{count} "), BOLD.patch(REVERSED)),
                false => Phrase::new(1, format!(" {number}"), palette.key())
                    .and(title, PLAIN)
                    .and(count + " ", palette.warning()),
            };
            phrase.on_click(Action::Show(view))
        };
        let tabs = |titled| Vec::from(View::ALL.map(|view| tab(view, titled)));
        let sum = |phrases: &[Phrase], gap| {
            phrases.iter().map(|phrase| phrase.width() + gap).sum::<usize>()
        };
        let end = canvas.put_phrases(0, 0, 0, tabs(sum(&tabs(true), 0) <= width));

        let mut force = vec![Phrase::new(0, self.window_text(), PLAIN).on_click(Action::Window)];
        if let Some(baseline) = self.baseline {
            let text = format!(
                "baseline {} to {}",
                baseline.length(),
                time_of_day(baseline.end, &self.zone, "%T")
            );
            force.push(Phrase::new(1, text, palette.warning()).on_click(Action::Baseline));
        }
        let filter = &self.arrangement.filter;
        if filter.is_empty() && self.baseline.is_none() && end + sum(&force, 2) > width {
            // The footer names the window instead.
            return 1;
        }
        if !filter.is_empty() {
            let filter = text::cut_middle(filter, width.saturating_sub(sum(&force, 3) + 11));
            force.push(
                Phrase::new(0, "filter: ", palette.faint())
                    .and(filter, palette.key())
                    .on_click(Action::Edit),
            );
        }
        let needed = sum(&force, 3);
        let beside = end + needed <= width + 1;
        canvas.put_phrases(
            if beside { width + 2 - needed } else { 1 },
            usize::from(!beside),
            3,
            force,
        );
        2 - usize::from(beside)
    }
}
