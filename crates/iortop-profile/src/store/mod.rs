//! The compact containers that segments and the results of queries are made of.

mod buckets;
mod interner;
mod labels;
mod node_copies;
mod pairs;
mod trie;

pub(crate) use buckets::Buckets;
pub(crate) use interner::Interner;
pub(crate) use labels::Labels;
pub(crate) use node_copies::NodeCopies;
pub(crate) use pairs::Pairs;
pub(crate) use trie::Trie;

pub(crate) type Map<K, V> = hashbrown::HashMap<K, V, foldhash::fast::RandomState>;
pub(crate) type Set<K> = hashbrown::HashSet<K, foldhash::fast::RandomState>;

/// The memory that a vector holds outside itself. Spare capacity is never touched, and so takes no
/// pages; counting it would fold a builder that is half as large as its limit.
pub(crate) fn heap<T>(items: &[T]) -> usize {
    size_of_val(items)
}

/// An index as it is stored. Memory runs out long before four billion of anything.
pub(crate) fn narrow(index: usize) -> u32 {
    u32::try_from(index).expect("a profile holds fewer than 2^32 of each of its parts")
}
