//! The kernel's functions that say why a thread sleeps. A name stands for all that start with it.
//!
//! Names differ between kernels, and any function can be inlined, so each cause has several. A sleep
//! in none of them is `disk` if the kernel counts it as a wait for I/O, and else `other`.

use iortop_abi::{Cause, Config, Sleeper};

#[rustfmt::skip]
const SLEEPERS: &[(Cause, &[&str])] = &[
    (Cause::MEMORY, &[
        "try_to_free_pages", "try_to_free_mem_cgroup", "reclaim_throttle", "try_to_compact_pages",
        "mem_cgroup_handle_over_high", "__mem_cgroup_handle_over_high", "do_swap_page",
        "shmem_swapin", "migration_entry_wait",
    ]),
    (Cause::DIRTY, &["balance_dirty_pages"]),
    // io.cost and io.latency. What io.max holds back has the same stack as any other I/O.
    (Cause::THROTTLE, &[
        "ioc_rqos_throttle", "blkcg_iolatency_throttle", "__blkcg_iolatency_throttle",
        "blkcg_maybe_throttle",
    ]),
    (Cause::JOURNAL, &[
        // ext4
        "jbd2_", "__jbd2_", "wait_transaction_", "add_transaction_credits", "start_this_handle",
        "do_get_write_access", "ext4_fc_",
        // XFS
        "xlog_", "xfs_log_", "xfs_iunpin", "__xfs_iunpin", "xfs_buf_wait_unpin",
        // btrfs
        "btrfs_sync_log", "btrfs_log_", "btrfs_commit_transaction", "btrfs_wait_for_commit",
        "wait_for_commit", "wait_log_commit", "wait_current_trans",
        // F2FS
        "f2fs_write_checkpoint", "f2fs_issue_checkpoint",
    ]),
    // A frozen filesystem, and a lease. Other locks are known without their stack.
    (Cause::LOCK, &["percpu_rwsem_wait", "mnt_want_write", "__break_lease"]),
    (Cause::REMOTE, &[
        "rpc_", "__rpc_", "nfs", "_nfs", "__nfs", "fuse_", "__fuse_", "request_wait_answer", "cifs_",
        "smb2_", "SMB2_", "p9_", "v9fs_", "ceph_", "afs_", "autofs_wait",
    ]),
    // Waits for storage that the kernel does not count as such.
    (Cause::DISK, &[
        "submit_bio", "blkdev_issue_", "blk_mq_", "blk_queue_enter", "__bio_queue_enter",
        "wb_wait_for_completion", "sync_inodes_sb", "inode_wait_for_writeback",
        "__inode_wait_for_writeback", "inode_dio_wait", "__inode_dio_wait", "xfs_buf_iowait",
        "xfs_buf_lock", "xfs_buf_read", "_xfs_buf_read", "__xfs_buf_submit",
        "btrfs_start_ordered_extent", "btrfs_wait_ordered", "wait_extent_bit", "btrfs_lock_extent",
        "squashfs_cache_get", "z_erofs_runqueue",
    ]),
];

/// Writes the table into `config`.
pub(super) fn install(config: &mut Config) {
    let all =
        SLEEPERS.iter().flat_map(|(cause, names)| names.iter().map(move |name| (*cause, name)));
    for (cause, name) in all {
        let (mut prefix, mut mask) = ([0; 32], [0; 32]);
        prefix[..name.len()].copy_from_slice(name.as_bytes());
        mask[..name.len()].fill(u8::MAX);
        let (prefix, mask) =
            (bytemuck::cast::<[u8; 32], _>(prefix), bytemuck::cast::<[u8; 32], _>(mask));
        config.sleepers[config.sleeper_count as usize] =
            Sleeper { prefix, mask, cause, padding: 0 };
        config.sleeper_count += 1;
    }
}
