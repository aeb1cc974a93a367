//! From an fd to the id of its file's path. The kernel is asked on every call, so it does not
//! matter how the process came by the fd.

use iortop_abi::{Call, Marks, PathId};

use crate::naming::inode::{OVERLAYFS_MAGIC, is_storage_mode};
use crate::naming::walk::{Purpose, STACKED, walk_path};
use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::hash;
use crate::plumbing::kernel::{Address, Location, Pointer, Typed, fetch_add};
use crate::state::maps::{self, CACHE_ENTRIES};
use crate::state::scratch::Lane;

const O_TMPFILE: u32 = 0o2000_0000;
const FMODE_CREATED: u32 = 0x10_0000;
pub const AT_FDCWD: i32 = -100;

/// In place of the pages of a file on overlayfs, which belong to some file below it.
pub const ANY_MAPPING: u64 = 1;

/// Where a task's table has the `struct file` of an fd; null if the table ends before that.
#[inline(always)]
pub fn slot_of_fd(task: Typed, fd: i32) -> Address {
    let table = task.follow(at!(task_files)).follow(at!(files_table));
    if fd as u32 >= table.get::<u32>(at!(table_size)) {
        return Address::NULL;
    }
    table.follow(at!(table_files)).address().slot(fd as u32)
}

/// The `struct file` of an fd of a task, or null.
#[inline(always)]
pub fn of_fd(task: Typed, fd: i32) -> Address {
    let slot = slot_of_fd(task, fd);
    match setting!(file_slot_type) {
        0 => slot.follow(0),
        type_id => slot.cast(type_id).follow(0).address(),
    }
}

/// Rules out sockets and pipes, which can be most of a machine's calls, with one read.
#[inline(always)]
pub fn may_count(inode: impl Pointer) -> bool {
    on!(all) || is_storage_mode(inode.get(at!(inode_mode)))
}

/// The id of an open file's path, as the current task sees it.
#[inline(always)]
pub fn path_id(task: Typed, file: impl Pointer, lane: Lane) -> PathId {
    let (mount, dentry) =
        (file.follow(at!(file_path)).address(), file.follow(at!(file_path).second_word()));
    cached(cache_key(task, mount, dentry, Purpose::File))
        .unwrap_or_else(|| path_at(mount, dentry.address(), Purpose::File, lane))
}

global!(
    /// [`path_id`] after a miss, and for the places where speed matters less than size.
    pub fn path_at(mount: Address, dentry: Address, purpose: Purpose, lane: Lane) -> PathId {
        let key = if on!(waits_only) { 0 } else { key_at(mount, dentry, purpose) };
        if let Some(id) = cached(key) {
            return id;
        }
        let id = walk_path(mount, dentry, purpose, lane, false);
        if id == PathId::UNNAMED {
            return if purpose == Purpose::File {
                walk_path(mount, dentry, purpose, lane, true)
            } else {
                id
            };
        }
        // The file may have moved meanwhile.
        if !on!(waits_only) && key == key_at(mount, dentry, purpose) {
            *cache_entry(key) = [key ^ id.0, id.0];
        }
        id
    }
);

/// From a hash of a dentry to its path's id, as `[hash ^ id, id]`, so a torn entry is a miss.
#[unsafe(no_mangle)]
static mut PATHS: [[u64; 2]; CACHE_ENTRIES] = [[0; 2]; CACHE_ENTRIES];

#[inline(always)]
fn cache_entry(key: u64) -> &'static mut [u64; 2] {
    // SAFETY: its readers check what they find.
    unsafe { &mut PATHS[mask_index::<CACHE_ENTRIES>(key >> 48)] }
}

#[inline(always)]
fn cached(key: u64) -> Option<PathId> {
    // Only a syscall's exit advances the epoch.
    if on!(waits_only) {
        return None;
    }
    let entry = cache_entry(key);
    let id = read_once(&entry[1]);
    (read_once(&entry[0]) ^ id == key).then_some(PathId(id))
}

