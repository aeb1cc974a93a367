//! A map that forgets what has not been used for a while.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::HashMap;

/// An entry lasts until [`age`](Self::age) has been called as often as there are generations,
/// counted from its last use.
pub(super) struct Generations<K, V> {
    current: HashMap<K, V>,
    /// The youngest first.
    older: VecDeque<HashMap<K, V>>,
    /// What was inserted in this generation, in bytes.
    memory: usize,
}

impl<K: Hash + Eq + Clone, V> Generations<K, V> {
    pub fn new(generations: usize) -> Self {
        let older = (1..generations).map(|_| HashMap::default()).collect();
        Self { current: HashMap::default(), older, memory: 0 }
    }

    /// `heap` is what the value holds besides itself.
    pub fn insert(&mut self, key: K, value: V, heap: usize) {
        if self.current.insert(key, value).is_none() {
            self.memory += heap + 2 * size_of::<(K, V)>();
        }
    }

    pub fn get(&mut self, key: &K) -> Option<&V> {
        Some(match self.current.entry(key.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                place.insert(self.older.iter_mut().find_map(|older| older.remove(key))?)
            }
        })
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.older.iter_mut().chain([&mut self.current]).flat_map(HashMap::values_mut)
    }

    pub fn age(&mut self) {
        let used = self.current.len();
        self.older.push_front(std::mem::take(&mut self.current));
        // Growing a new table costs more than filling it, and the next generation is likely as busy.
        self.current = self.older.pop_back().unwrap_or_default();
        self.current.clear();
        self.current.shrink_to(used);
        self.memory = 0;
    }

    pub fn memory(&self) -> usize {
        self.memory
    }
}

/// The definitions of the probe's ids.
pub(super) struct Dictionary<K, V> {
    /// The probe defines an id anew in each of its generations. A call that began in one can end in
    /// the next and be read in a third.
    recent: Generations<K, V>,
    /// Those that writeback may use at any time. They go only when there are too many.
    pinned: Generations<K, V>,
    pinned_budget: usize,
}

impl<K: Hash + Eq + Clone, V: Clone> Dictionary<K, V> {
    pub fn new(pinned_budget: usize) -> Self {
        Self { recent: Generations::new(3), pinned: Generations::new(2), pinned_budget }
    }

    pub fn insert(&mut self, key: K, value: V, heap: usize) {
        self.recent.insert(key, value, heap);
    }

    pub fn get(&mut self, key: &K) -> Option<&V> {
        self.recent.get(key).or_else(|| self.pinned.get(key))
    }

    pub fn pin(&mut self, key: K, heap: impl FnOnce(&V) -> usize) {
        let Some(value) = self.get(&key).cloned() else { return };
        if self.pinned.memory() > self.pinned_budget / 2 {
            self.pinned.age();
        }
        let heap = heap(&value);
        self.pinned.insert(key, value, heap);
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.recent.values_mut().chain(self.pinned.values_mut())
    }

    pub fn age(&mut self) {
        self.recent.age();
    }

    /// What was defined in this generation, in bytes.
    pub fn memory(&self) -> usize {
        self.recent.memory()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_lasts_while_it_is_used_or_pinned() {
        let mut dictionary = Dictionary::new(1 << 20);
        for key in ["used", "pinned", "idle"] {
            dictionary.insert(key, (), 0);
        }
        dictionary.pin("pinned", |()| 0);
        for _ in 0..10 {
            dictionary.age();
            dictionary.age();
            assert!(dictionary.get(&"used").is_some());
        }
        assert!(dictionary.get(&"pinned").is_some());
        assert!(dictionary.get(&"idle").is_none());
    }

    #[test]
    fn the_oldest_pins_give_way_to_the_budget() {
        let mut dictionary = Dictionary::new(10_000);
        for key in 0..100 {
            dictionary.insert(key, (), 0);
            dictionary.pin(key, |()| 1000);
        }
        (0..3).for_each(|_| dictionary.age());
        let left: Vec<_> = (0..100).filter(|key| dictionary.get(key).is_some()).collect();
        assert_eq!(left, Vec::from_iter(90..100));
    }
}
