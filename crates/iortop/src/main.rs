//! The command line of iortop, which wires its crates together.

mod args;
mod caller;
mod commands;
mod json;
mod load;
mod message;
mod output;
mod screen;
mod session;
mod signals;
mod text;

fn main() -> std::process::ExitCode {
    signals::Ignored::at_start();
    commands::run(args::Cli::from_environment()).unwrap_or_else(|error| message::fail(&error))
}
