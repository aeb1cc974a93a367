//! Times as people type them, and the part of a recording that they mean.

use std::str::FromStr;

use jiff::tz::TimeZone;
use jiff::{ToSpan, civil};

use crate::words::zoned;
use crate::{Nanos, Span, Timestamp};

/// A typed time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// This long after the recording began.
    SinceStart(Nanos),
    /// On the day of the recording that suits it best, and the latest if there are several.
    TimeOfDay(civil::Time),
    /// A date and time in the reader's zone.
    Local(civil::DateTime),
    /// One with its own offset from UTC.
    Absolute(jiff::Timestamp),
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let padded = if text.find(':') == Some(1) { format!("0{text}") } else { text.into() };
        // jiff would also take a time of day with an offset, and ignore that.
        let is_time = text.chars().all(|c| "0123456789:.".contains(c));
        (text.parse().map(Self::SinceStart).ok())
            .or_else(|| text.parse().map(Self::Absolute).ok())
            .or_else(|| text.parse().map(Self::Local).ok())
            .or_else(|| padded.parse().map(Self::TimeOfDay).ok().filter(|_| is_time))
            .ok_or("write a duration such as 90s, or a time such as 14:02 or '2026-12-25 14:02:30'")
    }
}

/// Which occurrence of a time of day is meant.
#[derive(Clone, Copy)]
enum Occurrence {
    /// The first in the span, or else the one nearest to it.
    Near(Span),
    LastBefore(Timestamp),
    FirstFrom(Timestamp),
}

impl Moment {
    /// When it is, in a recording of `whole`. That can be outside the recording.
    pub fn within(self, whole: Span, zone: &TimeZone) -> Timestamp {
        let has_days = whole.length() > Nanos::DAY;
        let which =
            if has_days { Occurrence::LastBefore(whole.end) } else { Occurrence::Near(whole) };
        self.resolve(whole.start, which, zone)
    }

    fn resolve(self, start: Timestamp, which: Occurrence, zone: &TimeZone) -> Timestamp {
        let stamp =
            |at: jiff::Timestamp| Timestamp(at.as_nanosecond().clamp(0, u64::MAX.into()) as u64);
        let local = |at: civil::DateTime| zone.to_timestamp(at).map_or(Timestamp(u64::MAX), stamp);
        let time = match self {
            Self::SinceStart(length) => return start + length,
            Self::Absolute(at) => return stamp(at),
            Self::Local(at) => return local(at),
            Self::TimeOfDay(time) => time,
        };
        let around = |moment| {
            let day = zoned(moment, zone).date();
            [-1, 0, 1]
                .map(|days| local(day.saturating_add(days.days()).to_datetime(time)))
                .into_iter()
        };
        match which {
            Occurrence::Near(span) => {
                // Clocks are read to the second, so the recording's first second counts as inside.
                let first = Timestamp(span.start.0 - span.start.0 % Nanos::SECOND.0);
                around(span.start).min_by_key(|at| first.since(*at).max(at.since(span.end)))
            }
            Occurrence::LastBefore(end) => around(end).rfind(|at| *at < end),
            Occurrence::FirstFrom(start) => around(start).find(|at| *at >= start),
        }
        .unwrap_or(start)
    }
}

/// A typed stretch of time: `02:00..02:30`. An end that is left out is that of the recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Period {
    /// Where it begins.
    pub from: Option<Moment>,
    /// Where it ends.
    pub to: Option<Moment>,
}

/// Why a [`Period`] chooses nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EmptyPeriod {
    /// It does not end later than it begins.
    Backwards,
    /// It is before or after the recording.
    Outside,
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (from, to) = text.split_once("..").ok_or("write two times, as in 02:00..02:30")?;
        let end = |text: &str| (!text.is_empty()).then(|| text.parse()).transpose();
        Ok(Self { from: end(from.trim())?, to: end(to.trim())? })
    }
}

