//! Whether a path that has been walked may lie within `--path`. User space has the last word.

use iortop_abi::{Anchor, PathForm, PathNote, ScopeHints, TEXT_MAX};

use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::config::CONFIG;
use crate::plumbing::kernel::{Step, repeat};
use crate::state::maps;
use crate::state::scope::mounts_version;
use crate::state::scratch::Scratch;

global!(
    pub fn may_be_within(scratch: &mut Scratch) -> bool {
        let Some(hints) = maps::hints() else { return true };
        let (version, anchored_at) = (mounts_version(), read_once(&hints.anchored_at));
        if version != anchored_at && anchored_at != 0 {
            // Something may have been mounted below the path, which user space has yet to see.
            hints.mounts_seen = version;
            return true;
        }
        scratch.path.has(PathNote::LINKED)
            || is_spelled_so(scratch)
            || is_below_anchor(scratch, hints)
    }
);

/// Whether the path starts with the components of `--path`.
#[inline(always)]
fn is_spelled_so(scratch: &mut Scratch) -> bool {
    let (wanted, note) = (setting!(path_len), &scratch.path);
    let end = scratch.len - u64::from(note.source_len);
    let has_its_root = note.form == PathForm::ROOTED && (note.root != 0) == on!(path_has_label);
    if !has_its_root || end < wanted.into() {
        return false;
    }
    let from = end - u64::from(wanted);
    if from > 0 && scratch.text[mask_index::<TEXT_MAX>(from - 1)] != 0 {
        return false;
    }
    scratch.result = from;
    repeat(wanted, Compare(scratch));
    scratch.result == end
}

/// Advances `result` through the text for as long as that agrees with the scope's.
struct Compare<'a>(&'a mut Scratch);

impl Step for Compare<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let wanted = read_once(&CONFIG.path[mask_index::<{ TEXT_MAX / 2 }>(round.into())]);
        let agrees = self.0.text[mask_index::<TEXT_MAX>(self.0.result)] == wanted;
        self.0.result += u64::from(agrees);
        agrees
    }
}

/// Whether the file, or one of its directories in its own filesystem, has a bit among the anchors.
#[inline(always)]
fn is_below_anchor(scratch: &mut Scratch, hints: &ScopeHints) -> bool {
    scratch.walk.anchor = Anchor::of_filesystem(scratch.path.filesystem);
    scratch.walk.unhashed = scratch.len;
    scratch.result = 0;
    repeat(TEXT_MAX as u32 + 1, HashDownwards(scratch, hints));
    scratch.result != 0
}

/// Hashes the text from its end: the mount's source, and then what lies below the mount point.
struct HashDownwards<'a>(&'a mut Scratch, &'a ScopeHints);

impl Step for HashDownwards<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let Scratch { walk, path, text, result, .. } = &mut *self.0;
        if round == path.source_len {
            walk.unhashed = path.below_mount.into();
        }
        let left = walk.unhashed;
        let byte = if left == 0 { 0 } else { text[mask_index::<TEXT_MAX>(left - 1)] };
        if byte == 0 {
            let word = mask_index::<{ ScopeHints::ANCHOR_WORDS }>(walk.anchor.word());
            *result |= read_once(&self.1.anchors[word]) & walk.anchor.bit();
        }
        (walk.anchor, walk.unhashed) = (walk.anchor.then(byte), left.wrapping_sub(1));
        left != 0
    }
}
