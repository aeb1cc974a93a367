//! Spells out a path, from its dentry up through the mounts to the root.

use iortop_abi::{NoteKind, PathForm, PathId, PathNote, TEXT_MAX};

use crate::naming::inode::{
    OVERLAYFS_MAGIC, S_IFMT, device_of, holds_data, is_remote, is_storage_mode, is_unmeasurable,
};
use crate::naming::within::may_be_within;
use crate::plumbing::compiler::{barrier, mask_index};
use crate::plumbing::hash;
use crate::plumbing::kernel::{Address, Location, Pointer, Step, repeat};
use crate::state::emit::{self, SentEntry};
use crate::state::maps;
use crate::state::scope::cgroup_id;
use crate::state::scratch::{Lane, Scratch};
use crate::state::share::{self, Room};

const UNSET: u64 = u64::MAX;

/// The bit of a path's id that says that its file comes from a server.
pub const REMOTE: u64 = 2;
/// The bit of a path's id that says that its file is on overlayfs.
pub const STACKED: u64 = 4;
/// The bit that is set in every id that is a hash.
pub const HASHED: u64 = 8;

/// What a path is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Its id is `NONE` unless calls on it count.
    File,
    /// It is named in any case, as the directory that an argument starts from or as mapped code.
    Base,
}

words! {
    Purpose: |purpose| purpose as u64, |word| if word == 0 { Self::File } else { Self::Base };
}

global!(
    /// Returns the path's id, having sent its note if need be. If the process has little room, a new path
    /// is `UNNAMED`; the caller then asks for a `coarse` one, which is only the directory.
    pub fn walk_path(
        mount: Address,
        dentry: Address,
        purpose: Purpose,
        lane: Lane,
        coarse: bool,
    ) -> PathId {
        let Some(scratch) = lane.scratch() else {
            return PathId::UNNAMED;
        };
        let magic = describe_file(dentry, coarse, scratch);
        let is_storage = is_storage_mode(scratch.path.mode as u16) & holds_data(magic as u32);
        scratch.path.storage = is_storage.into();
        if purpose == Purpose::File && !is_storage && !on!(all) {
            return PathId::NONE;
        }
        scratch.walk.at.mount = mount;
        write_components(scratch);
        if purpose == Purpose::File && on!(has_path) && !may_be_within(scratch) {
            return PathId::NONE;
        }

        let note = &scratch.path;
        let nameless = if note.form == PathForm::DETACHED && !coarse { note.inode } else { 0 };
        let traits = u32::from_ne_bytes([note.form.0, note.deleted, note.coarse, note.storage]);
        let shape = u64::from(note.below_mount) << 32 | u64::from(note.mode);
        let place = u64::from(note.device) << 32 | u64::from(traits);
        let source = u64::from(note.filesystem) << 32 | u64::from(note.source_len);
        let seed = hash::words([note.root, nameless, place, shape, magic, source]);
        let stacked = if magic == OVERLAYFS_MAGIC { STACKED } else { 0 };
        let remote = u64::from(is_remote(magic as u32)) * REMOTE;
        define_path(scratch, seed, stacked | remote, coarse | (purpose == Purpose::Base))
    }
);

global!(
    /// Begins the note of a file, and sets the dentry at which its walk starts. Returns the number of
    /// its type of filesystem.
    fn describe_file(dentry: Address, coarse: bool, scratch: &mut Scratch) -> u64 {
        match setting!(dentry_type) {
            0 => read_file(dentry, coarse, scratch),
            type_id => read_file(dentry.cast(type_id), coarse, scratch),
        }
    }
);

