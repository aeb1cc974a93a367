//! `iortop` and `iortop --replay`: the screen.

use std::path::PathBuf;

use iortop_profile::error::{Failure, Result};

use crate::args::{Common, Scope, View};
use crate::output::Target;
use crate::screen::{self, Live, Recording, Replay, Settings};
use crate::session::{self, Plan};

#[derive(Debug, clap::Args)]
#[group(id = "watch")]
pub struct Args {
    /// Open saved or imported files or a directory of them, merged, instead of tracing; this needs no root
    #[arg(long, value_name = "FILE", num_args = 1..)]
    replay: Vec<PathBuf>,

    /// Where the key s saves; without any s, the live screen saves there when it quits
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    view: View,
}

pub fn run(args: &Args, common: Common) -> Result<()> {
    let Args { replay, output, scope, view } = args;
    if !replay.is_empty() && *scope != Scope::default() {
        let cause = "a scope says what to trace, and --replay traces nothing";
        return Err(Failure::usage(cause, "--filter, as in --filter 'pid=912 path=/var'"));
    }
    if replay.is_empty() && view.window.is_given() {
        let cause = "--from and --to choose a part of a recording";
        return Err(Failure::usage(
            cause,
            "--replay FILE; on the live screen, [ and ] step through time",
        ));
    }
    if output.is_some() && Target::of(output.as_deref()) == Target::Stdout {
        return Err(Failure::usage(
            "standard output is the screen",
            "-o FILE, or `iortop record -o -`",
        ));
    }
    Target::of(output.as_deref()).warn_unless_snapshot();
    let settings = Settings {
        by: view.by(),
        metric: view.metric,
        filter: view.filter.as_ref().map(|given| given.0.clone()),
        top: view.top,
        output: output.clone(),
        color: common.color(),
    };
    let budget = common.budget();
    if replay.is_empty() {
        screen::require_terminal()?;
        let plan = Plan { has_screen: true, ..scope.plan(budget, None) };
        // Whatever became of the command, the screen has shown it.
        return session::run(&plan, vec![Box::new(Live(settings, budget))]).map(drop);
    }
    // What is wrong with a file is the more useful news, so it is read first.
    let choose = view.window.is_given().then_some(|whole| view.window.within(whole));
    let (recording, loaded) = Recording::open(replay, choose, budget)?;
    screen::require_terminal()?;
    session::run_without_capture(Box::new(Replay(settings, recording, loaded)))
}
