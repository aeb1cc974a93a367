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
