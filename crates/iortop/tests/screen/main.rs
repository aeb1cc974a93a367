//! The real binary in a real pseudo-terminal.

mod live;
mod manners;
mod stalled;
#[path = "../support/mod.rs"]
mod support;
