//! `20261230T030000Z-1800s-by-10s-9f3a01c2-12-17.ior.zst`

use std::fmt::{self, Display};

use iortop_profile::{Nanos, Span, Timestamp};

use super::{ENDING, SourceTag, parse_time, show_time};

const PARTIAL: &str = ".partial";
const SECOND: u64 = Nanos::SECOND.0;

/// The name of one file of history, which has a stretch of the time of one source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PieceName {
    /// The name keeps whole seconds. That of a partial piece has no length.
    pub span: Span,
    /// The usual length of its segments.
    pub grain: Nanos,
    pub source: SourceTag,
    /// The pieces of a source are numbered as they are recorded. It holds these, and those between.
    pub first: u64,
    pub last: u64,
    /// It is being appended to, or was when a daemon died.
    pub is_partial: bool,
}

impl PieceName {
    pub fn parse(name: &str) -> Option<Self> {
        let whole = name.strip_suffix(PARTIAL);
        let parts: Vec<_> = whole.unwrap_or(name).strip_suffix(ENDING)?.split('-').collect();
        let [start, length, "by", grain, source, first, last] = parts[..] else { return None };
        let start = parse_time(start)?;
        let parsed = Self {
            span: Span { start, end: start + length.parse().ok()? },
            grain: grain.parse().ok()?,
            source: SourceTag::parse(source)?,
            first: first.parse().ok()?,
            last: last.parse().ok()?,
            is_partial: whole.is_some(),
        };
        (parsed.to_string() == name).then_some(parsed)
    }

    /// Whether it was made from `other`, and so has all its calls.
    pub fn supersedes(&self, other: &Self) -> bool {
        self.source == other.source
            && (self.first <= other.first && other.last <= self.last)
            && (self.grain, !self.is_partial) > (other.grain, !other.is_partial)
    }

    /// Whether `next` was recorded straight after it.
    pub fn precedes(&self, next: &Self) -> bool {
        self.source == next.source && self.last.checked_add(1) == Some(next.first)
    }
}

impl Display for PieceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { span, grain, source, first, last, is_partial } = *self;
        let start = Timestamp(span.start.0 / SECOND * SECOND);
        let length = if is_partial { 0 } else { span.end.since(start).0.div_ceil(SECOND) };
        let (start, grain) = (show_time(start), grain.0 / SECOND);
        let partial = if is_partial { PARTIAL } else { "" };
        write!(f, "{start}-{length}s-by-{grain}s-{source}-{first}-{last}{ENDING}{partial}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_spelling_is_a_name_of_the_daemons() {
        let own = "20261230T030000Z-1800s-by-10s-0f3a01c2-12-17.ior.zst";
        let name = PieceName::parse(own).unwrap();
        assert_eq!(name.span.start, Timestamp(1_798_599_600 * SECOND));
        assert_eq!((name.span.length(), name.grain), (Nanos(1800 * SECOND), Nanos(10 * SECOND)));
        for (from, to) in [
            ("1800s", "30m"),
            ("0f3a", "f3a"),
            ("0f3a", "0F3A"),
            ("-12-", "-+12-"),
            (".ior", ".keep.ior"),
            (".zst", ".zst.bak"),
            (".zst", ".zst.partial"),
            ("2026", "copy-2026"),
        ] {
            assert_eq!(PieceName::parse(&own.replace(from, to)), None, "{to}");
        }
    }
}
