//! The family of a syscall that is known only by its name.

use iortop_profile::Op;

/// A name goes by the first entry that it starts with, so `readlink` comes before `read`.
const FAMILIES: &[(Op, &str)] = &[
    (Op::Other, "readahead"),
    (Op::Stat, "readlink stat lstat fstat newstat newlstat newfstat access faccessat"),
    (Op::Stat, "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr"),
    (Op::Copy, "sendfile splice copy_file_range tee"),
    (Op::Read, "read pread recv"),
    (Op::Write, "write pwrite send"),
    (Op::Sync, "sync fsync fdatasync msync"),
    (Op::Open, "open creat"),
    (Op::Close, "close"),
    (Op::List, "getdents"),
    (Op::Create, "mkdir mknod link symlink"),
    (Op::Delete, "unlink rmdir"),
    (Op::Rename, "rename"),
    (Op::Lock, "flock"),
    (Op::Map, "mmap"),
];

pub(crate) fn op_of(syscall: &[u8]) -> Op {
    // `io_uring:read` is a read.
    let name = syscall.rsplit(|&byte| byte == b':').next().unwrap_or(syscall);
    let has = |starts: &str| starts.split(' ').any(|start| name.starts_with(start.as_bytes()));
    FAMILIES.iter().find(|(_, starts)| has(starts)).map_or(Op::Other, |&(op, _)| op)
}
