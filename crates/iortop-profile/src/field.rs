//! What rows can be grouped and filtered by.

/// One property of a call. Grouping, filtering, columns and exports all name it by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    Path,
    Dir,
    Name,
    Ext,
    Mount,
    Fstype,
    Syscall,
    Op,
    Comm,
    Thread,
    Pid,
    Tid,
    User,
    Cgroup,
    Container,
    Host,
    Cmdline,
    Ppid,
    Flags,
    Errno,
    Stack,
}

crate::spelling::named!(Field, "field", {
    Path = "path",
    Dir = "dir",
    Name = "name",
    Ext = "ext",
    Mount = "mount",
    Fstype = "fstype",
    Syscall = "syscall" | "tracepoint",
    Op = "op",
    Comm = "comm",
    Thread = "thread",
    Pid = "pid",
    Tid = "tid",
    User = "user",
    Cgroup = "cgroup",
    Container = "container",
    Host = "host",
    Cmdline = "cmdline",
    Ppid = "ppid",
    Flags = "flags",
    Errno = "errno",
    Stack = "stack",
});

impl Field {
    /// Whether its values are numbers and not text.
    pub const fn is_number(self) -> bool {
        matches!(self, Self::Pid | Self::Tid | Self::Ppid)
    }

    /// Whether it is the path or a part of it.
    pub const fn is_of_path(self) -> bool {
        matches!(self, Self::Path | Self::Dir | Self::Name | Self::Ext)
    }
}
