//! Cuts a filter's text into terms, and takes their quotes off.

use std::ops::Range;

use crate::Name;

/// One character of a term.
#[derive(Clone, Copy, Debug)]
pub(super) struct Letter {
    pub c: char,
    /// Where it is in the whole text.
    pub at: usize,
    pub quoted: bool,
}

impl Letter {
    /// Whether it is `c` with its meaning in the language.
    pub fn is(self, c: char) -> bool {
        self.c == c && !self.quoted
    }
}

#[derive(Debug)]
pub(super) struct Word {
    pub at: Range<usize>,
    pub letters: Vec<Letter>,
    /// Where a quote was opened and never closed.
    pub unclosed: Option<usize>,
}

pub(super) fn split(text: &str) -> Vec<Word> {
    let (mut words, mut chars) = (Vec::new(), text.char_indices().peekable());
    loop {
        while chars.next_if(|(_, c)| c.is_ascii_whitespace()).is_some() {}
        let Some(&(start, _)) = chars.peek() else { return words };
        let (mut letters, mut quote) = (Vec::<Letter>::new(), None);
        while let Some((at, c)) =
            chars.next_if(|(_, c)| quote.is_some() || !c.is_ascii_whitespace())
        {
            // An apostrophe inside a name is no quote.
            let starts_value = letters.last().is_none_or(|it| !it.quoted && "!=~,;".contains(it.c));
            match quote {
                Some((_, opener)) if c == opener => quote = None,
                None if c == '"' || (c == '\'' && starts_value) => quote = Some((at, c)),
                _ => letters.push(Letter { c, at, quoted: quote.is_some() }),
            }
        }
        let end = chars.peek().map_or(text.len(), |&(end, _)| end);
        words.push(Word { at: start..end, letters, unclosed: quote.map(|(at, _)| at) });
    }
}

pub(super) fn text(letters: &[Letter]) -> String {
    letters.iter().map(|letter| letter.c).collect()
}

/// The bytes that the letters stand for, with `\xNN` and `\\` read as on screen.
pub(super) fn literal(letters: &[Letter]) -> Name {
    Name::unescape(text(letters).as_bytes())
}

/// Where the letters are; for none, `otherwise`.
pub(super) fn place(letters: &[Letter], otherwise: &Range<usize>) -> Range<usize> {
    match (letters.first(), letters.last()) {
        (Some(first), Some(last)) => first.at..last.at + last.c.len_utf8(),
        _ => otherwise.clone(),
    }
}

/// Cuts at each comma that is outside quotes and, if `braces` pair up, outside them.
pub(super) fn alternatives(letters: &[Letter], braces: bool) -> Vec<&[Letter]> {
    let count = |c| letters.iter().filter(|letter| letter.c == c).count();
    let (braces, mut depth) = (braces && count('{') == count('}'), 0usize);
    let is_cut = |letter: &Letter| {
        match letter.c {
            '{' if braces => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter.is(',') && depth == 0
    };
    letters.split(is_cut).collect()
}
