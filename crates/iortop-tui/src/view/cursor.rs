//! The selected line of a list that changes under it.

use std::ops::Range;

use crate::action::Move;

/// Until it is moved it stays at the top. From then on it follows its row, which a `K` identifies.
#[derive(Clone, Debug)]
pub struct Cursor<K> {
    pub index: usize,
    pub id: Option<K>,
    top: usize,
    /// How many lines the last redraw had room for.
    page: usize,
}

impl<K> Default for Cursor<K> {
    fn default() -> Self {
        Self { index: 0, id: None, top: 0, page: 1 }
    }
}

impl<K> Cursor<K> {
    /// Where `step` leads in a list of `len` lines.
    pub fn after(&self, step: Move, len: usize) -> usize {
        let index = match step {
            Move::Up => self.index.saturating_sub(1),
            Move::Down => self.index + 1,
            Move::PageUp => self.index.saturating_sub(self.page),
            Move::PageDown => self.index + self.page,
            Move::First => 0,
            Move::Last => len,
        };
        index.min(len.saturating_sub(1))
    }

    pub fn select(&mut self, index: usize, id: K) {
        (self.index, self.id) = (index, Some(id));
    }

    /// Finds its row in a new list. If that has gone, it keeps its line until the row comes back.
    pub fn follow(&mut self, len: usize, position: impl FnOnce(&K) -> Option<usize>) {
        let found = self.id.as_ref().and_then(position);
        self.index = found.unwrap_or(self.index).min(len.saturating_sub(1));
    }

    /// Scrolls as little as keeps it in sight, and returns the lines to draw.
    pub fn scroll(&mut self, len: usize, page: usize) -> Range<usize> {
        self.reveal(&[self.index], len, page)
    }

    /// Like [`Cursor::scroll`], for each of `lines` in turn, so that the last is sure to be in sight.
    pub fn reveal(&mut self, lines: &[usize], len: usize, page: usize) -> Range<usize> {
        self.page = page.max(1);
        for line in lines {
            self.top = self.top.clamp((line + 1).saturating_sub(self.page), *line);
        }
        self.top = self.top.min(len.saturating_sub(self.page));
        self.top..len.min(self.top + page)
    }
}
