//! From a copy of a thread's stack to the names of its functions, with no need for frame pointers.
//!
//! ```text
//! address ── maps ─▶ file and offset ── binaries ─▶ name (symbols), rule (cfi) ── step ─▶ caller
//!                └─▶ no file ────────── jit ──────▶ name, rule (runtimes)
//! ```
//!
//! The files are the traced programs', so nothing in them is trusted: they are read and never
//! mapped (a cut would raise SIGBUS), sizes are capped, and no DWARF program is run that can loop.

mod binaries;
mod cfi;
mod code;
mod elf;
mod jit;
mod maps;
mod perf_map;
mod runtimes;
mod step;
mod symbols;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use iortop_profile::{Bytes, Name, Pid};

use self::binaries::Binaries;
use self::code::{CodeInfo, NameSource};
use self::jit::JitMaps;
pub(crate) use self::maps::Mapping;
use self::maps::Processes;
use self::runtimes::{End, Runtime};
pub(crate) use self::step::Registers;
use self::step::{Cursor, Rule, Step};
use crate::worker::TimeoutRunner;

const DEEPEST: usize = 256;

/// Follows what each process has mapped, and names its stacks. Feed it in the order of events.
#[derive(Debug)]
pub(crate) struct Unwinder {
    processes: Processes,
    binaries: Binaries,
    jit: JitMaps,
    runner: TimeoutRunner,
    hint: Option<Runtime>,
    truncated: Name,
    unknown: Name,
}

impl Unwinder {
    /// `budget` bounds the tables and names that are kept.
    pub fn new(budget: Bytes) -> Self {
        let eighth = budget.0 as usize / 8;
        Self {
            processes: Processes::new(eighth),
            binaries: Binaries::new(6 * eighth),
            jit: JitMaps::new(eighth),
            runner: TimeoutRunner::default(),
            hint: None,
            truncated: "[truncated]".into(),
            unknown: "[unknown]".into(),
        }
    }

    pub fn mapped(&mut self, pid: Pid, mapping: Mapping) {
        self.processes.mapped(pid, mapping);
    }

    pub fn forked(&mut self, parent: Pid, child: Pid) {
        self.processes.forked(parent, child);
        self.jit.forked(parent, child);
    }

    /// Comes before the mappings of the new program.
    pub fn execed(&mut self, pid: Pid) {
        self.processes.execed(pid);
        self.jit.forget(pid);
    }

    pub fn exited(&mut self, pid: Pid) {
        self.processes.exited(pid);
        self.jit.forget(pid);
    }

    /// The functions on a stack, outermost first. `stack` is the memory from `registers.sp` up.
    ///
    /// Code without a symbol is `[its file]`, once for a run of such frames. A stack that could not
    /// be followed to its start begins with `[truncated]`.
    pub fn unwind(&mut self, pid: Pid, registers: Registers, stack: &[u8]) -> Arc<[Name]> {
        self.processes.complete_program(pid, |known| self.binaries.code_mappings(known));
        self.jit.begin_stack();
        let (mut frames, end) = self.walk(pid, Cursor::new(registers, stack));
        self.hint = runtimes::lacking_flags(&frames, end, || self.jit.has_names(pid));
        frames.dedup_by(|frame, callee| !frame.names_a_function() && frame.name == callee.name);
        let root = (end != End::Whole).then(|| self.truncated.clone());
        root.into_iter().chain(frames.into_iter().rev().map(|frame| frame.name)).collect()
    }

    /// A note with the flags that would have named the functions on the last stack, if there are such.
    pub fn hint(&self) -> Option<&'static str> {
        self.hint.map(Runtime::hint)
    }

    /// The frames, innermost first.
    fn walk(&mut self, pid: Pid, mut cursor: Cursor) -> (Vec<CodeInfo>, End) {
        let mut frames = Vec::with_capacity(32);
        while frames.len() < DEEPEST {
            let frame = self.frame(pid, cursor.code_address(), frames.last());
            let (source, rule) = (frame.source, frame.rule);
            frames.push(frame);
            let end = match cursor.step(rule) {
                Step::Caller => continue,
                Step::Outermost => End::Whole,
                // In code that keeps no frame pointer, a zero in that register means nothing.
                Step::NullFramePointer if source == NameSource::Symbol => End::Whole,
                _ if source == NameSource::PerfMap && !cursor.has_frame_pointer() => {
                    End::NoFramePointer
                }
                Step::NullFramePointer | Step::Lost => End::Truncated,
            };
            return (frames, end);
        }
        (frames, End::Truncated)
    }

    fn frame(&mut self, pid: Pid, address: u64, callee: Option<&CodeInfo>) -> CodeInfo {
        let mut fallback = (&self.unknown, NameSource::Unknown);
        if let Some(location) = self.processes.locate(pid, address) {
            if let Some(frame) = self.binaries.frame(&location, address, &self.runner) {
                return frame;
            }
            fallback = (&location.region.label, NameSource::File);
        }
        let (name, source) = match self.jit.name(pid, address) {
            Some(name) => (name, NameSource::PerfMap),
            None => (fallback.0.clone(), fallback.1),
        };
        let rule = match source {
            NameSource::File => Rule::FramePointer,
            _ => runtimes::rule_for_generated(&name, callee),
        };
        CodeInfo { name, source, rule }
    }
}
