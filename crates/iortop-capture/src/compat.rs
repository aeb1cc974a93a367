//! The interface of version 0.1, whose enum and structs are exhaustive and so cannot grow.
//!
//! Each type here converts to or from its successor, which does all the work. Nothing in iortop uses
//! this module, and nothing is ever added to it.

#![allow(deprecated, missing_docs, reason = "each item is documented at its successor")]

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use iortop_profile::error::Failure;
use iortop_profile::{Bytes, Call, Name, Pid, Segment, Source};

use crate::capture;

#[deprecated = "use the one in `capture`"]
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub pids: Vec<Pid>,
    pub tids: Vec<Pid>,
    pub command: Option<Pid>,
    pub comm: Option<OsString>,
    pub user: Option<OsString>,
    pub cgroup: Option<PathBuf>,
    pub container: Option<String>,
    pub path: Option<PathBuf>,
    pub no_follow: bool,
    pub all: bool,
}

impl From<Scope> for capture::Scope {
    fn from(old: Scope) -> Self {
        let Scope { pids, tids, command, comm, user, cgroup, container, path, no_follow, all } =
            old;
        iortop_profile::build!(Self {
            pids,
            tids,
            command,
            comm,
            user,
            cgroup,
            container,
            path,
            no_follow,
            all
        })
    }
}

#[deprecated = "use the one in `capture`"]
#[derive(Clone, Debug)]
pub struct Options {
    pub scope: Scope,
    pub scope_text: Name,
    pub stacks: bool,
    pub no_cmdline: bool,
    pub each_call: bool,
    pub memory: Bytes,
}

impl From<Options> for capture::Options {
    fn from(old: Options) -> Self {
        let Options { scope, scope_text, stacks, no_cmdline, each_call, memory } = old;
        iortop_profile::build!(Self {
            scope: scope.into(),
            scope_text,
            stacks,
            no_cmdline,
            each_call,
            memory
        })
    }
}

#[deprecated = "use the one in `capture`"]
#[derive(Debug)]
pub enum Event {
    Segment(Arc<Segment>),
    Calls { calls: Vec<Call>, dropped: u64 },
    Flushed,
}

#[deprecated = "use `iortop_profile::error::Failure`"]
#[derive(Debug)]
pub struct Error {
    pub cause: String,
    pub remedy: String,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self { cause: failure.cause, remedy: failure.remedy.unwrap_or_default() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Failure::new(&self.cause, &self.remedy).fmt(f)
    }
}

impl std::error::Error for Error {}

#[deprecated = "use the one in `capture`"]
#[derive(Debug)]
pub struct Capture {
    current: capture::Capture,
    source: Arc<Source>,
}

impl Capture {
    pub fn start(
        options: &Options,
        mut sink: impl FnMut(Event) + Send + 'static,
    ) -> Result<Self, Error> {
        let current = capture::Capture::start(&options.clone().into(), move |event| match event {
            capture::Event::Segment(segment) => sink(Event::Segment(Arc::new(segment.into()))),
            capture::Event::Calls { calls, dropped } => {
                sink(Event::Calls {
                    calls: calls.iter().cloned().map(Call::from).collect(),
                    dropped,
                });
            }
            capture::Event::Flushed => sink(Event::Flushed),
        })?;
        let source = Arc::new(Arc::unwrap_or_clone(Arc::clone(current.source())).into());
        Ok(Self { current, source })
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn flush(&self) {
        self.current.flush();
    }

    pub fn stop(self) -> Result<(), Error> {
        Ok(self.current.stop()?)
    }
}
