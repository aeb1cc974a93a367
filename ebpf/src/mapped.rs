//! Finds the name under which the current process has mapped a file, from the file's pages.
//!
//! This runs only when a fault goes to the disk or dirties a page, so other faults cost nothing.

use iortop_abi::PathId;

use crate::file::{self, Purpose};
use crate::kernel::{Address, Pointer, Step, Typed, below, repeat};
use crate::scratch::{Lane, Scratch};

/// The C library is mapped several times by every process on the machine.
const VISITS_MAX: u32 = 8192;

global!(
    /// `NONE` if the process has not mapped it, or if it does not count.
    pub fn mapped_path(mapping: Address, lane: Lane) -> PathId {
        let root = mapping.follow(at!(mapping_vmas));
        let Some(scratch) = lane.scratch().filter(|_| !root.is_null()) else { return PathId::NONE };
        scratch.pending[0] = root.0;
        scratch.depth = 1;
        scratch.result = 0;
        let mm = Typed::current_task().follow(at!(task_mm)).address();
        repeat(VISITS_MAX, Search(scratch, mm));
        file::path_of_mapped(Address(scratch.result), Purpose::File, lane)
    }
);

/// Visits the tree of a file's mappings, depth first, until one belongs to this address space.
struct Search<'a>(&'a mut Scratch, Address);

impl Step for Search<'_> {
    #[inline(always)]
    fn step(&mut self, _: u32) -> bool {
        let scratch = &mut *self.0;
        scratch.depth -= 1;
        let node = Address(scratch.pending[below::<64>(scratch.depth)]);
        let vma = node.container(at!(vma_tree_node));
        if vma.follow(at!(vma_mm)) == self.1 {
            scratch.result = vma.get(at!(vma_file));
            return false;
        }
        for child in [node.follow(at!(tree_left)), node.follow(at!(tree_right))] {
            scratch.pending[below::<64>(scratch.depth)] = child.0;
            scratch.depth += u64::from(!child.is_null());
        }
        scratch.depth > 0
    }
}
