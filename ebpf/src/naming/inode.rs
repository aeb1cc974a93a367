//! What an inode's mode and filesystem say about its file.

use iortop_abi::{KERNEL_STATE, REMOTE_FILESYSTEMS};

use crate::plumbing::kernel::{Address, Pointer};

pub const S_IFMT: u16 = 0o170_000;
pub const S_IFREG: u16 = 0o100_000;
pub const S_IFBLK: u16 = 0o060_000;
const S_DAX: u32 = 1 << 13;

pub const OVERLAYFS_MAGIC: u64 = 0x794c_7630;
pub const BTRFS_MAGIC: u64 = 0x9123_683e;
pub const EROFS_MAGIC: u64 = 0xe0f5_e1e2;
pub const F2FS_MAGIC: u64 = 0xf2f5_2010;
pub const SQUASHFS_MAGIC: u64 = 0x7371_7368;

/// The number that stands for the type of an inode's filesystem.
#[inline(always)]
pub fn magic(inode: impl Pointer) -> u64 {
    inode.follow(at!(inode_sb)).get(at!(sb_magic))
}

/// The type bits of the mode of the file that has this page cache.
#[inline(always)]
pub fn file_type(mapping: Address) -> u16 {
    mapping.follow(at!(mapping_host)).get::<u16>(at!(inode_mode)) & S_IFMT
}

/// Whether an inode of this mode can be storage: a file, a directory, a link or a block device.
#[inline(always)]
pub fn is_storage_mode(mode: u16) -> bool {
    const KINDS: u32 = 1 << 0o10 | 1 << 0o04 | 1 << 0o12 | 1 << 0o06;
    KINDS >> (mode >> 12) & 1 != 0
}

global!(
    /// False for `/proc`, `/sys` and their like.
    pub fn holds_data(magic: u32) -> bool {
        KERNEL_STATE.iter().all(|(state, _)| *state != magic)
    }
);

/// Whether a file's data reaches storage with no bio of its own, though its type of filesystem
/// usually makes them: with DAX, and on an EROFS that is mounted from a file.
#[inline(always)]
pub fn is_unmeasurable(inode: impl Pointer) -> bool {
    let has_device = || !inode.follow(at!(inode_sb)).follow(at!(sb_device)).address().is_null();
    has!(inode_flags) && inode.get::<u32>(at!(inode_flags)) & S_DAX != 0
        || has!(sb_device) && magic(inode) == EROFS_MAGIC && !has_device()
}

global!(
    /// Whether its files come from a server.
    pub fn is_remote(magic: u32) -> bool {
        REMOTE_FILESYSTEMS.iter().fold(false, |found, remote| found | (*remote == magic))
    }
);

/// The number of the device that a file lives on, or of the block device that it is.
#[inline(always)]
pub fn device_of(inode: impl Pointer) -> u32 {
    if inode.get::<u16>(at!(inode_mode)) & S_IFMT == S_IFBLK {
        inode.get(at!(inode_device_number))
    } else {
        inode.follow(at!(inode_sb)).get(at!(sb_device_number))
    }
}
