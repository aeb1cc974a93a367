//! Names a file that a call gives as a string. User space joins the string to its directory.

use iortop_abi::{NoteKind, PathForm, PathId, PathNote, TEXT_MAX};

use crate::naming::file::{self, AT_FDCWD};
use crate::naming::view::current_view;
use crate::naming::walk::{HASHED, Purpose, define_path};
use crate::plumbing::compiler::mask_index;
use crate::plumbing::hash;
use crate::plumbing::kernel::{Address, Location, Step, Typed, User, repeat};
use crate::state::maps;
use crate::state::scratch::{Lane, Scratch};

const PATH_MAX: usize = 4096;

/// Whose memory a string is in.
#[derive(Clone, Copy)]
pub enum Memory {
    User,
    Kernel,
}

words! {
    Memory: |memory| memory as u64, |word| if word == 0 { Self::User } else { Self::Kernel };
}

/// The id of `name` below `dirfd`. With no name, the call means `dirfd` itself.
#[inline(always)]
pub fn name_argument(dirfd: i32, name: u64, memory: Memory, lane: Lane) -> PathId {
    // One after the other, since the verifier allows no deeper chain of calls than either has.
    name_in_view(dirfd, name, memory, current_view(lane), lane)
}

global!(
    fn name_in_view(dirfd: i32, name: u64, memory: Memory, view: u64, lane: Lane) -> PathId {
        let Some(scratch) = lane.scratch() else { return PathId::UNNAMED };
        if name != 0 && !copy_argument(scratch, name, memory) {
            return PathId::UNREADABLE;
        }
        let start = if name == 0 { 0 } else { scratch.text[0] };
        let task = Typed::current_task();
        let place = if start == b'/' {
            Location::of_task(task, at!(fs_root))
        } else if dirfd != AT_FDCWD {
            let file = file::of_fd(task, dirfd);
            if file.is_null() {
                return PathId::NO_FILE;
            }
            Location::read(file, at!(file_path))
        } else if start != 0 {
            Location::of_task(task, at!(fs_pwd))
        } else {
            return PathId::NO_FILE;
        };
        if start == 0 {
            return file::path_at(place.mount, place.dentry, Purpose::File, lane);
        }
        if start == b'/' && place.dentry.0 == maps::control().root {
            scratch.path.root = view;
            return define_argument(scratch, PathId::ROOT);
        }
        let base = file::path_at(place.mount, place.dentry, Purpose::Base, lane);
        // If the directory had to be walked, its text has taken the argument's place.
        if scratch.path.form != PathForm::ARGUMENT && !copy_argument(scratch, name, memory) {
            return PathId::UNREADABLE;
        }
        scratch.path.root = view;
        define_argument(scratch, base)
    }
);

/// Puts an argument in `scratch`, if it can be read.
#[inline(always)]
pub fn copy_argument(scratch: &mut Scratch, name: u64, memory: Memory) -> bool {
    let text = &mut scratch.text[..PATH_MAX + 1];
    let copied = match memory {
        Memory::User => User(name).copy_string(text),
        Memory::Kernel => Address(name).copy_string(text),
    };
    scratch.len = copied.wrapping_sub(1);
    scratch.path =
        PathNote { kind: NoteKind::PATH, form: PathForm::ARGUMENT, ..PathNote::default() };
    copied != 0
}

global!(
    /// The id of the argument in `scratch`, below the directory `base`.
    pub fn define_argument(scratch: &mut Scratch, base: PathId) -> PathId {
        if base.0 & HASHED == 0 {
            return PathId::UNNAMED;
        }
        if !on!(all) && is_kernel_state(scratch) {
            return PathId::NONE;
        }
        scratch.path.base = base;
        let seed = hash::words([base.0, scratch.path.root]);
        let id = define_path(scratch, seed, 0, false);
        if id != PathId::UNNAMED {
            return id;
        }
        scratch.path.coarse = 1;
        repeat(PATH_MAX as u32, DropLastComponent(scratch));
        define_path(scratch, !seed, 0, true)
    }
);

/// Whether the text starts with `/proc/` or `/sys/`. User space catches the less common ways there.
#[inline(always)]
fn is_kernel_state(scratch: &Scratch) -> bool {
    // SAFETY: the text is aligned, and longer than a word.
    let start = u64::from_le(unsafe { scratch.text.as_ptr().cast::<u64>().read() });
    start << 16 == u64::from_le_bytes(*b"\0\0/proc/")
        || start << 24 == u64::from_le_bytes(*b"\0\0\0/sys/")
}

struct DropLastComponent<'a>(&'a mut Scratch);

impl Step for DropLastComponent<'_> {
    #[inline(always)]
    fn step(&mut self, _: u32) -> bool {
        let len = self.0.len;
        let go_on = len > 0 && self.0.text[mask_index::<TEXT_MAX>(len - 1)] != b'/';
        self.0.len -= u64::from(go_on);
        go_on
    }
}
