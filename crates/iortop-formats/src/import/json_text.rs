//! Readies JSON for `serde_json`: blanks out the comments that people add, and bounds its strings.

use std::io::{self, Read};

use crate::error::Problem;
use crate::limits;

#[derive(Clone, Copy, Debug, Default)]
enum State {
    #[default]
    Code,
    Text,
    Escape,
    Slash,
    LineComment,
    BlockComment,
    BlockCommentStar,
}

/// Keeps every line and column where it was, so that errors point at the right place.
pub(super) struct JsonText<R> {
    source: R,
    state: State,
    text_length: usize,
}

impl<R: Read> JsonText<R> {
    pub(super) fn new(source: R) -> Self {
        Self { source, state: State::default(), text_length: 0 }
    }

    fn filter(&mut self, byte: u8) -> Result<u8, Problem> {
        let (state, keep) = match (self.state, byte) {
            (State::Code, b'"') => (State::Text, true),
            (State::Code, b'/') => (State::Slash, false),
            (State::Code, b'#') | (State::Slash, b'/') => (State::LineComment, false),
            (State::Slash, b'*') => (State::BlockComment, false),
            (State::Slash, _) => return Err(Problem::Syntax("a / starts no comment".into())),
            (State::Code, _) | (State::Text, b'"') => (State::Code, true),
            (State::Text, b'\\') => (State::Escape, true),
            (State::Text | State::Escape, _) => (State::Text, true),
            (State::LineComment, b'\n' | b'\r') => (State::Code, true),
            (State::LineComment, _) => (State::LineComment, false),
            (State::BlockCommentStar, b'/') => (State::Code, false),
            (State::BlockComment | State::BlockCommentStar, b'*') => {
                (State::BlockCommentStar, false)
            }
            (State::BlockComment | State::BlockCommentStar, _) => {
                (State::BlockComment, byte == b'\n')
            }
        };
        self.state = state;
        let in_text = matches!(state, State::Text | State::Escape);
        self.text_length = if in_text { self.text_length + 1 } else { 0 };
        if self.text_length > limits::TEXT {
            return Err(Problem::TooLong("string"));
        }
        Ok(if keep { byte } else { b' ' })
    }
}

impl<R: io::BufRead> Read for JsonText<R> {
    /// One byte at a time, which is how `serde_json` asks, and keeps an error in its place.
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some(&byte)) = (into.first_mut(), self.source.fill_buf()?.first()) else {
            return Ok(0);
        };
        self.source.consume(1);
        *slot = self.filter(byte)?;
        Ok(1)
    }
}
