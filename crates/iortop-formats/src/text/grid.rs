//! A table whose figures come first, so that names of any length can end its lines uncut.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::{Ink, Tone};

#[derive(Debug)]
pub struct Grid {
    /// The headings, then the rows.
    lines: Vec<Vec<String>>,
    tones: Vec<Option<Tone>>,
    figures: usize,
}

impl Grid {
    /// The columns of `figures` are aligned right, and those of `names` left.
    pub fn new(
        figures: impl IntoIterator<Item: Into<String>>,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let mut headings: Vec<String> = figures.into_iter().map(Into::into).collect();
        let figures = headings.len();
        headings.extend(names.into_iter().map(Into::into));
        Self { lines: vec![headings], tones: vec![Some(Tone::Faint)], figures }
    }

    /// Adds a row of inert text, with a cell for each heading.
    pub fn row(&mut self, tone: Option<Tone>, cells: impl IntoIterator<Item = String>) {
        self.lines.push(cells.into_iter().collect());
        self.tones.push(tone);
    }

    /// Leaves out the columns, after the first, in which every row is zero or unknown.
    pub fn write(&self, out: &mut dyn Write, ink: Ink) -> io::Result<()> {
        let column = |at: usize| self.lines.iter().map(move |line| line[at].as_str());
        let is_informative = |at: &usize| {
            *at == 0 || column(*at).skip(1).any(|cell| !["", "-", "0"].contains(&cell))
        };
        let width = |at| column(at).map(UnicodeWidthStr::width).max().unwrap_or(0);
        let shown: Vec<_> =
            (0..self.lines[0].len()).filter(is_informative).map(|at| (at, width(at))).collect();
        for (line, tone) in self.lines.iter().zip(&self.tones) {
            let mut text = String::new();
            for &(at, width) in &shown {
                let (cell, padding) = (&line[at], " ".repeat(width - line[at].width()));
                text += &if at < self.figures {
                    format!("  {padding}{cell}")
                } else {
                    format!("  {cell}{padding}")
                };
            }
            let text = text.trim_end();
            writeln!(out, "{}", tone.map_or_else(|| text.into(), |tone| ink.paint(tone, text)))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_aligned_and_empty_columns_dropped() {
        let mut grid = Grid::new(["N", "ERR"], ["NAME", "OP"]);
        grid.row(None, ["100", "-", "猫猫猫", "read"].map(String::from));
        grid.row(None, ["2", "-", "f", "write"].map(String::from));
        let mut text = Vec::new();
        grid.write(&mut text, Ink { color: false }).unwrap();
        let expected = "    N  NAME    OP\n  100  猫猫猫  read\n    2  f       write\n";
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }
}
