//! `cargo xtask`: builds, tests, benchmarks and packages iortop.

mod install;
mod lint;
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
    /// Install what the tests need, saying what, and run them all
    Test(test::Args),
    /// Run the kernel tests, or one command, on Debian's kernels in QEMU
    Vm(vm::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Run(args) => run::run(&args),
        Task::Lint => lint::run(),
        Task::Test(args) => test::run(&args),
        Task::Vm(args) => vm::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}
