//! Writes the term for a value, whatever bytes it is made of.

use super::Filter;
use super::parse::check_syscall;
use super::pattern::GLOB_MARKS;
use crate::model::Field;
use crate::{Name, Value};

/// `text` as one value, with the characters that `hide` picks as `\xNN`.
fn quoted(text: &[u8], hide: impl Fn(char) -> bool) -> String {
    let text = Name::escape(text, |c| c == '"' || hide(c));
    let needs_quotes = text == "-" || text.starts_with('=') || text.contains([' ', ',', ';', '\'']);
    if needs_quotes { format!("\"{text}\"") } else { text }
}

fn is_mark(c: char) -> bool {
    GLOB_MARKS.contains(&c) || c == '}'
}

/// The frames from the outermost on.
fn frames(frames: &[Name], hide: impl Fn(char) -> bool + Copy) -> String {
    frames.iter().flat_map(|frame| [";".into(), quoted(frame, hide)]).collect()
}

impl Filter {
    /// The term that keeps exactly the rows that have `value` in `field`.
    pub(crate) fn term(field: Field, value: &Value) -> String {
        match value {
            Value::Unknown => format!("{field}=-"),
            Value::Number(number) => format!("{field}={number}"),
            Value::Frames(stack) => format!("{field}=={}", frames(stack, |_| false)),
            Value::Text(name) => {
                let text = quoted(name, |_| false);
                let says_more = match field {
                    Field::Path | Field::Hostpath | Field::Flags => true,
                    Field::Dir => !name.starts_with(b"/") || name.ends_with(b"/"),
                    Field::Syscall => check_syscall(&String::from_utf8_lossy(name)).is_err(),
                    _ => false,
                };
                let sign = if says_more || text.contains(is_mark) { "==" } else { "=" };
                format!("{field}{sign}{text}")
            }
        }
    }

    /// The term that keeps exactly the rows of these paths.
    pub(crate) fn term_for_paths(paths: &[Name]) -> String {
        let paths: Vec<_> = paths.iter().map(|path| quoted(path, |_| false)).collect();
        format!("{}=={}", Field::Path, paths.join(","))
    }

    /// Like [`Filter::term`], but a path, a directory or a stack stands for all below it too.
    pub(crate) fn term_below(field: Field, value: &Value) -> String {
        match (field, value) {
            (Field::Stack, Value::Frames(stack)) if stack.is_empty() => format!("{field}!=-"),
            (Field::Stack, Value::Frames(stack)) => format!("{field}={}", frames(stack, is_mark)),
            (_, Value::Text(path)) if field.has_components() && !path.is_empty() => {
                let text = quoted(path, is_mark);
                match field {
                    // `=` would find a relative path at any depth, and pass over a last slash.
                    _ if !path.starts_with(b"/") || path.ends_with(b"/") => {
                        format!("{field}~\"^{}(/|$)\"", regex_for(path))
                    }
                    Field::Dir => format!("{field}={text},{text}/**"),
                    _ => format!("{field}={text}"),
                }
            }
            _ => Self::term(field, value),
        }
    }
}

/// A regular expression for exactly `text`, with no quote in it.
fn regex_for(text: &[u8]) -> String {
    let byte = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' => regex::escape(char::from(byte).encode_utf8(&mut [0; 4])),
        _ => format!("(?-u:\\x{byte:02x})"),
    };
    text.iter().map(byte).collect()
}
