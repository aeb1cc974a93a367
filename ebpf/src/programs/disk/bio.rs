//! A request to the block layer, and whose pages it carries.

use iortop_abi::Marks;

use crate::naming::inode::{
    BTRFS_MAGIC, EROFS_MAGIC, F2FS_MAGIC, S_IFBLK, S_IFREG, SQUASHFS_MAGIC, file_type, magic,
};
use crate::plumbing::kernel::{Address, Pointer};

const BIO_CLONED: u16 = 1 << 1;
const PG_LOCKED: u64 = 1;

#[derive(Clone, Copy)]
pub struct Bio(pub Address);

/// What a read fills.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// The page cache of a file or a block device.
    Cache(Address),
    /// A filesystem's own buffers, from which it will decompress into the page cache.
    Compressed,
    Swap,
    /// The caller's memory, by direct I/O.
    Caller,
}

impl Destination {
    /// `COMPRESSED` if the bytes read may stand for more. EROFS and F2FS can read compressed data
    /// into pages that look like the file's.
    #[inline(always)]
    pub fn marks(self) -> Marks {
        let is_compressed = match self {
            Self::Compressed => true,
            Self::Cache(mapping) => {
                matches!(magic(mapping.follow(at!(mapping_host))), EROFS_MAGIC | F2FS_MAGIC)
            }
            Self::Swap | Self::Caller => false,
        };
        if is_compressed { Marks::COMPRESSED } else { Marks(0) }
    }
}

impl Bio {
    /// Device-mapper and RAID pass a bio on as clones.
    #[inline(always)]
    pub fn is_clone(self) -> bool {
        self.0.get::<u16>(at!(bio_flags)) & BIO_CLONED != 0
    }

    /// Whether it is charged to a cgroup other than the root, and so can be throttled.
    #[inline(always)]
    pub fn can_be_throttled(self) -> bool {
        has!(bio_cgroup) && !self.0.follow(at!(bio_cgroup)).follow(at!(bio_cgroup_parent)).is_null()
    }

    #[inline(always)]
    fn first_folio(self) -> Address {
        let page = self.0.follow(at!(bio_vectors)).follow(at!(vector_page));
        match page.get::<u64>(at!(page_head)) {
            info if info & 1 == 0 => page,
            // Newer kernels keep a mask for the head's address here, and older ones the address.
            mask if mask >> 32 == u32::MAX.into() => Address(page.0 & mask & !1),
            address => Address(address - 1),
        }
    }

    /// The mapping of the file whose pages a write carries, as they are or encrypted.
    #[inline(always)]
    pub fn source(self) -> Address {
        let folio = self.first_folio();
        let mapping = folio.follow(at!(page_mapping));
        if !mapping.is_null() {
            return mapping;
        }
        // The block layer encrypts into a second bio, which points to the one that has the key.
        if has!(bio_key) && has!(bio_private) {
            let plain = Self(self.0.follow(at!(bio_private)));
            if !plain.0.follow(at!(bio_key)).is_null() {
                return plain.first_folio().follow(at!(page_mapping));
            }
        }
        // Where the filesystem encrypts, each page of ciphertext points to the file's folio.
        folio.follow(at!(page_private)).follow(at!(page_mapping))
    }

    /// The page cache and swap lock a folio while it is read, and direct I/O does not.
    #[inline(always)]
    pub fn destination(self) -> Destination {
        let folio = self.first_folio();
        let is_locked = folio.get::<u64>(at!(page_flags)) & PG_LOCKED != 0;
        let mapping = folio.follow(at!(page_mapping));
        if mapping.is_null() {
            return if is_locked { Destination::Swap } else { Destination::Compressed };
        }
        // The low bits mark anonymous memory.
        if mapping.0 & 3 != 0 {
            return Destination::Caller;
        }
        match file_type(mapping) {
            // EROFS and SquashFS cache compressed blocks in an inode of no type.
            0 => Destination::Compressed,
            S_IFREG | S_IFBLK if is_locked => Destination::Cache(mapping),
            _ => Destination::Caller,
        }
    }

    /// The mapping of the file for which btrfs made this bio, or null if it is not one of those.
    /// That finds compressed data, and the clones into which btrfs splits a bio between its disks.
    #[inline(always)]
    pub fn btrfs_mapping(self) -> Address {
        if !has!(btrfs_bio) {
            return Address::NULL;
        }
        // Any other bio has something else in front of it, which does not lead to such an inode.
        let outer = self.0.container(at!(btrfs_bio));
        let inode = if has!(btrfs_bio_inode) {
            outer.follow(at!(btrfs_bio_inode)).plus(at!(btrfs_vfs_inode))
        } else {
            // Before Linux 6.3, only a bio of compressed data leads to its inode.
            outer.follow(at!(btrfs_bio_private)).follow(at!(btrfs_compressed_inode))
        };
        if magic(inode) == BTRFS_MAGIC { inode.follow(at!(inode_mapping)) } else { Address::NULL }
    }
}

/// Whether a file's filesystem may read it into [`Destination::Compressed`].
#[inline(always)]
pub fn may_be_compressed(mapping: Address) -> bool {
    matches!(magic(mapping.follow(at!(mapping_host))), BTRFS_MAGIC | EROFS_MAGIC | SQUASHFS_MAGIC)
}
