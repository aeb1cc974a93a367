//! What the probe's causes and blockers stand for.

use std::sync::Arc;

use iortop_abi::{self as abi, BlockerId, BlockerNote, Marks, Reason};
use iortop_profile::build;
use iortop_profile::model::{Blocker, Cause};

use super::decode::until_zero;
use super::generations::Generations;
use super::settings::Abilities;
use crate::table::Channel;

pub(super) struct Reasons {
    blockers: Generations<BlockerId, Arc<Blocker>>,
    abilities: Abilities,
}

impl Reasons {
    pub fn new(abilities: Abilities) -> Self {
        Self { blockers: Generations::new(3), abilities }
    }

    pub fn define(&mut self, note: &BlockerNote) {
        let name = until_zero(bytemuck::bytes_of(&note.name));
        let blocker = match note.pid {
            // The compiler's suffixes and the module follow a function's own name.
            0 => build!(Blocker {
                wchan: name.split(|byte| b". ".contains(byte)).next().unwrap_or(name).into()
            }),
            pid => build!(Blocker { holder: [name, format!(" {pid}").as_bytes()].concat().into() }),
        };
        self.blockers.insert(note.id, Arc::new(blocker), 0);
    }

    pub fn blocker(&mut self, reason: Reason) -> Option<Arc<Blocker>> {
        let id =
            Some(reason.blocker()).filter(|id| *id != BlockerId::NONE && self.abilities.causes)?;
        self.blockers.get(&id).cloned()
    }

    /// Marks the blocker as used, so that it is not forgotten. Returns whether it is known.
    pub fn retain(&mut self, reason: Reason) -> bool {
        reason.blocker() == BlockerId::NONE || self.blockers.get(&reason.blocker()).is_some()
    }

    /// `None` where the probe could not tell it from another.
    pub fn cause(&self, reason: Reason, marks: Marks, channel: Channel) -> Option<Cause> {
        let is_untimed = marks.has(Marks::UNTIMED) && !marks.has(Marks::DISK_ONLY);
        Some(match reason.cause() {
            _ if !self.abilities.causes => return None,
            _ if matches!(channel, Channel::Uring | Channel::Aio) => Cause::Async,
            _ if is_untimed => return None,
            abi::Cause::CPU => Cause::Cpu,
            abi::Cause::RUNQUEUE => Cause::Runqueue,
            // Only a bio shows that a cgroup's limit has held it back.
            abi::Cause::DISK if !self.abilities.bios => return None,
            abi::Cause::DISK => Cause::Disk,
            abi::Cause::THROTTLE => Cause::Throttle,
            abi::Cause::JOURNAL => Cause::Journal,
            abi::Cause::DIRTY => Cause::Dirty,
            abi::Cause::LOCK | abi::Cause::REFUSED => Cause::Lock,
            abi::Cause::MEMORY | abi::Cause::RECLAIM => Cause::Memory,
            abi::Cause::REMOTE => Cause::Remote,
            _ => Cause::Other,
        })
    }

    pub fn age(&mut self) {
        self.blockers.age();
    }
}
