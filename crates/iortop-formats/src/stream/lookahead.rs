//! A reader that can look ahead, and one that is watched.

use std::io::{self, BufRead, Read};

use crate::error::{Problem, ReadError};

/// A failure to read is held back until the bytes before it are used up, so looking ahead never
/// costs a cut file any of its whole part.
pub(crate) struct Input<'a> {
    source: Box<dyn Read + 'a>,
    /// The source has ended or failed.
    is_spent: bool,
    failure: Option<io::Error>,
    buffer: Vec<u8>,
    start: usize,
    offset: u64,
}

impl<'a> Input<'a> {
    const CHUNK: usize = 64 << 10;

    pub(crate) fn new(source: impl Read + 'a) -> Self {
        let source = Box::new(source);
        Self { source, is_spent: false, failure: None, buffer: Vec::new(), start: 0, offset: 0 }
    }

    /// The bytes ahead: at least `wanted` of them, or all that can be had.
    #[inline]
    pub(crate) fn ahead(&mut self, wanted: usize) -> &[u8] {
        if self.buffer.len() - self.start < wanted && !self.is_spent {
            self.refill(wanted);
        }
        &self.buffer[self.start..]
    }

    /// The next `wanted` bytes, or all that can be had; and what `shortfall` would say.
    #[inline]
    pub(crate) fn at_most(&mut self, wanted: usize) -> (&[u8], impl FnOnce() -> ReadError) {
        let length = self.ahead(wanted).len().min(wanted);
        let shortfall = || self.failure.take().map_or(Problem::Cut.into(), ReadError::from);
        (&self.buffer[self.start..][..length], shortfall)
    }

    fn refill(&mut self, wanted: usize) {
        self.buffer.drain(..self.start);
        self.start = 0;
        let more = wanted.max(Self::CHUNK);
        match (&mut self.source).take(more as u64).read_to_end(&mut self.buffer) {
            Ok(read) if read == more => {}
            outcome => (self.is_spent, self.failure) = (true, outcome.err()),
        }
    }

    /// Drops what came before a failure, and reads on after it.
    pub(crate) fn resume(&mut self) {
        self.consume(self.buffer.len() - self.start);
        (self.is_spent, self.failure) = (false, None);
    }

    /// Undoes the consuming of `bytes`.
    pub(super) fn put_back(&mut self, bytes: &[u8]) {
        if bytes.len() > self.start {
            self.buffer.splice(..self.start, bytes.iter().copied());
        }
        self.start = self.start.saturating_sub(bytes.len());
        self.offset -= bytes.len() as u64;
    }

    /// How many bytes have been consumed.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// For when `ahead` came short: the failure behind that, if it was not simply the end.
    pub(crate) fn failure(&mut self) -> Result<(), ReadError> {
        self.failure.take().map_or(Ok(()), |error| Err(error.into()))
    }

    /// For when `ahead` came short of bytes that must be there.
    pub(crate) fn shortfall(&mut self) -> ReadError {
        self.at_most(0).1()
    }
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ahead(1).is_empty()
            && let Some(error) = self.failure.take()
        {
            return Err(error);
        }
        Ok(self.ahead(1))
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.start += amount;
        self.offset += amount as u64;
    }
}

impl Read for Input<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(into)?;
        self.consume(read);
        Ok(read)
    }
}

/// Shows `watch` every byte that is read, and lets it refuse them.
pub(crate) struct Watched<R, F> {
    pub source: R,
    pub watch: F,
}

impl<R: Read, F: FnMut(&[u8]) -> Result<(), Problem>> Read for Watched<R, F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(into)?;
        (self.watch)(&into[..read])?;
        Ok(read)
    }
}
