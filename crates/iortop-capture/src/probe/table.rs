//! A hash map of the probe's that user space empties.

use std::marker::PhantomData;
use std::os::fd::{AsRawFd, OwnedFd};

use bytemuck::Pod;

/// The commands of `bpf(2)` that take a key and give a key or a value. `aya` lacks the last.
#[derive(Clone, Copy)]
enum Command {
    Lookup = 1,
    NextKey = 4,
    LookupAndDelete = 21,
}

pub(crate) struct Table<K, V> {
    map: OwnedFd,
    capacity: usize,
    types: PhantomData<(K, V)>,
}

impl<K: Pod, V: Pod> Table<K, V> {
    /// # Safety
    /// `map` must be a hash map whose keys and values are as long as `K` and `V`.
    pub unsafe fn new(map: OwnedFd, capacity: u32) -> Self {
        Self { map, capacity: capacity as usize, types: PhantomData }
    }

    /// While the probe deletes keys, some may come twice.
    pub fn keys(&self) -> Vec<K> {
        let next = |key: Option<&K>| self.ask(Command::NextKey, key);
        std::iter::successors(next(None), |key| next(Some(key))).take(2 * self.capacity).collect()
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.ask(Command::Lookup, Some(key))
    }

    pub fn take(&self, key: &K) -> Option<V> {
        self.ask(Command::LookupAndDelete, Some(key))
    }

    fn ask<T: Pod>(&self, command: Command, key: Option<&K>) -> Option<T> {
        let mut answer = T::zeroed();
        let key = key.map_or(0, |key| std::ptr::from_ref(key) as u64);
        let attributes = [self.map.as_raw_fd() as u64, key, &raw mut answer as u64, 0];
        // SAFETY: that is the layout of `bpf_attr` for these commands, on a little-endian machine;
        // each caller's `T` is what its command writes.
        let result = unsafe {
            libc::syscall(libc::SYS_bpf, command as i32, &attributes, size_of_val(&attributes))
        };
        (result == 0).then_some(answer)
    }
}