impl Period {
    /// The part of `whole` that it means, which is never empty.
    pub fn within(self, whole: Span, zone: &TimeZone) -> Result<Span, EmptyPeriod> {
        let has_days = whole.length() > Nanos::DAY;
        let resolve = |moment: Moment, which| moment.resolve(whole.start, which, zone);
        let start = match (self.from, self.to) {
            (None, _) => whole.start,
            (Some(from), Some(to)) if has_days && !matches!(to, Moment::TimeOfDay(_)) => {
                resolve(from, Occurrence::LastBefore(to.within(whole, zone).min(whole.end)))
            }
            (Some(from), _) => from.within(whole, zone),
        };
        let end = match (self.from, self.to) {
            (_, None) => whole.end,
            (None, Some(to)) => to.within(whole, zone),
            (_, Some(to)) if has_days => resolve(to, Occurrence::FirstFrom(start)),
            (_, Some(to)) => {
                resolve(to, Occurrence::Near(Span { start, end: whole.end.max(start) }))
            }
        };
        let window = Span { start: start.max(whole.start), end: end.min(whole.end) };
        match self {
            Self { from: Some(_), to: Some(_) } if end <= start => Err(EmptyPeriod::Backwards),
            _ if window.end <= window.start => Err(EmptyPeriod::Outside),
            _ => Ok(window),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In minutes of a recording that begins at 23:00, one hour ahead of UTC.
    fn choose_in(hours: u64, from: &str, to: &str) -> Result<(u64, u64), EmptyPeriod> {
        let start: jiff::Timestamp = "2026-12-24T23:00:00+01:00".parse().unwrap();
        let start = Timestamp(start.as_nanosecond() as u64);
        let whole = Span { start, end: start + Nanos(hours * 3600 * Nanos::SECOND.0) };
        let period: Period = format!("{from}..{to}").parse().unwrap();
        let span = period.within(whole, &TimeZone::fixed(jiff::tz::offset(1)))?;
        let minutes = |at: Timestamp| at.since(start).0 / (60 * Nanos::SECOND.0);
        Ok((minutes(span.start), minutes(span.end)))
    }

    fn choose(from: &str, to: &str) -> Result<(u64, u64), EmptyPeriod> {
        choose_in(2, from, to)
    }

    #[test]
    fn among_many_days_a_time_of_day_is_the_latest() {
        // It ends at 09:00 on the 28th.
        let (hours, day) = (3 * 24 + 10, 24 * 60);
        for (from, to, expected) in [
            ("03:10", "03:20", (3 * day + 250, 3 * day + 260)),
            ("23:50", "00:10", (3 * day + 50, 3 * day + 70)),
            ("14:00", "14:30", (2 * day + 900, 2 * day + 930)),
            ("08:30", "22:00", (3 * day + 570, 3 * day + 600)),
            ("", "03:00", (0, 3 * day + 240)),
            ("2026-12-25 23:50", "00:10", (day + 50, day + 70)),
            ("23:50", "2026-12-26 00:10", (day + 50, day + 70)),
        ] {
            assert_eq!(choose_in(hours, from, to), Ok(expected), "{from} to {to}");
        }
    }

    #[test]
    fn each_way_to_give_a_time_chooses_the_same_window() {
        for (from, to) in [
            ("30m", "1h15m"),
            ("1800", "4500"),
            ("23:30", "0:15"),
            ("23:30:00", "00:15:00.0"),
            ("2026-12-24 23:30", "2026-12-25T00:15:00"),
            ("2026-12-24T22:30Z", "2026-12-25 01:15+02:00"),
        ] {
            assert_eq!(choose(from, to).unwrap(), (30, 75), "{from} to {to}");
        }
    }

    #[test]
    fn a_window_is_cut_to_the_recording() {
        assert_eq!(choose("22:00", "02:00").unwrap(), (0, 120));
        assert_eq!(choose("00:30", "").unwrap(), (90, 120));
        assert_eq!(choose("", "10m").unwrap(), (0, 10));
    }

    #[test]
    fn an_empty_window_is_an_error() {
        for (from, to) in [("3h", ""), ("", "22:00"), ("20m", "10m"), ("23:40", "23:20")] {
            assert!(choose(from, to).is_err(), "{from} to {to}");
        }
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in ["", "noon", "25:00", "-5s", "14:02+01:00"] {
            assert!(text.parse::<Moment>().is_err(), "{text}");
        }
    }
}
