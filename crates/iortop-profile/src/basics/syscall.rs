//! What kind of call was made, on a file opened how, and how it ended.

use std::fmt;
use std::str::FromStr;

use super::spelling::named;
use crate::UnknownName;

named! {
    /// The family of a call.
    #[derive(Default)]
    pub enum Op: "op" {
        Read = "read",
        Write = "write",
        Copy = "copy",
        Sync = "sync",
        Open = "open",
        Close = "close",
        Stat = "stat",
        List = "list",
        Create = "create",
        Delete = "delete",
        Rename = "rename",
        Lock = "lock",
        Map = "map",
        #[default]
        Other = "other",
    }
}

impl Op {
    /// Every one, in the order of the manual.
    pub const ALL: [Self; 14] = Self::LIST;
}

/// An error number, as Linux has them on x86-64 and arm64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Errno(pub u16);

impl Errno {
    pub(crate) const NOENT: Self = Self(2);
    pub(crate) const IO: Self = Self(5);
    pub(crate) const AGAIN: Self = Self(11);
    pub(crate) const ACCES: Self = Self(13);
    pub(crate) const MFILE: Self = Self(24);
    pub(crate) const NOSPC: Self = Self(28);
    pub(crate) const ROFS: Self = Self(30);
    pub(crate) const DQUOT: Self = Self(122);

    /// `ENOENT`, or `None` for a number that Linux does not use.
    pub fn name(self) -> Option<&'static str> {
        syscalls::Errno::new(self.0.into()).name()
    }

    /// `No such file or directory`.
    pub fn description(self) -> Option<&'static str> {
        syscalls::Errno::new(self.0.into()).description()
    }
}

/// `ENOENT`, or `E999` for a number without a name.
impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => f.pad(&format!("E{}", self.0)),
        }
    }
}

/// A name in either case, or a number.
impl FromStr for Errno {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let upper = text.to_ascii_uppercase();
        let wanted = match upper.as_str() {
            "EWOULDBLOCK" => "EAGAIN",
            "ENOTSUP" => "EOPNOTSUPP",
            other => other,
        };
        let all = || (1..600).map(Self);
        let number = || wanted.strip_prefix('E').unwrap_or(wanted).parse().ok().map(Self);
        (all().find(|errno| errno.name() == Some(wanted)).or_else(number))
            .ok_or_else(|| UnknownName::new("errno", text, all().filter_map(Self::name)))
    }
}

/// A file's open flags, with x86-64's bit values whatever machine recorded them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpenFlags(pub u32);

impl OpenFlags {
    /// `O_RDWR`
    pub const RDWR: Self = Self(2);
    /// `O_APPEND`
    pub const APPEND: Self = Self(0o2000);
    /// `O_TRUNC`
    pub const TRUNC: Self = Self(0o1000);
    /// `O_DIRECT`
    pub const DIRECT: Self = Self(0o40000);
    /// `O_DSYNC`, which `O_SYNC` includes.
    pub const DSYNC: Self = Self(0o10000);
    /// `O_TMPFILE`
    pub const TMPFILE: Self = Self(0o20200000);

    const MODES: [&str; 4] = ["O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"];
    /// O_SYNC and O_TMPFILE include another flag's bit, so they come before it.
    const BITS: [(u32, &str); 17] = [
        (0o100, "O_CREAT"),
        (0o200, "O_EXCL"),
        (0o400, "O_NOCTTY"),
        (Self::TRUNC.0, "O_TRUNC"),
        (Self::APPEND.0, "O_APPEND"),
        (0o4000, "O_NONBLOCK"),
        (0o4010000, "O_SYNC"),
        (Self::DSYNC.0, "O_DSYNC"),
        (0o20000, "O_ASYNC"),
        (Self::DIRECT.0, "O_DIRECT"),
        (0o100000, "O_LARGEFILE"),
        (Self::TMPFILE.0, "O_TMPFILE"),
        (0o200000, "O_DIRECTORY"),
        (0o400000, "O_NOFOLLOW"),
        (0o1000000, "O_NOATIME"),
        (0o2000000, "O_CLOEXEC"),
        (0o10000000, "O_PATH"),
    ];

    /// Whether every bit of `flags` is set.
    pub const fn contains(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// The bits that a text such as `O_WRONLY|append` speaks of, and the values that it gives them.
    pub(crate) fn parse_masked(text: &str) -> Result<(u32, u32), UnknownName> {
        let modes = (0..).zip(Self::MODES).map(|(bits, name)| (3, bits, name));
        let all = modes.chain(Self::BITS.map(|(bits, name)| (bits, bits, name)));
        text.split('|').try_fold((0, 0), |(mask, value), word| {
            let upper = word.to_ascii_uppercase();
            let bare = upper.strip_prefix("O_").unwrap_or(&upper);
            let hex = || u32::from_str_radix(bare.strip_prefix("0X")?, 16).ok();
            let named = all.clone().find(|flag| &flag.2[2..] == bare);
            let (of, bits) = (named.map(|flag| (flag.0, flag.1)))
                .or_else(|| hex().map(|bits| (bits, bits)))
                .ok_or_else(|| UnknownName::new("flag", word, all.clone().map(|flag| flag.2)))?;
            Ok((mask | of, value | bits))
        })
    }
}

/// `O_WRONLY|O_APPEND`; bits without a name are in hexadecimal.
impl fmt::Display for OpenFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::from(Self::MODES[(self.0 & 3) as usize]);
        let mut rest = self.0 & !3;
        for (bits, name) in Self::BITS {
            if rest & bits == bits {
                rest &= !bits;
                text.extend(["|", name]);
            }
        }
        if rest != 0 {
            text += &format!("|{rest:#x}");
        }
        f.pad(&text)
    }
}

impl FromStr for OpenFlags {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse_masked(text).map(|(_, bits)| Self(bits))
    }
}
