//! A row: the calls of one segment that agree in every field.

use crate::model::{Cause, Figures};
use crate::{Errno, Name, Op, OpenFlags};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);
    )*};
}

ids! {
    /// A node of a segment's path tree. 0 is the empty path, and the parent of every first component.
    PathId,
    /// A node of a segment's tree of stack frames. 0 is the empty stack.
    StackId,
    /// An index into a segment's actors.
    ActorId,
    /// An index into a segment's syscall names.
    SyscallId,
    /// An index into a segment's mounts.
    MountId,
    /// An index into a segment's blockers.
    BlockerId,
    /// A row of a builder, until it is sealed.
    RowId
}

/// Where a file lives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Mount {
    /// The directory that it is mounted on.
    pub point: Name,
    /// The type of its filesystem, such as `ext4`.
    pub fstype: Name,
    /// The kernel's name for its block device, or the source of a network mount; empty for tmpfs.
    pub device: Option<Name>,
    /// Where the host has what is at `point`; empty if it has no such path.
    pub hostpath: Option<Name>,
    /// The name of the volume that a container runtime has mounted here; empty for any other mount.
    pub volume: Option<Name>,
}

impl Mount {
    /// The host's path of the file at `path`; empty if it has none, and `None` if that is unknown.
    pub fn hostpath_of(&self, path: &[u8]) -> Option<Vec<u8>> {
        let host = self.hostpath.as_ref()?;
        if host.is_empty() {
            return Some(Vec::new());
        }
        let rest = path.strip_prefix(self.point.strip_suffix(b"/").unwrap_or(&self.point))?;
        match rest {
            [] | [b'/'] => Some(host.to_vec()),
            [b'/', ..] => Some([host.strip_suffix(b"/").unwrap_or(host), rest].concat()),
            _ => None,
        }
    }

    pub(crate) fn memory(&self) -> usize {
        let optional = [&self.device, &self.hostpath, &self.volume].into_iter().flatten();
        optional.chain([&self.point, &self.fstype]).map(Name::memory).sum()
    }
}

/// What a path names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FileKind {
    /// A name given to a call that opened no file, or a row of an import.
    #[default]
    Unknown,
    /// An ordinary file.
    Regular,
    /// A directory.
    Directory,
    /// A symbolic link.
    Link,
    /// A disk, a partition or a volume.
    BlockDevice,
    /// A pipe, a socket, a terminal, another device, or a file of `/proc` or `/sys`.
    NotStorage,
}

/// Everything that tells one row from another. Its ids belong to one builder or segment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RowKey {
    /// The file.
    pub path: PathId,
    /// Where the file lives.
    pub mount: Option<MountId>,
    /// What the file is.
    pub kind: FileKind,
    /// The file had been deleted.
    pub deleted: bool,
    /// The name of the call.
    pub syscall: SyscallId,
    /// The family of the call.
    pub op: Op,
    /// Who made the calls.
    pub actor: ActorId,
    /// The flags that the file was opened with.
    pub flags: Option<OpenFlags>,
    /// Why the calls failed.
    pub errno: Option<Errno>,
    /// The functions that made them.
    pub stack: StackId,
    /// Where the row's time went. A call's count, bytes and latency are on the row of its main cause.
    pub cause: Option<Cause>,
    /// What kept the calls waiting.
    pub blocker: Option<BlockerId>,
}

/// A row's key without its path. A segment has far fewer shapes than rows, so filters and
/// groupings are worked out once for each path and once for each shape.
pub(crate) type Shape = RowKey;

/// A row with its figures.
///
/// A row can have a count of zero: the source of a copy has only bytes, the target of a rename
/// (`Op::Create`) has nothing, `writeback` has only disk bytes, and a cause that was no call's main one
/// has only time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// Which calls it holds.
    pub key: RowKey,
    /// Their figures.
    pub figures: Figures,
}
