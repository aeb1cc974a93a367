//! One run of iortop that traces: the screen, `record`, `trace` and `daemon` are all this, with other sinks.
//!
//! ```text
//!                 ingest thread            │ main thread
//! capture ── Event ──▶ each sink's Inlet ──┼──▶ each sink's Task ◀── Notice ──┐
//!                                          │           └── Request ──▶ the session's loop ◀── signals, -d
//! ```
//!
//! The loop waits for a reason to stop. Then it stops the capture, asks the command to end, and waits
//! for each sink to finish.

mod backlog;
mod command;
mod live_profile;
mod processes;
mod readers;
mod run;
pub mod signals;
mod sink;
#[cfg(test)]
mod tests;
mod tracee;

pub use self::backlog::{Backlog, Producer};
pub use self::live_profile::{LiveProfile, Update};
pub use self::readers::Readers;
pub use self::run::{run, run_without_capture};
pub use self::sink::{Inlet, Link, Notice, Sink, Task, blocking};
pub use self::tracee::{Ended, Plan};
