//! Saving and exporting.

use iortop_profile::build;
use iortop_profile::model::{Field, Metric};
use iortop_profile::query::{Filter, Query};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::prompt::{Prompt, Purpose};
use super::{App, Mode, Overlay, Tone};
use crate::body::both;
use crate::effect::{Content, Effect, Export, WriteRequest};
use crate::view::View;
use crate::{text, views};

impl App {
    /// The arrangement of the screen, as a snapshot remembers it.
    pub fn saved_view(&self) -> Vec<(String, String)> {
        self.arrangement.to_pairs()
    }

    pub(super) fn keep(&mut self, keep: WriteRequest) -> Effect {
        self.say(Tone::Plain, "writing…");
        Effect::Write(Box::new(keep))
    }

    pub(super) fn save(&mut self) -> Effect {
        let still = self.frozen.is_some() || self.mode == Mode::Replay;
        let content = Content::Snapshot {
            frozen: still.then(|| self.picture.clone()),
            view: self.saved_view(),
        };
        self.keep(WriteRequest { path: None, content })
    }

    /// Reports that a file has been written.
    pub fn write_succeeded(&mut self, message: String) {
        self.say(Tone::Good, message);
    }

    /// Reports that a file could not be written, and offers to write it `elsewhere`.
    pub fn write_failed(&mut self, content: Content, why: &str, elsewhere: String) {
        let mut prompt = Prompt::new(Purpose::Keep(Box::new(content)), elsewhere);
        prompt.mistake =
            Some((0..0, format!("{why}\nNothing is lost: try this place, or type another.")));
        (self.overlay, self.status) = (Some(Overlay::Prompt(prompt)), None);
    }

    /// The screen as plain text.
    fn text(&mut self) -> String {
        let mut buffer = Buffer::empty(Rect::from((Default::default(), self.size)));
        self.draw(&mut buffer);
        let mut text = String::new();
        for cells in buffer.content.chunks(usize::from(self.size.width).max(1)) {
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

    pub(super) fn export(&mut self) {
        let question = self.question();
        let (view, mut terms) = (self.arrangement.view, question.terms());
        let calls = self
            .shown
            .body
            .as_ref()
            .and_then(|body| body.calls())
            .filter(|_| self.is_on(View::Calls));
        let (by, metric, ending) = match self.arrangement.table() {
            Some(table) if self.subject.is_none() => (
                views::key_fields(table),
                table.sort.column.metric().unwrap_or(Metric::Time),
                "csv",
            ),
            _ if self.is_on(View::Flame) => {
                let zoomed = self
                    .shown
                    .body
                    .as_ref()
                    .and_then(|body| body.terms(body.position(&self.zoom)?));
                terms = both(&terms, &zoomed.unwrap_or_default());
                (self.arrangement.order.clone(), self.arrangement.metric, "svg")
            }
            _ => (
                vec![Field::Comm, Field::Path, Field::Syscall],
                Metric::Time,
                if calls.is_some() { "csv" } else { "txt" },
            ),
        };
        let query = build!(Query {
            by,
            filter: Filter::parse(&terms).unwrap_or_default(),
            span: self.clock.span(&self.picture),
        });
        let export = Export {
            profile: self.picture.clone(),
            query,
            metric,
            top: self.top,
            calls,
            text: self.text(),
        };
        let name = if self.subject.is_some() { "details".into() } else { view.name() };
        self.prompt(
            Purpose::Keep(Box::new(Content::Export(export))),
            format!("iortop-{name}.{ending}"),
        );
    }
}
