//! What each kind of call means. This is the only place that judges a call by its name.

use std::sync::LazyLock;

use syscalls::Errno as E;

use crate::store::Map;
use crate::{Errno, Op};

/// What sets a call apart from others of its [`Op`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// A stat that is given a descriptor, and so looks nothing up.
    ByDescriptor,
    /// It only starts the writing, and promises nothing.
    StartsWriting,
    /// It sets a file's size, or the space that the file takes.
    Resizes,
    Executes,
    /// The kernel's own writing, which no program asked for at that moment.
    Writeback,
    /// A page fault on a mapped file, which reads though it returns no bytes.
    Fault,
}

struct Entry {
    op: Op,
    /// With spaces between them.
    names: &'static str,
    role: Role,
    /// The errors that are ordinary answers of these calls, beyond those of every call.
    routine: &'static [E],
}

const fn calls(op: Op, names: &'static str) -> Entry {
    Entry { op, names, role: Role::Plain, routine: &[] }
}

impl Entry {
    const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    const fn routine(self, routine: &'static [E]) -> Self {
        Self { routine, ..self }
    }
}

/// Healthy programs get these from any call.
const ALWAYS_ROUTINE: [E; 10] = [
    E::ENOENT,
    E::EEXIST,
    E::EAGAIN,
    E::ENODATA,
    E::ENOTTY,
    E::EOPNOTSUPP,
    E::ENOTDIR,
    E::EINTR,
    E::ENOSYS,
    E::EINPROGRESS,
];
/// "This file cannot do that", after which callers fall back.
const UNSUPPORTED: &[E] = &[E::EINVAL, E::EXDEV];

/// The first entry stands for every name that is in none. Beside iortop's own names, there are those
/// that the kernel's tracepoints have, which imports use.
const TABLE: &[Entry] = &[
    calls(Op::Other, ""),
    calls(Op::Read, "read readv pread pread64 preadv preadv2 recv recvfrom recvmsg recvmmsg"),
    calls(Op::Read, "fault").role(Role::Fault),
    calls(Op::Write, "write writev pwrite pwrite64 pwritev pwritev2 send sendto sendmsg sendmmsg"),
    calls(Op::Write, "writeback").role(Role::Writeback),
    calls(Op::Copy, "sendfile sendfile64 splice tee"),
    calls(Op::Copy, "copy_file_range").routine(UNSUPPORTED),
    calls(Op::Sync, "fsync fdatasync syncfs msync sync"),
    calls(Op::Sync, "sync_file_range sync_file_range2").role(Role::StartsWriting),
    calls(Op::Open, "open creat openat openat2 open_by_handle_at open_tree open_tree_attr"),
    calls(Op::Close, "close close_range"),
    calls(
        Op::Stat,
        "stat lstat stat64 lstat64 newstat newlstat newfstatat fstatat fstatat64 statx",
    ),
    calls(Op::Stat, "statfs statfs64 statmount name_to_handle_at file_getattr"),
    calls(Op::Stat, "fstat fstat64 newfstat fstatfs fstatfs64 cachestat").role(Role::ByDescriptor),
    // "No" is what these are for.
    calls(Op::Stat, "access faccessat faccessat2").routine(&[E::EACCES, E::EROFS]),
    // "Not a link".
    calls(Op::Stat, "readlink readlinkat").routine(&[E::EINVAL]),
    // "Ask again with a larger buffer".
    calls(Op::Stat, "getxattr lgetxattr getxattrat listxattr llistxattr listxattrat")
        .routine(&[E::ERANGE]),
    calls(Op::Stat, "fgetxattr flistxattr").role(Role::ByDescriptor).routine(&[E::ERANGE]),
    calls(Op::List, "getdents getdents64"),
    calls(Op::Create, "mkdir mkdirat mknod mknodat symlink symlinkat memfd_create"),
    calls(Op::Create, "link linkat").routine(&[E::EXDEV]),
    calls(Op::Delete, "unlink").routine(&[E::EISDIR]),
    calls(Op::Delete, "rmdir").routine(&[E::ENOTEMPTY]),
    calls(Op::Delete, "unlinkat").routine(&[E::EISDIR, E::ENOTEMPTY]),
    calls(Op::Rename, "rename renameat renameat2").routine(&[E::EXDEV]),
    calls(Op::Lock, "flock"),
    // A lock that is held may answer this in place of EAGAIN.
    calls(Op::Lock, "fcntl fcntl64").routine(&[E::EACCES]),
    calls(Op::Map, "mmap mmap2 mmap_pgoff"),
    calls(Op::Other, "truncate truncate64 ftruncate ftruncate64 fallocate").role(Role::Resizes),
    calls(Op::Other, "execve execveat").role(Role::Executes),
    calls(Op::Other, "lseek llseek _llseek").routine(&[E::ESPIPE, E::ENXIO]),
    calls(Op::Other, "fadvise fadvise64 fadvise64_64").routine(&[E::ESPIPE]),
    calls(Op::Other, "ioctl").routine(UNSUPPORTED),
    calls(Op::Other, "setxattr lsetxattr fsetxattr setxattrat").routine(&[E::ERANGE]),
    calls(Op::Other, "removexattr lremovexattr fremovexattr removexattrat").routine(&[E::ERANGE]),
    calls(Op::Other, "chmod fchmod fchmodat fchmodat2 chown lchown fchown fchownat file_setattr"),
    calls(Op::Other, "utime utimes futimesat utimensat readahead chdir fchdir chroot fchroot"),
];

