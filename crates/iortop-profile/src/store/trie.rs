//! Finds the nodes of a tree by their labels.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Labels, heap, narrow};

/// How many children of one node are chained before they get a table.
const CHAIN: usize = 4;
/// Marks a head that is the number of a table, and not of a node.
const TABLE: u32 = 1 << 31;

/// [`Labels`] that can be looked up and added to.
///
/// Each node indexes its own children. Files mostly come a directory at a time, so the index in use
/// stays in the cache, where one table of a million nodes misses it every time.
#[derive(Debug, Default)]
pub(crate) struct Trie {
    labels: Labels,
    /// The first nodes. The rest were pushed, and are indexed only when that is needed.
    links: Vec<Links>,
    /// Each child with its hash, so that growing reads no label.
    tables: Vec<HashTable<(u32, u32)>>,
    /// The memory that the tables hold.
    in_tables: usize,
    hasher: RandomState,
}

/// The root is nobody's child, so 0 ends a chain.
#[derive(Clone, Copy, Debug, Default)]
struct Links {
    /// The latest child, or a table.
    head: u32,
    elder_sibling: u32,
}

/// A table takes its buckets from the low bits of a hash, and its tags from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Trie {
    /// It searches through the nodes that are not indexed.
    pub fn find(&self, parent: u32, label: &[u8]) -> Option<u32> {
        let is = |&node: &u32| self.parent(node) == parent && self.label(node) == label;
        let mut pushed = narrow(self.links.len()).max(parent + 1)..narrow(self.len());
        self.find_indexed(parent, label).or_else(|| pushed.find(is))
    }

    pub fn child(&mut self, parent: u32, label: &[u8]) -> u32 {
        self.index_all();
        self.find_indexed(parent, label).unwrap_or_else(|| self.push(parent, label))
    }

    /// Adds a node that is known to be new.
    pub fn push(&mut self, parent: u32, label: &[u8]) -> u32 {
        self.labels.push(parent, label)
    }

    pub fn index_all(&mut self) {
        for node in narrow(self.links.len())..narrow(self.len()) {
            self.links.push(Links::default());
            if node != 0 {
                self.index(node);
            }
        }
    }

    fn find_indexed(&self, parent: u32, label: &[u8]) -> Option<u32> {
        let head = self.links.get(parent as usize)?.head;
        if head & TABLE == 0 {
            return self.chain(head).find(|&node| self.label(node) == label);
        }
        let hash = self.hash(label);
        let is = |&(node, its): &(u32, u32)| its == hash && self.label(node) == label;
        self.tables[(head ^ TABLE) as usize].find(widen(hash), is).map(|&(node, _)| node)
    }

    fn index(&mut self, node: u32) {
        assert!(node < TABLE, "a tree holds fewer than 2^31 nodes");
        let parent = self.parent(node) as usize;
        let head = self.links[parent].head;
        if head & TABLE != 0 {
            return self.add_to_table(head ^ TABLE, node);
        }
        self.links[node as usize].elder_sibling = head;
        self.links[parent].head = node;
        if self.chain(node).count() > CHAIN {
            let table = narrow(self.tables.len());
            self.tables.push(HashTable::new());
            self.links[parent].head = table | TABLE;
            let mut child = node;
            while child != 0 {
                self.add_to_table(table, child);
                child = self.links[child as usize].elder_sibling;
            }
        }
    }

    fn add_to_table(&mut self, table: u32, node: u32) {
        let hash = self.hash(self.label(node));
        let table = &mut self.tables[table as usize];
        let before = table.allocation_size();
        table.insert_unique(widen(hash), (node, hash), |&(_, hash)| widen(hash));
        self.in_tables += table.allocation_size() - before;
    }

    fn chain(&self, head: u32) -> impl Iterator<Item = u32> + '_ {
        let elder = |&node: &u32| Some(self.links[node as usize].elder_sibling);
        std::iter::successors(Some(head), elder).take_while(|&node| node != 0)
    }

    fn hash(&self, label: &[u8]) -> u32 {
        self.hasher.hash_one(label) as u32
    }

    pub fn into_labels(mut self) -> Labels {
        self.labels.shrink();
        self.labels
    }

    pub fn memory(&self) -> usize {
        self.labels.memory() + heap(&self.links) + heap(&self.tables) + self.in_tables
    }
}

impl std::ops::Deref for Trie {
    type Target = Labels;
    fn deref(&self) -> &Labels {
        &self.labels
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_node_is_found_again_whether_it_is_chained_in_a_table_or_only_pushed() {
        let (mut trie, mut expected) = (Trie::default(), HashMap::new());
        let mut state = 1u64;
        let mut roll = |sides: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % sides
        };
        for _ in 0..5000 {
            // Early nodes get many children, and late ones few.
            let most = roll(trie.len()) + 1;
            let parents = roll(most) + 1;
            let (parent, label) = (narrow(roll(parents)), roll(40).to_string().into_bytes());
            let known = expected.get(&(parent, label.clone())).copied();
            assert_eq!(trie.find(parent, &label), known);
            let new = narrow(trie.len());
            let node = match known {
                None if roll(2) == 0 => trie.push(parent, &label),
                _ => trie.child(parent, &label),
            };
            assert_eq!(node, known.unwrap_or(new));
            expected.insert((parent, label), node);
        }
        assert!(trie.tables.len() > 10);
    }
}
