//! Gives equal values equal numbers.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{heap, narrow};

/// Distinct values, numbered from 0 in the order in which they came.
#[derive(Debug)]
pub(crate) struct Interner<T> {
    values: Vec<T>,
    index: HashTable<u32>,
    hasher: RandomState,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), index: HashTable::new(), hasher: RandomState::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, value: &T) -> u32 {
        self.intern_with(value, || value.clone())
    }

    /// Calls `make` only if `value` is new.
    pub fn intern_with<Q>(&mut self, value: &Q, make: impl FnOnce() -> T) -> u32
    where
        T: Borrow<Q>,
        Q: Eq + Hash + ?Sized,
    {
        let Self { values, index, hasher } = self;
        let entry = index.entry(
            hasher.hash_one(value),
            |&id| values[id as usize].borrow() == value,
            |&id| hasher.hash_one(&values[id as usize]),
        );
        let entry = entry.or_insert_with(|| {
            values.push(make());
            narrow(values.len() - 1)
        });
        *entry.get()
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn into_values(mut self) -> Vec<T> {
        self.values.shrink_to_fit();
        self.values
    }

    pub fn memory(&self) -> usize {
        heap(&self.values) + self.index.allocation_size()
    }
}
