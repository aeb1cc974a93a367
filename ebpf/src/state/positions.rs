//! Where a thread's last read and last write ended in a few files. They are kept apart, so that
//! writing behind one's reads leaves both in order.

use iortop_abi::PathId;

use crate::plumbing::compiler::mask_index;

const SLOTS: usize = 16;
const NEVER: u64 = u64::MAX;

#[repr(C)]
#[derive(Clone, Copy)]
struct Ends {
    path: PathId,
    read: u64,
    write: u64,
}

/// A small hash table. A file has two slots to choose from, and the one used last is in its first.
#[repr(C)]
pub struct Positions([Ends; SLOTS]);

#[inline(always)]
fn slot(path: PathId, is_second: bool) -> usize {
    mask_index::<SLOTS>((path.0 >> 32) ^ u64::from(is_second))
}

impl Positions {
    /// Whether a transfer begins where the last read or write ended; `None` if it does not, and is
    /// the first in its direction that is known.
    #[inline(always)]
    pub fn continues(&self, path: PathId, offset: u64, writes: bool) -> Option<bool> {
        let mut ends = &self.0[slot(path, false)];
        if ends.path != path {
            ends = Some(&self.0[slot(path, true)]).filter(|ends| ends.path == path)?;
        }
        if offset == ends.read || offset == ends.write {
            return Some(true);
        }
        (NEVER != if writes { ends.write } else { ends.read }).then_some(false)
    }

    #[inline(always)]
    pub fn note(&mut self, path: PathId, end: u64, writes: bool) {
        let first = slot(path, false);
        if self.0[first].path != path {
            let second = slot(path, true);
            if self.0[second].path != path {
                self.0[second] = Ends { path, read: NEVER, write: NEVER };
            }
            self.0.swap(first, second);
        }
        let ends = &mut self.0[first];
        *if writes { &mut ends.write } else { &mut ends.read } = end;
    }
}
