//! The lines of `/proc/PID/mountinfo`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::disks::DeviceNumber;

pub(crate) const OWN: &str = "/proc/self/mountinfo";

pub(crate) struct Entry<'a> {
    pub id: u32,
    /// The id of the mount that it is on.
    pub parent: u32,
    /// That of its filesystem, which is made up for one with no single block device.
    pub device: DeviceNumber,
    /// The directory of the filesystem that is mounted.
    pub root: PathBuf,
    pub point: PathBuf,
    pub fstype: &'a [u8],
    pub source: PathBuf,
    /// Those of its filesystem, with commas between them.
    options: &'a [u8],
}

impl Entry<'_> {
    pub fn has_option(&self, name: &[u8]) -> bool {
        self.options.split(|&byte| byte == b',').any(|option| option == name)
    }

    /// The value of `NAME=`.
    pub fn option(&self, name: &[u8]) -> Option<PathBuf> {
        let value = |option: &'_ [u8]| option.strip_prefix(name)?.strip_prefix(b"=").map(unescape);
        self.options.split(|&byte| byte == b',').find_map(value)
    }
}

/// In the order in which they were mounted.
pub(crate) fn entries(text: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    text.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut fields = line.split(|&byte| byte == b' ');
        let mut text = || std::str::from_utf8(fields.next()?).ok();
        let (id, parent) = (text()?.parse().ok()?, text()?.parse().ok()?);
        let device = DeviceNumber::parse(text()?)?;
        let (root, point) = (unescape(fields.next()?), unescape(fields.next()?));
        let mut rest = fields.skip_while(|&field| field != b"-").skip(1);
        let (fstype, source) = (rest.next()?, unescape(rest.next().unwrap_or_default()));
        Some(Entry {
            id,
            parent,
            device,
            root,
            point,
            fstype,
            source,
            options: rest.next().unwrap_or_default(),
        })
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

/// Takes each `..` to undo the component before it.
pub(crate) fn without_parents(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path {
        if component == ".." {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
