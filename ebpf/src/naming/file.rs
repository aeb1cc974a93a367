//! From an fd to the id of its file's path. The kernel is asked on every call, so it does not
//! matter how the process came by the fd.

use iortop_abi::{Control, PathId};

use crate::naming::hash;
use crate::naming::walk::walk_path;
use crate::plumbing::config::read_once;
use crate::plumbing::kernel::{Address, Pointer, Typed, mask_index};
use crate::plumbing::offset::{Member, Offset};
use crate::state::maps::{self, CACHE_ENTRIES};
use crate::state::scratch::Lane;

pub const OVERLAYFS_MAGIC: u64 = 0x794c_7630;
pub const S_IFMT: u16 = 0o170_000;
pub const S_IFREG: u16 = 0o100_000;
pub const AT_FDCWD: i32 = -100;

/// In place of the pages of a file on overlayfs, which belong to some file below it.
pub const ANY_MAPPING: u64 = 1;

/// The bit of a path's id that says that its file is on overlayfs.
pub const STACKED: u64 = 4;
/// The bit that is set in every id that is a hash.
pub const HASHED: u64 = 8;

/// The kernel's `struct path`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location {
    pub mount: Address,
    pub dentry: Address,
}

impl Location {
    #[inline(always)]
    pub fn read(from: Address, offset: impl Offset) -> Self {
        let [mount, dentry] = from.get::<[u64; 2]>(offset);
        Self { mount: Address(mount), dentry: Address(dentry) }
    }

    /// The root or the working directory of a task.
    #[inline(always)]
    pub fn of_task<const SETTING: usize>(task: Typed, member: Member<SETTING>) -> Self {
        let fs = task.follow(at!(task_fs));
        Self {
            mount: fs.follow(member).address(),
            dentry: fs.follow(member.second_word()).address(),
        }
    }
}

/// What a path is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Its id is `NONE` unless calls on it count.
    File,
    /// It is named in any case, as the directory that an argument starts from or as mapped code.
    Base,
}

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

/// Whether an inode of this mode can be storage: a file, a directory, a link or a block device.
#[inline(always)]
pub fn is_storage_mode(mode: u16) -> bool {
    const KINDS: u32 = 1 << 0o10 | 1 << 0o04 | 1 << 0o12 | 1 << 0o06;
    KINDS >> (mode >> 12) & 1 != 0
}

/// Rules out sockets and pipes, which can be most of a machine's calls, with one read.
#[inline(always)]
pub fn may_count(inode: impl Pointer) -> bool {
    on!(all) || is_storage_mode(inode.get(at!(inode_mode)))
}

/// The id of an open file's path, as the current task sees it.
#[inline(always)]
pub fn path_id(task: Typed, control: &Control, file: impl Pointer, lane: Lane) -> PathId {
    let (mount, dentry) =
        (file.follow(at!(file_path)).address(), file.follow(at!(file_path).second_word()));
    cached(cache_key(task, control, mount, dentry, Purpose::File))
        .unwrap_or_else(|| path_at(mount, dentry.address(), Purpose::File, lane))
}

global!(
    /// [`path_id`] after a miss, and for the places where speed matters less than size.
    pub fn path_at(mount: Address, dentry: Address, purpose: Purpose, lane: Lane) -> PathId {
        let key = key_at(mount, dentry, purpose);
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
        if key == key_at(mount, dentry, purpose) {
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
    let entry = cache_entry(key);
    let id = read_once(&entry[1]);
    (read_once(&entry[0]) ^ id == key).then_some(PathId(id))
}

/// All that a path depends on. Addresses and inode numbers are reused at once, and a rename keeps
/// both; what happens further up than the parent is in the epoch.
#[inline(always)]
fn cache_key(
    task: Typed,
    control: &Control,
    mount: Address,
    dentry: impl Pointer,
    purpose: Purpose,
) -> u64 {
    let inode = dentry.follow(at!(dentry_inode));
    let is_unlinked = dentry.follow(at!(dentry_hashed)).address().is_null();
    let root = Location::of_task(task, at!(fs_root));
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
        let (task, Some(control)) = (Typed::current_task(), maps::control()) else { return 0 };
        match setting!(dentry_type) {
            0 => cache_key(task, control, mount, dentry, purpose),
            type_id => cache_key(task, control, mount, dentry.cast(type_id), purpose),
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
