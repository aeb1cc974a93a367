//! From a copy of a thread's stack to the names of its functions, with no need for frame pointers.
//!
//! ```text
//! address ── maps ─▶ file and offset ── binaries ─▶ name (symbols), rule (cfi) ── step ─▶ caller
//!                └─▶ no file ────────── jit ──────▶ name, and the frame pointer
//! ```
//!
//! The files are the traced programs', so nothing in them is trusted: they are read and never
//! mapped (a cut would raise SIGBUS), sizes are capped, and no DWARF program is run that can loop.

mod binaries;
mod cfi;
mod elf;
mod jit;
mod maps;
mod step;
mod symbols;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use iortop_profile::{Bytes, Name, Pid};

use self::binaries::{Binaries, CodeInfo};
use self::jit::JitMaps;
pub(crate) use self::maps::Mapping;
use self::maps::Processes;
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
            truncated: "[truncated]".into(),
            unknown: "[unknown]".into(),
        }
    }

    pub fn mapped(&mut self, pid: Pid, mapping: Mapping) {
        self.processes.mapped(pid, mapping);
    }

    pub fn forked(&mut self, parent: Pid, child: Pid) {
        self.processes.forked(parent, child);
        self.jit.forget(child);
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
        let mut names = Vec::with_capacity(32);
        let mut cursor = Cursor::new(registers, stack);
        let mut whole = false;
        for _ in 0..DEEPEST {
            let CodeInfo { name, has_symbol, rule } = self.frame(pid, cursor.code_address());
            if has_symbol || names.last() != Some(&name) {
                names.push(name);
            }
            match cursor.step(rule) {
                Step::Caller => continue,
                Step::Outermost => whole = true,
                // In code that keeps no frame pointer, a zero in that register means nothing.
                Step::NullFramePointer => whole = has_symbol,
                Step::Lost => {}
            }
            break;
        }
        if !whole {
            names.push(self.truncated.clone());
        }
        names.into_iter().rev().collect()
    }

    fn frame(&mut self, pid: Pid, address: u64) -> CodeInfo {
        let mut label = &self.unknown;
        if let Some(location) = self.processes.locate(pid, address) {
            if let Some(frame) = self.binaries.frame(&location, address, &self.runner) {
                return frame;
            }
            label = &location.region.label;
        }
        let symbol = self.jit.name(pid, address);
        let has_symbol = symbol.is_some();
        CodeInfo {
            name: symbol.unwrap_or_else(|| label.clone()),
            has_symbol,
            rule: Rule::FramePointer,
        }
    }
}
