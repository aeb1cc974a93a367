//! The line that the user types in.

use std::ops::Range;

use iortop_profile::query::Filter;
use ratatui::style::Modifier;
use tui_input::Input;

use crate::draw::{Canvas, PLAIN, REVERSED, text};
use crate::effect::Content;
use crate::view::TypedSetting;

pub enum Purpose {
    /// `before` is what Esc puts back.
    Filter {
        before: Filter,
    },
    Setting(TypedSetting),
    FileName(Box<Content>),
    Time,
}

/// What is wrong with the text.
pub struct Mistake {
    /// The bytes to underline.
    pub at: Range<usize>,
    pub message: String,
}

impl Mistake {
    /// One that is at no particular place.
    pub fn general(message: impl ToString) -> Self {
        Self { at: 0..0, message: message.to_string() }
    }
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
    pub mistake: Option<Mistake>,
}

impl Prompt {
    fn new(text: String, purpose: Purpose) -> Self {
        Self { purpose, input: Input::new(text), mistake: None }
    }

    pub fn filter(filter: &Filter) -> Self {
        let text = if filter.is_empty() { String::new() } else { format!("{filter} ") };
        Self::new(text, Purpose::Filter { before: filter.clone() })
    }

    pub fn setting(setting: TypedSetting) -> Self {
        Self::new(setting.current.clone(), Purpose::Setting(setting))
    }

    pub fn file_name(content: Content, suggestion: String) -> Self {
        Self::new(suggestion, Purpose::FileName(Box::new(content)))
    }

    pub fn time() -> Self {
        Self::new(String::new(), Purpose::Time)
    }

    /// Its label, and the line of help above it.
    pub fn label_and_help(&self) -> (&str, &str) {
        match &self.purpose {
            Purpose::Filter { .. } => {
                ("filter", "word  comm=a,b  path=/var/*.log  op!=read  name~regex  !term  errors")
            }
            Purpose::Setting(setting) => (setting.label, &setting.help),
            Purpose::Time => {
                ("go to", "03:10   2026-12-25 03:10:30   90s from the start   03:10..03:20")
            }
            Purpose::FileName(content) => match **content {
                Content::Snapshot { .. } => ("save to", ""),
                Content::Export(_) => (
                    "export to",
                    "the ending decides: .csv .jsonl .parquet .svg .html .folded .pprof .txt",
                ),
            },
        }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let palette = canvas.palette;
        let start = canvas.put(1, 0, &format!("{}: ", self.label_and_help().0), palette.key());
        let value = self.input.value();
        let caret = value.char_indices().nth(self.input.cursor()).map_or(value.len(), |(at, _)| at);
        let first =
            caret - text::tail(&value[..caret], canvas.width().saturating_sub(start + 3)).len();
        let mut x = start;
        for (at, c) in
            value.char_indices().chain([(value.len(), ' ')]).filter(|(at, _)| *at >= first)
        {
            let wrong = self.mistake.as_ref().is_some_and(|mistake| mistake.at.contains(&at));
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
