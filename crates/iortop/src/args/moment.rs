//! The values of `--from` and `--to`.

use std::str::FromStr;

use iortop_profile::error::{Failure, Result};
use iortop_profile::words::{date_and_time, zoned};
use iortop_profile::{Nanos, Span, Timestamp};
use jiff::tz::TimeZone;
use jiff::{ToSpan, civil};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    SinceStart(Nanos),
    /// On the day of the recording that suits it best.
    TimeOfDay(civil::Time),
    Local(civil::DateTime),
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

impl Moment {
    /// A time of day is its first in `within`, or else the one nearest to that.
    fn resolve(self, start: Timestamp, within: Span, zone: &TimeZone) -> Timestamp {
        let stamp =
            |at: jiff::Timestamp| Timestamp(at.as_nanosecond().clamp(0, u64::MAX.into()) as u64);
        let local = |at: civil::DateTime| zone.to_timestamp(at).map_or(Timestamp(u64::MAX), stamp);
        match self {
            Self::SinceStart(length) => start + length,
            Self::Absolute(at) => stamp(at),
            Self::Local(at) => local(at),
            Self::TimeOfDay(time) => {
                let day = zoned(within.start, zone).date();
                let on = |days: i32| local(day.saturating_add(days.days()).to_datetime(time));
                // Clocks are read to the second, so the recording's first second counts as inside.
                let first = Timestamp(within.start.0 - within.start.0 % Nanos::SECOND.0);
                let distance = |at: &Timestamp| first.since(*at).max(at.since(within.end));
                [on(-1), on(0), on(1)].into_iter().min_by_key(distance).unwrap_or(start)
            }
        }
    }
}

/// The part of `whole` between `from` and `to`. It is never empty.
pub fn window(
    from: Option<Moment>,
    to: Option<Moment>,
    whole: Option<Span>,
    zone: &TimeZone,
) -> Result<Span> {
    let Some(whole) = whole else {
        let cause = "--from and --to need times, and this data has none";
        return Err(Failure::new(
            cause,
            "leaving them out: only iortop's own recordings have times",
        ));
    };
    let start = from.map_or(whole.start, |from| from.resolve(whole.start, whole, zone));
    let rest = Span { start, end: whole.end.max(start) };
    let end = to.map_or(whole.end, |to| to.resolve(whole.start, rest, zone));
    if from.is_some() && to.is_some() && end <= start {
        let remedy = "swapping them; a duration counts from the recording's start in both";
        return Err(Failure::usage("--to is not later than --from", remedy));
    }
    let window = Span { start: start.max(whole.start), end: end.min(whole.end) };
    if window.end <= window.start {
        let (start, end) = (date_and_time(whole.start, zone), date_and_time(whole.end, zone));
        return Err(Failure::new(
            "--from and --to choose no part of the recording",
            format!("a time within its {}, from {start} to {end}", whole.length()),
        ));
    }
    Ok(window)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In minutes of a recording of two hours over midnight, one hour ahead of UTC.
    fn choose(from: &str, to: &str) -> Result<(u64, u64)> {
        let start: jiff::Timestamp = "2026-12-24T23:00:00+01:00".parse().unwrap();
        let start = Timestamp(start.as_nanosecond() as u64);
        let whole = Span { start, end: start + Nanos(7200 * Nanos::SECOND.0) };
        let moment = |text: &str| (!text.is_empty()).then(|| text.parse().unwrap());
        let zone = TimeZone::fixed(jiff::tz::offset(1));
        let span = window(moment(from), moment(to), Some(whole), &zone)?;
        let minutes = |at: Timestamp| at.since(start).0 / (60 * Nanos::SECOND.0);
        Ok((minutes(span.start), minutes(span.end)))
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
