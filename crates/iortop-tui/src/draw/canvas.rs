//! Drawing that cannot leave its area, and that remembers what a click on each place does.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Widget};

use super::{Palette, text};
use crate::action::Action;

/// The places on screen that answer a click. Later ones lie on top.
pub type ClickTargets = Vec<(Rect, Action)>;

/// A part of the screen.
pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    targets: &'a mut ClickTargets,
    area: Rect,
    pub palette: Palette,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, targets: &'a mut ClickTargets, palette: Palette) -> Self {
        Self { area: buffer.area, buffer, targets, palette }
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    pub fn height(&self) -> usize {
        self.area.height.into()
    }

    fn rect(&self, x: usize, y: usize, width: usize, height: usize) -> Rect {
        let (x, y) = (x.min(self.width()), y.min(self.height()));
        let (width, height) = (width.min(self.width() - x), height.min(self.height() - y));
        Rect::new(self.area.x + x as u16, self.area.y + y as u16, width as u16, height as u16)
    }

    /// As much of the given rectangle as lies inside this one.
    pub fn part(&mut self, x: usize, y: usize, width: usize, height: usize) -> Canvas<'_> {
        let area = self.rect(x, y, width, height);
        Canvas { buffer: self.buffer, targets: self.targets, area, palette: self.palette }
    }

    pub fn rows(&mut self, y: usize, height: usize) -> Canvas<'_> {
        self.part(0, y, usize::MAX, height)
    }

    /// Writes `text` and returns the column after it.
    pub fn put(&mut self, x: usize, y: usize, text: &str, style: Style) -> usize {
        let place = self.rect(x, y, usize::MAX, 1);
        if !place.is_empty() {
            self.buffer.set_stringn(place.x, place.y, text, place.width.into(), style);
        }
        x + text::width(text)
    }

    /// Writes `text` so that it ends before column `end`, and returns where it starts.
    pub fn put_right(&mut self, end: usize, y: usize, text: &str, style: Style) -> usize {
        let x = end.saturating_sub(text::width(text));
        self.put(x, y, text, style);
        x
    }

    /// Writes `text`, with `…` if it would reach the last column.
    pub fn put_cut(&mut self, x: usize, y: usize, text: &str, style: Style) -> usize {
        self.put(x, y, &text::cut_end(text, self.width().saturating_sub(x + 1)), style)
    }

    /// Draws a faint rule from column `x` to the margin.
    pub fn rule(&mut self, x: usize, y: usize) {
        self.put(x, y, &"─".repeat(self.width().saturating_sub(x + 1)), self.palette.faint());
    }

    /// Draws a box over whatever is there, and returns its inside. Nothing under it takes a click.
    pub fn boxed(
        &mut self,
        x: usize,
        y: usize,
        width: usize,
        height: usize,
        title: &str,
    ) -> Canvas<'_> {
        let area = self.rect(x, y, width, height);
        self.targets.clear();
        // A wide character just left of the box would cover its edge.
        for position in self.rect(x.saturating_sub(1), y, width + 1, height).positions() {
            self.buffer[position].reset();
        }
        let block =
            Block::bordered().border_type(BorderType::Rounded).border_style(self.palette.accent());
        let block = block.title(format!(" {title} ")).title_style(self.palette.key());
        let inside = block.inner(area).intersection(area);
        block.render(area, self.buffer);
        Canvas { buffer: self.buffer, targets: self.targets, area: inside, palette: self.palette }
    }

    /// Shows line `y` as selected.
    pub fn select(&mut self, y: usize) {
        let (text, blocks) = self.palette.selection();
        for position in self.rect(0, y, usize::MAX, 1).positions() {
            let cell = &mut self.buffer[position];
            let is_block = cell.symbol().starts_with(|c| matches!(c, '▁'..='▏'));
            cell.set_style(if is_block { blocks } else { Style::reset().patch(text) });
        }
    }

    /// Makes a click on the columns `from..to` of line `y` do `action`.
    pub fn on_click(&mut self, from: usize, to: usize, y: usize, action: Action) {
        let place = self.rect(from, y, to.saturating_sub(from), 1);
        self.targets.push((place, action));
    }
}

/// A few words in their styles, and their rank: where a line is short, the highest is dropped first.
pub struct Phrase {
    pub rank: u8,
    pub words: Vec<(String, Style)>,
    pub action: Option<Action>,
}

impl Phrase {
    pub fn new(rank: u8, text: impl Into<String>, style: Style) -> Self {
        Self { rank, words: vec![(text.into(), style)], action: None }
    }

    pub fn and(mut self, text: impl Into<String>, style: Style) -> Self {
        self.words.push((text.into(), style));
        self
    }

    pub fn on_click(self, action: Action) -> Self {
        Self { action: Some(action), ..self }
    }

    pub fn width(&self) -> usize {
        self.words.iter().map(|(text, _)| text::width(text)).sum()
    }
}

impl Canvas<'_> {
    /// Writes as many of `phrases` as fit on line `y`, each whole, and returns the column after them.
    pub fn put_phrases(
        &mut self,
        mut x: usize,
        y: usize,
        gap: usize,
        mut phrases: Vec<Phrase>,
    ) -> usize {
        let needed =
            |phrases: &[Phrase]| phrases.iter().map(|phrase| phrase.width() + gap).sum::<usize>();
        while phrases.len() > 1 && x + needed(&phrases) > self.width() + gap {
            let last = (0..phrases.len()).max_by_key(|at| phrases[*at].rank);
            phrases.remove(last.unwrap_or(0));
        }
        for phrase in phrases {
            let start = x;
            for (text, style) in &phrase.words {
                x = self.put(x, y, text, *style);
            }
            if let Some(action) = phrase.action {
                self.on_click(start, x, y, action);
            }
            x += gap;
        }
        x
    }
}
