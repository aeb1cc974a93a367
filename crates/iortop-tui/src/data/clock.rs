//! Which stretch of time is on screen.

use iortop_profile::model::Profile;
use iortop_profile::{Nanos, Span, Timestamp, words};
use jiff::tz::TimeZone;

/// Intervals are a second long only roughly, so their ends are compared with this tolerance.
const SLACK: u64 = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    Last(Nanos),
    Everything,
}

impl Window {
    pub const SECOND: Self = Self::Last(Nanos::SECOND);
    pub const FIVE_SECONDS: Self = Self::Last(Nanos(5 * Nanos::SECOND.0));
    const MINUTE: Self = Self::Last(Nanos(60 * Nanos::SECOND.0));

    pub fn next(self) -> Self {
        match self {
            Self::SECOND => Self::FIVE_SECONDS,
            Self::FIVE_SECONDS => Self::MINUTE,
            Self::Everything => Self::SECOND,
            Self::Last(_) => Self::Everything,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    pub window: Window,
    /// Where the window ends; `None` follows the latest interval.
    pub end: Option<Timestamp>,
    /// What `--from` and `--to` chose. It holds until a key moves or resizes the window.
    pub range: Option<Span>,
}

fn intervals(profile: &Profile) -> impl Iterator<Item = Span> {
    profile.segments().iter().map(|segment| segment.span()).filter(|span| span.end > span.start)
}

impl Clock {
    /// Whether the window has a length of its own, and so can be moved.
    pub fn is_sliding(&self) -> bool {
        self.range.is_none() && self.window != Window::Everything
    }

    pub fn is_everything(&self) -> bool {
        self.range.is_none() && self.window == Window::Everything
    }

    fn end(&self, profile: &Profile) -> Option<Timestamp> {
        self.range.map(|range| range.end).or(self.end).or(profile.span().map(|span| span.end))
    }

    /// The window, widened to whole intervals; `None` is everything.
    pub fn span(&self, profile: &Profile) -> Option<Span> {
        let (None, Window::Last(length)) = (self.range, self.window) else { return self.range };
        let end = self.end(profile)?;
        let after = Timestamp(end.0.saturating_sub(length.0).saturating_add(SLACK));
        let inside = intervals(profile).filter(|span| span.end > after && span.start < end);
        let start = inside.map(|span| span.start).min().unwrap_or(after);
        Some(Span { start, end })
    }

    /// Moves the window by whole intervals, and says whether there was anywhere to go.
    pub fn step(&mut self, profile: &Profile, steps: isize) -> bool {
        let Some(mut end) = self.end(profile) else { return false };
        let ends = || intervals(profile).map(|span| span.end);
        if !self.is_sliding() {
            // A step forward goes to the first interval, and a step back to the last.
            let start = self.range.map(|range| range.start).unwrap_or_default();
            self.go_to(profile, if steps > 0 { start } else { Timestamp(end.0.saturating_sub(1)) });
            return true;
        }
        let before = end;
        for _ in 0..steps.unsigned_abs() {
            let far = |a: Timestamp, b: Timestamp| a.since(b).0 >= Nanos::SECOND.0 - SLACK;
            let next = match steps > 0 {
                true => ends().filter(|next| far(*next, end)).min().or_else(|| ends().max()),
                false => ends().filter(|next| far(end, *next)).max().or_else(|| ends().min()),
            };
            end = next.unwrap_or(end);
        }
        self.end = Some(end);
        end != before
    }

    /// Ends the window with the interval that holds `moment`.
    pub fn go_to(&mut self, profile: &Profile, moment: Timestamp) {
        if self.range.take().is_some() || self.window == Window::Everything {
            self.window = Window::SECOND;
        }
        self.end = intervals(profile).map(|span| span.end).filter(|end| *end > moment).min();
    }
}

/// `14:02:14`.
pub fn time_of_day(moment: Timestamp, zone: &TimeZone) -> String {
    words::zoned(moment, zone).strftime("%T").to_string()
}

/// `Dec 25 14:02:14`.
pub fn day_and_time(moment: Timestamp, zone: &TimeZone) -> String {
    words::zoned(moment, zone).strftime("%b %-d %T").to_string()
}

/// `02:14`, `1:02:14`, or `6d23h`.
pub fn stopwatch(length: Nanos) -> String {
    let seconds = length.0.saturating_add(SLACK) / Nanos::SECOND.0;
    match seconds / 3600 {
        0 => format!("{:02}:{:02}", seconds / 60, seconds % 60),
        48.. => length.to_string(),
        hours => format!("{hours}:{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    }
}
