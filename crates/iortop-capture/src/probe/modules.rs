//! The types of kernel modules, which have BTF files of their own.

use std::borrow::Cow;

const BTRFS_BTF: &str = "/sys/kernel/btf/btrfs";

/// The kernel's BTF, with that of btrfs if it is a module and is loaded.
pub(super) fn with_btrfs(kernel: &[u8]) -> Cow<'_, [u8]> {
    let joined = std::fs::read(BTRFS_BTF).ok().and_then(|module| join(kernel, &module));
    joined.map_or(Cow::Borrowed(kernel), Cow::Owned)
}

/// A module's type ids and string offsets go on from the kernel's, so each section is appended.
fn join(kernel: &[u8], module: &[u8]) -> Option<Vec<u8>> {
    let ([types, strings], [more_types, more_strings]) = (sections(kernel)?, sections(module)?);
    let sizes = [types.len() + more_types.len(), strings.len() + more_strings.len()];
    let header = [24, 0, sizes[0], sizes[0], sizes[1]].map(|word| (word as u32).to_ne_bytes());
    Some([&kernel[..4], header.as_flattened(), types, more_types, strings, more_strings].concat())
}

/// The types and the strings.
fn sections(btf: &[u8]) -> Option<[&[u8]; 2]> {
    let header = |word: usize| Some(u32::from_ne_bytes(*btf.as_chunks().0.get(word)?) as usize);
    let section = |word| btf.get(header(1)? + header(word)?..)?.get(..header(word + 1)?);
    Some([section(2)?, section(4)?])
}
