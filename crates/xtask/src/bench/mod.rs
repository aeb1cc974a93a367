//! `cargo xtask bench`: what tracing costs the traced, beside the floor and beside other tracers.
//!
//! Every round runs each workload under each tracer, in an order that rotates, and a tracer is
//! compared only with the bare run of its own round. docs/performance.md has the method.

mod names;
mod rig;
mod rounds;
mod server;
pub mod soak;
mod tables;
mod tracer;
mod trial;
mod workload;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::install;
use crate::shell::{self, Run};
use rig::Rig;
use server::Server;
use tables::Figures;
use tracer::Tracer;
use trial::Trial;
use workload::Workload;

/// For how long `--within` goes on with one program.
const PATIENCE: Duration = Duration::from_mins(10);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only the cheapest calls under the floor and iortop, briefly: for tuning
    #[arg(long)]
    quick: bool,
    /// Run only this half
    #[arg(long)]
    only: Option<Part>,
    /// Run only these workloads
    #[arg(short, long, value_delimiter = ',')]
    workloads: Vec<Workload>,
    /// Run only these tracers, beside the bare run
    #[arg(short, long, value_delimiter = ',')]
    tracers: Vec<Tracer>,
    /// How often to run each [default: 5; 3 with --quick]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// Give each whole program more rounds of --waits-only and its floor, until its slowdown is known this closely
    #[arg(long, value_name = "PERCENT")]
    within: Option<f64>,
    #[command(flatten)]
    rig: rig::Args,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Part {
    /// What tracing costs
    Tracing,
    /// The crates' own benchmarks
    Crates,
}

/// The trials of each pair, one for each round.
type Results = BTreeMap<(Workload, Tracer), Vec<Trial>>;

impl Args {
    fn runs(&self, part: Part) -> bool {
        let narrowed = self.quick || !self.workloads.is_empty() || !self.tracers.is_empty();
        self.only.map_or(part == Part::Tracing || !narrowed, |only| only == part)
    }

    fn is_too_noisy(&self, workload: Workload, results: &Results) -> bool {
        let slowdown = Figures(results).slowdown(workload, Tracer::WaitsOnly);
        let percents = slowdown.map(|it| it.noise() * 100.0).zip(self.within);
        workload.is_program() && percents.is_some_and(|(noise, most)| noise > most)
    }

    fn workloads(&self) -> &[Workload] {
        match &self.workloads[..] {
            [] if self.quick => Workload::QUICK,
            [] => Workload::value_variants(),
            chosen => chosen,
        }
    }

    fn tracers(&self, workload: Workload) -> Vec<Tracer> {
        let wanted = |tracer: &Tracer| match &self.tracers[..] {
            [] if self.quick => matches!(tracer, Tracer::Floor | Tracer::Iortop),
            [] => workload.usually_runs_under(*tracer),
            chosen => chosen.contains(tracer),
        };
        let runs = |tracer: &Tracer| match tracer {
            Tracer::Bare => true,
            Tracer::Baseline => self.rig.has_baseline(),
            Tracer::Bpftrace | Tracer::Perf | Tracer::Strace if workload.server().is_some() => {
                false
            }
            other => wanted(other),
        };
        Tracer::value_variants().iter().copied().filter(runs).collect()
    }
}

pub fn run(args: &Args) -> Result<()> {
    if args.rig.is_inside() {
        return measure(args, &Rig::new(&args.rig)?);
    }
    if args.runs(Part::Tracing) {
        let workloads = args.workloads().iter().copied();
        let tracers = workloads.clone().flat_map(|workload| args.tracers(workload));
        let mut packages: Vec<_> = (workloads.filter_map(Workload::package))
            .chain(tracers.filter_map(Tracer::package))
            .collect();
        packages.sort_unstable();
        packages.dedup();
        install::debian(&packages)?;
        rig::enter(&args.rig)?;
    }
    if args.runs(Part::Crates) {
        shell::cargo().args(["bench", "--quiet", "--workspace", "--bench", "*"]).run()?;
    }
    Ok(())
}

fn measure(args: &Args, rig: &Rig) -> Result<()> {
    let rounds = args.rounds.unwrap_or(if args.quick { 3 } else { 5 });
    let length = Duration::from_millis(if args.quick { 250 } else { 400 });
    let mut results = Results::new();
    for &workload in args.workloads() {
        shell::say(format!("measuring {}", workload.title()));
        workload.prepare(rig)?;
        let server = workload.server().map(|script| Server::start(rig, script)).transpose()?;
        let run_round = |tracers: &mut [Tracer], results: &mut Results| {
            for &tracer in &*tracers {
                let trial = Trial::run(rig, workload, server.as_ref(), tracer, length)?;
                results.entry((workload, tracer)).or_default().push(trial);
            }
            tracers.rotate_left(1);
            // A trial that follows the bare one is slower, so none may always have that place.
            if results[&(workload, Tracer::Bare)].len().is_multiple_of(tracers.len()) {
                tracers.reverse();
            }
            anyhow::Ok(())
        };
        let mut tracers = args.tracers(workload);
        for _ in 0..rounds {
            run_round(&mut tracers, &mut results)?;
        }
        tracers.retain(|it| matches!(it, Tracer::Bare | Tracer::SwitchFloor | Tracer::WaitsOnly));
        let began = Instant::now();
        while args.is_too_noisy(workload, &results) && began.elapsed() < PATIENCE {
            run_round(&mut tracers, &mut results)?;
        }
    }
    print!("{}", tables::all(&results, rounds));

    let miscounts: Vec<String> = (results.iter())
        .flat_map(|((workload, tracer), trials)| {
            let miscounts =
                trials.iter().filter_map(|trial| trial.iortop.as_ref()?.miscount.as_ref());
            miscounts
                .map(|miscount| format!("{}, {}: {miscount}", workload.title(), tracer.title()))
        })
        .collect();
    ensure!(miscounts.is_empty(), "not every call was counted:\n{}", miscounts.join("\n"));
    Ok(())
}
