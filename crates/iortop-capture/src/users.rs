//! Users' names and ids, from wherever the machine keeps them.

use std::ffi::{CStr, CString, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;

use iortop_profile::Name;

pub(crate) fn name_of(uid: u32) -> Option<Name> {
    // SAFETY: `look_up` gives an entry, a buffer with its length, and a place for the result.
    look_up(|entry, buffer, len, found| unsafe { libc::getpwuid_r(uid, entry, buffer, len, found) })
        .map(|(name, _)| name)
}

pub(crate) fn uid_of(name: &OsStr) -> Option<u32> {
    let name = CString::new(name.as_bytes()).ok()?;
    // SAFETY: as above, and the name is a C string.
    look_up(|entry, buffer, len, found| unsafe {
        libc::getpwnam_r(name.as_ptr(), entry, buffer, len, found)
    })
    .map(|(_, uid)| uid)
}

fn look_up(
    ask: impl FnOnce(*mut libc::passwd, *mut libc::c_char, usize, *mut *mut libc::passwd) -> libc::c_int,
) -> Option<(Name, u32)> {
    let (mut entry, mut found) = (MaybeUninit::uninit(), std::ptr::null_mut());
    let mut buffer = vec![0; 1 << 16];
    ask(entry.as_mut_ptr(), buffer.as_mut_ptr(), buffer.len(), &mut found);
    // SAFETY: `found` is null, or `entry` with its strings in `buffer`.
    unsafe {
        found.as_ref().map(|entry| (CStr::from_ptr(entry.pw_name).to_bytes().into(), entry.pw_uid))
    }
}
