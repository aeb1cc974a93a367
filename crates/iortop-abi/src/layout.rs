//! Where the running kernel keeps what the probe reads. rustc emits no CO-RE relocations, so the
//! loader looks these up in the kernel's BTF.

use core::mem::offset_of;

use bytemuck::{Pod, Zeroable};

/// The offset of a member that this kernel does not have.
pub const ABSENT: u32 = u32::MAX;

/// What cannot work without a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Core,
    /// The probe does as well without it.
    Optional,
    /// All programs run, and cannot see this.
    Detail(&'static str),
    Disk,
    Uring,
    Mappings,
    Signals,
    Causes,
    Faults,
    Space,
    /// The programs on perf's tracepoints, in whose records it lies.
    Records,
}

/// How to find one offset.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub need: Need,
    /// `struct.member.member`, or `struct` for its size. Names move between kernels, so there can
    /// be several, with `|` between them. With `:bit` at its end, the offset is in bits.
    pub paths: &'static str,
}

macro_rules! layout {
    ($($need:ident $(($what:literal))? { $($field:ident: $paths:literal,)* })*) => {
        /// Each need, and how many members in a row have it.
        const NEEDS: &[(Need, usize)] = &[$((Need::$need $(($what))?, [$($paths,)*].len()),)*];
        const PADDING: usize = [$($($paths,)*)*].len() % 2;

        /// Offsets in bytes.
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Pod, Zeroable)]
        pub struct Layout {
            $($(pub $field: u32,)*)*
            padding: [u32; PADDING],
        }

        impl Layout {
            pub fn from_fn(mut find: impl FnMut(Member) -> u32) -> Self {
                Self { $($($field: find(Member { need: need_at(offset_of!(Self, $field)), paths: $paths }),)*)* padding: Zeroable::zeroed() }
            }
        }
    };
}

/// The need of the member at this offset in a [`Layout`]. What lies beyond it is always there.
pub const fn need_at(offset: usize) -> Need {
    let (mut group, mut end) = (0, 0);
    while group < NEEDS.len() {
        end += NEEDS[group].1 * size_of::<u32>();
        if offset < end {
            return NEEDS[group].0;
        }
        group += 1;
    }
    Need::Core
}

