//! Numbers pairs of ids, mostly without hashing.

use super::{Map, heap, narrow};

const END: u32 = u32::MAX;
/// How many pairs of one first id are chained before the rest go by their second.
const CHAIN: usize = 6;

/// Distinct pairs, numbered from 0 in the order in which they came.
///
/// A first id, typically a path's, is small and has few pairs. Chaining those from a plain array
/// stays in the cache, where a hash table of a million pairs misses it every time. Where it
/// has many, as the empty path has in a file of stacks, the second id mostly has but one.
#[derive(Debug, Default)]
pub(crate) struct Pairs {
    /// For each first id, its latest chained pair.
    heads: Vec<u32>,
    /// Both ids, and the pair before it in its chain.
    entries: Vec<(u32, u32, u32)>,
    /// For each second id, its earliest pair that found its chain full.
    spares: Vec<u32>,
    unchained: Map<(u32, u32), u32>,
}

impl Pairs {
    #[inline]
    pub fn intern(&mut self, first: u32, second: u32) -> u32 {
        if self.heads.len() <= first as usize {
            self.heads.resize(first as usize + 1, END);
        }
        let (head, new) = (&mut self.heads[first as usize], narrow(self.entries.len()));
        let mut at = *head;
        for _ in 0..CHAIN {
            match self.entries.get(at as usize) {
                Some(&(_, other, _)) if other == second => return at,
                Some(&(_, _, before)) => at = before,
                None => {
                    self.entries.push((first, second, std::mem::replace(head, new)));
                    return new;
                }
            }
        }
        if self.spares.len() <= second as usize {
            self.spares.resize(second as usize + 1, END);
        }
        let spare = &mut self.spares[second as usize];
        match self.entries.get(*spare as usize) {
            Some(&(other, _, _)) if other == first => return *spare,
            Some(_) => {}
            None => {
                self.entries.push((first, second, END));
                *spare = new;
                return new;
            }
        }
        *self.unchained.entry((first, second)).or_insert_with(|| {
            self.entries.push((first, second, END));
            new
        })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The pairs in the order of their numbers.
    pub fn into_values(self) -> impl ExactSizeIterator<Item = (u32, u32)> {
        self.entries.into_iter().map(|(first, second, _)| (first, second))
    }

    pub fn memory(&self) -> usize {
        heap(&self.heads)
            + heap(&self.entries)
            + heap(&self.spares)
            + self.unchained.allocation_size()
    }
}
