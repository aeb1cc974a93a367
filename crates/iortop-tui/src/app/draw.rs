//! Lays the parts of the screen out.

use ratatui::buffer::Buffer;

use super::{App, Overlay, help};
use crate::draw::{Canvas, ClickTargets};
use crate::view::DrawState;

impl App {
    /// Draws the latest answers into an empty `buffer`.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.appearance.size = buffer.area.as_size();
        let mut targets = ClickTargets::new();
        let mut canvas = Canvas::new(buffer, &mut targets, self.appearance.palette);
        self.draw_header(&mut canvas.rows(0, 1));
        let tabs = 1 + self.draw_verdict(&mut canvas.rows(1, 2));
        let top = tabs + self.draw_tabs(&mut canvas.rows(tabs, 2));

        // Each part takes its lines from the bottom, unless that would leave fewer than `spare`.
        let mut bottom = canvas.height();
        let mut claim = |lines: usize, spare: usize| {
            bottom = bottom.checked_sub(lines).filter(|rest| *rest >= spare)?;
            Some(bottom)
        };
        if let Some(y) = claim(1, 2) {
            self.draw_footer(&mut canvas.rows(y, 1));
        }
        let messages = self.messages(canvas.width());
        let timeline =
            self.answers.summary.as_ref().is_some_and(|summary| summary.timeline.is_some());
        if let Some(y) = claim(usize::from(timeline), 7) {
            self.draw_timeline(&mut canvas.rows(y, usize::from(timeline)));
        }
        for (line, style) in messages.iter().rev() {
            if let Some(y) = claim(1, top + 1) {
                canvas.put_cut(1, y, line, *style);
            }
        }

        let mut area = canvas.rows(top, bottom.saturating_sub(top));
        match self.answers.body.as_ref().filter(|body| body.len() > 0) {
            Some(body) => {
                let (cursor, annotations) =
                    (&mut self.navigation.cursor, &self.answers.annotations);
                let zone = &self.appearance.zone;
                body.draw(&mut area, &mut DrawState { cursor, annotations, zone });
            }
            None => self.draw_empty(&mut area),
        }
        let about = matches!(self.overlay, Some(Overlay::Help { .. })).then(|| self.about());
        match &mut self.overlay {
            Some(Overlay::Menu(menu)) => menu.draw(&mut area),
            Some(Overlay::Help { scroll }) => {
                let glossary: Vec<_> =
                    self.navigation.tabs().flat_map(|view| view.glossary()).copied().collect();
                help::draw(&mut canvas, scroll, &glossary, &about.unwrap_or_default())
            }
            _ => {}
        }
        self.targets = targets;
    }
}