layout! {
    Core {
        task_tid: "task_struct.pid",
        task_tgid: "task_struct.tgid",
        task_flags: "task_struct.flags",
        task_comm: "task_struct.comm",
        task_leader: "task_struct.group_leader",
        task_parent: "task_struct.real_parent",
        task_pids: "task_struct.thread_pid",
        task_born: "task_struct.start_boottime",
        task_cred: "task_struct.cred",
        task_files: "task_struct.files",
        task_fs: "task_struct.fs",
        task_mm: "task_struct.mm",
        cred_euid: "cred.euid",
        pid_level: "pid.level",
        pid_numbers: "pid.numbers",
        upid_size: "upid",
        upid_number: "upid.nr",
        upid_namespace: "upid.ns",
        pid_namespace_inode: "pid_namespace.ns.inum",
        fs_root: "fs_struct.root",
        fs_pwd: "fs_struct.pwd",
        files_table: "files_struct.fdt",
        table_size: "fdtable.max_fds",
        table_files: "fdtable.fd",
        file_path: "file.f_path",
        file_inode: "file.f_inode",
        file_flags: "file.f_flags",
        file_position: "file.f_pos",
        dentry_hashed: "dentry.d_hash.pprev",
        dentry_parent: "dentry.d_parent",
        dentry_name: "dentry.d_name.name",
        dentry_inode: "dentry.d_inode",
        dentry_sb: "dentry.d_sb",
        inode_mode: "inode.i_mode",
        inode_number: "inode.i_ino",
        inode_size: "inode.i_size",
        inode_sb: "inode.i_sb",
        sb_magic: "super_block.s_magic",
        vfsmount_root: "vfsmount.mnt_root",
        mount_vfsmount: "mount.mnt",
        mount_parent: "mount.mnt_parent",
        mount_point: "mount.mnt_mountpoint",
        pid_namespace_init: "pid_namespace.child_reaper",
    }
    Detail("CPU time") {
        task_runtime: "task_struct.se.sum_exec_runtime",
    }
    Detail("calls that were blocked before it started") {
        task_state: "task_struct.__state|task_struct.state",
    }
    Detail("the command lines of short processes") {
        mm_arg_start: "mm_struct.arg_start",
        mm_arg_end: "mm_struct.arg_end",
    }
    Detail("which opens make their file") {
        file_mode: "file.f_mode",
    }
    Detail("the types of filesystems") {
        sb_type: "super_block.s_type",
        fstype_name: "file_system_type.name",
    }
    Detail("which file is mapped") {
        vma_file: "vm_area_struct.vm_file",
    }
    Detail("cgroups and containers") {
        task_cgroups: "task_struct.cgroups",
        cgroups_unified: "css_set.dfl_cgrp",
        cgroup_node: "cgroup.kn",
        node_id: "kernfs_node.id",
        node_name: "kernfs_node.name",
        node_parent: "kernfs_node.__parent|kernfs_node.parent",
    }
    Detail("the devices of files") {
        sb_device_number: "super_block.s_dev",
        inode_device_number: "inode.i_rdev",
    }
    Detail("the hostpath of names that open nothing, in containers") {
        mount_children: "mount.mnt_mounts",
        mount_sibling: "mount.mnt_child",
        namespace_changes: "mnt_namespace.event",
    }
    Detail("who uses a device") {
        bio_device: "bio.bi_bdev",
        device_number: "block_device.bd_dev|block_device.bd_device.devt",
    }
    Detail("waits for AIO, under --waits-only") {
        mm_aio_contexts: "mm_struct.ioctx_table",
        aio_contexts: "kioctx_table.table",
        aio_tail: "kioctx.tail",
    }
    Detail("who holds a lock") {
        inode_locks: "inode.i_flctx",
        locks_flock: "file_lock_context.flc_flock",
        locks_posix: "file_lock_context.flc_posix",
        lock_link: "file_lock.c.flc_list|file_lock.fl_list",
        lock_waiters: "file_lock.c.flc_blocked_requests|file_lock.fl_blocked_requests",
        lock_owner: "file_lock.c.flc_owner|file_lock.fl_owner",
        lock_type: "file_lock.c.flc_type|file_lock.fl_type",
        lock_pid: "file_lock.c.flc_pid|file_lock.fl_pid",
        lock_start: "file_lock.fl_start",
        lock_end: "file_lock.fl_end",
        inode_semaphore: "inode.i_rwsem",
        semaphore_owner: "rw_semaphore.owner|rw_semaphore.rwbase.rtmutex.owner",
        mutex_owner: "mutex.owner|mutex.rtmutex.owner",
        pid_namespace_tree: "pid_namespace.idr.idr_rt.xa_head",
        tree_node_shift: "xa_node.shift",
        tree_node_slots: "xa_node.slots",
        pid_tasks: "pid.tasks",
        task_pid_links: "task_struct.pid_links",
    }
    Causes {
        task_run_delay: "task_struct.sched_info.run_delay",
        task_in_iowait: "task_struct.in_iowait:bit",
        task_minor_faults: "task_struct.min_flt",
    }
    Faults {
        fault_address: "bpf_perf_event_data.addr",
    }
    Space {
        inode_blocks: "inode.i_blocks",
        inode_odd_bytes: "inode.i_bytes",
        inode_block_shift: "inode.i_blkbits",
        sb_private: "super_block.s_fs_info",
    }
    Signals {
        sigaction_handler: "k_sigaction.sa.sa_handler",
        sigaction_flags: "k_sigaction.sa.sa_flags",
    }
    Records {
        entered_number: "trace_event_raw_sys_enter.id",
        returned_result: "trace_event_raw_sys_exit.ret",
        execed_old_tid: "trace_event_raw_sched_process_exec.old_pid",
        delivered_handler: "trace_event_raw_signal_deliver.sa_handler",
        delivered_flags: "trace_event_raw_signal_deliver.sa_flags",
        submitted_request: "trace_event_raw_io_uring_submit_req.req",
        completed_request: "trace_event_raw_io_uring_complete.req",
    }
    Optional {
        task_cpu: "task_struct.thread_info.cpu",
        task_execs: "task_struct.self_exec_id",
        task_sleeps: "task_struct.nvcsw",
        task_preemptions: "task_struct.nivcsw",
        task_reads: "task_struct.ioac.syscr",
        task_writes: "task_struct.ioac.syscw",
        task_disk_read: "task_struct.ioac.read_bytes",
        task_queued_at: "task_struct.sched_info.last_queued",
        task_queue: "task_struct.se.cfs_rq",
        queue_cpu: "cfs_rq.rq",
        cpu_clock: "rq.clock",
        mm_program: "mm_struct.exe_file",
        task_signal: "task_struct.signal",
        signal_live: "signal_struct.live",
        mm_env_start: "mm_struct.env_start",
        mm_env_end: "mm_struct.env_end",
        file_last_read: "file.f_ra.prev_pos",
        dentry_hash_len: "dentry.d_name.hash_len",
        dentry_sequence: "dentry.d_seq",
        inode_links: "inode.i_nlink",
        inode_generation: "inode.i_generation",
        mount_namespace: "mount.mnt_ns",
        task_namespaces: "task_struct.nsproxy",
        namespaces_cgroup: "nsproxy.cgroup_ns",
        cgroup_namespace_root: "cgroup_namespace.root_cset",
        backing_user_path: "backing_file.user_path",
        task_lookup: "task_struct.nameidata",
        lookup_name: "nameidata.name",
        task_worker: "task_struct.worker_private",
        worker_work: "io_worker.cur_work",
        request_work: "io_kiocb.work",
        // A table of registered files has held nodes since 6.13, and the files themselves before.
        node_file: "io_rsrc_node.file_ptr",
        inode_flags: "inode.i_flags",
        sb_device: "super_block.s_bdev",
        bio_private: "bio.bi_private",
        bio_key: "bio.bi_crypt_context",
        bio_cgroup: "bio.bi_blkg",
        bio_cgroup_parent: "blkcg_gq.parent",
        bio_cgroup_state: "blkcg_gq.blkcg",
        cgroups_states: "css_set.subsys",
        state_controller: "cgroup_subsys_state.ss",
        controller_id: "cgroup_subsys.id",
        kthread_data: "kthread.data",
        worker_queue_name: "worker.desc",
        // These are in the BTF of modules. A `btrfs_bio` has had its inode since 6.3.
        btrfs_bio: "btrfs_bio.bio",
        btrfs_bio_inode: "btrfs_bio.inode",
        btrfs_bio_private: "btrfs_bio.private",
        btrfs_compressed_inode: "compressed_bio.inode",
        btrfs_vfs_inode: "btrfs_inode.vfs_inode",
        btrfs_reserved: "btrfs_inode.new_delalloc_bytes",
        ext4_vfs_inode: "ext4_inode_info.vfs_inode",
        ext4_reserved: "ext4_inode_info.i_reserved_data_blocks",
        ext4_cluster_shift: "ext4_sb_info.s_cluster_bits",
        xfs_vfs_inode: "xfs_inode.i_vnode",
        xfs_blocks: "xfs_inode.i_nblocks",
        xfs_reserved: "xfs_inode.i_delayed_blks",
        xfs_state: "xfs_inode.i_flags",
        xfs_flags: "xfs_inode.i_diflags",
        overlay_vfs_inode: "ovl_inode.vfs_inode",
        overlay_upper: "ovl_inode.__upperdentry",
    }
    Disk {
        file_mapping: "file.f_mapping",
        task_bios: "task_struct.bio_list",
        inode_mapping: "inode.i_mapping",
        bio_operation: "bio.bi_opf",
        bio_flags: "bio.bi_flags",
        bio_size: "bio.bi_iter.bi_size",
        bio_vectors: "bio.bi_io_vec",
        vector_page: "bio_vec.bv_page",
        page_head: "page.compound_info|page.compound_head",
        page_flags: "page.flags",
        page_private: "page.private",
        page_mapping: "page.mapping",
        mapping_host: "address_space.host",
        mapping_vmas: "address_space.i_mmap.rb_root.rb_node",
        vma_tree_node: "vm_area_struct.shared.rb",
        vma_mm: "vm_area_struct.vm_mm",
        tree_left: "rb_node.rb_left",
        tree_right: "rb_node.rb_right",
    }
    Uring {
        filename_text: "filename.name",
        request_file: "io_kiocb.file",
        request_opcode: "io_kiocb.opcode",
        request_flags: "io_kiocb.flags",
        request_fd: "io_kiocb.cqe.fd",
        request_result: "io_kiocb.cqe.res",
        request_ring: "io_kiocb.ctx",
        ring_file_count: "io_ring_ctx.file_table.data.nr|io_ring_ctx.nr_user_files",
        ring_files: "io_ring_ctx.file_table.data.nodes|io_ring_ctx.file_table.files",
        transfer_offset: "io_rw.kiocb.ki_pos",
        transfer_buffer: "io_rw.addr",
        transfer_length: "io_rw.len",
        open_slot: "io_open.file_slot",
    }
    Mappings {
        vma_start: "vm_area_struct.vm_start",
        vma_end: "vm_area_struct.vm_end",
        vma_page_offset: "vm_area_struct.vm_pgoff",
        mm_start_stack: "mm_struct.start_stack",
        mm_start_code: "mm_struct.start_code",
    }
}
