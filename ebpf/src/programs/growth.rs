//! Which files a call may grow or shrink, and what it has done to them.
//!
//! A call on an fd has its file from the start. One that gives a name does not, since only the kernel
//! can look that up. So [`changing`] runs within such calls, at a hook that is given the inode.

use iortop_abi::{Call, Marks, PathId, Traits, Watches};

use crate::plumbing::kernel::{Address, PF_IO_WORKER, Pointer, Typed};
use crate::state::emit::emit_call;
use crate::state::ledger::{self, Stage};
use crate::state::thread::{Phase, Thread};
use crate::state::{maps, scope};

const O_ACCMODE: u32 = 3;
const O_TRUNC: u32 = 0o1000;

global!(
    /// A call has begun, whose row has one of [`Traits::CHANGES_SPACE`]. `file` is its open file, if any.
    pub fn begin_growth(watches: &mut Watches, call: &mut Call, traits: Traits, file: Address) {
        (watches.files[0].inode, watches.files[1].inode, watches.by_name) = (0, 0, Traits::NONE);
        if !traits.has(Traits::RESIZES) {
            // `creat` and `truncate` take no flags.
            let cuts = !call.marks.has(Marks::HAS_FLAGS) || call.flags & O_TRUNC != 0;
            if cuts || traits.has(Traits::UNLINKS) {
                watches.by_name = traits;
            }
        } else if call.flags & O_ACCMODE != 0 {
            let inode = ledger::measurable(file.follow(at!(file_inode)));
            ledger::start_watch(&mut watches.files[0], inode, Stage::BEFORE);
            // A close takes the file away. It claims what no call has, such as the faults on a tmpfs.
            if traits.has(Traits::CLOSES) {
                call.growth = ledger::claim_growth(&mut watches.files[0], Stage::BEFORE);
            }
        }
    }
);

/// Gives a call that has returned its growth.
#[inline(always)]
pub fn finish(watches: &mut Watches, call: &mut Call) {
    let inode = Address(watches.files[0].inode);
    if inode.is_null() {
        return;
    }
    if watches.by_name.has(Traits::UNLINKS) {
        return finish_unlinking(watches, call);
    }
    call.growth = ledger::claim_growth(&mut watches.files[0], Stage::BEFORE);
    if call.growth != 0 {
        call.file_size = inode.get(at!(inode_size));
    }
}

global!(
    /// A rename takes its file's space from the old name to the new one, which loses what it had.
    fn finish_unlinking(watches: &mut Watches, call: &mut Call) {
        let mut moved = 0;
        let mut survivors = 0;
        for watch in &mut watches.files {
            let inode = Address(watch.inode);
            call.growth += ledger::claim_growth(watch, Stage::UNLINKING);
            if !inode.is_null() && watch.before != 0 {
                survivors += 1;
                moved = if inode.get::<u32>(at!(inode_links)) == 1 { watch.before } else { 0 };
            }
        }
        if call.other == PathId::NONE || call.ret != 0 {
            return;
        }
        // Of two files that both still have a name, nothing tells which has moved.
        let (moved, marks) = (if survivors == 1 { moved as i64 } else { 0 }, call.marks);
        call.growth += moved;
        if call.growth != 0 {
            call.marks = marks.union(Marks::DISK_ONLY);
            emit_call(call);
        }
        (call.growth, call.marks) = (-moved, marks);
    }
);

/// The growth of a mapped file, one of whose pages the current fault has dirtied.
#[inline(always)]
pub fn of_fault(thread: &mut Thread, mapping: Address) -> i64 {
    let inode = ledger::measurable(mapping.follow(at!(mapping_host)));
    ledger::start_watch(&mut thread.faulted, inode, Stage::BEFORE);
    ledger::claim_growth(&mut thread.faulted, Stage::BEFORE)
}

/// The watches of the current call or io_uring request, if it changes a file that it gives by name.
#[inline(always)]
fn waiting_for_a_file() -> Option<&'static mut Watches> {
    let task = Typed::current_task();
    let watches = if task.get::<u32>(at!(task_flags)) & PF_IO_WORKER != 0 {
        &mut maps::request_of_worker(task)?.watches
    } else {
        let thread = scope::is_in(scope::known_verdict(task)).then(|| Thread::find(task))??;
        let is_meant = thread.phase == Phase::CALLING && thread.traits.has(Traits::CHANGES_SPACE);
        is_meant.then_some(&mut thread.watches)?
    };
    (watches.by_name != Traits::NONE).then_some(watches)
}

global!(
    fn changing(watches: &mut Watches, inode: Address, cutting: Stage) {
        let inode = ledger::measurable(inode);
        let [first, second] = &mut watches.files;
        if !watches.by_name.has(Traits::UNLINKS) {
            if first.inode == 0 {
                ledger::start_watch(first, inode, cutting);
            }
        } else if first.inode == 0 {
            ledger::start_watch(first, inode, Stage::UNLINKING);
        } else if first.inode != inode.0 && second.inode == 0 {
            ledger::start_watch(second, inode, Stage::UNLINKING);
        }
    }
);

/// Runs on the functions that come before an unlink, a rename and a truncation. Each has a dentry as its
/// second argument, and that of a rename has the new name as its fourth.
#[inline(always)]
pub fn before_change(second: Address, fourth: Address) -> Option<()> {
    let watches = waiting_for_a_file()?;
    changing(watches, second.follow(at!(dentry_inode)), Stage::BEFORE);
    if fourth.follow(at!(dentry_sb)) == second.follow(at!(dentry_sb)) {
        changing(watches, fourth.follow(at!(dentry_inode)), Stage::BEFORE);
    }
    Some(())
}

/// Runs on tracepoints within those calls, for a kernel without kprobes. Their first argument is an inode,
/// or the struct of XFS or of btrfs around one. An inode is told by its page cache, which points back.
#[inline(always)]
pub fn during_change(first: Address) -> Option<()> {
    let watches = waiting_for_a_file()?;
    let is_inode = |it: Address| it.follow(at!(inode_mapping)).follow(at!(mapping_host)) == it;
    let mut inode = first;
    if !is_inode(inode) {
        inode = first.plus(at!(xfs_vfs_inode));
    }
    if !is_inode(inode) {
        inode = first.plus(at!(btrfs_vfs_inode));
    }
    is_inode(inode).then(|| changing(watches, inode, Stage::CUTTING))
}
