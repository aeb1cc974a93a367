//! How much space a file takes, as `du` counts it. Filesystems that allocate late keep what they have
//! only reserved in structs of their own.

use crate::naming::inode::{BTRFS_MAGIC, OVERLAYFS_MAGIC, is_remote, magic};
use crate::plumbing::kernel::{Address, Pointer};

const EXT4_MAGIC: u64 = 0xef53;
const XFS_MAGIC: u64 = 0x5846_5342;
/// `XFS_DIFLAG_PREALLOC` and `XFS_DIFLAG_APPEND`: what lies beyond the end of the file stays there.
const XFS_KEEPS_TAIL: u16 = 0x2 | 0x10;
/// `XFS_EOFBLOCKS_RELEASED`: a close has trimmed the file, and no later one will.
const XFS_WAS_TRIMMED: u64 = 1 << 6;

/// How a file is measured: its kind of filesystem, and the size of a block as a shift.
#[derive(Clone, Copy)]
pub struct Gauge(pub u8);

impl Gauge {
    const PLAIN: u8 = 0;
    const EXT4: u8 = 1 << 6;
    const XFS: u8 = 2 << 6;
    const BTRFS: u8 = 3 << 6;
    const SHIFT: u8 = 63;

    /// `None` where the kernel does not know the file's space, or the probe lacks the types to read it.
    #[inline(always)]
    pub fn of(inode: Address) -> Option<Self> {
        let (shift, sb) = (inode.get::<u8>(at!(inode_block_shift)), inode.follow(at!(inode_sb)));
        // The driver of ext2 has the same magic number and other structs. It reserves nothing.
        let is_ext2 = || sb.follow(at!(sb_type)).follow(at!(fstype_name)).get::<u8>(3) == b'2';
        let (kind, shift) = match sb.get(at!(sb_magic)) {
            EXT4_MAGIC if !is_ext2() => {
                let cluster: u8 = sb.follow(at!(sb_private)).get(at!(ext4_cluster_shift));
                (has!(ext4_reserved).then_some(Self::EXT4)?, shift.wrapping_add(cluster))
            }
            XFS_MAGIC => (has!(xfs_blocks).then_some(Self::XFS)?, shift),
            BTRFS_MAGIC => (has!(btrfs_reserved).then_some(Self::BTRFS)?, shift),
            other if is_remote(other as u32) => return None,
            _ => (Self::PLAIN, shift),
        };
        Some(Self(kind | shift & Self::SHIFT))
    }

    /// In bytes, whether or not the file still has a name.
    #[inline(always)]
    pub fn read(self, inode: impl Pointer) -> u64 {
        let (kind, shift) = (self.0 & !Self::SHIFT, self.0 & Self::SHIFT);
        let whole_blocks = |bytes: u64| (bytes + (1 << shift) - 1) >> shift << shift;
        if kind == Self::XFS {
            let own = inode.address().container(at!(xfs_vfs_inode));
            let blocks = own.get::<u64>(at!(xfs_blocks)).wrapping_add(own.get(at!(xfs_reserved)));
            // XFS allocates as much again ahead of an appender, and takes it back when the file is first
            // closed. The probe cannot see that, so it leaves out what is going to be taken back.
            let most = whole_blocks(inode.get(at!(inode_size)));
            let is_ahead = blocks << shift > most
                && own.get::<u16>(at!(xfs_flags)) & XFS_KEEPS_TAIL == 0
                && own.get::<u64>(at!(xfs_state)) & XFS_WAS_TRIMMED == 0;
            return if is_ahead { most } else { blocks << shift };
        }
        let allocated = inode.get::<u64>(at!(inode_blocks)) << 9;
        match kind {
            Self::EXT4 => {
                let own = inode.address().container(at!(ext4_vfs_inode));
                allocated.wrapping_add(u64::from(own.get::<u32>(at!(ext4_reserved))) << shift)
            }
            Self::BTRFS => {
                let own = inode.address().container(at!(btrfs_vfs_inode));
                let inline = u64::from(inode.get::<u16>(at!(inode_odd_bytes)));
                whole_blocks(allocated + inline).wrapping_add(own.get(at!(btrfs_reserved)))
            }
            _ => allocated,
        }
    }
}

/// The inode that has the blocks: for a file of overlayfs that of its upper layer, which may be null.
#[inline(always)]
pub fn real_inode(inode: impl Pointer) -> Address {
    if magic(inode) != OVERLAYFS_MAGIC {
        return inode.address();
    }
    let own = inode.address().container(at!(overlay_vfs_inode));
    own.follow(at!(overlay_upper)).follow(at!(dentry_inode))
}
