//! A capture, with the command that it runs and the processes whose end is its own.

mod command;
mod processes;
mod unattended;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use iortop_capture::{Capture, Event, Options};
use iortop_profile::Source;
use rustix::process::{Pid, Signal};

use self::command::Held;
use self::processes::Watched;
pub use self::unattended::{Consumer, run_unattended};
use crate::message::warn;
use crate::output;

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
        let (file, log) = output::create_log(&name)?;
        match Attached::new(plan, Some(file), sink).and_then(Attached::run) {
            Ok(session) => Ok(Self { log: Some(log), ..session }),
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
        iortop_capture::reserve_cpu();
        let mut options = plan.options.clone();
        let held = plan.command.split_first();
        let held = held.map(|(name, arguments)| Held::fork(name, arguments, log)).transpose()?;
        options.scope.command = held.as_ref().map(|held| held.pid);
        let watched = match &held {
            Some(held) => vec![Watched::process(held.pid.0)],
            None => {
                let processes = options.scope.pids.iter().map(|pid| Watched::process(pid.0));
                processes
                    .chain(options.scope.tids.iter().map(|tid| Watched::thread(tid.0)))
                    .collect()
            }
        };
        Ok(Self { capture: Capture::start(&options, sink)?, held, watched })
    }

    fn source(&self) -> Arc<Source> {
        self.capture.source().clone()
    }

    fn run(self) -> Result<Session> {
        let child = self.held.map(Held::release).transpose()?;
        let command = child.map(|child| Running { child, asked: false });
        Ok(Session { capture: self.capture, command, watched: self.watched.into(), log: None })
    }
}

/// The command, once it runs.
#[derive(Debug)]
struct Running {
    child: Child,
    /// It has been asked to end.
    asked: bool,
}

impl Running {
    /// How long iortop waits for a command that it asked to end. It is never killed: it may be a
    /// database that is shutting down.
    const PATIENCE: Duration = Duration::from_secs(5);

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Sends it `signal`, if there is one and it still runs, and waits for its status.
    fn end(&mut self, signal: Option<Signal>) -> Option<ExitStatus> {
        if self.status().is_none() && !std::mem::replace(&mut self.asked, true) {
            if let Some(signal) = signal {
                processes::signal_family(Pid::from_child(&self.child), signal);
            }
            if !Watched::process(self.child.id()).ends_within(Self::PATIENCE) {
                warn(format_args!("the command (pid {}) has not ended yet", self.child.id()));
            }
        }
        self.status()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end(Some(Signal::TERM));
    }
}
