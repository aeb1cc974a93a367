//! The host's users. Asking can take long: the answer may have to come from a directory server.

use nix::unistd::User;

use super::{host, untrusted};

const LARGEST_FILE: u64 = 16 << 20;

pub(crate) fn name_of(uid: u32) -> Option<String> {
    match host::other_root() {
        Some(_) => listed(|_, its_uid| its_uid == uid).map(|(name, _)| name),
        None => Some(User::from_uid(uid.into()).ok()??.name),
    }
}

pub(crate) fn uid_of(name: &str) -> Option<u32> {
    match host::other_root() {
        Some(_) => listed(|its_name, _| its_name == name).map(|(_, uid)| uid),
        None => Some(User::from_name(name).ok()??.uid.as_raw()),
    }
}

/// In a container, the C library would answer with the users of the image.
fn listed(is_it: impl Fn(&str, u32) -> bool) -> Option<(String, u32)> {
    let passwd = untrusted::read(&host::path("/etc/passwd"), LARGEST_FILE)?;
    String::from_utf8_lossy(&passwd).lines().find_map(|line| {
        let mut fields = line.split(':');
        let (name, uid) = (fields.next()?, fields.nth(1)?.parse().ok()?);
        is_it(name, uid).then(|| (name.to_owned(), uid))
    })
}
