//! What iortop tells its user on standard error, and the exit status that goes with it.

pub mod log;
pub mod relay;
mod text;

use std::fmt::Display;
use std::process::ExitCode;

use iortop_profile::error::{Failure, FailureKind};
use rustix::process::Resource;

pub use self::text::{inert, quoted, reason, shown};

/// Prints `failure` and gives its exit status.
pub fn fail(failure: &Failure) -> ExitCode {
    say(out_of_descriptors(&failure.cause).as_ref().unwrap_or(failure));
    ExitCode::from(if failure.kind == FailureKind::Usage { 2 } else { 1 })
}

/// Running out of descriptors can fail any step, deep in any library, and has only one remedy.
pub fn out_of_descriptors(text: &str) -> Option<Failure> {
    let words = reason(&rustix::io::Errno::MFILE.into());
    let (step, _) = text.split_once(&words).filter(|(_, rest)| !rest.starts_with(" in system"))?;
    let limit = rustix::process::getrlimit(Resource::Nofile).current?;
    let step = step.split_inclusive(": ").next().unwrap_or_default();
    let cause = format!("{step}the limit of {limit} open files (ulimit -n) is too low");
    Some(Failure::new(cause, format!("ulimit -n {}", (2 * limit).max(1024))))
}

/// Prints a line in one write, so that a traced command's output cannot split it.
pub fn say(text: impl Display) {
    relay::send(inert(&format!("iortop: {text}\n")));
}

pub fn warn(text: impl Display) {
    say(format_args!("warning: {text}"));
}
