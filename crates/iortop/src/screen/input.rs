//! What comes from the terminal: keys, clicks and sizes.

use std::{io, thread};

use crossterm::event::Event;
use rustix::event::{PollFd, PollFlags, poll};
use tokio::sync::mpsc;

/// The terminal's events, and `None` once it has hung up.
///
/// crossterm spins on a terminal that has hung up, so nothing waits for its thread, and another
/// watches for the hang-up: SIGHUP comes only from a controlling terminal.
pub fn events() -> io::Result<mpsc::Receiver<Option<Event>>> {
    let (sender, events) = mpsc::channel(256);
    let hangup = sender.clone();
    thread::Builder::new().name("iortop-input".into()).spawn(move || {
        while let Ok(event) = crossterm::event::read() {
            if sender.blocking_send(Some(event)).is_err() {
                return;
            }
        }
        let _ = sender.blocking_send(None);
    })?;
    thread::Builder::new().name("iortop-hangup".into()).spawn(move || {
        let out = io::stdout();
        let wait = || poll(&mut [PollFd::new(&out, PollFlags::empty())], None);
        if rustix::io::retry_on_intr(wait).is_ok() {
            let _ = hangup.blocking_send(None);
        }
    })?;
    Ok(events)
}
