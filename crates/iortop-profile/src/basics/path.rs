//! The parts of a path.

/// The component that stands for the files and directories that compaction has folded.
pub(crate) const OTHER: &[u8] = b"/[other]";

/// The same for frames of a stack, and for paths that are not below `/`.
pub(crate) const BARE_OTHER: &[u8] = b"[other]";

/// Whether a component is spelled like one that stands for folded names. A file can be called that
/// too, so only the segment can say whether it is one.
pub(crate) fn is_other(component: &[u8]) -> bool {
    component == OTHER || component == BARE_OTHER
}

/// What stands for `component` below the node `parent`. What was not below `/`, such as a pipe,
/// must not come to be.
pub(crate) fn other_for(parent: u32, component: &[u8]) -> &'static [u8] {
    if parent == 0 && !component.starts_with(b"/") { BARE_OTHER } else { OTHER }
}

/// Each `/` starts a component and is part of it.
pub(crate) fn components(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.chunk_by(|_, &next| next != b'/')
}

/// All before the last slash; `/` for what is in the root, and nothing for a bare name.
pub(crate) fn dir(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash.max(1))]
}

/// All after the last slash.
pub(crate) fn name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

/// All after the name's last dot. A dot that starts the name only hides it.
pub(crate) fn ext(path: &[u8]) -> &[u8] {
    let name = name(path);
    match name.iter().rposition(|&byte| byte == b'.') {
        Some(dot @ 1..) => &name[dot + 1..],
        _ => &[],
    }
}
