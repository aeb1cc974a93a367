//! Checks the kernel, loads iortop's probe, drains its rings and yields profile segments.

mod capture;
mod error;
mod options;

pub use capture::{Capture, Event};
pub use error::Error;
pub use options::{Options, Scope};
