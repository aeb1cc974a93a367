//! Trees of labels: paths, stacks, and (one level deep) plain names.

use super::{Buckets, heap, narrow};

/// A flat tree. Node 0 is the root, and a parent comes before its children.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Labels {
    /// For nodes 1, 2, …: the parent, and where the label ends in `text`.
    nodes: Vec<(u32, u32)>,
    text: Vec<u8>,
}

impl Labels {
    /// The number of nodes, the root included.
    pub fn len(&self) -> usize {
        self.nodes.len() + 1
    }

    pub(super) fn push(&mut self, parent: u32, label: &[u8]) -> u32 {
        self.text.extend_from_slice(label);
        self.nodes.push((parent, narrow(self.text.len())));
        narrow(self.nodes.len())
    }

    /// The root is its own parent.
    pub fn parent(&self, node: u32) -> u32 {
        node.checked_sub(1).map_or(0, |at| self.nodes[at as usize].0)
    }

    pub fn label(&self, node: u32) -> &[u8] {
        let end = |node: u32| node.checked_sub(1).map_or(0, |at| self.nodes[at as usize].1);
        &self.text[end(node.saturating_sub(1)) as usize..end(node) as usize]
    }

    /// The parent and label of nodes 1, 2, ….
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, &[u8])> {
        (1..narrow(self.len())).map(|node| (self.parent(node), self.label(node)))
    }

    /// `node`, its parent and so on, short of the root.
    pub fn ancestors(&self, node: u32) -> impl Iterator<Item = u32> + '_ {
        std::iter::successors(Some(node), |&node| Some(self.parent(node))).take_while(|&n| n != 0)
    }

    /// The labels from the root down to `node`.
    pub fn trail(&self, node: u32) -> Vec<&[u8]> {
        let mut trail: Vec<_> = self.ancestors(node).map(|node| self.label(node)).collect();
        trail.reverse();
        trail
    }

    /// Replaces `text` by the labels from the root down to `node`, put together.
    pub fn spell_into(&self, node: u32, text: &mut Vec<u8>) {
        let mut end = self.ancestors(node).map(|node| self.label(node).len()).sum();
        text.resize(end, 0);
        for label in self.ancestors(node).map(|node| self.label(node)) {
            text[end - label.len()..end].copy_from_slice(label);
            end -= label.len();
        }
    }

    pub fn spell(&self, node: u32) -> Vec<u8> {
        let mut text = Vec::new();
        self.spell_into(node, &mut text);
        text
    }

    /// Each node's place in a walk that takes parents first and children by label.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks = vec![Buckets::NONE];
        ranks.extend(self.nodes.iter().map(|node| node.0));
        let mut children = Buckets::new(&ranks, self.len());
        children.sort_by_label(|node| self.label(node));
        let (mut pending, mut next) = (vec![0], 0);
        while let Some(node) = pending.pop() {
            ranks[node as usize] = next;
            next += 1;
            pending.extend(children.of(node).iter().rev());
        }
        ranks
    }

    pub(super) fn shrink(&mut self) {
        self.nodes.shrink_to_fit();
        self.text.shrink_to_fit();
    }

    pub fn memory(&self) -> usize {
        heap(&self.nodes) + heap(&self.text)
    }
}
