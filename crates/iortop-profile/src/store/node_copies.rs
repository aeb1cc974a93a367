//! Copying nodes from one tree of labels to another.

use super::{Labels, Trie};

/// Copies the nodes of one tree into another as they are asked for.
#[derive(Default)]
pub(crate) struct NodeCopies {
    /// Zero where a node has not been copied.
    copies: Vec<u32>,
    pending: Vec<u32>,
    /// The size of the other tree before the first node was copied.
    older: usize,
}

impl NodeCopies {
    /// Forgets the tree that it has been copying from.
    pub fn reset(&mut self) {
        self.copies.clear();
    }

    /// The copy of `node`. `child` makes one node below the copy of its parent.
    pub fn copy(
        &mut self,
        from: &Labels,
        node: u32,
        mut child: impl FnMut(u32, u32) -> u32,
    ) -> u32 {
        if self.copies.is_empty() {
            self.copies.resize(from.len(), 0);
        }
        let mut at = node;
        while at != 0 && self.copies[at as usize] == 0 {
            self.pending.push(at);
            at = from.parent(at);
        }
        let mut copy = self.copies[at as usize];
        while let Some(at) = self.pending.pop() {
            copy = child(copy, at);
            self.copies[at as usize] = copy;
        }
        copy
    }

    /// The node of `to` with the same labels as `node`. Until the next reset, only this may add to `to`.
    pub fn copy_into(&mut self, from: &Labels, node: u32, to: &mut Trie) -> u32 {
        if self.copies.is_empty() {
            self.older = to.len();
        }
        let older = self.older;
        self.copy(from, node, |parent, node| match older == 1 || parent as usize >= older {
            // Only this tree has given the parent children, and its own are distinct.
            true => to.push(parent, from.label(node)),
            false => to.child(parent, from.label(node)),
        })
    }
}
