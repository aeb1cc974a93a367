//! iortop against the real kernel, on workloads whose I/O is known exactly.

#[path = "../support/mod.rs"]
mod support;

mod counting;
