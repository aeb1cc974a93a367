//! The command line of iortop, which wires its crates together.
//!
//! Each module uses only those on the lines below its own:
//!
//! ```text
//! cli
//! commands
//! args, screen
//! session, load
//! output
//! budget, caller, history, message
//! ```

mod args;
mod budget;
mod caller;
mod cli;
mod commands;
mod history;
mod load;
mod message;
mod output;
mod screen;
mod session;

fn main() -> std::process::ExitCode {
    budget::return_freed_memory();
    let outcome = session::signals::prepare().and_then(|()| cli::Cli::from_environment().run());
    let status = outcome.unwrap_or_else(|error| message::fail(&error));
    if !message::relay::flush() {
        output::mark_abandoned();
    }
    output::close_inherited_if_abandoned();
    status
}
