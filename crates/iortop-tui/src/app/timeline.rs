//! The strip under every view: activity over time, with the window in brackets.

use super::App;
use crate::canvas::Canvas;
use crate::clock::time_of_day;
use crate::intervals::Strip;
use crate::keys::Action;
use crate::text;
use crate::theme::BOLD;

impl App {
    pub(super) fn draw_timeline(&self, canvas: &mut Canvas) {
        let Some(summary) = &self.shown.summary else { return };
        let Some(strip) = &summary.strip else { return };
        let palette = self.palette;
        let mut x = 1;
        if Strip::is_labelled(canvas.width()) {
            x = canvas.put(
                x,
                0,
                &time_of_day(strip.range.start, &self.zone, "%T "),
                palette.faint(),
            );
        }
        let window = strip.cells_of(summary.span.unwrap_or(strip.range));
        let baseline = self.baseline.map(|baseline| strip.cells_of(baseline)).unwrap_or_default();
        let peak = strip.rates().fold(0.0, f64::max);
        for (cell, value) in strip.rates().enumerate() {
            if cell == window.start && !window.is_empty() {
                x = canvas.put(x, 0, "[", BOLD);
            }
            let style = match cell {
                _ if window.contains(&cell) => palette.accent(),
                _ if baseline.contains(&cell) => palette.warning(),
                _ => palette.faint(),
            };
            canvas.on_click(x, x + 1, 0, Action::GoTo(strip.moment(cell)));
            x = canvas.put(x, 0, text::spark(value, peak), style);
            if cell + 1 == window.end && !window.is_empty() {
                x = canvas.put(x, 0, "]", BOLD);
            }
        }
        if Strip::is_labelled(canvas.width()) {
            canvas.put(x, 0, &time_of_day(strip.range.end, &self.zone, " %T"), palette.faint());
        }
    }
}
