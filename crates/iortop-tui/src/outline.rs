//! The lines of a tree that are not folded away, and the guides that join them.

/// How much of what is below a line is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Leaf,
    Folded,
    /// The children that matter, and one line for the rest.
    Partly,
    Unfolded,
}

pub struct Line<T> {
    pub item: T,
    pub fold: Fold,
    pub parent: Option<u32>,
    is_last: bool,
}

pub struct Outline<T>(pub Vec<Line<T>>);

impl<T> Outline<T> {
    /// `open` says how far an item is unfolded, and gives the items to show below it.
    pub fn new<E>(
        roots: Vec<T>,
        mut open: impl FnMut(&T) -> Result<(Fold, Vec<T>), E>,
    ) -> Result<Self, E> {
        let mut lines = Vec::new();
        let mut pending = vec![(None, roots.into_iter())];
        while let Some((parent, items)) = pending.last_mut() {
            let Some(item) = items.next() else {
                pending.pop();
                continue;
            };
            let (fold, children) = open(&item)?;
            lines.push(Line { item, fold, parent: *parent, is_last: items.len() == 0 });
            pending.push((Some(lines.len() as u32 - 1), children.into_iter()));
        }
        Ok(Self(lines))
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.0[index].parent.map(|parent| parent as usize)
    }

    /// `│ ├▾ `. The guides of far ancestors are left out, as no screen has room for them.
    pub fn guides(&self, index: usize) -> String {
        let line = std::iter::successors(Some(index), |index| self.parent(*index));
        let mut guides: Vec<_> = line
            .take(40)
            .filter(|at| self.parent(*at).is_some())
            .map(|at| match (at == index, self.0[at].is_last) {
                (true, true) => "└ ",
                (true, false) => "├ ",
                (false, true) => "  ",
                (false, false) => "│ ",
            })
            .collect();
        guides.reverse();
        guides.push(match self.0[index].fold {
            Fold::Leaf if guides.is_empty() => "  ",
            Fold::Leaf => "",
            Fold::Folded => "▸ ",
            Fold::Partly | Fold::Unfolded => "▾ ",
        });
        guides.concat()
    }

    /// The line that `+` and `-` act on, which for a leaf is its parent, and whether it is unfolded.
    pub fn branch(&self, index: usize) -> Option<(usize, bool)> {
        let at = if self.0[index].fold == Fold::Leaf { self.parent(index)? } else { index };
        Some((at, self.0[at].fold != Fold::Folded))
    }
}
