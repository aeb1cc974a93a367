//! The line under every view: the time in calls, with the window in brackets, incidents and gaps.

use iortop_profile::words::zoned;
use iortop_profile::{Nanos, Span};

use super::App;
use crate::action::Action;
use crate::data::{Appearance, has_time_labels, time_of_day};
use crate::draw::{BOLD, Canvas, text};

impl App {
    /// Whether nothing was recorded in `span`.
    pub(super) fn is_gap(&self, span: Span) -> bool {
        let whole = self.playback.history.as_ref().and_then(|history| history.whole.as_ref());
        let mut profiles = whole.into_iter().chain([&self.playback.visible]);
        profiles.all(|profile| profile.within(Some(span)).next().is_none())
    }

    pub(super) fn draw_timeline(&self, canvas: &mut Canvas) {
        let Some(summary) = &self.answers.summary else { return };
        let Some(series) = &summary.timeline else { return };
        let Appearance { palette, zone, .. } = &self.appearance;
        let has_labels = has_time_labels(canvas.width());
        let label = |moment| {
            has_labels.then(|| match series.range.length() > Nanos::DAY {
                true => zoned(moment, zone).strftime("%m-%d %Hh").to_string(),
                false => time_of_day(moment, zone),
            })
        };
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
            let (span, go) = (series.span_of(cell), Action::GoTo(series.moment(cell)));
            let incidents = self.playback.incidents();
            let (mark, style, action) =
                match incidents.iter().position(|moment| (span.start..span.end).contains(moment)) {
                    Some(number) => ("!", palette.bad().patch(BOLD), Action::Incident(number)),
                    None if value <= 0.0 && self.is_gap(span) => ("·", palette.faint(), go),
                    None => (text::spark(value, peak), style, go),
                };
            canvas.on_click(x, x + 1, 0, action);
            x = canvas.put(x, 0, mark, style);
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
