//! The rows. A number is the position of an argument, from 0.

use iortop_abi::{NO_ARG, Shape, Traits};
use iortop_profile::Op::{self, Close, Create, Delete, List, Lock, Map, Other, Rename, Stat, Sync};

use super::Spec;

const CWD: u8 = NO_ARG;
const MOVES: Traits = Traits::MOVES_PATHS;

/// A call on the fd that is its first argument.
const fn on_fd(name: &'static str, op: Op) -> Spec {
    Spec::new(name, op, Shape::FD, 0, NO_ARG)
}

/// A call on the path that is its first argument.
const fn on_path(name: &'static str, op: Op) -> Spec {
    at(name, op, CWD, 0)
}

const fn at(name: &'static str, op: Op, directory: u8, path: u8) -> Spec {
    Spec::new(name, op, Shape::NAME, directory, path)
}

const fn read(name: &'static str) -> Spec {
    on_fd(name, Op::Read).with(Traits::TRANSFERS)
}

const fn write(name: &'static str) -> Spec {
    on_fd(name, Op::Write).with(Traits::TRANSFERS).with(Traits::WRITES)
}

const fn copy(name: &'static str, from: u8, to: u8) -> Spec {
    Spec::new(name, Op::Copy, Shape::COPY, to, NO_ARG).second(from, NO_ARG)
}

const fn open(name: &'static str, directory: u8, path: u8, flags: u8) -> Spec {
    Spec::new(name, Op::Open, Shape::OPEN, directory, path).extra(flags)
}

const fn without_file(name: &'static str, op: Op, shape: Shape) -> Spec {
    Spec::new(name, op, shape, NO_ARG, NO_ARG)
}

/// A call that is not counted, but after which files may have other paths.
const fn remounts(name: &'static str) -> Spec {
    without_file(name, Other, Shape::NONE).with(MOVES)
}

pub const SYSCALLS: &[Spec] = &[
    read("read"),
    read("readv"),
    read("pread64").extra(3),
    read("preadv").extra(3),
    read("preadv2").extra(3),
    write("write"),
    write("writev"),
    write("pwrite64").extra(3),
    write("pwritev").extra(3),
    write("pwritev2").extra(3),
    copy("sendfile", 1, 0).also(&["sendfile64"]),
    copy("splice", 0, 2),
    copy("tee", 0, 1),
    copy("copy_file_range", 0, 2),
    //
    on_fd("fsync", Sync),
    on_fd("fdatasync", Sync),
    on_fd("sync_file_range", Sync),
    on_fd("syncfs", Sync),
    without_file("msync", Sync, Shape::ADDRESS),
    without_file("sync", Sync, Shape::BARE),
    //
    open("open", CWD, 0, 1),
    open("creat", CWD, 0, NO_ARG),
    open("openat", 0, 1, 2),
    open("openat2", 0, 1, 2).with(Traits::OPEN_HOW),
    open("open_by_handle_at", NO_ARG, NO_ARG, 2),
    without_file("memfd_create", Create, Shape::OPEN),
    on_fd("close", Close),
    //
    on_path("stat", Stat).also(&["stat64", "oldstat"]),
    on_path("lstat", Stat).also(&["lstat64", "oldlstat"]),
    on_fd("fstat", Stat).also(&["fstat64", "oldfstat"]),
    at("newfstatat", Stat, 0, 1).also(&["fstatat64", "fstatat"]),
    at("statx", Stat, 0, 1),
    on_path("access", Stat),
    at("faccessat", Stat, 0, 1),
    at("faccessat2", Stat, 0, 1),
    on_path("readlink", Stat),
    at("readlinkat", Stat, 0, 1),
    on_path("statfs", Stat).also(&["statfs64"]),
    on_fd("fstatfs", Stat).also(&["fstatfs64"]),
    at("name_to_handle_at", Stat, 0, 1),
    on_fd("cachestat", Stat),
    at("file_getattr", Stat, 0, 1),
    on_path("getxattr", Stat),
    on_path("lgetxattr", Stat),
    on_fd("fgetxattr", Stat),
    at("getxattrat", Stat, 0, 1),
    on_path("listxattr", Stat),
    on_path("llistxattr", Stat),
    on_fd("flistxattr", Stat),
    at("listxattrat", Stat, 0, 1),
    on_fd("getdents", List).also(&["readdir"]),
    on_fd("getdents64", List),
    //
    on_path("mkdir", Create),
    at("mkdirat", Create, 0, 1),
    on_path("mknod", Create),
    at("mknodat", Create, 0, 1),
    at("link", Create, CWD, 1).second(CWD, 0),
    at("linkat", Create, 2, 3).second(0, 1),
    at("symlink", Create, CWD, 1),
    at("symlinkat", Create, 1, 2),
    on_path("unlink", Delete),
    at("unlinkat", Delete, 0, 1).with(MOVES).with(Traits::UNLINKAT),
    on_path("rmdir", Delete).with(MOVES),
    on_path("rename", Rename).second(CWD, 1).with(MOVES),
    at("renameat", Rename, 0, 1).second(2, 3).with(MOVES),
    at("renameat2", Rename, 0, 1).second(2, 3).with(MOVES),
    //
    on_fd("flock", Lock),
    on_fd("fcntl", Lock).also(&["fcntl64"]).with(Traits::FCNTL).extra(1),
    Spec::new("mmap", Map, Shape::FD, 4, NO_ARG).also(&["mmap2"]).with(Traits::MMAP).extra(3),
    //
    on_path("truncate", Other).also(&["truncate64"]),
    on_fd("ftruncate", Other).also(&["ftruncate64"]),
    on_fd("fallocate", Other),
    on_fd("lseek", Other).also(&["_llseek"]),
    on_fd("fadvise64", Other).also(&["fadvise64_64"]),
    on_fd("readahead", Other),
    on_fd("ioctl", Other),
    on_path("chmod", Other),
    on_fd("fchmod", Other),
    at("fchmodat", Other, 0, 1),
    at("fchmodat2", Other, 0, 1),
    on_path("chown", Other).also(&["chown32"]),
    on_path("lchown", Other).also(&["lchown32"]),
    on_fd("fchown", Other).also(&["fchown32"]),
    at("fchownat", Other, 0, 1),
    on_path("utime", Other),
    on_path("utimes", Other),
    at("futimesat", Other, 0, 1),
    at("utimensat", Other, 0, 1).also(&["utimensat_time64"]),
    at("file_setattr", Other, 0, 1),
    on_path("setxattr", Other),
    on_path("lsetxattr", Other),
    on_fd("fsetxattr", Other),
    at("setxattrat", Other, 0, 1),
    on_path("removexattr", Other),
    on_path("lremovexattr", Other),
    on_fd("fremovexattr", Other),
    at("removexattrat", Other, 0, 1),
    on_path("chdir", Other),
    on_fd("fchdir", Other),
    on_path("chroot", Other),
    on_path("execve", Other).with(Traits::EXEC),
    at("execveat", Other, 0, 1).with(Traits::EXEC),
    //
    without_file("io_submit", Other, Shape::AIO_SUBMIT),
    without_file("io_getevents", Other, Shape::AIO_REAP)
        .also(&["io_pgetevents", "io_pgetevents_time64"]),
    remounts("mount"),
    remounts("umount2").also(&["umount"]),
    remounts("move_mount"),
    remounts("pivot_root"),
    remounts("unshare"),
    remounts("setns"),
];

