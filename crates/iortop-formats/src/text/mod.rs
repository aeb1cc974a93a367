//! Plain text for people: emphasis, paragraphs and aligned tables.

mod grid;

use std::fmt::Display;

use iortop_profile::Name;
use iortop_profile::findings::Finding;
use unicode_width::UnicodeWidthStr;

pub(crate) use self::grid::Grid;

/// The width that paragraphs are wrapped to. Names are never cut, so that they can be pasted.
const WIDTH: usize = 100;

pub(crate) fn list(names: &[impl ToString], between: &str) -> String {
    names.iter().map(ToString::to_string).collect::<Vec<_>>().join(between)
}

/// The end of a stack, as `fsync < flush < commit < …`.
pub(crate) fn innermost(stack: &[Name]) -> String {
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
    color: bool,
}

/// A kind of emphasis. The numbers select the terminal's own colours, which suit its background.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Tone {
    /// Bold.
    Strong = 1,
    /// Dim.
    Faint = 2,
    /// Red.
    Bad = 31,
    /// Green.
    Good = 32,
    /// Yellow.
    Caution = 33,
}

impl Ink {
    /// With `color`, emphasis is written as a terminal's escape sequences.
    pub const fn new(color: bool) -> Self {
        Self { color }
    }

    /// `text` in `tone`, or as it is where colour is off.
    pub fn paint(self, tone: Tone, text: impl Display) -> String {
        if self.color { format!("\x1b[{}m{text}\x1b[0m", tone as u8) } else { text.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_hangs_from_its_lead() {
        let word = "x".repeat(45);
        let text = paragraph("try: ", &[word.as_str(); 3].join(" "));
        assert_eq!(text, format!("try: {word} {word}\n     {word}"));
    }
}
