//! What to trace, and how much of it to keep.

use std::ffi::OsString;
use std::path::PathBuf;

use iortop_profile::{Bytes, Name, Pid};

/// Which calls count. Every part that is set must hold; pids, tids and the command are one part.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub pids: Vec<Pid>,
    pub tids: Vec<Pid>,
    /// A child of iortop that waits to `exec` a command. It is traced from that `exec` on.
    pub command: Option<Pid>,
    pub comm: Option<OsString>,
    /// A name or a uid.
    pub user: Option<OsString>,
    pub cgroup: Option<PathBuf>,
    /// A name, or the start of an id.
    pub container: Option<String>,
    pub path: Option<PathBuf>,
    /// Leave out the children of the processes given.
    pub no_follow: bool,
    /// Count pipes, sockets, devices, `/proc` and `/sys` as well as storage.
    pub all: bool,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub scope: Scope,
    /// The scope in the words of the command line, for the snapshot.
    pub scope_text: Name,
    pub stacks: bool,
    pub no_cmdline: bool,
    /// Yield [`Event::Calls`](crate::Event::Calls) as well as segments.
    pub each_call: bool,
    /// The memory for the rings, the kernel's tables, the names and the live tree together.
    pub memory: Bytes,
}
