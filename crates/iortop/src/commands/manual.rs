//! `iortop completions` and `iortop man`, both made from the definition of the command line.

use std::io::{self, Write};

use clap::builder::Resettable;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use iortop_profile::error::Result;

use crate::output::{self, Target};

const CLOSING_SECTIONS: [(&str, &str); 3] = [
    (
        "FILES",
        "A snapshot is named HOST-NAME-DATE_TIME.ior.zst unless -o names it. Output appears whole \
         or not at all, with mode 0600. While record runs, its data is in FILE.partial, which opens \
         even after a kill or a power cut. Files are known by their content: snapshots, I/O Riot \
         recordings, folded stacks and d3-flame-graph JSON, plain or compressed with zstd or gzip.",
    ),
    (
        "EXIT STATUS",
        "0 for success, 1 for a failure, 2 for wrong usage, and 3 when report --fail-on meets its \
         finding. With -- CMD, record and trace exit with the status of CMD.",
    ),
    (
        "SECURITY",
        "Tracing needs root, or CAP_BPF and CAP_PERFMON. Under sudo, files are made and CMD is run \
         as the user who called sudo. iortop shows every user's paths and command lines, runs \
         commands and writes files: treat a sudoers rule that allows it as full root.",
    ),
];

pub fn completions(mut iortop: clap::Command, shell: Shell) -> Result<()> {
    // The generator panics when a write fails, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut iortop, "iortop", &mut script);
    output::write(&Target::Stdout, |out| Ok(out.write_all(&script)?)).map(drop)
}

pub fn man(iortop: clap::Command) -> Result<()> {
    output::write(&Target::Stdout, |out| Ok(page(iortop, out)?)).map(drop)
}

/// One page for all commands. The options that they share are described once.
fn page(iortop: clap::Command, out: &mut dyn Write) -> io::Result<()> {
    let mut iortop = iortop.disable_help_subcommand(true).mut_args(for_the_page);
    iortop.build();
    let man = Man::new(iortop.clone());
    man.render_title(out)?;
    man.render_name_section(out)?;
    verbatim(out, "SH", "SYNOPSIS", &synopsis(&iortop))?;
    man.render_description_section(out)?;
    man.render_options_section(out)?;
    examples(out, "SH", "EXAMPLES", &iortop)?;

    for command in iortop.get_subcommands() {
        let title = format!("IORTOP {}", command.get_name().to_uppercase());
        verbatim(out, "SH", &title, &synopsis(command))?;
        let about = command.get_long_about().or(command.get_about()).unwrap_or_default();
        for text in about.to_string().split("\n\n") {
            Roff::new().control("PP", []).text([roman(text)]).to_writer(out)?;
        }
        let is_own = |arg: &&clap::Arg| arg.get_help_heading().is_none() && arg.get_id() != "help";
        let own = command.get_arguments().filter(is_own).cloned().map(for_the_page);
        let own = clap::Command::new("iortop").disable_help_flag(true).args(own);
        let mut options = Vec::new();
        Man::new(own).render_options_section(&mut options)?;
        write!(out, "{}", String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", ""))?;
        examples(out, "SS", "Examples", command)?;
    }
    for (title, text) in CLOSING_SECTIONS {
        Roff::new().control("SH", [title]).text([roman(text)]).to_writer(out)?;
    }
    Ok(())
}

/// Puts its choices into a sentence, not on a line each, and lets it stand without its neighbours.
fn for_the_page(arg: clap::Arg) -> clap::Arg {
    let choices: Vec<_> =
        arg.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
    let help = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    let arg = arg.conflicts_with(Resettable::Reset);
    if choices.is_empty() || !arg.get_action().takes_values() {
        return arg;
    }
    arg.hide_possible_values(true).long_help(format!("{help}\n\nChoices: {}", choices.join(", ")))
}

fn synopsis(command: &clap::Command) -> String {
    let usage = command.clone().render_usage().to_string();
    usage.trim_start_matches("Usage:").lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

fn examples(out: &mut dyn Write, level: &str, title: &str, of: &clap::Command) -> io::Result<()> {
    let text = of.get_after_help().map(ToString::to_string).unwrap_or_default();
    text.split_once('\n').map_or(Ok(()), |(_, lines)| verbatim(out, level, title, lines))
}

/// A section whose lines are kept as they are.
fn verbatim(out: &mut dyn Write, level: &str, title: &str, lines: &str) -> io::Result<()> {
    let mut section = Roff::new();
    section.control(level, [title]).control("nf", []).text([roman(lines)]).control("fi", []);
    section.to_writer(out)
}