#[inline(always)]
fn read_file(dentry: impl Pointer, coarse: bool, scratch: &mut Scratch) -> u64 {
    let (inode, sb) = (dentry.follow(at!(dentry_inode)), dentry.follow(at!(dentry_sb)));
    let parent = dentry.follow(at!(dentry_parent)).address();
    let unhashed = dentry.follow(at!(dentry_hashed)).address().is_null();
    let unmeasurable = u32::from(is_unmeasurable(inode)) * PathNote::UNMEASURABLE;
    // Member by member: a whole note would be built on the stack, of which Linux 6.1 allows no more.
    let note = &mut scratch.path;
    *note = PathNote { kind: NoteKind::PATH, form: PathForm::CUT, ..PathNote::default() };
    (note.deleted, note.coarse) =
        ((unhashed & (parent != dentry.address()) & !coarse).into(), coarse as u8);
    note.inode = inode.get(at!(inode_number));
    note.mode = u32::from(inode.get::<u16>(at!(inode_mode)) & S_IFMT) | unmeasurable;
    note.device = device_of(inode);
    note.filesystem = sb.get(at!(sb_device_number));
    if on!(has_path)
        && scratch.path.inode == stored!(path_inode)
        && inode.get::<u32>(at!(inode_links)) > 1
    {
        scratch.path.mode |= PathNote::LINKED;
    }
    let fstype = sb.follow(at!(sb_type)).follow(at!(fstype_name));
    fstype.address().copy_string(&mut scratch.path.fstype);
    scratch.walk.at.dentry = if coarse { parent } else { dentry.address() };
    sb.get(at!(sb_magic))
}

/// Hashes the text in `scratch` and sends it, unless it has been sent. A path on which others depend
/// `is_needed`, and is sent for as long as the process has any room.
#[inline(always)]
pub fn define_path(scratch: &mut Scratch, seed: u64, bits: u64, is_needed: bool) -> PathId {
    let id = scratch.hash_text(seed) & !(STACKED | REMOTE) | HASHED | bits;
    let mut sent = SentEntry::of(id);
    if sent.is_sent() {
        return PathId(id);
    }
    let room = share::room_for_note(size_of::<PathNote>() as u64 + scratch.len);
    if room == Room::None || room == Room::Little && !is_needed && sent.defer() {
        return PathId::UNNAMED;
    }
    scratch.path.id = PathId(id);
    let note = core::ptr::from_mut(scratch).wrapping_byte_add(core::mem::offset_of!(Scratch, path));
    if !emit::note(note, size_of::<PathNote>() + mask_index::<TEXT_MAX>(scratch.len)) {
        return PathId::UNNAMED;
    }
    sent.mark_sent();
    PathId(id)
}

/// Writes the components from `walk.at` upwards, and where they end.
#[inline(always)]
fn write_components(scratch: &mut Scratch) {
    let control = maps::control();
    let task = scratch.task_address();
    scratch.len = 0;
    scratch.walk.root = Location::read(task.follow(at!(task_fs)), at!(fs_root));
    scratch.walk.own_root = control.root;
    scratch.walk.below_mount = UNSET;
    scratch.walk.below_own_root = UNSET;
    scratch.walk.top = 0;
    scratch.walk.mount_root = scratch.walk.at.mount.follow(at!(vfsmount_root));
    scratch.walk.source = scratch.walk.mount_root;
    let namespace: u64 =
        scratch.walk.at.mount.container(at!(mount_vfsmount)).get(at!(mount_namespace));
    let [of_host, of_iortop] = control.mount_namespaces.map(|it| u32::from(it == namespace));
    scratch.path.mode |= (of_host * PathNote::OF_HOST) | (of_iortop * PathNote::OF_IORTOP);
    repeat(TEXT_MAX as u32, StepUp(scratch));

    let walk = &mut scratch.walk;
    if walk.below_mount == UNSET {
        walk.source = walk.at.dentry;
    }
    if scratch.path.form == PathForm::ROOTED {
        if walk.at.dentry != walk.root.dentry && walk.below_own_root != UNSET {
            // It lies outside the task's root, as a file does that was opened before a `chroot`.
            scratch.len = walk.below_own_root;
            if scratch.len < walk.below_mount {
                walk.source = Address(walk.own_root);
            }
        } else if walk.top != control.root {
            let inode = Address(walk.top).follow(at!(dentry_inode));
            let generation = inode.get::<u32>(at!(inode_generation)).into();
            scratch.path.root =
                hash::words([walk.top, inode.get(at!(inode_number)), generation]) | 1;
            scratch.path.cgroup = cgroup_id(task);
        }
    }
    scratch.path.below_mount = walk.below_mount.min(scratch.len) as u32;
    if scratch.path.form == PathForm::ROOTED {
        write_source(scratch);
    }
}

