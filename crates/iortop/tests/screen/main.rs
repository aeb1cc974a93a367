//! The real binary in a real pseudo-terminal.

mod live;
mod manners;
mod pty;
mod stalled;
#[path = "../support/mod.rs"]
mod support;
