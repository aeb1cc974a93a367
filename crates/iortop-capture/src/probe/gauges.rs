//! On which filesystems the probe can tell how much space a file takes.

use iortop_abi::{ABSENT, Layout};

/// Some filesystems take the types of their module, which must have been loaded before the probe was.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gauges {
    ext4: bool,
    xfs: bool,
    btrfs: bool,
    overlay: bool,
}

impl Gauges {
    pub fn of(layout: &Layout) -> Self {
        Self {
            ext4: layout.ext4_reserved != ABSENT,
            xfs: layout.xfs_blocks != ABSENT,
            btrfs: layout.btrfs_reserved != ABSENT,
            overlay: layout.overlay_upper != ABSENT,
        }
    }

    pub fn measures(self, fstype: &[u8]) -> bool {
        match fstype {
            b"ext3" | b"ext4" => self.ext4,
            b"xfs" => self.xfs,
            b"btrfs" => self.btrfs,
            b"overlay" => self.overlay,
            b"ext2" | b"f2fs" | b"vfat" | b"exfat" | b"tmpfs" => true,
            // Nothing grows on these.
            b"squashfs" | b"erofs" | b"iso9660" => true,
            _ => false,
        }
    }
}
