//! One module for each command, with its options and its help.

mod diff;
mod doctor;
pub mod export;
mod manual;
mod merge;
mod record;
mod report;
mod trace;
pub mod watch;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;

use crate::args::Cli;
use crate::output::Writer;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Record(record::Args),
    Trace(trace::Args),
    Report(report::Args),
    Export(export::Args),
    Merge(merge::Args),
    Diff(diff::Args),
    /// Check whether this machine can trace, and if not, say why
    ///
    /// Looks at the kernel, its BTF, your privileges and lockdown, then loads each program of the
    /// probe. Exits with 1 if iortop cannot trace.
    Doctor,
    /// Print the script that makes a shell complete iortop's commands and options
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the man page, as in: iortop man | man -l -
    Man,
}

pub fn run(Cli { command, watch, common }: Cli) -> Result<ExitCode> {
    // With a handler, passing `ulimit -f` is a failed write like any other, and no sudden death.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    match command {
        None => watch::run(&watch, common).map(done),
        Some(Command::Record(args)) => record::run(&args, common),
        Some(Command::Trace(args)) => trace::run(&args, common),
        Some(Command::Report(args)) => aside(move || report::run(&args, common)),
        Some(Command::Export(args)) => aside(move || export::run(&args, common)).map(done),
        Some(Command::Merge(args)) => aside(move || merge::run(&args, common)).map(done),
        Some(Command::Diff(args)) => aside(move || diff::run(&args, common)).map(done),
        Some(Command::Doctor) => aside(move || doctor::run(common)),
        Some(Command::Completions { shell }) => aside(move || manual::completions(shell)).map(done),
        Some(Command::Man) => aside(manual::man).map(done),
    }
}

fn done((): ()) -> ExitCode {
    ExitCode::SUCCESS
}

/// Runs a command that traces nothing. It waits for its output as long as that takes, but in a way
/// that lets a signal end it even on a frozen filesystem.
fn aside<T: Send + 'static>(command: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    Writer::spawn(command).wait_until(|| false)?
}
