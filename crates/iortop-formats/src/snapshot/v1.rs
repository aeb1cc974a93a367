//! The stored types of version 1.
//!
//! postcard does not describe itself: the order and type of every field and variant here is the
//! format. Never change them. To store something new, add a version, and keep reading this one.

use std::fmt;

use iortop_profile::Name;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    /// The release that wrote the file.
    pub writer: String,
    pub view: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    End {
        segments: u64,
    },
    /// Lists follow it: of `Node`s for paths and for stacks, of `Text`s for syscalls, and of
    /// `Mount`s, `Actor`s, `Process`es, `Row`s, latest and slowest `Call`s, and `InFlight`s.
    Segment(Box<Segment>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Segment {
    /// `None` is that of the segment before.
    pub source: Option<Source>,
    pub start: u64,
    pub end: u64,
    pub detail: Detail,
    pub lost: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    pub id: [u8; 16],
    pub origin: Origin,
    pub host: Option<Text>,
    pub boot_id: Option<Text>,
    pub kernel: Option<Text>,
    pub scope: Text,
    pub lacks_fields: Vec<String>,
    pub lacks_metrics: Vec<String>,
    pub notes: Vec<Text>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Node<'a> {
    pub parent: u32,
    pub label: &'a [u8],
}

#[derive(Serialize, Deserialize)]
pub(super) struct Mount {
    pub point: Text,
    pub fstype: Text,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ProcessKey {
    pub pid: u32,
    pub born: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Actor {
    pub process: Option<ProcessKey>,
    pub ppid: Option<u32>,
    pub tid: Option<u32>,
    pub comm: Option<Text>,
    pub thread: Option<Text>,
    pub cmdline: Option<Text>,
    pub user: Option<Text>,
    pub cgroup: Option<Text>,
    pub container: Option<Text>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Process {
    pub key: ProcessKey,
    pub parent: Option<ProcessKey>,
    pub comm: Text,
    pub cmdline: Option<Text>,
    pub started: Option<u64>,
    pub exited: Option<u64>,
    pub cpu: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    pub path: u32,
    pub mount: Option<u32>,
    pub kind: FileKind,
    pub deleted: bool,
    pub syscall: u32,
    pub op: Op,
    pub actor: u32,
    pub flags: Option<u32>,
    pub errno: Option<u16>,
    pub stack: u32,
    pub count: u64,
    pub latency: Durations,
    pub gap: Durations,
    pub read: Option<u64>,
    pub write: Option<u64>,
    pub disk_read: Option<u64>,
    pub disk_write: Option<u64>,
    pub sequential: u64,
    pub file_size: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Durations {
    Unknown,
    /// It is the sum, the maximum and the only value of the histogram.
    One(u64),
    Many {
        sum: Option<u64>,
        max: Option<u64>,
        buckets: Vec<(u16, u64)>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub began: u64,
    pub latency: Option<u64>,
    pub actor: Actor,
    pub syscall: Text,
    pub op: Op,
    pub path: Text,
    pub other_path: Option<Text>,
    pub mount: Option<Mount>,
    pub deleted: bool,
    pub flags: Option<u32>,
    pub fd: Option<i32>,
    pub ret: Option<i64>,
    pub errno: Option<u16>,
    pub read: u64,
    pub write: u64,
    pub stack: Vec<Text>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct InFlight {
    pub call: Call,
    pub age: u64,
}

/// Freezes the order of an enum of the model, and converts both ways.
macro_rules! frozen {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(Serialize, Deserialize)]
        pub(super) enum $name { $($variant),* }

        impl From<iortop_profile::$name> for $name {
            fn from(value: iortop_profile::$name) -> Self {
                match value { $(iortop_profile::$name::$variant => Self::$variant),* }
            }
        }

        impl From<$name> for iortop_profile::$name {
            fn from(value: $name) -> Self {
                match value { $($name::$variant => Self::$variant),* }
            }
        }
    )*};
}

frozen! {
    Origin { Capture, IoRiot, FlameGraph }
    Detail { Whole, TimeFolded, ThreadsFolded, ProcessesFolded, PathsFolded }
    FileKind { Unknown, Regular, Directory, Link, BlockDevice, NotStorage }
    Op { Read, Write, Copy, Sync, Open, Close, Stat, List, Create, Delete, Rename, Lock, Map, Other }
}

/// A length and that many bytes, which need not be UTF-8.
pub(super) struct Text(pub Name);

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl de::Visitor<'_> for Bytes {
            type Value = Text;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("bytes")
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(bytes.into()))
            }
        }
        from.deserialize_bytes(Bytes)
    }
}
