//! `cargo xtask`: builds, tests, benchmarks and packages iortop.

mod api;
mod arch;
mod bench;
mod dist;
mod install;
mod libraries;
mod licences;
mod lint;
mod packages;
mod pictures;
mod probe;
mod run;
mod shell;
mod shipping;
mod test;
mod vm;

use std::process::ExitCode;

use clap::Parser;

/// Builds, tests, benchmarks and packages iortop
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build iortop and start it, through sudo where it traces
    #[command(disable_help_flag = true)]
    Run(run::Args),
    /// Check the formatting, and run clippy with warnings denied
    Lint,
    /// Build the eBPF programs in ebpf/ into the objects that are committed
    Probe,
    /// Install what the tests need, saying what, and run them all
    Test(test::Args),
    /// Run the kernel tests, or one command, on Debian's kernels in QEMU
    Vm(vm::Args),
    /// Measure what tracing costs, beside other tracers, and run the crates' benchmarks
    Bench(bench::Args),
    /// Record ever new files and processes for a long time, and watch iortop's memory
    Soak(bench::soak::Args),
    /// Make a static binary, a .deb, an .rpm and a container image for x86-64 and arm64, in target/dist
    Dist(dist::Args),
    /// Make the pictures of the screen in assets/ again
    Pictures(pictures::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Run(args) => run::run(&args),
        Task::Lint => lint::run(),
        Task::Probe => probe::run(),
        Task::Test(args) => test::run(&args),
        Task::Vm(args) => vm::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Soak(args) => bench::soak::run(&args),
        Task::Dist(args) => dist::run(&args),
        Task::Pictures(args) => pictures::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}
