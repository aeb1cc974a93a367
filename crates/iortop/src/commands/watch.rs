//! `iortop` and `iortop --replay`: the screen.

use std::path::PathBuf;

use anyhow::Result;

use crate::args::{Common, Scope, View};
use crate::load::Loaded;
use crate::message::usage;
use crate::output::Target;
use crate::screen::{self, Settings};
use crate::session::Session;

#[derive(Debug, clap::Args)]
#[group(id = "watch")]
pub struct Args {
    /// Open saved or imported files, merged, instead of tracing; this needs no root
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
        return Err(usage(cause, "--filter, as in --filter 'pid=912 path=/var'"));
    }
    if replay.is_empty() && view.has_times() {
        let cause = "--from and --to choose a part of a recording";
        return Err(usage(cause, "--replay FILE; on the live screen, [ and ] step through time"));
    }
    if output.is_some() && Target::of(output.as_deref()) == Target::Stdout {
        return Err(usage("standard output is the screen", "-o FILE, or `iortop record -o -`"));
    }
    Target::of(output.as_deref()).warn_unless_snapshot();
    let mut settings = Settings {
        by: view.by(),
        metric: view.metric,
        filter: view.filter.as_ref().map(|filter| filter.text.clone()),
        span: None,
        top: view.top,
        output: output.clone(),
        max_memory: common.screen_memory(),
        color: common.color(),
    };
    if replay.is_empty() {
        screen::require_terminal()?;
        let plan = scope.plan(common);
        return screen::live(|sink| Session::start_for_screen(&plan, sink), settings);
    }
    // What is wrong with a file is the more useful news, so it is read first.
    let loaded = Loaded::read(replay, common.screen_memory())?;
    settings.span = view.span(&loaded.profile)?;
    screen::require_terminal()?;
    screen::replay(loaded.profile, loaded.view, loaded.warnings, settings)
}
