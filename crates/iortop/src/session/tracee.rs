//! What a session traces: it starts the capture and the command, and tells when they have ended.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use iortop_capture::capture::{Capture, Event, Options, reserve_cpu};
use iortop_profile::error::Result;
use iortop_profile::model::Source;

use super::command::{Held, Running};
use super::processes::{self, Watched};
use crate::budget::raise_open_file_limit;
use crate::caller::as_caller;
use crate::message::{out_of_descriptors, say, warn};
use crate::output::{self, Writer};

/// What to trace, and for how long.
#[derive(Clone, Debug)]
pub struct Plan {
    pub options: Options,
    /// The words after `--`, if any.
    pub command: Vec<OsString>,
    pub duration: Option<Duration>,
    /// A sink draws on the terminal. The command's output then goes to a file, and the session lasts
    /// until that sink stops it, even if all that it traces has ended.
    pub has_screen: bool,
}

/// What is known once the capture has started.
#[derive(Debug, Default)]
pub struct Start {
    pub source: Arc<Source>,
    /// The file that has the command's output.
    pub command_log: Option<PathBuf>,
}

/// Why there is nothing more to trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    Command(ExitStatus),
    /// Everything that `--pid` and `--tid` named has gone.
    Processes,
}

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Command(status) = self else { return f.write_str("exited") };
        match status.signal() {
            Some(signal) => write!(f, "killed by signal {signal}"),
            None => write!(f, "exited {}", status.code().unwrap_or_default()),
        }
    }
}

/// The processes whose end is that of the session. Dropping this asks the command to end.
#[derive(Debug)]
pub struct Tracee {
    pub command: Option<Running>,
    /// Those of `--pid` and `--tid`, which count only if there is no command.
    watched: Vec<Watched>,
}

impl Tracee {
    /// Attaches the probe, and only then lets the command run.
    pub fn start(
        plan: &Plan,
        on_event: impl FnMut(Event) + Send + 'static,
    ) -> Result<(Capture, Self, Start)> {
        let (file, command_log) = if plan.has_screen && !plan.command.is_empty() {
            let name = std::env::temp_dir().join(output::stamped_name("command", ".log"));
            Some(Writer::spawn(move || output::create_log(&name)).wait()??).unzip()
        } else {
            (None, None)
        };
        let (capture, tracee) = Self::attach(plan, file, on_event).inspect_err(|_| {
            command_log.iter().for_each(|log| _ = as_caller(|| fs::remove_file(log)));
        })?;
        let start = Start { source: Arc::clone(capture.source()), command_log };
        Ok((capture, tracee, start))
    }

    fn attach(
        plan: &Plan,
        command_log: Option<File>,
        on_event: impl FnMut(Event) + Send + 'static,
    ) -> Result<(Capture, Self)> {
        reserve_cpu();
        let mut options = plan.options.clone();
        let fork = |(name, arguments): (&OsString, _)| Held::fork(name, arguments, command_log);
        let held = plan.command.split_first().map(fork).transpose()?;
        options.scope.command = held.as_ref().map(|held| held.pid);
        // The command has been forked, and keeps the limit that it was given.
        raise_open_file_limit();
        let processes = options.scope.pids.iter().map(|pid| Watched::process(pid.0));
        let threads = options.scope.tids.iter().map(|tid| Watched::thread(tid.0));
        let watched = processes.chain(threads).collect();

        let capture = Capture::start(&options, on_event)?;
        // A capture would go on without the optional programs that it had no descriptor for.
        let notes = &capture.source().notes;
        notes.iter().find_map(|note| out_of_descriptors(&note.to_string())).map_or(Ok(()), Err)?;
        if !plan.has_screen {
            notes.iter().for_each(warn);
            if capture.is_waiting() {
                say("that container or cgroup is not running; it counts from its start");
            }
            say("recording");
        }
        let command = held.map(Held::release).transpose()?;
        if let Some(command) = command.as_ref().filter(|_| plan.has_screen) {
            // With a screen, a panic exits at once, and nothing is dropped.
            processes::end_on_panic(command.pid.0);
        }
        Ok((capture, Self { command, watched }))
    }

    /// Not so for a scope such as `--comm`, which new processes can always join.
    pub fn can_end(&self) -> bool {
        self.command.is_some() || !self.watched.is_empty()
    }

    /// Does not block.
    pub fn ended(&mut self) -> Option<Ended> {
        match &mut self.command {
            Some(command) => command.status().map(Ended::Command),
            None => self.watched.iter().all(Watched::has_ended).then_some(Ended::Processes),
        }
    }
}
