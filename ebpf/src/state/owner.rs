//! Who is charged for the disk bytes of a file's pages.

use aya_ebpf::btf_maps::LruHashMap;
use aya_ebpf::macros::btf_map;
use iortop_abi::{ActorId, CallIndex, PathId};

use crate::plumbing::kernel::{Address, Pointer};

/// Who last dirtied a file's pages, by the address of its `address_space`.
#[btf_map]
pub static OWNERS: LruHashMap<u64, Owner, 1> = LruHashMap::new();

/// Who is charged for some pages of a file.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Owner {
    pub path: PathId,
    pub actor: ActorId,
    /// A new file can have the mapping of one that is gone.
    inode: u64,
    inode_generation: u32,
    pub generation: u16,
    pub index: CallIndex,
}

impl Owner {
    /// Notes which file has `mapping` now.
    #[inline(always)]
    pub fn bind(&mut self, mapping: Address) {
        (self.inode, self.inode_generation) = identity(mapping);
    }

    #[inline(always)]
    pub fn is_bound_to(&self, mapping: Address) -> bool {
        (self.inode, self.inode_generation) == identity(mapping)
    }
}

/// The number and the generation of the inode that has this page cache.
#[inline(always)]
pub fn identity(mapping: Address) -> (u64, u32) {
    let inode = mapping.follow(at!(mapping_host));
    (inode.get(at!(inode_number)), inode.get(at!(inode_generation)))
}

/// Who has added folios to a file's page cache, other than for a call on that file.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Reader {
    pub owner: Owner,
    pub mapping: u64,
    /// When the call began in which the fault came, or 0.
    pub call: u64,
}

/// What a thread last added folios for.
#[repr(C)]
pub struct Fill {
    pub reader: Reader,
    pub may_be_compressed: bool,
    /// Its disk bytes have been marked as unknown.
    pub is_marked_unknown: bool,
}
