//! The real binary in a real pseudo-terminal.

mod live;
mod manners;
mod pty;
#[path = "../support/mod.rs"]
mod support;
