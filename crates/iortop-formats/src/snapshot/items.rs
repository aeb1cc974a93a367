//! The content of a snapshot as a run of postcard items.

use std::io::BufRead;

use serde::Deserialize;

use crate::error::ReadError;
use crate::input::Input;
use crate::limits;

pub(super) struct Items<'a>(pub Input<'a>);

impl Items<'_> {
    pub fn next<T: for<'de> Deserialize<'de>>(&mut self) -> Result<T, ReadError> {
        let (item, length) = self.peek()?;
        self.0.consume(length);
        Ok(item)
    }

    /// The next item, and its length in the file.
    pub fn peek<'de, T: Deserialize<'de>>(&'de mut self) -> Result<(T, usize), ReadError> {
        let (ahead, shortfall) = self.0.at_most(limits::ITEM);
        match postcard::take_from_bytes(ahead) {
            Ok((item, rest)) => Ok((item, ahead.len() - rest.len())),
            Err(postcard::Error::DeserializeUnexpectedEnd) if ahead.len() < limits::ITEM => {
                Err(shortfall())
            }
            Err(postcard::Error::DeserializeUnexpectedEnd) => Err(ReadError::damaged(format!(
                "an item is longer than the limit of {} MiB",
                limits::ITEM >> 20
            ))),
            Err(_) => Err(ReadError::damaged("an item holds a value that it cannot have")),
        }
    }
}
