//! Who made a call.

use crate::{Name, Nanos, Pid, Timestamp};

/// One process of one boot of one host. Pids are reused, so its start is part of its identity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessKey {
    /// Its id in iortop's PID namespace.
    pub pid: Pid,
    /// From boot to its fork; zero in an import.
    pub born: Nanos,
}

/// A thread as it was at the time of a call. An `exec` or a change of user makes a new actor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Actor {
    /// The process that it is a thread of.
    pub process: Option<ProcessKey>,
    /// The id of that process's parent.
    pub ppid: Option<Pid>,
    /// Its own id.
    pub tid: Option<Pid>,
    /// The process's name, as `ps` shows it.
    pub comm: Option<Name>,
    /// The thread's own name.
    pub thread: Option<Name>,
    /// The arguments, joined by spaces.
    pub cmdline: Option<Name>,
    /// The user's name, or the uid in digits where it has none.
    pub user: Option<Name>,
    /// The path of its cgroup.
    pub cgroup: Option<Name>,
    /// Empty for a process that is in none.
    pub container: Option<Name>,
}

/// A process as it was at the end of a segment. A segment also lists processes that have no rows
/// in it: ancestors, and those that only computed or exited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    /// Which process it is.
    pub key: ProcessKey,
    /// The process that forked it.
    pub parent: Option<ProcessKey>,
    /// Its name, as `ps` shows it.
    pub comm: Name,
    /// The arguments, joined by spaces.
    pub cmdline: Option<Name>,
    /// When it was forked.
    pub started: Option<Timestamp>,
    /// When it ended; `None` if it had not.
    pub exited: Option<Timestamp>,
    /// The CPU time that all its threads used within this segment.
    pub cpu: Option<Nanos>,
}

impl Actor {
    pub(crate) fn memory(&self) -> usize {
        let names =
            [&self.comm, &self.thread, &self.cmdline, &self.user, &self.cgroup, &self.container];
        size_of::<Self>() + 32 + names.into_iter().flatten().map(Name::memory).sum::<usize>()
    }
}

impl Process {
    /// Takes on what a later listing says, and adds its CPU time.
    pub(crate) fn update(&mut self, mut later: Self) {
        crate::basics::units::add_known(&mut later.cpu, self.cpu);
        later.parent = later.parent.or(self.parent);
        later.cmdline = later.cmdline.or(self.cmdline.take());
        later.started = later.started.or(self.started);
        later.exited = later.exited.or(self.exited);
        *self = later;
    }

    pub(crate) fn memory(&self) -> usize {
        size_of::<Self>() + self.comm.memory() + self.cmdline.as_ref().map_or(0, Name::memory)
    }
}
