//! What takes the events of a capture, and how it talks to the session.

use std::cell::{LazyCell, OnceCell};
use std::os::fd::AsFd;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Instant;
use std::{future, io, panic};

use iortop_capture::capture::Event;
use iortop_profile::error::Result;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::readers::Readers;
use super::signals::{self, Signal};
use super::tracee::{Ended, Start};
use crate::output::{Stalled, Writer};

/// Something that takes a capture's events: a snapshot file, the lines of `trace`, or the screen.
pub trait Sink {
    /// Gives the sink's two halves. Neither runs unless the capture starts.
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task);
}

/// The half that gets each event, on the ingest thread. It is dropped when no more can come. While it
/// blocks, no sink gets events and the capture cannot stop, so it must never wait for an output.
pub type Inlet = Box<dyn FnMut(&Event) + Send>;

/// The half that runs on the session's loop. The session ends when all of these have.
pub type Task = Pin<Box<dyn Future<Output = Result<()>>>>;

/// What the session tells every sink, apart from the capture's events.
#[derive(Clone, Copy, Debug)]
pub enum Notice {
    Signal(Signal),
    /// There is nothing more to trace, and the session goes on because it has a screen.
    Ended(Ended),
    /// The inlets have had the last event. `deadline` is the end of `--duration`.
    Stopped {
        deadline: Option<Instant>,
    },
}

/// What the session's loop is asked to do.
pub(super) enum Request {
    Signal(Signal),
    Flush,
    Stop,
}

/// Stops the session when it is dropped, so that a sink which fails or panics ends the capture.
pub(super) struct Requests(pub UnboundedSender<Request>);

impl Requests {
    fn send(&self, request: Request) {
        // A session that has stopped takes no more requests.
        let _ = self.0.send(request);
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        self.send(Request::Stop);
    }
}

/// A sink's connection to the session. Dropping it stops the capture.
pub struct Link {
    pub(super) start: Rc<OnceCell<Start>>,
    pub(super) requests: Requests,
    pub(super) notices: UnboundedReceiver<Notice>,
}

impl Link {
    /// How the capture started. Only a [`Task`] may ask.
    pub fn start(&self) -> &Start {
        self.start.get().expect("tasks run after the start")
    }

    pub async fn next_notice(&mut self) -> Notice {
        match self.notices.recv().await {
            Some(notice) => notice,
            None => future::pending().await,
        }
    }

    pub fn discard_notices(&mut self) {
        while self.notices.try_recv().is_ok() {}
    }

    /// Waits for SIGINT or SIGQUIT, and passes over the signals of a hang-up or a shutdown.
    pub async fn interrupt(&mut self) {
        while !matches!(
            self.next_notice().await,
            Notice::Signal(Signal::Stop { number: libc::SIGINT | libc::SIGQUIT, .. })
        ) {}
    }

    /// Has the current segment sealed now. Every inlet gets [`Event::Flushed`] after it.
    pub fn flush(&self) {
        self.requests.send(Request::Flush);
    }

    /// Stops the capture, for all sinks.
    pub fn stop(&self) {
        self.requests.send(Request::Stop);
    }

    /// Runs `work`, which writes an output, on a thread of its own. If it returns early, the capture
    /// stops. Work that hangs is given up only after a signal, or once `--duration` is over.
    pub async fn write<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Stalled> {
        let Self { requests, mut notices, .. } = self;
        let writer = Writer::spawn(move || {
            let _stop_on_return = requests;
            work()
        });
        let deadline = loop {
            match notices.recv().await {
                Some(Notice::Stopped { deadline }) => break deadline,
                Some(_) => {}
                None => break None,
            }
        };
        blocking(move || {
            // Somebody who reads the output in a pager may take longer than `--duration`.
            let is_paged = LazyCell::new(|| Readers::of(io::stdout().as_fd()).has_pager());
            let is_overdue = || deadline.is_some_and(|end| Instant::now() >= end) && !*is_paged;
            writer.wait_until(|| signals::was_asked_to_stop() || is_overdue())
        })
        .await
    }
}

/// Starts `work` on another thread, so that the loop goes on meanwhile.
pub fn blocking<T, F>(work: F) -> impl Future<Output = T> + use<T, F>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let thread = tokio::task::spawn_blocking(work);
    async { thread.await.unwrap_or_else(|error| panic::resume_unwind(error.into_panic())) }
}
