//! The real binary in a real pseudo-terminal.

mod history;
mod live;
mod manners;
mod stalled;
#[path = "../support/mod.rs"]
mod support;
