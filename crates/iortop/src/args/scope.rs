//! SCOPE: the options that say what to trace.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueHint;
use iortop_capture::capture::{self, Options};
use iortop_profile::{Pid, build};

use super::values;
use crate::budget::Budget;
use crate::message::quoted;
use crate::session::Plan;

/// As much as is kept of any process's command line.
const LONGEST_COMMAND: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Scope (all that are given must hold; none is every process)")]
#[command(group = clap::ArgGroup::new("startable").multiple(true))]
pub struct Scope {
    /// These processes, with their threads and children
    #[arg(short, long, value_name = "PID,...", value_delimiter = ',', value_parser = values::pid)]
    pid: Vec<Pid>,

    /// These threads
    #[arg(long, value_name = "TID,...", value_delimiter = ',', value_parser = values::pid)]
    tid: Vec<Pid>,

    /// Processes of this name
    #[arg(long, value_name = "NAME")]
    comm: Option<OsString>,

    /// Processes of this user, by name or uid
    #[arg(short, long, value_hint = ValueHint::Username)]
    user: Option<OsString>,

    /// Processes in this cgroup or below it, also after a restart
    #[arg(long, value_name = "PATH", group = "startable")]
    cgroup: Option<PathBuf>,

    /// Processes of this container, pod or systemd unit, also after a restart
    #[arg(long, value_name = "NAME|ID", group = "startable")]
    container: Option<String>,

    /// Calls on this file, or on anything below this directory, by any name; [db]/vol is a container's
    #[arg(long, group = "startable")]
    path: Option<PathBuf>,

    /// Wait for a container or cgroup that has not started yet
    #[arg(long, requires = "startable")]
    wait: bool,

    /// Leave out the children of --pid and CMD
    #[arg(long)]
    no_follow: bool,

    /// Also count pipes, sockets, terminals, other devices, /proc and /sys
    #[arg(short, long)]
    all: bool,

    /// Take the functions that made each call, as the field `stack`
    #[arg(long)]
    stacks: bool,

    /// Record only the time asleep in file calls, and leave syscalls alone: cheap enough to leave on
    #[arg(long, conflicts_with = "stacks")]
    waits_only: bool,

    /// Keep no command lines, which may hold secrets
    #[arg(long)]
    no_cmdline: bool,

    /// Run this command and trace it; under sudo it runs as the user who called sudo
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Scope {
    pub fn plan(&self, budget: Budget, duration: Option<Duration>) -> Plan {
        let scope = build!(capture::Scope {
            pids: self.pid.clone(),
            tids: self.tid.clone(),
            comm: self.comm.clone(),
            user: self.user.clone(),
            cgroup: self.cgroup.clone(),
            container: self.container.clone(),
            path: self.path.clone(),
            wait: self.wait,
            no_follow: self.no_follow,
            all: self.all,
        });
        let options = build!(Options {
            scope,
            scope_text: self.text().as_str().into(),
            stacks: self.stacks,
            waits_only: self.waits_only,
            no_cmdline: self.no_cmdline,
            memory: budget.capture(),
        });
        Plan { options, command: self.command.clone(), duration, has_screen: false }
    }

    /// The scope as it could be typed again.
    fn text(&self) -> String {
        let list = |ids: &[Pid]| {
            let ids: Vec<_> = ids.iter().map(|id| id.0.to_string()).collect();
            (!ids.is_empty()).then(|| OsString::from(ids.join(",")))
        };
        let (pids, tids) = (list(&self.pid), list(&self.tid));
        let valued = [
            ("--pid", pids.as_deref()),
            ("--tid", tids.as_deref()),
            ("--comm", self.comm.as_deref()),
            ("--user", self.user.as_deref()),
            ("--cgroup", self.cgroup.as_ref().map(AsRef::as_ref)),
            ("--container", self.container.as_ref().map(OsStr::new)),
            ("--path", self.path.as_ref().map(AsRef::as_ref)),
        ];
        let valued = valued.map(|(flag, value)| Some(format!("{flag} {}", quoted(value?))));
        let switches = [
            ("--wait", self.wait),
            ("--no-follow", self.no_follow),
            ("--all", self.all),
            ("--stacks", self.stacks),
            ("--waits-only", self.waits_only),
            ("--no-cmdline", self.no_cmdline),
        ];
        let switches = switches.map(|(flag, on)| on.then(|| flag.into()));
        let words = valued.into_iter().chain(switches).chain([self.command_text()]);
        words.flatten().collect::<Vec<_>>().join(" ")
    }

    fn command_text(&self) -> Option<String> {
        // The command's arguments are a command line like any other.
        let kept = if self.no_cmdline { self.command.get(..1)? } else { &self.command };
        let text = kept.iter().map(quoted).reduce(|line, word| line + " " + &word)?;
        let (text, cut) = text.split_at(text.floor_char_boundary(LONGEST_COMMAND));
        Some(format!("-- {text}{}", if cut.is_empty() { "" } else { "…" }))
    }
}
