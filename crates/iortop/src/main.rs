//! The command line of iortop, which wires its crates together.

mod args;
mod budget;
mod caller;
mod commands;
mod load;
mod message;
mod output;
mod screen;
mod session;
mod signals;

fn main() -> std::process::ExitCode {
    signals::Ignored::at_start();
    budget::return_freed_memory();
    let outcome = commands::run(args::Cli::from_environment());
    let status = outcome.unwrap_or_else(|error| message::fail(&error));
    if !message::relay::flush() {
        output::note_abandoned();
    }
    output::close_inherited_if_abandoned();
    status
}
