//! Where a thread's last read and last write ended in a few files. They are kept apart, so that
//! writing behind one's reads leaves both in order.

use iortop_abi::PathId;

use crate::plumbing::kernel::mask_index;

const PLACES: usize = 16;
const NEVER: u64 = u64::MAX;

#[repr(C)]
#[derive(Clone, Copy)]
struct Ends {
    path: PathId,
    read: u64,
    write: u64,
}

/// A file has a place by its id, and moves next door when another needs that.
#[repr(C)]
pub struct Positions([Ends; PLACES]);

#[inline(always)]
fn place(path: PathId, neighbour: bool) -> usize {
    mask_index::<PLACES>((path.0 >> 32) ^ u64::from(neighbour))
}

impl Positions {
    /// Whether a transfer begins where the last read or write ended; `None` if it does not, and is
    /// the first in its direction that is known.
    #[inline(always)]
    pub fn continues(&self, path: PathId, offset: u64, writes: bool) -> Option<bool> {
        let mut ends = &self.0[place(path, false)];
        if ends.path != path {
            ends = Some(&self.0[place(path, true)]).filter(|ends| ends.path == path)?;
        }
        if offset == ends.read || offset == ends.write {
            return Some(true);
        }
        (NEVER != if writes { ends.write } else { ends.read }).then_some(false)
    }

    #[inline(always)]
    pub fn note(&mut self, path: PathId, end: u64, writes: bool) {
        let home = place(path, false);
        if self.0[home].path != path {
            let next_door = place(path, true);
            if self.0[next_door].path != path {
                self.0[next_door] = Ends { path, read: NEVER, write: NEVER };
            }
            self.0.swap(home, next_door);
        }
        let ends = &mut self.0[home];
        *if writes { &mut ends.write } else { &mut ends.read } = end;
    }
}
