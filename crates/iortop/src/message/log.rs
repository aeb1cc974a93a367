//! The log of `-v`: the `tracing` events of all crates, as inert lines on standard error.
//!
//! Any thread may log, the ingest thread too, so nothing here waits for standard error.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::panic;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tracing::Level;
use tracing_subscriber::fmt::time::uptime;

use super::relay;
use super::text::inert;

/// How many of the latest lines are kept while the screen is open.
const MOST_HELD: usize = 1000;

static LOG: Mutex<Log> = Mutex::new(Log { held: None, dropped: 0 });

struct Log {
    /// `Some` while the screen has the terminal.
    held: Option<VecDeque<String>>,
    /// How many lines have been dropped since the last that was sent.
    dropped: usize,
}

fn log() -> MutexGuard<'static, Log> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `verbosity` is the number of `-v`. With none, an event costs one load and a branch.
pub fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    relay::start();
    let format = tracing_subscriber::fmt().with_timer(uptime()).with_target(false);
    format.with_max_level(level).with_writer(|| EventWriter).init();
}

pub fn is_on() -> bool {
    tracing::enabled!(Level::INFO)
}

/// While this lives, lines are kept back if they would go to the terminal of standard output.
pub struct Hold(());

impl Hold {
    pub fn begin() -> Self {
        if is_on() && shares_terminal() {
            log().held = Some(VecDeque::new());
            relay::flush();
            // A panic under the screen exits at once, and then the log is wanted most.
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                release();
                report(panic);
            }));
        }
        Self(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        release();
    }
}

/// Writes the lines that were kept back.
fn release() {
    let mut log = log();
    if let Some(held) = log.held.take() {
        log.send(held.into_iter().collect());
        drop(log);
        relay::flush();
    }
}

fn shares_terminal() -> bool {
    let devices = [io::stdout().as_fd(), io::stderr().as_fd()]
        .map(|fd| rustix::fs::fstat(fd).map_or(0, |stat| stat.st_rdev));
    // `/dev/tty` and `/dev/console` have this major number, and stand for some other terminal.
    let is_alias = |device| rustix::fs::major(device) == 5;
    io::stderr().is_terminal() && (devices[0] == devices[1] || devices.into_iter().any(is_alias))
}

impl Log {
    fn add(&mut self, line: String) {
        let Some(held) = &mut self.held else { return self.send(line) };
        held.push_back(line);
        if held.len() > MOST_HELD {
            held.pop_front();
            self.dropped += 1;
        }
    }

    fn send(&mut self, mut lines: String) {
        if self.dropped > 0 {
            lines.insert_str(0, &format!("iortop: lines left out of the log: {}\n", self.dropped));
        }
        self.dropped = if relay::send_log(lines) { 0 } else { self.dropped + 1 };
    }
}

/// `tracing-subscriber` hands over each event in one write.
struct EventWriter;

impl Write for EventWriter {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = inert(String::from_utf8_lossy(event).trim()).replace('\n', r"\x0a");
        log().add(format!("iortop: {text}\n"));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