/// What a call does. A request such as `io_uring:unlinkat` means what its syscall means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    entry: u8,
    is_asynchronous: bool,
}

impl Meaning {
    /// That of a value of the field `syscall`.
    pub fn of(syscall: &[u8]) -> Self {
        static ENTRIES: LazyLock<Map<&[u8], u8>> = LazyLock::new(|| {
            let names = |(at, entry): (u8, &Entry)| {
                entry.names.split(' ').map(move |name| (name.as_bytes(), at))
            };
            (0..).zip(TABLE).flat_map(names).collect()
        });
        let name = syscall.rsplit(|&byte| byte == b':').next().unwrap_or(syscall);
        let entry = ENTRIES.get(name).copied().unwrap_or_default();
        Self { entry, is_asynchronous: name.len() < syscall.len() }
    }

    /// Whether iortop knows the call. One that it does not is [`Op::Other`].
    pub fn is_known(self) -> bool {
        self.entry != 0
    }

    /// Its family. An open that makes its file counts as [`Op::Create`] instead.
    pub fn op(self) -> Op {
        self.entry().op
    }

    /// Whether it is a request, which overlaps with others while its thread goes on.
    pub(crate) fn is_asynchronous(self) -> bool {
        self.is_asynchronous
    }

    pub(crate) fn role(self) -> Role {
        self.entry().role
    }

    /// Whether healthy programs get this answer from it all day.
    pub(crate) fn expects(self, errno: Errno) -> bool {
        ALWAYS_ROUTINE.iter().chain(self.entry().routine).any(|it| it.into_raw() == errno.0.into())
    }

    /// Whether a call that ended with `errno` got an error, and not a [routine](Self::expects) one.
    pub(crate) fn is_real_error(self, errno: Option<Errno>) -> bool {
        errno.is_some_and(|errno| !self.expects(errno))
    }

    fn entry(self) -> &'static Entry {
        &TABLE[usize::from(self.entry)]
    }
}

impl Errno {
    /// Whether healthy programs get this answer from `syscall` all day: a MISS, and not an ERR.
    pub fn is_routine(self, syscall: &[u8]) -> bool {
        Meaning::of(syscall).expects(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_stands_once_and_means_the_same_as_a_request() {
        for (at, entry) in TABLE.iter().enumerate().skip(1) {
            for name in entry.names.split(' ') {
                let [call, request] =
                    [name, &format!("io_uring:{name}")].map(|name| Meaning::of(name.as_bytes()));
                assert_eq!(
                    (usize::from(call.entry), usize::from(request.entry)),
                    (at, at),
                    "{name}"
                );
                assert!(request.is_asynchronous() && !call.is_asynchronous());
            }
        }
    }
}
