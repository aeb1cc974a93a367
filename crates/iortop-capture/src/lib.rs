//! Checks the kernel, loads iortop's probe, drains its rings and yields profile segments.

mod capture;
mod cgroup;
mod clock;
mod container;
mod doctor;
mod error;
mod file_jobs;
mod foreign;
mod ingest;
mod mountinfo;
mod options;
mod path_scope;
mod preflight;
mod priority;
mod probe;
mod scope;
mod table;
mod unwind;
mod worker;

pub use capture::{Capture, Event};
pub use doctor::{Check, Verdict, doctor};
pub use error::Error;
pub use options::{Options, Scope};
pub use priority::reserve_cpu;
pub use worker::in_worker_process;
