//! The list of commands, and how each is run.

use std::process::ExitCode;

use iortop_profile::error::Result;

use crate::args::Common;
use crate::commands::{daemon, diff, doctor, export, manual, merge, record, report, trace};
use crate::output::Writer;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Record(record::Args),
    Trace(trace::Args),
    Daemon(daemon::Args),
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

impl Command {
    /// `whole` gives the definition of the whole command line, which the manual is made from.
    pub fn run(self, common: Common, whole: fn() -> clap::Command) -> Result<ExitCode> {
        match self {
            Self::Record(args) => record::run(&args, common),
            Self::Trace(args) => trace::run(&args, common),
            Self::Daemon(args) => daemon::run(&args, common),
            Self::Report(args) => aside(move || report::run(&args, common)),
            Self::Export(args) => aside(move || export::run(&args, common)).map(done),
            Self::Merge(args) => aside(move || merge::run(&args, common)).map(done),
            Self::Diff(args) => aside(move || diff::run(&args, common)).map(done),
            Self::Doctor => aside(move || doctor::run(common)),
            Self::Completions { shell } => {
                aside(move || manual::completions(whole(), shell)).map(done)
            }
            Self::Man => aside(move || manual::man(whole())).map(done),
        }
    }
}

pub fn done((): ()) -> ExitCode {
    ExitCode::SUCCESS
}

/// Runs a command that traces nothing. It waits for its output as long as that takes, but in a way
/// that lets a signal end it even on a frozen filesystem.
fn aside<T: Send + 'static>(command: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    Writer::spawn(command).wait_until(|| false)?
}
