//! The options that every command takes.

use std::env;
use std::io::{self, IsTerminal};

use clap::{ArgAction, ColorChoice};
use iortop_profile::Bytes;

use super::values;
use crate::budget::Budget;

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

    /// Log what iortop itself does, on standard error; -vv logs more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
}

impl Common {
    pub fn budget(self) -> Budget {
        self.max_memory.map_or_else(Budget::by_default, Budget)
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
