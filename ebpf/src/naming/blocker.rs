//! Names what keeps a thread waiting: the process that holds a lock, or a function of the kernel.

use iortop_abi::{BlockerId, BlockerNote, Cause, NoteKind};

use crate::plumbing::hash;
use crate::plumbing::kernel::Address;
use crate::state::emit::{self, SentEntry};
use crate::state::share::{Room, room_for_note};
use crate::state::waits::Holder;

global!(
    /// The id of `holder` or, if that is nobody, of `function`. Its note is sent if need be.
    pub fn name_blocker(holder: &Holder, function: Address) -> BlockerId {
        let Holder { pid, comm: [low, high] } = *holder;
        if pid == 0 {
            return name_function(function);
        }
        define(hash::words([pid.into(), low, high]), |note| {
            (note.pid, note.name[0], note.name[1]) = (pid, low, high);
        })
    }
);

global!(
    pub fn name_function(function: Address) -> BlockerId {
        if function.is_null() {
            return BlockerId::NONE;
        }
        define(hash::words([function.0]), |note| function.copy_symbol(&mut note.name))
    }
);

#[inline(always)]
fn define(hash: u64, describe: impl FnOnce(&mut BlockerNote)) -> BlockerId {
    let id = BlockerId(hash as u32 & !(Cause::LIMIT as u32 - 1));
    let sent = SentEntry::of(hash);
    if sent.is_sent() {
        return id;
    }
    if room_for_note(size_of::<BlockerNote>() as u64) == Room::None {
        return BlockerId::NONE;
    }
    let mut note = BlockerNote { kind: NoteKind::BLOCKER, id, ..BlockerNote::default() };
    describe(&mut note);
    if !emit::note(&note, size_of::<BlockerNote>()) {
        return BlockerId::NONE;
    }
    sent.mark_sent();
    id
}
