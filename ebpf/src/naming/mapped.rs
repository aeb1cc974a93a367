//! Finds the open file through which the current process has mapped some pages.
//!
//! This runs only when a fault goes to the disk or dirties a page, so other faults cost nothing.

use crate::plumbing::compiler::mask_index;
use crate::plumbing::kernel::{Address, Pointer, Step, Typed, repeat};
use crate::state::scratch::{Lane, Scratch};

/// The C library is mapped several times by every process on the machine.
const VISITS_MAX: u32 = 8192;

global!(
    /// Null if the process has not mapped it.
    pub fn mapped_file(mapping: Address, lane: Lane) -> Address {
        let root = mapping.follow(at!(mapping_vmas));
        let Some(scratch) = lane.scratch().filter(|_| !root.is_null()) else {
            return Address::NULL;
        };
        scratch.pending[0] = root.0;
        scratch.depth = 1;
        scratch.result = 0;
        let mm = Typed::current_task().follow(at!(task_mm)).address();
        repeat(VISITS_MAX, Search(scratch, mm));
        Address(scratch.result)
    }
);

/// Visits the tree of a file's mappings, depth first, until one belongs to this address space.
struct Search<'a>(&'a mut Scratch, Address);

impl Step for Search<'_> {
    #[inline(always)]
    fn step(&mut self, _: u32) -> bool {
        let scratch = &mut *self.0;
        scratch.depth -= 1;
        let node = Address(scratch.pending[mask_index::<64>(scratch.depth)]);
        let vma = node.container(at!(vma_tree_node));
        if vma.follow(at!(vma_mm)) == self.1 {
            scratch.result = vma.get(at!(vma_file));
            return false;
        }
        for child in [node.follow(at!(tree_left)), node.follow(at!(tree_right))] {
            scratch.pending[mask_index::<64>(scratch.depth)] = child.0;
            scratch.depth += u64::from(!child.is_null());
        }
        scratch.depth > 0
    }
}
