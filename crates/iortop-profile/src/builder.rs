//! The live tree: rows grow here until they are sealed into a segment.

use std::sync::Arc;

use crate::{
    Actor, ActorId, Detail, Figures, KeptCalls, Mount, MountId, PathId, Process, RowId, RowKey,
    Sample, Segment, Source, Span, StackId, SyscallId,
};

/// The only way to make a [`Segment`]. Equal names get equal ids.
#[derive(Debug, Default)]
pub struct Builder {}

impl Builder {
    /// The node of `path`. Any bytes will do: each `/` starts a component and is part of it, so
    /// `[web]/var/log` is `[web]`, `/var`, `/log`, and a path is its components put together.
    pub fn path(&mut self, path: &[u8]) -> PathId {
        todo!()
    }

    /// The node for one more component below `parent`.
    pub fn child(&mut self, parent: PathId, component: &[u8]) -> PathId {
        todo!()
    }

    /// The stack in which `caller` calls `function`.
    pub fn frame(&mut self, caller: StackId, function: &[u8]) -> StackId {
        todo!()
    }

    pub fn syscall(&mut self, name: &[u8]) -> SyscallId {
        todo!()
    }

    pub fn mount(&mut self, mount: &Mount) -> MountId {
        todo!()
    }

    pub fn actor(&mut self, actor: &Arc<Actor>) -> ActorId {
        todo!()
    }

    /// Lists a process. Listed again, its CPU time is added and the rest replaced.
    pub fn process(&mut self, process: Process) {
        todo!()
    }

    /// The row of `key`, whose ids must come from this builder.
    pub fn row(&mut self, key: RowKey) -> RowId {
        todo!()
    }

    /// Counts one call. This is the hot path of a capture.
    pub fn record(&mut self, row: RowId, sample: &Sample) {
        todo!()
    }

    /// Adds figures that are already summed.
    pub fn add(&mut self, row: RowId, figures: &Figures) {
        todo!()
    }

    /// Notes calls that were made and are in no row.
    pub fn lose(&mut self, calls: u64) {
        todo!()
    }

    pub fn keep(&mut self, calls: KeptCalls) {
        todo!()
    }

    /// Notes that the rows were folded before they came here.
    pub fn set_detail(&mut self, detail: Detail) {
        todo!()
    }

    /// The memory that it holds, in bytes.
    pub fn memory(&self) -> usize {
        todo!()
    }

    pub fn seal(self, source: Arc<Source>, span: Span) -> Segment {
        todo!()
    }
}
