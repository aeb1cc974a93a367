//! The line that the user types in.

use std::ops::Range;

use crossterm::event::{Event, KeyCode, KeyEvent};
use iortop_profile::model::Field;
use iortop_profile::query::Filter;
use ratatui::style::Modifier;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::{App, Overlay, Tone};
use crate::canvas::Canvas;
use crate::effect::{Content, Effect, WriteRequest};
use crate::text;
use crate::theme::{PLAIN, REVERSED};
use crate::view::{order_text, parse_order};

pub enum Purpose {
    Filter,
    Search,
    Order,
    /// The name of a file for this.
    Keep(Box<Content>),
}

pub struct Prompt {
    purpose: Purpose,
    input: Input,
    /// What Esc puts back.
    before: String,
    /// What is wrong, and where in the text.
    pub mistake: Option<(Range<usize>, String)>,
}

impl Prompt {
    pub fn new(purpose: Purpose, text: String) -> Self {
        let more = matches!(purpose, Purpose::Filter) && !text.is_empty();
        let input = Input::new(if more { format!("{text} ") } else { text.clone() });
        Self { purpose, input, before: text, mistake: None }
    }

    /// Its label, and the line of help above it.
    fn words(&self) -> (&'static str, String) {
        match &self.purpose {
            Purpose::Filter => (
                "filter",
                "word  comm=a,b  path=/var/*.log  op!=read  name~regex  !term  errors".into(),
            ),
            Purpose::Search => {
                ("search", "a part of a frame's name; then n and N go to the matches".into())
            }
            Purpose::Order => ("order", order_text(Field::ALL).replace(',', " ")),
            Purpose::Keep(content) => match **content {
                Content::Snapshot { .. } => ("save to", String::new()),
                Content::Export(_) => (
                    "export to",
                    "the ending decides: .csv .jsonl .parquet .svg .html .folded .pprof .txt"
                        .into(),
                ),
            },
        }
    }

    /// What stands above it.
    pub fn message(&self) -> (Tone, String) {
        match &self.mistake {
            Some((_, message)) => (Tone::Bad, message.clone()),
            None => (Tone::Plain, self.words().1),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let palette = canvas.palette;
        let start = canvas.put(1, 0, &format!("{}: ", self.words().0), palette.key());
        let value = self.input.value();
        let caret = value.char_indices().nth(self.input.cursor()).map_or(value.len(), |(at, _)| at);
        let first =
            caret - text::tail(&value[..caret], canvas.width().saturating_sub(start + 3)).len();
        let mut x = start;
        for (at, c) in
            value.char_indices().chain([(value.len(), ' ')]).filter(|(at, _)| *at >= first)
        {
            let wrong = self.mistake.as_ref().is_some_and(|(range, _)| range.contains(&at));
            let style =
                if wrong { palette.bad().add_modifier(Modifier::UNDERLINED) } else { PLAIN };
            let style = if at == caret { style.patch(REVERSED) } else { style };
            x = canvas.put(x, 0, c.encode_utf8(&mut [0; 4]), style);
        }
        let keys = "Enter accepts  Esc cancels";
        if x + keys.len() + 3 < canvas.width() {
            canvas.put_right(canvas.width() - 1, 0, keys, palette.faint());
        }
    }
}

impl App {
    pub(super) fn prompt(&mut self, purpose: Purpose, text: String) {
        self.overlay = Some(Overlay::Prompt(Prompt::new(purpose, text)));
    }

    /// Applies as much of `text` as is right.
    fn apply(&mut self, purpose: &Purpose, text: &str) -> Result<(), (Range<usize>, String)> {
        match purpose {
            Purpose::Filter => {
                let parsed = Filter::parse(text).map_err(|error| (error.at, error.message));
                let wrong = parsed.as_ref().err().map_or(usize::MAX, |(at, _)| at.start);
                let right =
                    Filter::term_ranges(text).into_iter().take_while(|term| term.end < wrong);
                let right = text[..right.last().map_or(0, |term| term.end)].trim();
                if Filter::parse(right).is_ok() {
                    right.clone_into(&mut self.arrangement.filter);
                }
                parsed?;
            }
            Purpose::Search => text.clone_into(&mut self.search),
            Purpose::Order => self.reorder(parse_order(text).map_err(|message| (0..0, message))?),
            Purpose::Keep(_) if text.trim().is_empty() => return Err((0..0, "name a file".into())),
            Purpose::Keep(_) => {}
        }
        Ok(())
    }

    fn edit(&mut self, mut prompt: Prompt, change: impl FnOnce(&mut Input)) {
        change(&mut prompt.input);
        prompt.mistake = self.apply(&prompt.purpose, prompt.input.value()).err();
        self.overlay = Some(Overlay::Prompt(prompt));
    }

    fn take_prompt(&mut self) -> Option<Prompt> {
        match self.overlay.take_if(|overlay| matches!(overlay, Overlay::Prompt(_))) {
            Some(Overlay::Prompt(prompt)) => Some(prompt),
            _ => None,
        }
    }

    pub(super) fn paste(&mut self, text: &str) {
        let Some(prompt) = self.take_prompt() else { return };
        self.edit(prompt, |input| {
            for c in text.trim_end().chars().take(8192) {
                input.handle(InputRequest::InsertChar(if c.is_control() { ' ' } else { c }));
            }
        });
    }

    pub(super) fn type_key(&mut self, key: KeyEvent) -> Option<Effect> {
        let prompt = self.take_prompt()?;
        match key.code {
            // That text was in force before, so it is right.
            KeyCode::Esc => drop(self.apply(&prompt.purpose, &prompt.before)),
            KeyCode::Enter if self.apply(&prompt.purpose, prompt.input.value()).is_ok() => {
                if let Purpose::Keep(content) = prompt.purpose {
                    let path = Some(prompt.input.value().trim().into());
                    return Some(self.keep(WriteRequest { path, content: *content }));
                }
            }
            _ => self.edit(prompt, |input| {
                input.handle_event(&Event::Key(key));
            }),
        }
        None
    }
}
