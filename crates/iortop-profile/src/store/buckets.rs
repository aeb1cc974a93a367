//! A counting sort: items by the group that they are in.

/// For each group, its items in their first order.
#[derive(Debug, Default)]
pub(crate) struct Buckets {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Buckets {
    /// Marks an item that is in no group.
    pub const NONE: u32 = u32::MAX;

    /// Item `i` is in group `group_of[i]`, which is below `groups` or [`Self::NONE`].
    pub fn new(group_of: &[u32], groups: usize) -> Self {
        let members = || (0..).zip(group_of).filter(|(_, group)| **group != Self::NONE);
        let mut starts = vec![0u32; groups + 2];
        members().for_each(|(_, &group)| starts[group as usize + 2] += 1);
        for at in 2..starts.len() {
            starts[at] += starts[at - 1];
        }
        let mut items = vec![0; starts[groups + 1] as usize];
        for (item, &group) in members() {
            let next = &mut starts[group as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        starts.pop();
        Self { starts, items }
    }

    pub fn of(&self, group: u32) -> &[u32] {
        let group = group as usize;
        &self.items[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    /// Puts each group's items in the order of their labels, and keeps the order of equals.
    pub fn sort_by_label<'a>(&mut self, label: impl Fn(u32) -> &'a [u8]) {
        let mut keyed = Vec::new();
        for ends in self.starts.windows(2) {
            let items = &mut self.items[ends[0] as usize..ends[1] as usize];
            let [first, _, ..] = *items else { continue };
            // Comparing eight bytes that lie beside the item is far quicker than chasing labels,
            // and generated names differ only after a long common start.
            let shared = items.iter().fold(label(first), |shared, &item| {
                &shared[..shared.iter().zip(label(item)).take_while(|(a, b)| a == b).count()]
            });
            keyed.clear();
            keyed.extend(items.iter().map(|&item| {
                let mut head = [0; 8];
                head.iter_mut().zip(&label(item)[shared.len()..]).for_each(|(to, by)| *to = *by);
                (u64::from_be_bytes(head), item)
            }));
            keyed.sort_unstable();
            for tied in keyed.chunk_by_mut(|a, b| a.0 == b.0) {
                tied.sort_by_key(|&(_, item)| label(item));
            }
            items.iter_mut().zip(&keyed).for_each(|(item, sorted)| *item = sorted.1);
        }
    }
}
