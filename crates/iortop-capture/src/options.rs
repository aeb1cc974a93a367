//! What to trace, and how much of it to keep.

use std::ffi::OsString;
use std::path::PathBuf;

use iortop_profile::{Bytes, Name, Nanos, Pid};

/// Which calls count. Every part that is set must hold; pids, tids and the command are one part.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scope {
    /// Processes, with their threads and children.
    pub pids: Vec<Pid>,
    /// Single threads.
    pub tids: Vec<Pid>,
    /// A child of iortop that waits to `exec` a command. It is traced from that `exec` on.
    pub command: Option<Pid>,
    /// A process's name, of which the kernel keeps 15 bytes.
    pub comm: Option<OsString>,
    /// A user's name or uid.
    pub user: Option<OsString>,
    /// A cgroup, with those below it.
    pub cgroup: Option<PathBuf>,
    /// A container's name, or the start of its id.
    pub container: Option<String>,
    /// A file, or a directory with all that is below it: the host's, or a container's as in `[db]/vol`.
    pub path: Option<PathBuf>,
    /// The cgroup or container need not have started yet.
    pub wait: bool,
    /// Leave out the children of the processes given.
    pub no_follow: bool,
    /// Count pipes, sockets, devices, `/proc` and `/sys` as well as storage.
    pub all: bool,
}

/// What a capture counts, and how much it keeps of each call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which calls count.
    pub scope: Scope,
    /// The scope in the words of the command line, for the snapshot.
    pub scope_text: Name,
    /// Unwind the stack of each call.
    pub stacks: bool,
    /// Attach nothing to syscalls, and record only the sleeps within calls. It rules out `stacks`.
    pub waits_only: bool,
    /// Read no command lines, which may hold secrets.
    pub no_cmdline: bool,
    /// Yield [`Event::Calls`](crate::capture::Event::Calls) as well as segments.
    pub each_call: bool,
    /// With `each_call`, leave out the calls that took less. They then cost nothing extra.
    pub least_latency: Nanos,
    /// For a capture that runs for days: end segments at the whole seconds of the time of day, and go on
    /// as a new source when the clock is stepped.
    pub follows_clock: bool,
    /// The memory for the rings, the kernel's tables, the names and the segment that is being built.
    /// Less than 16 MiB counts as that.
    pub memory: Bytes,
}

impl Scope {
    /// Whether it asks something of a process that can change during its life.
    pub(crate) fn picks_callers(&self) -> bool {
        let Self { comm, user, cgroup, container, .. } = self;
        comm.is_some() || user.is_some() || cgroup.is_some() || container.is_some()
    }
}
