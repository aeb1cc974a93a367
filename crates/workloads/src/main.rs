//! Small programs whose I/O is known exactly: `workloads NAME [ARG…]`.
//!
//! Each works in the current directory. A family of workloads is one file, with a table of their
//! names that is listed in `FAMILIES`.

mod aio;
mod compiled;
mod counting;
mod disk;
mod edges;
mod every_syscall;
mod frame;
mod growth;
mod habits;
mod ledger;
mod naming;
mod noise;
mod oddities;
mod plain;
mod slow;
mod steps;
mod timed;
mod uring;
mod waiting;

use std::process::ExitCode;

use frame::{Args, Workload};

const FAMILIES: &[&[Workload]] = &[
    // One family a line.
    aio::WORKLOADS,
    compiled::WORKLOADS,
    counting::WORKLOADS,
    disk::WORKLOADS,
    edges::WORKLOADS,
    every_syscall::WORKLOADS,
    growth::WORKLOADS,
    habits::WORKLOADS,
    ledger::WORKLOADS,
    naming::WORKLOADS,
    noise::WORKLOADS,
    oddities::WORKLOADS,
    slow::WORKLOADS,
    steps::WORKLOADS,
    uring::WORKLOADS,
    waiting::WORKLOADS,
    plain::WORKLOADS,
    timed::WORKLOADS,
];

fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    let name = words.next().unwrap_or_default();
    let workloads = FAMILIES.iter().copied().flatten();
    let Some((_, run)) = workloads.clone().find(|(known, _)| name == *known) else {
        let names: Vec<_> = workloads.map(|(name, _)| *name).collect();
        eprintln!("usage: workloads NAME [ARG…], where NAME is one of\n  {}", names.join("\n  "));
        return ExitCode::from(2);
    };
    match run(&Args::new(words.collect())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("workloads {}: {error}", name.display());
            ExitCode::FAILURE
        }
    }
}