/// A hash that changes whenever the dentry's path may have. Its address and its inode are not enough:
/// the kernel reuses both at once, and a rename keeps both. So the name and the parent go in too, and
/// for renames further up, the epoch, which each rename on the machine advances.
#[inline(always)]
fn cache_key(task: Typed, mount: Address, dentry: impl Pointer, purpose: Purpose) -> u64 {
    let inode = dentry.follow(at!(dentry_inode));
    let is_unlinked = dentry.follow(at!(dentry_hashed)).address().is_null();
    let (root, control) = (Location::of_task(task, at!(fs_root)), maps::control());
    hash::fingerprint([
        dentry.address().0,
        mount.0,
        inode.address().0,
        inode.get(at!(inode_number)),
        dentry.follow(at!(dentry_parent)).address().0,
        dentry.get(at!(dentry_hash_len)),
        root.dentry.0,
        root.mount.0,
        read_once(&control.epoch),
        read_once(&control.generation) << 2 | (purpose as u64) << 1 | u64::from(is_unlinked),
    ])
}

global!(
    fn key_at(mount: Address, dentry: Address, purpose: Purpose) -> u64 {
        let task = Typed::current_task();
        match setting!(dentry_type) {
            0 => cache_key(task, mount, dentry, purpose),
            type_id => cache_key(task, mount, dentry.cast(type_id), purpose),
        }
    }
);

/// The path of an open file, which may be null.
#[inline(always)]
pub fn path_of(file: Address, purpose: Purpose, lane: Lane) -> PathId {
    if file.is_null() {
        return PathId::NONE;
    }
    let place = Location::read(file, at!(file_path));
    path_at(place.mount, place.dentry, purpose, lane)
}

/// The path of a mapped file. overlayfs maps the file below it, which since Linux 6.7 has its own
/// path, on a mount that is in no namespace, and keeps the merged one beside it.
#[inline(always)]
pub fn path_of_mapped(file: Address, purpose: Purpose, lane: Lane) -> PathId {
    if file.is_null() {
        return PathId::NONE;
    }
    let mut place = Location::read(file, at!(file_path));
    let namespace: i64 = place.mount.container(at!(mount_vfsmount)).get(at!(mount_namespace));
    if has!(backing_user_path) && (-4095..=0).contains(&namespace) {
        let merged = Location::read(file, at!(backing_user_path));
        if merged.dentry.follow(at!(dentry_sb)).get::<u64>(at!(sb_magic)) == OVERLAYFS_MAGIC {
            place = merged;
        }
    }
    path_at(place.mount, place.dentry, purpose, lane)
}

/// What the folios of an open file have as their mapping.
#[inline(always)]
pub fn mapping_of(file: Address, path: PathId) -> u64 {
    if path.0 & STACKED != 0 { ANY_MAPPING } else { file.get(at!(file_mapping)) }
}

/// Paths may have moved, so no id that is cached may be used any more.
#[inline(always)]
pub fn advance_epoch() {
    fetch_add(&mut maps::control().epoch, 1);
}

global!(
    /// Moves a successful open to the path of the file that it returned, which its reads will have.
    /// Returns whether that counts.
    pub fn opened(call: &mut Call, file: Address, lane: Lane) -> bool {
        // Another thread may have closed it already.
        if !file.is_null() {
            call.path = path_of(file, Purpose::File, lane);
            call.fd = call.ret as i32;
            call.file_size = file.follow(at!(file_inode)).get(at!(inode_size));
            let flags: u32 = file.get(at!(file_flags));
            if !call.marks.has(Marks::HAS_FLAGS) {
                call.flags = flags;
                call.marks = call.marks.union(Marks::HAS_FLAGS);
            }
            if file.get::<u32>(at!(file_mode)) & FMODE_CREATED != 0 || flags & O_TMPFILE != 0 {
                call.marks = call.marks.union(Marks::CREATED);
            }
        }
        call.path != PathId::NONE
    }
);
