//! `iortop record`

mod directory;
mod sink;
mod summary;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use iortop_profile::error::Result;

use self::sink::Recorder;
use crate::args::{self, Common, Scope};
use crate::output::{self, Target};
use crate::session;

const EXAMPLES: &str = "\
Examples:
  sudo iortop record -d 1m
  sudo iortop record -o build.ior.zst -- make
  sudo iortop record -p 912 -d 15 --output-dir incident";

/// Trace without a screen, into a snapshot
///
/// It stops at --duration, on SIGINT, SIGTERM or SIGHUP, when the last process of --pid has gone,
/// or when CMD ends, and then exits with CMD's status. A process of --pid is never signalled.
///
/// Until then the data is in FILE.partial. After a kill or a power cut that file still opens, short
/// of at most the last 5 seconds.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "iortop record [SCOPE] [OPTIONS] [-- CMD...]")]
pub struct Args {
    /// Stop after this long: 15 (seconds), 500ms, 2m, 1h30m
    #[arg(short, long, value_parser = args::duration)]
    duration: Option<Duration>,

    /// The snapshot to write; - is standard output [default: HOST-NAME-DATE_TIME.ior.zst]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The NAME in the generated file name [default: default]
    #[arg(long, conflicts_with = "output", value_parser = name)]
    name: Option<String>,

    /// Write profile.ior.zst, report.txt, folded stacks and flame graphs into this directory
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,
}

fn name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains(|c: char| c == '/' || c.is_control()) {
        return Err("it is a word for a file's name; -o takes a path");
    }
    Ok(text.into())
}

impl Args {
    /// The snapshot in `--output-dir`, then the one that `-o` or `--name` asks for.
    fn targets(&self) -> Vec<Target> {
        let inside = self.output_dir.as_deref().map(directory::snapshot).map(Target::Named);
        let own = match (&self.output, &self.name) {
            (Some(path), _) => Some(Target::of(Some(path))),
            (None, None) if inside.is_some() => None,
            (None, name) => Some(Target::Fresh(output::snapshot_name(name.as_deref()))),
        };
        let mut targets: Vec<_> = inside.into_iter().chain(own).collect();
        targets.dedup();
        targets
    }
}

pub fn run(args: &Args, common: Common) -> Result<ExitCode> {
    let (targets, directory) = (args.targets(), args.output_dir.clone());
    targets.iter().try_for_each(|target| target.require_binary("a snapshot"))?;
    targets.iter().for_each(Target::warn_unless_snapshot);
    let budget = common.budget();
    let open = move || Recorder::create(&targets, directory, budget);
    let recorder = output::open_in_time(args.duration, open)?;
    session::run(&args.scope.plan(budget, args.duration), vec![Box::new(recorder)])
}
