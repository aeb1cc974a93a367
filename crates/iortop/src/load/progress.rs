//! Saying how far a long load has come.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

use iortop_profile::Bytes;

use crate::message::log;

/// A line on the terminal that appears only once a load has become long.
pub struct Progress {
    total: Option<u64>,
    done: u64,
    /// When to draw next; `None` where standard error is no terminal, or has the log.
    due: Option<Instant>,
    drawn: bool,
}

impl Progress {
    pub fn new(total: Option<u64>) -> Self {
        let is_shown = io::stderr().is_terminal() && !log::is_on();
        let due = is_shown.then(|| Instant::now() + Duration::from_millis(500));
        Self { total, done: 0, due, drawn: false }
    }

    /// One that never appears.
    pub fn hidden() -> Self {
        Self { total: None, done: 0, due: None, drawn: false }
    }

    pub fn advance(&mut self, bytes: u64) {
        self.done += bytes;
        if self.due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        let done = Bytes(self.done);
        let state = match self.total.and_then(|total| (self.done * 100).checked_div(total)) {
            Some(percent) => format!("{done} ({percent}%)"),
            None => done.to_string(),
        };
        let _ = write!(io::stderr(), "\riortop: loading {state}\x1b[K");
        self.drawn = true;
        self.due = Some(Instant::now() + Duration::from_millis(100));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

pub struct Counted<'a> {
    pub file: File,
    pub progress: &'a mut Progress,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|bytes| self.progress.advance(*bytes as u64))
    }
}
