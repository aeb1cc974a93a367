//! A capture, with the command that it runs and the processes whose end is its own.

mod command;
mod processes;
mod readers;
mod unattended;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use iortop_capture::capture::{Capture, Event, Options};
use iortop_profile::model::Source;
use rustix::process::{Resource, Rlimit};

use self::command::{Held, Running};
use self::processes::Watched;
pub use self::readers::Readers;
pub use self::unattended::{Consumer, run_unattended};
use crate::message::out_of_descriptors;
use crate::output::{self, Writer};

/// What to trace.
#[derive(Clone, Debug)]
pub struct Plan {
    pub options: Options,
    /// The words after `--`, if any.
    pub command: Vec<OsString>,
}

/// Why there is nothing more to trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    Command(ExitStatus),
    /// Everything that `--pid` and `--tid` named has gone.
    Processes,
}

/// A capture under way. A command that outlives it is asked to end.
#[derive(Debug)]
pub struct Session {
    capture: Capture,
    command: Option<Running>,
    /// The command, or else the processes and threads of the scope.
    watched: Arc<[Watched]>,
    log: Option<PathBuf>,
}

impl Session {
    /// Starts tracing for a screen: the command's output goes to a file.
    pub fn start_for_screen(plan: &Plan, sink: impl FnMut(Event) + Send + 'static) -> Result<Self> {
        if plan.command.is_empty() {
            return Attached::new(plan, None, sink)?.run();
        }
        let name = std::env::temp_dir().join(output::stamped_name("command", ".log"));
        let (file, log) = Writer::spawn(move || output::create_log(&name)).wait()??;
        match Attached::new(plan, Some(file), sink).and_then(Attached::run) {
            Ok(session) => {
                session.command.iter().for_each(|command| processes::end_on_panic(command.pid.0));
                Ok(Self { log: Some(log), ..session })
            }
            Err(error) => {
                let _ = crate::caller::as_caller(|| std::fs::remove_file(&log));
                Err(error)
            }
        }
    }

    /// Asks for the current interval to be sealed now.
    pub fn flush(&self) {
        self.capture.flush();
    }

    /// The file that has the command's output.
    pub fn log(&self) -> Option<&Path> {
        self.log.as_deref()
    }

    /// Does not block.
    pub fn ended(&mut self) -> Option<Ended> {
        if let Some(command) = &mut self.command {
            return command.status().map(Ended::Command);
        }
        let gone = self.watched.iter().all(|process| process.ends_within(Duration::ZERO));
        (gone && !self.watched.is_empty()).then_some(Ended::Processes)
    }

    /// Detaches the probe once the sink has had the last segment, then ends the command.
    pub fn stop(self) -> Result<()> {
        Ok(self.capture.stop()?)
    }
}

/// Takes all the descriptors that the hard limit allows: the probe needs one for each program and map.
pub fn raise_open_file_limit() {
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// The probe is attached, and the command has yet to run.
struct Attached {
    capture: Capture,
    held: Option<Held>,
    watched: Vec<Watched>,
}

impl Attached {
    fn new(
        plan: &Plan,
        log: Option<std::fs::File>,
        sink: impl FnMut(Event) + Send + 'static,
    ) -> Result<Self> {
        iortop_capture::capture::reserve_cpu();
        let mut options = plan.options.clone();
        let held = plan.command.split_first();
        let held = held.map(|(name, arguments)| Held::fork(name, arguments, log)).transpose()?;
        options.scope.command = held.as_ref().map(|held| held.pid);
        // The command has been forked, and keeps the limit that it was given.
        raise_open_file_limit();
        let watched = match &held {
            Some(held) => vec![Watched::process(held.pid.0)],
            None => {
                let processes = options.scope.pids.iter().map(|pid| Watched::process(pid.0));
                processes
                    .chain(options.scope.tids.iter().map(|tid| Watched::thread(tid.0)))
                    .collect()
            }
        };
        let capture = Capture::start(&options, sink)?;
        // A capture would go on without the optional programs that it had no descriptor for.
        let notes = capture.source().notes.iter();
        match notes.map(ToString::to_string).find_map(|note| out_of_descriptors(&note)) {
            Some(error) => Err(error),
            None => Ok(Self { capture, held, watched }),
        }
    }

    fn source(&self) -> Arc<Source> {
        self.capture.source().clone()
    }

    fn run(self) -> Result<Session> {
        let command = self.held.map(Held::release).transpose()?;
        Ok(Session { capture: self.capture, command, watched: self.watched.into(), log: None })
    }
}
