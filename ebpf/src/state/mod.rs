//! What lasts between runs of a program, and the ways out to user space.

pub mod emit;
pub mod ledger;
pub mod maps;
pub mod owner;
pub mod positions;
pub mod scope;
pub mod scratch;
pub mod share;
pub mod thread;
pub mod unseen;
pub mod waiter;
pub mod waits;
