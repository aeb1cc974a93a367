//! The whole command line, which is parsed and then run.

mod command;
mod slips;

use std::env;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser};
use iortop_profile::error::Result;
use tracing::info;

use self::command::{Command, done};
use crate::args::Common;
use crate::commands::watch;
use crate::message::log;

const EXAMPLES: &str = "\
Examples:
  sudo iortop                              watch every process; ? lists the keys
  sudo iortop -p 912                       watch one process, its threads and its children
  sudo iortop record -o a.ior.zst -- make  record a command, which runs as you
  iortop --replay a.ior.zst                open a recording; this needs no root
  iortop report a.ior.zst                  totals, top files and findings, as text
  iortop diff a.ior.zst b.ior.zst          see whether a change helped";

/// top and a flame graph for file I/O on Linux
///
/// iortop shows which process waits on which file, in which call, and for how long. Without a
/// command it opens the live screen, which needs root, or with --replay the same screen on saved
/// data.
#[derive(Debug, Parser)]
#[command(version, bin_name = "iortop", max_term_width = 100, after_help = EXAMPLES)]
#[command(override_usage = "iortop [SCOPE] [VIEW] [-o FILE] [-- CMD...]\n       \
                            iortop [--replay] FILE... [VIEW]\n       \
                            iortop COMMAND [OPTIONS]")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    watch: watch::Args,
    #[command(flatten)]
    common: Common,
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        let Self { command, watch, common } = self;
        log::start(common.verbose);
        info!(version = %env!("CARGO_PKG_VERSION"), max_memory = %common.budget().0, "started");
        match command {
            Some(command) => command.run(common, Self::command),
            None => watch::run(&watch, common).map(done),
        }
    }

    /// Exits with status 2 on wrong usage.
    pub fn from_environment() -> Self {
        let mut command = Self::command().color(color_for_help());
        let mut words: Vec<_> = env::args_os().collect();
        let mut parsed = command.try_get_matches_from_mut(&words);
        if parsed.is_err() {
            words = slips::join_ids(words);
            parsed = command.try_get_matches_from_mut(&words);
        }
        while let Some(meant) =
            parsed.as_ref().err().and_then(|it| slips::as_replay(it, &words, &command))
        {
            words = meant;
            parsed = command.try_get_matches_from_mut(&words);
        }
        let matches = slips::refuse_iotop_flags(&words, &mut command).and(parsed);
        let matches = matches.unwrap_or_else(|error| slips::exit(error, &words, &command));
        // clap's own setting for this would also refuse `iortop --color never report`.
        if let Some(name) = matches.subcommand_name() {
            let given = |arg: &&clap::Arg| {
                !arg.is_global_set()
                    && matches.ids().any(|id| id == arg.get_id())
                    && matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
            };
            let misplaced = command.get_arguments().find(given).and_then(clap::Arg::get_long);
            if let Some(text) = misplaced.map(|long| format!("--{long} belongs after `{name}`")) {
                command.error(ErrorKind::ArgumentConflict, text).exit();
            }
        }
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

/// Help is printed before the options have been parsed.
fn color_for_help() -> ColorChoice {
    let words: Vec<_> = env::args_os().take_while(|word| word != "--").collect();
    let has = |when: &str| {
        words.iter().any(|word| *word == *format!("--color={when}"))
            || words.windows(2).any(|pair| pair[0] == "--color" && pair[1] == when)
    };
    match (has("never"), has("always")) {
        (true, _) => ColorChoice::Never,
        (_, true) => ColorChoice::Always,
        _ => ColorChoice::Auto,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_are_consistent() {
        Cli::command().debug_assert();
    }
}
