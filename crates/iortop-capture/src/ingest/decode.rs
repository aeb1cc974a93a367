//! Taking the probe's notes apart.

use bytemuck::Pod;

/// A note's fixed part, and the text after it. A note that ends early has zeros for the rest.
pub(super) fn split<T: Pod>(bytes: &[u8]) -> (T, &[u8]) {
    let (head, text) = bytes.split_at(bytes.len().min(size_of::<T>()));
    let mut note = T::zeroed();
    bytemuck::bytes_of_mut(&mut note)[..head.len()].copy_from_slice(head);
    (note, text)
}

/// A fixed array's string, up to its first zero.
pub(super) fn until_zero(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Appends components that come last first, each ended by a zero, as `/first/…/last`.
pub(super) fn push_components(path: &mut Vec<u8>, text: &[u8]) {
    for name in text.rsplit(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        path.push(b'/');
        path.extend_from_slice(name);
    }
}
