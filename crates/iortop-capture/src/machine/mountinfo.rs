//! The lines of `/proc/PID/mountinfo`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub(crate) const OWN: &str = "/proc/self/mountinfo";

pub(crate) struct Entry<'a> {
    /// The directory of the filesystem that is mounted.
    pub root: PathBuf,
    pub point: PathBuf,
    pub fstype: &'a [u8],
}

/// In the order in which they were mounted.
pub(crate) fn entries(text: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    text.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut fields = line.split(|&byte| byte == b' ').skip(3);
        let (root, point) = (unescape(fields.next()?), unescape(fields.next()?));
        let mut rest = fields.skip_while(|&field| field != b"-");
        Some(Entry { root, point, fstype: rest.nth(1)? })
    })
}

/// mountinfo writes white space and backslashes as `\ooo`.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut bytes = Vec::with_capacity(field.len());
    while let [first, rest @ ..] = field {
        let (byte, rest) = match (first, rest) {
            (b'\\', [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..]) => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            _ => (*first, rest),
        };
        bytes.push(byte);
        field = rest;
    }
    OsString::from_vec(bytes).into()
}
