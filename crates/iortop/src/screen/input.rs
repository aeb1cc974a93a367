//! What comes from outside: keys, clicks, sizes and signals.

use std::{io, thread};

use crossterm::event::Event;
use rustix::event::{PollFd, PollFlags, poll};
use tokio::signal::unix::{Signal, SignalKind, signal};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    End,
    Interrupt,
    Suspend,
    Continued,
    ChildChanged,
}

pub struct Signals(Vec<(Signal, Request)>);

impl Signals {
    pub fn new() -> io::Result<Self> {
        let meanings = [
            (libc::SIGTERM, Request::End),
            (libc::SIGHUP, Request::End),
            (libc::SIGINT, Request::Interrupt),
            (libc::SIGQUIT, Request::Interrupt),
            (libc::SIGTSTP, Request::Suspend),
            (libc::SIGCONT, Request::Continued),
            (libc::SIGCHLD, Request::ChildChanged),
        ];
        let listen = |(number, request)| Ok((signal(SignalKind::from_raw(number))?, request));
        meanings.into_iter().map(listen).collect::<io::Result<_>>().map(Self)
    }

    /// Waits for Ctrl-C. A hang-up or a shutdown can signal twice, and should not cost a snapshot.
    pub async fn interrupt(&mut self) {
        while self.next().await != Request::Interrupt {}
    }

    pub async fn next(&mut self) -> Request {
        std::future::poll_fn(|context| {
            let came = |(signal, request): &mut (Signal, Request)| {
                signal.poll_recv(context).is_ready().then_some(*request)
            };
            self.0
                .iter_mut()
                .find_map(came)
                .map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        })
        .await
    }
}
