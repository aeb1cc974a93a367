//! What the builder made of each index of a stored segment.

use iortop_profile::{ActorId, MountId, PathId, StackId, SyscallId};

use crate::error::ReadError;
use crate::limits::Room;

pub(super) struct Ids {
    pub paths: IdList<PathId>,
    pub stacks: IdList<StackId>,
    pub syscalls: IdList<SyscallId>,
    pub mounts: IdList<Option<MountId>>,
    pub actors: IdList<ActorId>,
}

/// A list whose memory is bounded. Once names are being folded, long stretches of them have one id,
/// so past its first part it keeps only where the id changes.
pub(super) struct IdList<T> {
    first: Vec<T>,
    /// The index at which each later stretch starts, and its id.
    stretches: Vec<(u32, T)>,
    length: u64,
    /// The most memory for each of the two lists.
    room: usize,
}

impl<T: Copy + PartialEq> IdList<T> {
    pub fn new(room: Room) -> Self {
        Self { first: Vec::new(), stretches: Vec::new(), length: 0, room: room.part(8).bytes() }
    }

    /// Whether every further id should be the same.
    pub fn is_full(&self) -> bool {
        size_of_val(&*self.stretches) >= self.room
    }

    pub fn push(&mut self, id: T) {
        if size_of_val(&*self.first) < self.room {
            self.first.push(id);
        } else if self.stretches.last().is_none_or(|&(_, last)| last != id) {
            // No row can refer to a later one.
            self.stretches.extend(u32::try_from(self.length).ok().map(|index| (index, id)));
        }
        self.length += 1;
    }

    pub fn get(&self, index: u32, what: &str) -> Result<T, ReadError> {
        let stretch = || {
            let started = self.stretches.partition_point(|&(start, _)| start <= index);
            self.stretches[..started]
                .last()
                .filter(|_| u64::from(index) < self.length)
                .map(|it| it.1)
        };
        self.first.get(index as usize).copied().or_else(stretch).ok_or_else(|| {
            ReadError::damaged(format!("it refers to {what} {index}, which is not there"))
        })
    }
}
