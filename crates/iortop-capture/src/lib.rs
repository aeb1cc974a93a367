//! Checks the kernel, loads iortop's probe, drains its rings and yields profile segments.

mod capture;
mod cgroup;
mod container;
mod doctor;
mod error;
mod foreign;
mod options;
mod preflight;
mod unwind;

pub use capture::{Capture, Event};
pub use doctor::{Check, Verdict, doctor};
pub use error::Error;
pub use options::{Options, Scope};
