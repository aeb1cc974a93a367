//! What ingest is told at the start of a capture.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use iortop_profile::model::Source;
use iortop_profile::{Nanos, Pid, SourceId};

use crate::machine::clock::Clock;
use crate::probe::{Gauges, Sizes};
use crate::scope::{CgroupScope, PathScope};
use crate::table::{Architecture, Kinds};

/// What the optional parts of the kernel and the probe can tell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub disk_reads: bool,
    /// Whether the probe sees bios, which give the disk reads of asynchronous calls.
    pub bios: bool,
    pub disk_writes: bool,
    /// Whether writes to btrfs can be followed, which takes the types of its module.
    pub btrfs: bool,
    pub cpu: bool,
    /// Whether the probe sees threads leave the CPU.
    pub causes: bool,
    /// Where it can tell the growth of files, if anywhere.
    pub growth: Option<Gauges>,
    /// Whether it sees calls begin and end. If not, each record is a sleep within one.
    pub calls: bool,
}

pub(crate) struct Settings {
    pub source: Arc<Source>,
    pub clock: Clock,
    /// When the capture began, in nanoseconds on the probe's clock.
    pub start: u64,
    /// When its first second began, which may be earlier.
    pub first_second: u64,
    pub architecture: &'static Architecture,
    pub kinds: Kinds,
    pub sizes: Sizes,
    pub abilities: Abilities,
    pub path: Option<PathScope>,
    /// Until the actors take it over.
    pub cgroups: Option<CgroupScope>,
    /// The process that is held before its `exec` until the capture has started.
    pub command: Option<Pid>,
    pub all: bool,
    /// Whether to list processes that have made no counted call.
    pub lists_idle: bool,
    /// Whether the scope has a name, a user or a cgroup, which are judged at each call.
    pub picks_callers: bool,
    pub cmdline: bool,
    pub stacks: bool,
    /// Calls that took at least this long are yielded one by one.
    pub each_call: Option<Nanos>,
    pub follows_clock: bool,
}

impl Settings {
    /// Gives the source a note, for this segment and all that follow.
    pub(super) fn add_note(&mut self, note: &str) {
        if !self.source.notes.iter().any(|known| **known == *note.as_bytes()) {
            Arc::make_mut(&mut self.source).notes.push(note.into());
        }
    }
}

pub(crate) fn new_source_id() -> SourceId {
    let random = || u128::from(RandomState::new().hash_one(0));
    SourceId(random() << 64 | random())
}
