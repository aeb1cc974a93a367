//! Which id the builder gave to each index of a stored segment.

use iortop_profile::{PathId, StackId};

use crate::error::ReadError;
use crate::limits;
use crate::room::Room;

/// A list whose memory is bounded. Once names are being folded, long stretches of them have one id,
/// so past its first part it keeps only where the id changes.
pub(super) struct IdList<T> {
    /// What an error calls one of them.
    what: &'static str,
    first: Vec<T>,
    /// The index at which each later stretch starts, and its id.
    stretches: Vec<(u32, T)>,
    length: u64,
    /// The most memory for each of the two lists.
    room: usize,
}

impl<T: Copy + PartialEq> IdList<T> {
    pub fn new(what: &'static str, room: Room) -> Self {
        let room = room.part(8).bytes();
        Self { what, first: Vec::new(), stretches: Vec::new(), length: 0, room }
    }

    /// Whether every further id should be the same.
    pub fn is_full(&self) -> bool {
        size_of_val(&*self.stretches) >= self.room
    }

    pub fn push(&mut self, id: T) {
        if size_of_val(&*self.first) < self.room {
            self.first.push(id);
        } else if self.stretches.last().is_none_or(|&(_, last)| last != id) {
            // An index has 32 bits, so no row can refer to one beyond them.
            self.stretches.extend(u32::try_from(self.length).ok().map(|index| (index, id)));
        }
        self.length += 1;
    }

    pub fn get(&self, index: u32) -> Result<T, ReadError> {
        let stretch = || {
            let started = self.stretches.partition_point(|&(start, _)| start <= index);
            self.stretches[..started]
                .last()
                .filter(|_| u64::from(index) < self.length)
                .map(|it| it.1)
        };
        self.first.get(index as usize).copied().or_else(stretch).ok_or_else(|| {
            ReadError::damaged(format!("it refers to {} {index}, which is not there", self.what))
        })
    }
}

/// A stored node of the tree of paths, or of stacks.
#[derive(Default)]
pub(super) struct Node {
    pub parent: u32,
    pub label: Vec<u8>,
}

pub(super) trait NodeId: Copy + Default + PartialEq {
    fn index(self) -> usize;
}

impl NodeId for PathId {
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl NodeId for StackId {
    fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) struct Tree<Id> {
    pub ids: IdList<Id>,
    /// By the builder's ids.
    depths: Vec<u16>,
}

impl<Id: NodeId> Tree<Id> {
    /// It has only the root, which is not stored.
    pub fn new(what: &'static str, room: Room) -> Self {
        let mut ids = IdList::new(what, room);
        ids.push(Id::default());
        Self { ids, depths: vec![0] }
    }

    /// `child` gives the id of the new node from that of its parent. Once there is no room to tell
    /// nodes apart, it is given `None`, for the one node that stands for all the rest.
    pub fn push(
        &mut self,
        parent: u32,
        child: impl FnOnce(Option<Id>) -> Id,
    ) -> Result<(), ReadError> {
        let parent = self.ids.get(parent)?;
        let depth = self.depths[parent.index()] + 1;
        if usize::from(depth) > limits::STORED_DEPTH {
            return Err(ReadError::damaged(format!("a {} is too deep", self.ids.what)));
        }
        let id = child((!self.ids.is_full()).then_some(parent));
        self.depths.resize(self.depths.len().max(id.index() + 1), depth);
        self.ids.push(id);
        Ok(())
    }
}
