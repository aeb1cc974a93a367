//! How figures, times and caveats are written, wherever iortop shows them.

use std::fmt::{self, Display};

use jiff::Zoned;
use jiff::tz::TimeZone;

use crate::{Detail, Nanos, Span, Timestamp, Unit};

/// A share from 0 to 1, shown as `12%`. Only none is `0%`, and only all is `100%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(pub f64);

impl Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 * 100.0 {
            percent if percent > 0.0 && percent < 0.5 => f.pad("<1%"),
            percent if (99.5..100.0).contains(&percent) => f.pad(">99%"),
            percent => f.pad(&format!("{percent:.0}%")),
        }
    }
}

/// `-` for what is unknown.
pub fn known(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// `12,345`
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

/// `noun` as it is for `count` of them: `call` or `calls`, `misses`, `directories`.
pub fn plural(count: u64, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 => noun.into(),
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if noun.ends_with('s') => format!("{noun}es"),
        _ => format!("{noun}s"),
    }
}

/// `1 call`, `12,345 calls`
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {}", grouped(count), plural(count, noun))
}

/// A figure that may be a rate, and so need not be whole. Only nothing at all is `0`.
pub fn figure(unit: Unit, value: f64) -> String {
    match unit {
        _ if value == 0.0 => "0".into(),
        _ if value < 0.0 => format!("-{}", figure(unit, -value)),
        // In thousandths, so that a rate below 1 survives.
        Unit::Calls if value < 10.0 => {
            unit.format_rate((value * 1e3).ceil() as u64, Nanos(1000 * Nanos::SECOND.0))
        }
        _ => unit.format(value.round().max(1.0) as u64),
    }
}

/// What stands before the size of a change.
pub fn sign(change: f64) -> &'static str {
    match change {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    }
}

/// A moment that is shown in RFC 3339, in UTC.
pub fn utc(at: Timestamp) -> jiff::Timestamp {
    // jiff reaches the year 9999, and 64 bits of nanoseconds only 2554.
    jiff::Timestamp::from_nanosecond(at.0.into()).unwrap_or_default()
}

/// A moment in a time zone, to be formatted.
pub fn zoned(at: Timestamp, zone: &TimeZone) -> Zoned {
    utc(at).to_zoned(zone.clone())
}

/// `2026-12-25 14:03:59 CET`
pub fn date_and_time(at: Timestamp, zone: &TimeZone) -> String {
    zoned(at, zone).strftime("%F %T %Z").to_string()
}

/// `2026-12-25 14:03:59 to 14:10:00 CET`, with the second date only if it is another.
pub fn from_and_to(span: Span, zone: &TimeZone) -> String {
    let (start, end) = (zoned(span.start, zone), zoned(span.end, zone));
    let second = if start.date() == end.date() { "%T %Z" } else { "%F %T %Z" };
    format!("{} to {}", start.strftime("%F %T"), end.strftime(second))
}

impl Detail {
    /// What a reader must be told of figures with this much detail.
    pub fn caveat(self) -> Option<&'static str> {
        self.caveats().map(|[sentence, _]| sentence)
    }

    /// The same for one line of a screen.
    pub fn short_caveat(self) -> Option<String> {
        let [_, what] = self.caveats()?;
        Some(format!("detail folded to fit --max-memory: {what}; totals are exact"))
    }

    fn caveats(self) -> Option<[&'static str; 2]> {
        Some(match self {
            Self::Whole => return None,
            Self::TimeFolded => [
                "to fit in memory, old seconds were folded into longer spans",
                "old seconds are merged",
            ],
            Self::ThreadsFolded => [
                "to fit in memory, old seconds and dead threads were folded",
                "old seconds and ended threads are merged",
            ],
            Self::ProcessesFolded => [
                "to fit in memory, old seconds and dead processes were folded",
                "old seconds and ended processes are merged",
            ],
            Self::PathsFolded => [
                "to fit in memory, old seconds and dead processes were folded, and the coldest paths \
                 are in [other]; the totals are exact",
                "the coldest files are in [other]",
            ],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_never_rounded_to_none_or_all() {
        let shown = [0.0, 0.001, 0.5, 0.999, 1.0].map(|share| Percent(share).to_string());
        assert_eq!(shown, ["0%", "<1%", "50%", ">99%", "100%"]);
    }

    #[test]
    fn counts_are_grouped_in_thousands() {
        assert_eq!(counted(1, "call"), "1 call");
        assert_eq!(counted(1_234_567, "call"), "1,234,567 calls");
    }
}
