//! What rustc and the verifier need in order to agree. Nothing here knows of files or calls.

#[macro_use]
pub mod config;
#[macro_use]
pub mod global;

pub mod compiler;
pub mod hash;
pub mod kernel;
pub mod object;
pub mod offset;
