//! The types of kernel modules, which have BTF files of their own.

/// The filesystems whose own structs the probe reads.
const FILESYSTEMS: [&str; 4] = ["btrfs", "ext4", "overlay", "xfs"];

/// The BTF of each of them that is a module and is loaded.
pub(super) fn of_filesystems() -> Vec<Vec<u8>> {
    let read = |name| std::fs::read(format!("/sys/kernel/btf/{name}")).ok();
    FILESYSTEMS.into_iter().filter_map(read).collect()
}
