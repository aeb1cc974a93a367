//! Lists the mounts of a process that has others than the host's: its *view*.
//!
//! A name that a call only passes, as `stat` and `unlink` do, is never walked, so user space must
//! work out which mount it is on. By the time it could read `/proc`, a short job is gone.

use iortop_abi::{NoteKind, VIEW_MOUNTS, ViewNote};

use crate::naming::walk::{Purpose, walk_path};
use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::hash;
use crate::plumbing::kernel::{Address, Location, Pointer, Step, Typed, repeat};
use crate::state::scratch::{Lane, Scratch};
use crate::state::{emit, maps};

const BUCKETS: usize = 1 << 13;

/// The views that have been sent lately. With two places for each, busy ones rarely evict each other.
#[unsafe(no_mangle)]
static mut VIEWS: [[u64; 2]; BUCKETS] = [[0; 2]; BUCKETS];

/// The id of the current task's view, having sent its note if need be; 0 for the host's.
#[inline(always)]
pub fn current_view(lane: Lane) -> u64 {
    let (root, control) = (Location::of_task(Typed::current_task(), at!(fs_root)), maps::control());
    let is_of_host = root.mount.0 == control.root_mount && root.dentry.0 == control.root;
    if is_of_host { 0 } else { identify_view(root.mount, root.dentry, lane) }
}

global!(
    /// For the view from the root `dentry` on `mount`.
    fn identify_view(mount: Address, dentry: Address, lane: Lane) -> u64 {
        let Some(scratch) = lane.scratch() else { return 0 };
        let first = mount.container(at!(mount_vfsmount));
        let changes = first.follow(at!(mount_namespace)).get(at!(namespace_changes));
        let period = read_once(&maps::control().generation) / ViewNote::GENERATIONS;
        let id = hash::words([mount.0, dentry.0, changes, period]) | 1;
        scratch.view.note.id = id;
        // SAFETY: a word is read and written whole, and a wrong one only costs a note.
        let sent = unsafe { &mut VIEWS[mask_index::<BUCKETS>(id >> 48)] };
        if read_once(&sent[0]) == id || read_once(&sent[1]) == id || !has!(mount_children) {
            return id;
        }

        let view = &mut scratch.view;
        (view.note.kind, view.note.is_whole, view.count) = (NoteKind::VIEW, 0, 0);
        (view.first, view.mount, view.dentry) = (first, first, dentry);
        repeat(2 * VIEW_MOUNTS as u32, NextMount(scratch, lane));
        let count = mask_index::<{ 2 * VIEW_MOUNTS }>(scratch.view.count).min(VIEW_MOUNTS);
        emit::note(&raw const scratch.view.note, size_of::<ViewNote>() + 8 * count);
        *sent = [id, read_once(&sent[0])];
        id
    }
);

/// Visits the tree of mounts, depth first. Each takes two rounds: to name it, and to leave it.
struct NextMount<'a>(&'a mut Scratch, Lane);

impl Step for NextMount<'_> {
    #[inline(always)]
    fn step(&mut self, _: u32) -> bool {
        let view = &mut self.0.view;
        let mount = view.mount;
        // Of the list of the children of `parent`, the link that comes next.
        let (parent, link) = if view.dentry.is_null() {
            (mount.follow(at!(mount_parent)), mount.follow(at!(mount_sibling)))
        } else if view.count < VIEW_MOUNTS as u64 {
            let point = mount.plus(at!(mount_vfsmount));
            let id = walk_path(point, view.dentry, Purpose::Base, self.1, false);
            view.points[mask_index::<VIEW_MOUNTS>(view.count)] = id;
            view.count += 1;
            (mount, mount.follow(at!(mount_children)))
        } else {
            return false;
        };
        if link != parent.plus(at!(mount_children)) {
            view.mount = link.container(at!(mount_sibling));
            view.dentry = view.mount.plus(at!(mount_vfsmount)).follow(at!(vfsmount_root));
            return true;
        }
        (view.mount, view.dentry) = (parent, Address::NULL);
        view.note.is_whole = (parent == view.first).into();
        parent != view.first
    }
}
