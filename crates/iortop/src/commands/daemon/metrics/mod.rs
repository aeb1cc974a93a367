//! `--listen`: the page that Prometheus scrapes.
//!
//! ```text
//! ingest thread ── segments ─▶ the session's loop: Ledger ◀── Page ◀── the server's thread
//! ```

mod address;
mod amount;
mod family;
mod labels;
mod ledger;
mod page;
mod series;
mod server;
#[cfg(test)]
mod tests;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use iortop_capture::capture::Event;
use iortop_profile::error::{Failure, Result};
use tokio::sync::mpsc::unbounded_channel;

pub use self::address::Address;
use self::ledger::Ledger;
use self::page::Page;
use self::server::{PATH, Server};
use super::health::Health;
use crate::message::say;
use crate::session::{Inlet, Link, Sink, Task};

/// The sink that sums each segment into series, and serves them.
pub struct Metrics {
    listener: TcpListener,
    /// With the port that the kernel chose, if that was 0.
    bound: SocketAddr,
    health: Arc<Health>,
}

impl Metrics {
    /// Takes the address, so that a bad one is known before the capture starts.
    pub fn bind(address: Address, health: Arc<Health>) -> Result<Self> {
        let listener = address.bind()?;
        Ok(Self { bound: listener.local_addr()?, listener, health })
    }
}

impl Sink for Metrics {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        say(format_args!("listening on http://{}{PATH}", self.bound));
        // Summing a segment waits for no output and takes less than building it, so few ever queue.
        let (sender, mut segments) = unbounded_channel();
        let inlet = move |event: &Event| {
            if let Event::Segment(segment) = event {
                let _ = sender.send(Arc::clone(segment));
            }
        };
        let serve = async move {
            let page = Page::new(Ledger::new(Arc::clone(&link.start().source)), self.health);
            let _server = Server::start(self.listener, page.registry())
                .map_err(|error| Failure::from(error).context("cannot serve the metrics"))?;
            while let Some(segment) = segments.recv().await {
                page.ledger().add(&segment);
            }
            Ok(())
        };
        (Box::new(inlet), Box::pin(serve))
    }
}
