//! The space that each file took when its growth was last counted.
//!
//! A call's growth is not the difference between its entry and its exit, because calls that overlap
//! would each count the same blocks. A call claims what has changed since the last claim instead, so the
//! claims on a file add up to its change, and a reading that catches the filesystem between two steps is
//! put right by the next.

use iortop_abi::Watch;

use crate::naming::inode::{S_IFMT, S_IFREG};
use crate::naming::space::{Gauge, real_inode};
use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::hash;
use crate::plumbing::kernel::{Address, Pointer, exchange, fetch_add};

const ENTRIES: usize = 1 << 14;
/// The bits of a tag that hold the file's [`Gauge`]. The rest are a hash of its identity.
const GAUGE: u64 = 0xff;

#[repr(C)]
#[derive(Clone, Copy)]
struct Entry {
    tag: u64,
    space: u64,
    /// The file's size at the last claim.
    size: u64,
    /// How many calls watch the file.
    watchers: u64,
}

/// A file that takes another's entry costs the calls on that one only their protection from overlap.
#[unsafe(no_mangle)]
static mut LEDGER: [Entry; ENTRIES] = [Entry { tag: 0, space: 0, size: 0, watchers: 0 }; ENTRIES];

/// How far a call has come when the probe learns of its file.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stage(u32);

impl Stage {
    pub const BEFORE: Self = Self(0);
    /// It takes a name from the file, and may have done so already.
    pub const UNLINKING: Self = Self(1);
    /// It cuts the file, and may have freed some blocks already.
    pub const CUTTING: Self = Self(2);
}

words! {
    Stage: |stage| stage.0.into(), |word| Self(word as u32);
}

/// Runs `$body` with the members of `$inode`, an address, as plain loads, where the kernel allows that.
macro_rules! with_type {
    (|$inode:ident| $body:expr) => {
        match setting!(inode_type) {
            0 => $body,
            type_id => {
                let $inode = $inode.cast(type_id);
                $body
            }
        }
    };
}

#[inline(always)]
fn identity(inode: impl Pointer) -> u64 {
    let generation = inode.get::<u32>(at!(inode_generation)).into();
    hash::fingerprint([inode.address().0, inode.get(at!(inode_number)), generation]) & !GAUGE
}

#[inline(always)]
fn entry_of(tag: u64) -> &'static mut Entry {
    // SAFETY: its counts are changed atomically, and its readers check the tag.
    unsafe { &mut LEDGER[mask_index::<ENTRIES>(tag >> 48)] }
}

#[inline(always)]
fn has_name(inode: impl Pointer) -> bool {
    inode.get::<u32>(at!(inode_links)) != 0
}

global!(
    /// The inode that has the blocks of a regular file, or null.
    pub fn measurable(inode: Address) -> Address {
        with_type!(|inode| match inode.get::<u16>(at!(inode_mode)) & S_IFMT {
            S_IFREG => real_inode(inode),
            _ => Address::NULL,
        })
    }
);

global!(
    /// Starts to watch a [`measurable`] inode. Each watch must be ended with [`claim_growth`].
    pub fn start_watch(watch: &mut Watch, inode: Address, stage: Stage) {
        let (identity, size) =
            with_type!(|inode| (identity(inode), inode.get::<u64>(at!(inode_size))));
        if inode.is_null() {
            return;
        }
        let entry = entry_of(identity);
        let is_known = read_once(&entry.tag) & !GAUGE == identity;
        // With no call on it, a new size is the work of someone outside the scope.
        let is_current = is_known && (fetch_add(&mut entry.watchers, 1) != 0 || entry.size == size);
        if !is_current {
            if !start_anew(entry, inode, identity, stage) {
                return;
            }
            entry.size = size;
        }
        *watch = Watch { inode: inode.0, tag: entry.tag & GAUGE | identity, before: entry.space };
    }
);

global!(
    /// Takes the file's present space as what has been counted. Returns whether it can be measured.
    fn start_anew(entry: &mut Entry, inode: Address, identity: u64, stage: Stage) -> bool {
        let Some(gauge) = Gauge::of(inode) else { return false };
        let mut space =
            if stage == Stage::UNLINKING || has_name(inode) { gauge.read(inode) } else { 0 };
        if entry.tag & !GAUGE != identity {
            entry.watchers = 1;
        } else if stage == Stage::CUTTING {
            space = space.max(entry.space);
        }
        (entry.space, entry.tag) = (space, identity | u64::from(gauge.0));
        true
    }
);

global!(
    /// Ends a watch, and returns the growth that no other call has claimed. `watch.before` then has the
    /// file's space. A file that has no name takes none, and nor does one that an unlink has freed.
    pub fn claim_growth(watch: &mut Watch, stage: Stage) -> i64 {
        let inode = Address(core::mem::take(&mut watch.inode));
        if inode.is_null() {
            return 0;
        }
        let entry = entry_of(watch.tag);
        let (is_there, size, space) = with_type!(|inode| {
            let space = if has_name(inode) { Gauge(watch.tag as u8).read(inode) } else { 0 };
            (identity(inode) == watch.tag & !GAUGE, inode.get(at!(inode_size)), space)
        });
        let space = match is_there {
            true => space,
            false if stage == Stage::UNLINKING => 0,
            false => return 0,
        };
        let mut counted = core::mem::replace(&mut watch.before, space);
        if read_once(&entry.tag) == watch.tag {
            counted = read_once(&entry.space);
            if counted != space {
                counted = exchange(&mut entry.space, space);
            }
            entry.size = size;
            // The count starts anew if the file has lost its entry and got it back.
            if fetch_add(&mut entry.watchers, u64::MAX) as i64 <= 0 {
                entry.watchers = 0;
            }
        }
        space.wrapping_sub(counted) as i64
    }
);
