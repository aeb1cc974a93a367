//! The lines of a tree that are not hidden in a collapsed branch, and the guides that join them.

use crate::data::Cancellable;

/// How much of what is below a line is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expansion {
    Leaf,
    Collapsed,
    /// The children that matter, and one line for the rest.
    Partial,
    Expanded,
}

pub struct OutlineLine<T> {
    pub item: T,
    pub expansion: Expansion,
    pub parent: Option<u32>,
    is_last: bool,
}

pub struct Outline<T> {
    pub lines: Vec<OutlineLine<T>>,
}

impl<T> Outline<T> {
    /// `open` says how far an item is expanded, and gives the items to show below it.
    pub fn new(
        roots: Vec<T>,
        mut open: impl FnMut(&T) -> Cancellable<(Expansion, Vec<T>)>,
    ) -> Cancellable<Self> {
        let mut lines = Vec::new();
        let mut pending = vec![(None, roots.into_iter())];
        while let Some((parent, items)) = pending.last_mut() {
            let Some(item) = items.next() else {
                pending.pop();
                continue;
            };
            let (expansion, children) = open(&item)?;
            lines.push(OutlineLine { item, expansion, parent: *parent, is_last: items.len() == 0 });
            pending.push((Some(lines.len() as u32 - 1), children.into_iter()));
        }
        Ok(Self { lines })
    }

    pub fn item(&self, index: usize) -> &T {
        &self.lines[index].item
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.lines[index].parent.map(|parent| parent as usize)
    }

    /// `│ ├▾ `. The guides of far ancestors are left out, as no screen has room for them.
    pub fn guides(&self, index: usize) -> String {
        let line = std::iter::successors(Some(index), |index| self.parent(*index));
        let mut guides: Vec<_> = line
            .take(40)
            .filter(|at| self.parent(*at).is_some())
            .map(|at| match (at == index, self.lines[at].is_last) {
                (true, true) => "└ ",
                (true, false) => "├ ",
                (false, true) => "  ",
                (false, false) => "│ ",
            })
            .collect();
        guides.reverse();
        guides.push(match self.lines[index].expansion {
            Expansion::Leaf if guides.is_empty() => "  ",
            Expansion::Leaf => "",
            Expansion::Collapsed => "▸ ",
            Expansion::Partial | Expansion::Expanded => "▾ ",
        });
        guides.concat()
    }

    /// The line that `+` and `-` act on, which for a leaf is its parent, and whether it is expanded.
    pub fn branch(&self, index: usize) -> Option<(usize, bool)> {
        let at = if self.lines[index].expansion == Expansion::Leaf {
            self.parent(index)?
        } else {
            index
        };
        Some((at, self.lines[at].expansion != Expansion::Collapsed))
    }
}
