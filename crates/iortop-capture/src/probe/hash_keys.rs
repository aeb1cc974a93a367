//! The keys of a hash map of the probe's. Its values come through the program `table_access`.

use std::marker::PhantomData;
use std::os::fd::{AsRawFd, OwnedFd};

use bytemuck::Pod;

const BPF_MAP_GET_NEXT_KEY: i32 = 4;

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
        let key = key.map_or(0, |key| std::ptr::from_ref(key) as u64);
        let attributes = [self.map.as_raw_fd() as u64, key, &raw mut next as u64, 0];
        // SAFETY: that is the layout of `bpf_attr` for this command, on a little-endian machine.
        let result = unsafe {
            libc::syscall(
                libc::SYS_bpf,
                BPF_MAP_GET_NEXT_KEY,
                &attributes,
                size_of_val(&attributes),
            )
        };
        (result == 0).then_some(next)
    }
}
