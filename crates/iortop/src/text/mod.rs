//! Plain text for people: times, emphasis, paragraphs and aligned tables.

mod grid;

use std::fmt::Display;

use iortop_profile::findings::Finding;
use iortop_profile::{Name, Timestamp};
use jiff::Zoned;
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

pub use self::grid::Grid;

/// The width that paragraphs are wrapped to. Names are never cut, so that they can be pasted.
const WIDTH: usize = 100;

pub fn zoned(at: Timestamp, zone: &TimeZone) -> Zoned {
    jiff::Timestamp::from_nanosecond(at.0.into()).unwrap_or_default().to_zoned(zone.clone())
}

/// `2026-12-25 14:03:59 CET`
pub fn clock(at: Timestamp, zone: &TimeZone) -> String {
    zoned(at, zone).strftime("%F %T %Z").to_string()
}

/// `-` for what is unknown.
pub fn known(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// A share from 0 to 1, which is shown as 0% or 100% only when it is.
pub fn percent(share: f64) -> String {
    iortop_profile::words::Percent(share).to_string()
}

/// `12,345`
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

/// `1 call`, `12,345 calls`, `2 misses`
pub fn counted(count: u64, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { plural })
}

/// The end of a stack, as `fsync < flush < commit < …`.
pub fn innermost(stack: &[Name]) -> String {
    const SHOWN: usize = 6;
    let frames = stack.iter().rev().take(SHOWN).map(Name::to_string);
    frames.chain((stack.len() > SHOWN).then(|| "…".into())).collect::<Vec<_>>().join(" < ")
}

/// `sync-per-write: sqlite3 on /srv/app.db, 3.1s`
pub fn finding_title(Finding { id, comm, path, cost, .. }: &Finding) -> String {
    format!("{id}: {comm} on {path}{}", cost.map_or(String::new(), |cost| format!(", {cost}")))
}

/// `text` in lines of which the first starts with `lead` and the others are indented as far.
pub fn paragraph(lead: &str, text: &str) -> String {
    let (mut lines, mut used) = (lead.to_owned(), 0);
    for word in text.split(' ') {
        if used > 0 && lead.width() + used + 1 + word.width() > WIDTH {
            lines += &format!("\n{:1$}", "", lead.width());
            used = 0;
        } else if used > 0 {
            lines.push(' ');
            used += 1;
        }
        lines += word;
        used += word.width();
    }
    lines
}

/// Emphasis, or none where colour is off.
#[derive(Clone, Copy, Debug)]
pub struct Ink {
    pub color: bool,
}

/// The terminal's own colours, which suit its background.
#[derive(Clone, Copy, Debug)]
pub enum Tone {
    Strong = 1,
    Faint = 2,
    Bad = 31,
    Good = 32,
    Caution = 33,
}

impl Ink {
    pub fn paint(self, tone: Tone, text: impl Display) -> String {
        if self.color { format!("\x1b[{}m{text}\x1b[0m", tone as u8) } else { text.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_never_rounded_to_none_or_all() {
        assert_eq!(
            [0.0, 0.001, 0.5, 0.999, 1.0].map(percent),
            ["0%", "<1%", "50%", ">99%", "100%"]
        );
    }

    #[test]
    fn counts_are_grouped_in_thousands() {
        assert_eq!(counted(1, "call"), "1 call");
        assert_eq!(counted(1_234_567, "call"), "1,234,567 calls");
    }

    #[test]
    fn a_paragraph_hangs_from_its_lead() {
        let word = "x".repeat(45);
        let text = paragraph("try: ", &[word.as_str(); 3].join(" "));
        assert_eq!(text, format!("try: {word} {word}\n     {word}"));
    }
}
