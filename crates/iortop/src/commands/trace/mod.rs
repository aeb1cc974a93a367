//! `iortop trace`

mod queue;
mod sink;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use iortop_formats::trace::TraceFormat;
use iortop_profile::error::Result;

use self::sink::Printer;
use crate::args::{self, Choice, Common, FilterText, Scope};
use crate::output::{self, Output, Target};
use crate::session;

const EXAMPLES: &str = "\
Examples:
  sudo iortop trace -- git status
  sudo iortop trace -p 912 --filter 'op=sync latency>10ms'
  sudo iortop trace --path /etc --filter errors -d 1m -o etc.csv";

/// Print a line for each call as it returns
///
/// It never makes the traced program wait. When lines come faster than they can be written, some
/// are dropped, and iortop says how many. It stops as record does.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "iortop trace [SCOPE] [OPTIONS] [-- CMD...]")]
pub struct Args {
    /// Keep only the calls that match, as in 'op=write bytes<64' or 'latency>10ms'
    #[arg(long, value_name = "EXPR")]
    filter: Option<FilterText>,

    /// Stop after this long: 15 (seconds), 500ms, 2m, 1h30m
    #[arg(short, long, value_parser = args::duration)]
    duration: Option<Duration>,

    /// What to write [default: by the ending of -o, or else text]
    #[arg(long, value_parser = Choice::<TraceFormat>::of(TraceFormat::ALL.iter().map(|f| f.name())))]
    format: Option<TraceFormat>,

    /// Where to write; until the end, the lines are in FILE.partial [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,
}

pub fn run(args: &Args, common: Common) -> Result<ExitCode> {
    let target = Target::of(args.output.as_deref());
    let format = args.format.or_else(|| TraceFormat::of_path(target.path())).unwrap_or_else(|| {
        target.warn_unless_text(
            "--format jsonl, csv or parquet; a snapshot or a graph takes `iortop record`",
        );
        TraceFormat::default()
    });
    if format.is_binary() {
        target.require_binary(format.name())?;
    }
    let output = output::open_in_time(args.duration, move || Output::create_partial(&target))?;
    let filter = args.filter.as_ref().map(|given| given.0.clone()).unwrap_or_default();
    let budget = common.budget();
    let mut plan = args.scope.plan(budget, args.duration);
    plan.options.each_call = true;
    let scope = &plan.options.scope;
    let printer = Printer {
        memory: budget.lines(output.is_terminal()),
        output,
        format,
        filter,
        pids: scope.pids.clone(),
        names_processes: !(scope.pids.is_empty()
            && scope.tids.is_empty()
            && plan.command.is_empty()),
    };
    session::run(&plan, vec![Box::new(printer)])
}
