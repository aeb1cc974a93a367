//! The command line. Each command's own options are beside its code, in [`crate::commands`].

mod moment;
mod scope;
mod slips;
mod values;
mod view;

use std::env;
use std::io::{self, IsTerminal};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser};
use iortop_profile::Bytes;

pub use self::scope::Scope;
pub use self::values::{Choice, duration};
pub use self::view::{FilterText, View};
use crate::commands::{Command, watch};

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
    pub command: Option<Command>,
    #[command(flatten)]
    pub watch: watch::Args,
    #[command(flatten)]
    pub common: Common,
}

impl Cli {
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

// The options that every command takes.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "Any command", next_display_order = 900)]
pub struct Common {
    /// Fold old and cold detail away to stay within this; totals stay exact [default: 256MiB, or
    /// less in a cgroup with a memory limit]
    #[arg(long, global = true, value_name = "SIZE", value_parser = values::memory)]
    max_memory: Option<Bytes>,

    /// When to use colour; auto also heeds NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

impl Common {
    pub fn max_memory(self) -> Bytes {
        self.max_memory.unwrap_or_else(crate::budget::by_default)
    }

    /// The share of `--max-memory` for the rings, the kernel's tables and the live tree.
    pub fn capture_memory(self) -> Bytes {
        Bytes(self.max_memory().0 / 4)
    }

    /// The share for sealed segments. A query, or folding them, can take as much again.
    pub fn profile_memory(self) -> Bytes {
        Bytes(self.max_memory().0 / 5 * 2)
    }

    /// The share for the screen's segments. It holds one result while it works out the next, and a
    /// flame graph of ever new files takes three times what their segments do.
    pub fn screen_memory(self) -> Bytes {
        Bytes(self.max_memory().0 / 4)
    }

    /// For a profile and its exported flame graph together. Nothing else is in memory then, so they
    /// get a part of what iortop may hold beyond `--max-memory` too.
    pub fn flame_memory(self) -> Bytes {
        self.max_memory() + Bytes(24 << 20)
    }

    /// Whether standard output gets colour.
    pub fn color(self) -> bool {
        match self.color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                io::stdout().is_terminal()
                    && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                    && env::var_os("TERM").is_none_or(|term| term != "dumb")
            }
        }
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
