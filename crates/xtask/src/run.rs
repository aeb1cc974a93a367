//! `cargo xtask run`: builds the release binary and becomes it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

use crate::install;
use crate::shell::{self, Run};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// iortop's own arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(_: &Args) -> Result<()> {
    // clap drops a leading `--`, which iortop needs: `cargo xtask run -- make` traces make.
    let arguments: Vec<OsString> = std::env::args_os().skip(2).collect();
    install::c_compiler()?;
    shell::cargo().args(["build", "--release", "--locked", "--package", "iortop"]).run()?;

    let iortop = shell::target().join("release/iortop");
    let mut command = if traces(&arguments) && !shell::is_root() {
        shell::say("tracing needs root: starting iortop through sudo");
        let mut sudo = Command::new("sudo");
        sudo.arg(&iortop);
        sudo
    } else {
        Command::new(&iortop)
    };
    Err(command.args(arguments).exec()).context("cannot start iortop")
}

/// Whether iortop would load its probe, given these arguments.
fn traces(arguments: &[OsString]) -> bool {
    const READERS: [&str; 7] = ["report", "export", "merge", "diff", "completions", "man", "help"];
    const FLAGS: [&str; 5] = ["--replay", "--help", "-h", "--version", "-V"];
    let own = arguments.iter().take_while(|word| *word != "--");
    let own: Vec<_> = own.map(|word| word.to_string_lossy()).collect();
    let mut rest = own.as_slice();
    while let [first, after @ ..] = rest {
        rest = match first.split_once('=') {
            Some(("--color" | "--max-memory", _)) => after,
            None if first == "--color" || first == "--max-memory" => after.get(1..).unwrap_or(&[]),
            _ => break,
        };
    }
    let reads = rest.first().is_some_and(|word| READERS.contains(&&**word));
    !reads && !rest.iter().any(|word| FLAGS.contains(&word.split('=').next().unwrap_or("")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs_root(line: &str) -> bool {
        traces(&line.split_whitespace().map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_tracing_goes_through_sudo() {
        for line in ["", "-p 1", "record -d 1", "trace -- ls --help", "doctor", "--comm diff"] {
            assert!(needs_root(line), "{line}");
        }
        for line in ["--replay a", "--replay=a", "report a", "--color never diff a b", "record -h"]
        {
            assert!(!needs_root(line), "{line}");
        }
    }
}
