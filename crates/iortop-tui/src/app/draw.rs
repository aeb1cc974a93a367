//! Lays the parts of the screen out.

use ratatui::buffer::Buffer;

use super::{App, Overlay};
use crate::body::Scene;
use crate::canvas::{Canvas, Targets};

impl App {
    /// Draws the latest answers into an empty `buffer`.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.size = buffer.area.as_size();
        let mut targets = Targets::new();
        let mut canvas = Canvas::new(buffer, &mut targets, self.palette);
        self.draw_header(&mut canvas.rows(0, 1));
        let top = 1 + self.draw_tabs(&mut canvas.rows(1, 2));

        // From the bottom up, for as long as the view keeps a few lines.
        let mut bottom = canvas.height();
        let mut claim = |lines: usize, keep: usize| {
            bottom = bottom.checked_sub(lines).filter(|rest| *rest >= keep)?;
            Some(bottom)
        };
        if let Some(y) = claim(1, 2) {
            self.draw_footer(&mut canvas.rows(y, 1));
        }
        let messages = self.messages(canvas.width());
        let timeline = self.shown.summary.as_ref().is_some_and(|summary| summary.strip.is_some());
        if let Some(y) = claim(usize::from(timeline), 7) {
            self.draw_timeline(&mut canvas.rows(y, usize::from(timeline)));
        }
        for (line, style) in messages.iter().rev() {
            if let Some(y) = claim(1, top + 1) {
                canvas.put_cut(1, y, line, *style);
            }
        }

        let mut area = canvas.rows(top, bottom.saturating_sub(top));
        match self.shown.body.as_ref().filter(|body| !body.is_blank()) {
            Some(body) => {
                let (cursor, notes) = (&mut self.cursor, &self.shown.notes);
                body.draw(&mut area, &mut Scene { cursor, notes, zone: &self.zone });
            }
            None => self.draw_empty(&mut area),
        }
        let about = matches!(self.overlay, Some(Overlay::Help { .. })).then(|| self.about());
        match &mut self.overlay {
            Some(Overlay::Menu(menu)) => menu.draw(&mut area),
            Some(Overlay::Help { scroll }) => {
                super::help::draw(&mut canvas, scroll, &about.unwrap_or_default())
            }
            _ => {}
        }
        self.targets = targets;
    }
}
