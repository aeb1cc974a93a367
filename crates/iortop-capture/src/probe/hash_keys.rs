//! The keys of a hash map of the probe's. Its values come through the program `table_access`.

use std::marker::PhantomData;
use std::os::fd::OwnedFd;

use bytemuck::Pod;

use super::bpf;

pub(crate) struct HashKeys<K> {
    map: OwnedFd,
    capacity: usize,
    keys: PhantomData<K>,
}

impl<K: Pod> HashKeys<K> {
    /// # Safety
    /// `map` must be a hash map whose keys are as long as `K`.
    pub unsafe fn new(map: OwnedFd, capacity: u32) -> Self {
        Self { map, capacity: capacity as usize, keys: PhantomData }
    }

    /// While the probe deletes keys, some may come twice.
    pub fn keys(&self) -> Vec<K> {
        let all = std::iter::successors(self.after(None), |key| self.after(Some(key)));
        all.take(2 * self.capacity).collect()
    }

    fn after(&self, key: Option<&K>) -> Option<K> {
        let mut next = K::zeroed();
        // SAFETY: whoever made this has vouched for the length.
        unsafe { bpf::next_key(&self.map, key, &mut next) }.ok().map(|()| next)
    }
}