struct StepUp<'a>(&'a mut Scratch);

impl Step for StepUp<'_> {
    #[inline(always)]
    fn step(&mut self, _: u32) -> bool {
        let scratch = &mut *self.0;
        let Location { mount, dentry } = scratch.walk.at;
        if dentry.0 == scratch.walk.own_root {
            scratch.walk.below_own_root = scratch.len;
        }
        if dentry == scratch.walk.root.dentry && mount == scratch.walk.root.mount {
            scratch.walk.top = dentry.0;
            scratch.path.form = PathForm::ROOTED;
            return false;
        }
        if dentry == scratch.walk.mount_root {
            scratch.walk.below_mount = scratch.walk.below_mount.min(scratch.len);
            let this = mount.container(at!(mount_vfsmount));
            let parent = this.follow(at!(mount_parent));
            if parent == this {
                // The top of a namespace is the same empty filesystem in all of them, so the root
                // that tells them apart is the one mounted on it.
                if scratch.walk.top == 0 {
                    scratch.walk.top = dentry.0;
                }
                scratch.path.form = PathForm::ROOTED;
                return false;
            }
            scratch.walk.top = dentry.0;
            let (mount, dentry) = (parent.plus(at!(mount_vfsmount)), this.follow(at!(mount_point)));
            scratch.walk.at = Location { mount, dentry };
            scratch.walk.mount_root = mount.follow(at!(vfsmount_root));
            return true;
        }
        match setting!(dentry_type) {
            0 => add_name(dentry, scratch),
            type_id => add_name(dentry.cast(type_id), scratch),
        }
    }
}

/// Adds a dentry's name to the text, and moves on to its parent. Returns whether to go on.
#[inline(always)]
fn add_name(dentry: impl Pointer, scratch: &mut Scratch) -> bool {
    let (before, sequence) = (scratch.len, dentry.get::<u32>(at!(dentry_sequence)));
    let parent = dentry.follow(at!(dentry_parent)).address();
    if parent.is_null() || !scratch.append(dentry.follow(at!(dentry_name)).address()) {
        return false;
    }
    barrier();
    if sequence & 1 != 0 || sequence != dentry.get(at!(dentry_sequence)) {
        // A rename was changing the name: read it again.
        scratch.len = before;
        return true;
    }
    if parent == dentry.address() {
        if before == 0 {
            scratch.path.form = PathForm::DETACHED;
        } else {
            scratch.len = before;
        }
        return false;
    }
    scratch.walk.at.dentry = parent;
    true
}

/// Adds the components from the dentry at which the path's own mount ended up to the top of its
/// filesystem. With them, user space can find the file among the host's mounts.
#[inline(always)]
fn write_source(scratch: &mut Scratch) {
    let end = scratch.len;
    repeat(TEXT_MAX as u32, StepUpSource(scratch));
    scratch.path.source_len = (scratch.len - end) as u32;
}

struct StepUpSource<'a>(&'a mut Scratch);

impl Step for StepUpSource<'_> {
    #[inline(always)]
    fn step(&mut self, _: u32) -> bool {
        let scratch = &mut *self.0;
        let dentry = scratch.walk.source;
        scratch.walk.source = dentry.follow(at!(dentry_parent));
        if scratch.walk.source == dentry {
            scratch.path.mode |= PathNote::HAS_SOURCE;
            return false;
        }
        scratch.append(dentry.follow(at!(dentry_name)))
    }
}
