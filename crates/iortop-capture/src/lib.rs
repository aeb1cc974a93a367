//! Checks the kernel, loads iortop's probe, drains its rings and yields profile segments.
//!
//! Start at [`capture`]. [`doctor()`] says whether a machine can trace.
//!
//! ```text
//! Options ─▶ scope ─▶ probe (loaded with the syscall table) ── records ─▶ ingest ─▶ Event
//! ```

#![deny(missing_docs)]

pub mod capture;
mod compat;
mod container;
mod doctor;
mod event;
mod ingest;
mod machine;
mod options;
mod probe;
mod scope;
mod table;
mod unwind;
pub mod worker;

#[expect(deprecated, reason = "programs that were written for version 0.1 find them here")]
pub use compat::{Capture, Error, Event, Options, Scope};
pub use doctor::{Check, Verdict, doctor};
