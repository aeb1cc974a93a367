//! What stands in for a view that has nothing to show: why, and what to do about it.

use super::App;
use super::playback::Mode;
use crate::draw::{BOLD, Canvas, PLAIN, text};

impl App {
    fn why_empty(&self) -> (String, &'static str) {
        let (Some(_), Some(summary)) = (&self.answers.body, &self.answers.summary) else {
            return ("Working…".into(), "");
        };
        if self.playback.mode == Mode::Live && summary.whole.is_none() {
            return match self.playback.frozen {
                Some(_) => ("Frozen before the first figures came.".into(), "Space thaws."),
                None => ("Capturing. The first figures come within a second.".into(), ""),
            };
        }
        if summary.span.is_some_and(|span| self.is_gap(span)) {
            let remedy = "T goes to another time, and w shows everything.";
            return ("Nothing was recorded in this window.".into(), remedy);
        }
        let has_calls = summary.totals.now.has_calls();
        if let Some(text) = self.navigation.view().empty_text().filter(|_| has_calls) {
            return text;
        }
        let filter = &self.navigation.filter;
        let calls = if summary.is_waits_only { "waits" } else { "calls" };
        match summary.last_active {
            Some(moment) => {
                let matching = if filter.is_empty() { "" } else { "matching " };
                let time = self.playback.time_text(moment, &self.appearance.zone);
                let what = format!("No {matching}{calls} in this window. The last were at {time}.");
                (what, "w widens the window; [ and ] step through time.")
            }
            None if !filter.is_empty() => {
                (format!("Nothing matches {filter}"), "F takes the last term off the filter.")
            }
            None => {
                let yet = if self.playback.is_capturing() { " yet" } else { "" };
                if summary.is_waits_only {
                    let what = format!("No waits for files{yet} from {}.", summary.scope);
                    return (what, "Calls that do not sleep count only without --waits-only.");
                }
                let what = format!("No file I/O{yet} from {}.", summary.scope);
                (what, "Pipes, sockets, terminals, /proc and /sys count only with --all.")
            }
        }
    }

    pub(super) fn draw_empty(&self, canvas: &mut Canvas) {
        let (what, remedy) = self.why_empty();
        let room = canvas.width().saturating_sub(2).min(76);
        let what = text::wrap(&what, room).into_iter().map(|line| (line, BOLD));
        let lines: Vec<_> =
            what.chain(text::wrap(remedy, room).into_iter().map(|line| (line, PLAIN))).collect();
        let top = canvas.height().saturating_sub(lines.len()) / 3;
        for (offset, (line, style)) in lines.into_iter().enumerate() {
            let x = canvas.width().saturating_sub(text::width(line)) / 2;
            canvas.put(x, top + offset, line, style);
        }
    }
}
