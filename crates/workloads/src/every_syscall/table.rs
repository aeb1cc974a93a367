//! The calls, their arguments, and the operation that the manual gives each.

use Arg::*;

/// An argument. Unless it says otherwise, a file or name is the one called after the syscall.
pub enum Arg {
    Int(i64),
    Text(&'static str),
    /// A buffer, or a structure whose every field is 0.
    Zeroes,
    /// Two buffers, of 3 and 4 bytes.
    Vector,
    /// A descriptor of a 100-byte file.
    Fd,
    /// The same, of the file `NAME.other`.
    SourceFd,
    DirFd,
    /// The writing end of a pipe.
    Pipe,
    /// The address of a file's mapping.
    Mapping,
    /// The name of a file, a directory, a dangling link, or nothing yet.
    File,
    Dir,
    Link,
    New,
    /// The name `NAME.other`, of a file or of nothing yet.
    OtherFile,
    OtherNew,
    /// A descriptor of another directory, and names that are relative to it.
    At,
    FileAt,
    NewAt,
}

/// What the result counts.
pub enum Moves {
    Nothing,
    In,
    Out,
}

pub struct Call {
    /// The 64-bit name, and then the further names that the 32-bit ABI has for it. One whose
    /// arguments differ has a later row, in which the 64-bit name is not called again.
    pub names: &'static str,
    pub op: &'static str,
    pub args: &'static [Arg],
    pub moves: Moves,
}

const fn call(op: &'static str, names: &'static str, args: &'static [Arg]) -> Call {
    Call { names, op, args, moves: Moves::Nothing }
}

const fn reads(op: &'static str, names: &'static str, args: &'static [Arg]) -> Call {
    Call { names, op, args, moves: Moves::In }
}

const fn writes(op: &'static str, names: &'static str, args: &'static [Arg]) -> Call {
    Call { names, op, args, moves: Moves::Out }
}

const CWD: Arg = Int(libc::AT_FDCWD as i64);
const FIFO: Arg = Int((libc::S_IFIFO | 0o600) as i64);
const REGULAR: Arg = Int((libc::S_IFREG | 0o600) as i64);
const XATTR: Arg = Text("trusted.test");
const NULL: Arg = Int(0);

pub const CALLS: &[Call] = &[
    reads("read", "read", &[Fd, Zeroes, Int(200)]),
    reads("read", "pread64", &[Fd, Zeroes, Int(9)]),
    reads("read", "readv", &[Fd, Vector, Int(2)]),
    reads("read", "preadv", &[Fd, Vector, Int(2)]),
    reads("read", "preadv2", &[Fd, Vector, Int(2)]),
    writes("write", "write", &[Fd, Zeroes, Int(11)]),
    writes("write", "pwrite64", &[Fd, Zeroes, Int(12)]),
    writes("write", "writev", &[Fd, Vector, Int(2)]),
    writes("write", "pwritev", &[Fd, Vector, Int(2)]),
    writes("write", "pwritev2", &[Fd, Vector, Int(2)]),
    writes("copy", "sendfile sendfile64", &[Fd, SourceFd, NULL, Int(13)]),
    writes("copy", "copy_file_range", &[SourceFd, NULL, Fd, NULL, Int(14)]),
    reads("copy", "splice", &[Fd, NULL, Pipe, NULL, Int(15)]),
    call("sync", "fsync", &[Fd]),
    call("sync", "fdatasync", &[Fd]),
    call("sync", "sync_file_range", &[Fd]),
    call("sync", "syncfs", &[Fd]),
    call("sync", "msync", &[Mapping, Int(4096), Int(libc::MS_SYNC as i64)]),
    call("open", "open", &[File]),
    call("open", "openat", &[At, FileAt]),
    call("open", "openat2", &[At, FileAt, Zeroes, Int(24)]),
    call("close", "close", &[Fd]),
    call("stat", "stat stat64 oldstat", &[File, Zeroes]),
    call("stat", "lstat lstat64 oldlstat", &[Link, Zeroes]),
    call("stat", "fstat fstat64 oldfstat", &[Fd, Zeroes]),
    call("stat", "newfstatat fstatat64 fstatat", &[At, FileAt, Zeroes]),
    call("stat", "statx", &[At, FileAt, NULL, NULL, Zeroes]),
    call("stat", "statfs", &[File, Zeroes]),
    call("stat", "statfs statfs64", &[File, Int(84), Zeroes]),
    call("stat", "fstatfs", &[Fd, Zeroes]),
    call("stat", "fstatfs fstatfs64", &[Fd, Int(84), Zeroes]),
    call("stat", "access", &[File]),
    call("stat", "faccessat", &[At, FileAt]),
    call("stat", "faccessat2", &[At, FileAt]),
    call("stat", "readlink", &[Link, Zeroes, Int(64)]),
    call("stat", "readlinkat", &[CWD, Link, Zeroes, Int(64)]),
    call("stat", "getxattr", &[File, XATTR]),
    call("stat", "lgetxattr", &[File, XATTR]),
    call("stat", "fgetxattr", &[Fd, XATTR]),
    call("stat", "getxattrat", &[At, FileAt, NULL, XATTR, Zeroes, Int(16)]),
    call("stat", "listxattr", &[File]),
    call("stat", "llistxattr", &[File]),
    call("stat", "flistxattr", &[Fd]),
    call("stat", "listxattrat", &[At, FileAt]),
    call("list", "getdents", &[DirFd, Zeroes, Int(1024)]),
    call("list", "getdents64", &[DirFd, Zeroes, Int(1024)]),
    call("create", "creat", &[New, Int(0o600)]),
    call("create", "mkdir", &[New, Int(0o700)]),
    call("create", "mkdirat", &[At, NewAt, Int(0o700)]),
    call("create", "mknod", &[New, FIFO]),
    call("create", "mknodat", &[At, NewAt, REGULAR]),
    call("create", "link", &[OtherFile, New]),
    call("create", "linkat", &[CWD, OtherFile, At, NewAt]),
    call("create", "symlink", &[Text("x"), New]),
    call("create", "symlinkat", &[Text("x"), At, NewAt]),
    call("delete", "unlink", &[File]),
    call("delete", "unlinkat", &[At, FileAt]),
    call("delete", "rmdir", &[Dir]),
    call("rename", "rename", &[File, OtherNew]),
    call("rename", "renameat", &[At, FileAt, CWD, OtherNew]),
    call("rename", "renameat2", &[At, FileAt, CWD, OtherNew]),
    call("lock", "flock", &[Fd, Int(libc::LOCK_EX as i64)]),
    call("lock", "fcntl fcntl64", &[Fd, Int(libc::F_SETLKW as i64), Zeroes]),
    call("map", "mmap mmap2", &[NULL, Int(4096), Int(1), Int(libc::MAP_SHARED as i64), Fd]),
    call("other", "lseek", &[Fd, Int(50)]),
    call("other", "lseek _llseek", &[Fd, NULL, Int(50), Zeroes]),
    call("other", "ioctl", &[Fd, Int(libc::FIONREAD as i64), Zeroes]),
    call("other", "truncate truncate64", &[File, Int(5)]),
    call("other", "ftruncate ftruncate64", &[Fd, Int(5)]),
    call("other", "fallocate", &[Fd, NULL, NULL, Int(1), Int(1)]),
    call("other", "fadvise64 fadvise64_64", &[Fd]),
    call("other", "readahead", &[Fd]),
    call("other", "chmod", &[File, Int(0o600)]),
    call("other", "fchmod", &[Fd, Int(0o600)]),
    call("other", "fchmodat", &[At, FileAt, Int(0o600)]),
    call("other", "fchmodat2", &[At, FileAt, Int(0o600)]),
    call("other", "chown chown32", &[File]),
    call("other", "lchown lchown32", &[Link]),
    call("other", "fchown fchown32", &[Fd]),
    call("other", "fchownat", &[At, FileAt]),
    call("other", "utime", &[File]),
    call("other", "utimes", &[File]),
    call("other", "futimesat", &[At, FileAt]),
    // With no name, it is `futimens`.
    call("other", "utimensat utimensat_time64", &[Fd, NULL]),
    call("other", "setxattr", &[File, XATTR, Zeroes, Int(4)]),
    call("other", "lsetxattr", &[File, XATTR, Zeroes, Int(4)]),
    call("other", "fsetxattr", &[Fd, XATTR, Zeroes, Int(4)]),
    call("other", "setxattrat", &[At, FileAt, NULL, XATTR, Zeroes, Int(16)]),
    call("other", "removexattr", &[File, XATTR]),
    call("other", "lremovexattr", &[File, XATTR]),
    call("other", "fremovexattr", &[Fd, XATTR]),
    call("other", "removexattrat", &[At, FileAt, NULL, XATTR]),
    // The file is not executable, so both return.
    call("other", "execve", &[File, Zeroes, Zeroes]),
    call("other", "execveat", &[At, FileAt, Zeroes, Zeroes]),
];