/// Calls that work only on sockets.
pub const SOCKETS: &[Spec] =
    &[read("recvfrom"), read("recvmsg"), write("sendto"), write("sendmsg")];

/// The opcodes that share a row, each with what sets it apart.
type Opcodes = &'static [(usize, Traits)];
const PLAIN: Traits = Traits::NONE;
const VECTORED: Traits = Traits::VECTORED;

pub const AIO: &[(Opcodes, Spec)] = &[
    (&[(0, PLAIN), (7, VECTORED)], read("aio:read")),
    (&[(1, PLAIN), (8, VECTORED)], write("aio:write")),
    (&[(2, PLAIN), (3, PLAIN)], on_fd("aio:fsync", Sync)),
];

/// A request on its own file, which every kind of request gives in the same place.
const fn on_own_file(mut spec: Spec) -> Spec {
    spec.row.fd = NO_ARG;
    spec
}

/// Here a position counts the members that follow the row.
pub const URING: &[(Opcodes, Spec, &[&str])] = &[
    (
        &[(1, VECTORED), (4, PLAIN), (22, PLAIN), (60, VECTORED)],
        on_own_file(read("io_uring:read")),
        &[],
    ),
    (
        &[(2, VECTORED), (5, PLAIN), (23, PLAIN), (61, VECTORED)],
        on_own_file(write("io_uring:write")),
        &[],
    ),
    (&[(3, PLAIN)], on_own_file(on_fd("io_uring:fsync", Sync)), &[]),
    (&[(8, PLAIN)], on_own_file(on_fd("io_uring:sync_file_range", Sync)), &[]),
    (&[(17, PLAIN)], on_own_file(on_fd("io_uring:fallocate", Other)), &[]),
    (&[(24, PLAIN)], on_own_file(on_fd("io_uring:fadvise", Other)), &[]),
    (&[(55, PLAIN)], on_own_file(on_fd("io_uring:ftruncate", Other)), &[]),
    (
        &[(18, PLAIN), (28, PLAIN)],
        open("io_uring:openat", 0, 1, 2),
        &["io_open.dfd", "io_open.filename", "io_open.how.flags"],
    ),
    (
        &[(19, PLAIN)],
        on_fd("io_uring:close", Close).extra(1),
        &["io_close.fd", "io_close.file_slot"],
    ),
    (&[(21, PLAIN)], at("io_uring:statx", Stat, 0, 1), &["io_statx.dfd", "io_statx.filename"]),
    (
        &[(35, MOVES)],
        at("io_uring:renameat", Rename, 0, 1).second(2, 3),
        &["io_rename.old_dfd", "io_rename.oldpath", "io_rename.new_dfd", "io_rename.newpath"],
    ),
    (
        &[(36, MOVES)],
        at("io_uring:unlinkat", Delete, 0, 1),
        &["io_unlink.dfd", "io_unlink.filename"],
    ),
    (&[(37, PLAIN)], at("io_uring:mkdirat", Create, 0, 1), &["io_mkdir.dfd", "io_mkdir.filename"]),
];
