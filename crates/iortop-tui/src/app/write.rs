//! Saving and exporting.

use iortop_profile::build;
use iortop_profile::query::Query;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::playback::Mode;
use super::prompt::{Mistake, Prompt};
use super::{App, Tone};
use crate::draw::text;
use crate::effect::{Content, Effect, Export, WriteRequest};
use crate::view::ExportPlan;

impl App {
    /// How the screen is arranged, as names and values for a snapshot to store.
    pub fn saved_view(&self) -> Vec<(String, String)> {
        self.navigation.save()
    }

    /// Reports that a file has been written.
    pub fn write_succeeded(&mut self, message: String) {
        self.say(Tone::Good, message);
    }

    /// Reports that a file could not be written, and offers to write it `elsewhere`.
    pub fn write_failed(&mut self, content: Content, why: &str, elsewhere: String) {
        let mut prompt = Prompt::file_name(content, elsewhere);
        let message = format!("{why}\nNothing is lost: try this place, or type another.");
        prompt.mistake = Some(Mistake::general(message));
        self.prompt(prompt);
        self.status = None;
    }

    pub(super) fn write(&mut self, request: WriteRequest) -> Effect {
        self.say(Tone::Plain, "writing…");
        Effect::Write(Box::new(request))
    }

    pub(super) fn save(&mut self) -> Effect {
        let is_still = self.playback.frozen.is_some() || self.playback.mode == Mode::Replay;
        let whole = self.playback.history.as_ref().and_then(|history| history.whole.as_ref());
        let frozen = is_still.then(|| whole.unwrap_or(&self.playback.visible).clone());
        self.write(Content::Snapshot { frozen, view: self.saved_view() }.into())
    }

    pub(super) fn export(&mut self) {
        let (view, profile) = (self.navigation.view(), self.playback.visible.clone());
        let ExportPlan { by, metric, filter, calls, extension } =
            view.export(self.answers.body.as_deref());
        let name = format!("iortop-{}.{extension}", view.id().name());
        let filter = self.navigation.filter.and(&view.own_filter()).and(&filter);
        let query = build!(Query { by, filter, span: self.playback.clock.span(&profile) });
        let (top, text) = (self.appearance.top, self.plain_text());
        let export = Export { profile, query, metric, top, calls, text };
        self.prompt(Prompt::file_name(Content::Export(export), name));
    }

    fn plain_text(&mut self) -> String {
        let size = self.appearance.size;
        let mut buffer = Buffer::empty(Rect::from((Default::default(), size)));
        self.draw(&mut buffer);
        let mut text = String::new();
        for cells in buffer.content.chunks(usize::from(size.width).max(1)) {
            let mut x = 0;
            while let Some(cell) = cells.get(x) {
                text.push_str(cell.symbol());
                x += text::width(cell.symbol()).max(1);
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text
    }
}
