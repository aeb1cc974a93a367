//! The line under every view: the time in calls, with the window in brackets.

use iortop_profile::Nanos;

use super::App;
use crate::action::Action;
use crate::data::{Appearance, has_time_labels, time_of_day};
use crate::draw::{BOLD, Canvas, text};

impl App {
    pub(super) fn draw_timeline(&self, canvas: &mut Canvas) {
        let Some(summary) = &self.answers.summary else { return };
        let Some(series) = &summary.timeline else { return };
        let Appearance { palette, zone, .. } = &self.appearance;
        let has_labels = has_time_labels(canvas.width());
        let label = |moment| has_labels.then(|| time_of_day(moment, zone));
        let mut x = label(series.range.start)
            .map_or(1, |time| canvas.put(1, 0, &(time + " "), palette.faint()));
        let window = series.cells_of(summary.span.unwrap_or(series.range));
        let baseline =
            self.playback.baseline.map(|baseline| series.cells_of(baseline)).unwrap_or_default();
        let peak = series.peak();
        for (cell, value) in series.rates().enumerate() {
            if cell == window.start && !window.is_empty() {
                x = canvas.put(x, 0, "[", BOLD);
            }
            let style = match cell {
                _ if window.contains(&cell) => palette.accent(),
                _ if baseline.contains(&cell) => palette.warning(),
                _ => palette.faint(),
            };
            canvas.on_click(x, x + 1, 0, Action::GoTo(series.moment(cell)));
            x = canvas.put(x, 0, text::spark(value, peak), style);
            if cell + 1 == window.end && !window.is_empty() {
                x = canvas.put(x, 0, "]", BOLD);
            }
        }
        if let Some(time) = label(series.range.end) {
            // The time in calls per second that a full cell stands for.
            let scale = (peak >= 1.0).then(|| format!("█{}/s", Nanos(peak as u64)));
            canvas.put(
                x,
                0,
                &format!(" {time}{}", scale.map(|it| format!(" {it}")).unwrap_or_default()),
                palette.faint(),
            );
        }
    }
}
