//! What stands in for a view that has nothing to show: why, and what to do about it.

use super::{App, Mode};
use crate::canvas::Canvas;
use crate::clock::time_of_day;
use crate::text;
use crate::theme::{BOLD, PLAIN};
use crate::view::View;

impl App {
    fn why_empty(&self) -> (String, String) {
        let say = |what: &str, remedy: &str| (what.to_owned(), remedy.to_owned());
        let (Some(_), Some(summary)) = (&self.shown.body, &self.shown.summary) else {
            return say("Working…", "");
        };
        let filter = &self.arrangement.filter;
        let unfilter = "F takes the last term off the filter.";
        match self.arrangement.view {
            _ if self.mode == Mode::Live && summary.whole.is_none() => match self.frozen {
                Some(_) => say("Frozen before the first figures came.", "Space thaws."),
                None => say("Capturing. The first figures come within a second.", ""),
            },
            View::Findings if summary.totals.figures.count > 0 => say(
                "No findings.",
                "Nothing in this window is wasteful or wrong enough to raise one.",
            ),
            View::Calls if summary.totals.figures.count > 0 => say(
                "None of these calls was kept whole.",
                "A recording keeps only the latest and the slowest of each interval, and an import none. iortop trace prints every call.",
            ),
            View::Flame if summary.totals.figures.count > 0 => (
                format!("These calls have no {}.", self.arrangement.metric.name()),
                "m chooses another metric.".into(),
            ),
            View::Latency if summary.totals.figures.count > 0 => {
                say("These calls were not timed one by one.", "")
            }
            _ => match summary.last_active {
                Some(moment) => (
                    format!(
                        "No {}calls in this window. The last were at {}.",
                        if filter.is_empty() { "" } else { "matching " },
                        time_of_day(moment, &self.zone, "%T")
                    ),
                    "w widens the window; [ and ] step through time.".into(),
                ),
                None if !filter.is_empty() => {
                    (format!("Nothing matches {filter}"), unfilter.into())
                }
                None => (
                    format!(
                        "No file I/O{} from {}.",
                        if self.mode == Mode::Live && self.ended.is_none() { " yet" } else { "" },
                        summary.scope
                    ),
                    "Pipes, sockets, terminals, /proc and /sys count only with --all.".into(),
                ),
            },
        }
    }

    pub(super) fn draw_empty(&self, canvas: &mut Canvas) {
        let (what, remedy) = self.why_empty();
        let room = canvas.width().saturating_sub(2).min(76);
        let what = text::wrap(&what, room).into_iter().map(|line| (line, BOLD));
        let lines: Vec<_> =
            what.chain(text::wrap(&remedy, room).into_iter().map(|line| (line, PLAIN))).collect();
        let top = canvas.height().saturating_sub(lines.len()) / 3;
        for (offset, (line, style)) in lines.into_iter().enumerate() {
            canvas.put(
                canvas.width().saturating_sub(text::width(line)) / 2,
                top + offset,
                line,
                style,
            );
        }
    }
}
