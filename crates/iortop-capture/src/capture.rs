//! A running capture.

use std::sync::Arc;

use iortop_profile::{Call, Segment, Source};

use crate::{Error, Options};

/// What a capture yields, on its own thread.
#[derive(Debug)]
pub enum Event {
    /// One interval: a second, or less when flushed, stopped or very full. Idle ones come too.
    Segment(Arc<Segment>),
    /// The calls since the last such event, and how many more have no line because a ring was full.
    Calls { calls: Vec<Call>, dropped: u64 },
    /// Follows the segment that [`Capture::flush`] asked for.
    Flushed,
}

/// The attached probe and its ingest thread. Dropping it detaches the probe.
#[derive(Debug)]
pub struct Capture {}

impl Capture {
    /// Returns once every later call will be counted. `sink` runs on the ingest thread: while it
    /// blocks, calls go to the kernel's totals and lose their own lines.
    pub fn start(
        options: &Options,
        sink: impl FnMut(Event) + Send + 'static,
    ) -> Result<Self, Error> {
        todo!()
    }

    pub fn source(&self) -> &Arc<Source> {
        todo!()
    }

    /// Asks for the current interval to be sealed now.
    pub fn flush(&self) {
        todo!()
    }

    /// Detaches the probe, and returns after the last segment has gone to the sink.
    pub fn stop(self) -> Result<(), Error> {
        todo!()
    }
}
