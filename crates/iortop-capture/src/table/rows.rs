//! The rows. A number is the position of an argument, from 0.

use iortop_abi::{NO_ARG, Shape, Traits};

use super::spec::Spec;

const CWD: u8 = NO_ARG;
const MOVES: Traits = Traits::MOVES_PATHS;
const RESIZES: Traits = Traits::RESIZES;
const UNLINKS: Traits = Traits::UNLINKS;

/// A call on the fd that is its first argument.
const fn on_fd(name: &'static str) -> Spec {
    Spec::new(name, Shape::FD, 0, NO_ARG)
}

/// A call on the path that is its first argument.
const fn on_path(name: &'static str) -> Spec {
    at(name, CWD, 0)
}

const fn at(name: &'static str, directory: u8, path: u8) -> Spec {
    Spec::new(name, Shape::NAME, directory, path)
}

const fn read(name: &'static str) -> Spec {
    on_fd(name).with(Traits::TRANSFERS)
}

const fn write(name: &'static str) -> Spec {
    on_fd(name).with(Traits::TRANSFERS).with(Traits::WRITES).with(RESIZES)
}

const fn copy(name: &'static str, from: u8, to: u8) -> Spec {
    Spec::new(name, Shape::COPY, to, NO_ARG).second(from, NO_ARG).with(RESIZES)
}

const fn open(name: &'static str, directory: u8, path: u8, flags: u8) -> Spec {
    Spec::new(name, Shape::OPEN, directory, path).extra(flags).with(Traits::TRUNCATES)
}

const fn without_file(name: &'static str, shape: Shape) -> Spec {
    Spec::new(name, shape, NO_ARG, NO_ARG)
}

/// A call that is not counted, but after which files may have other paths.
const fn remounts(name: &'static str) -> Spec {
    without_file(name, Shape::NONE).with(MOVES)
}

pub const SYSCALLS: &[Spec] = &[
    read("read"),
    read("readv"),
    read("pread64").extra(3),
    read("preadv").extra(3),
    read("preadv2").extra(3).with(Traits::RW_FLAGS),
    write("write"),
    write("writev"),
    write("pwrite64").extra(3),
    write("pwritev").extra(3),
    write("pwritev2").extra(3).with(Traits::RW_FLAGS),
    copy("sendfile", 1, 0).also(&["sendfile64"]),
    copy("splice", 0, 2),
    copy("tee", 0, 1),
    copy("copy_file_range", 0, 2),
    //
    on_fd("fsync"),
    on_fd("fdatasync"),
    on_fd("sync_file_range"),
    on_fd("syncfs"),
    without_file("msync", Shape::ADDRESS),
    without_file("sync", Shape::BARE),
    //
    open("open", CWD, 0, 1),
    open("creat", CWD, 0, NO_ARG),
    open("openat", 0, 1, 2),
    open("openat2", 0, 1, 2).with(Traits::OPEN_HOW),
    open("open_by_handle_at", NO_ARG, NO_ARG, 2),
    without_file("memfd_create", Shape::OPEN),
    on_fd("close").with(Traits::CLOSES).with(RESIZES),
    //
    on_path("stat").also(&["stat64", "oldstat"]),
    on_path("lstat").also(&["lstat64", "oldlstat"]),
    on_fd("fstat").also(&["fstat64", "oldfstat"]),
    at("newfstatat", 0, 1).also(&["fstatat64", "fstatat"]),
    at("statx", 0, 1),
    on_path("access"),
    at("faccessat", 0, 1),
    at("faccessat2", 0, 1),
    on_path("readlink"),
    at("readlinkat", 0, 1),
    on_path("statfs").also(&["statfs64"]),
    on_fd("fstatfs").also(&["fstatfs64"]),
    at("name_to_handle_at", 0, 1),
    on_fd("cachestat"),
    at("file_getattr", 0, 1),
    on_path("getxattr"),
    on_path("lgetxattr"),
    on_fd("fgetxattr"),
    at("getxattrat", 0, 1),
    on_path("listxattr"),
    on_path("llistxattr"),
    on_fd("flistxattr"),
    at("listxattrat", 0, 1),
    on_fd("getdents").also(&["readdir"]),
    on_fd("getdents64"),
    //
    on_path("mkdir"),
    at("mkdirat", 0, 1),
    on_path("mknod"),
    at("mknodat", 0, 1),
    at("link", CWD, 1).second(CWD, 0),
    at("linkat", 2, 3).second(0, 1),
    at("symlink", CWD, 1),
    at("symlinkat", 1, 2),
    on_path("unlink").with(UNLINKS),
    at("unlinkat", 0, 1).with(MOVES).with(Traits::UNLINKAT).with(UNLINKS),
    on_path("rmdir").with(MOVES),
    on_path("rename").second(CWD, 1).with(MOVES).with(UNLINKS),
    at("renameat", 0, 1).second(2, 3).with(UNLINKS).with(MOVES),
    at("renameat2", 0, 1).second(2, 3).with(UNLINKS).with(MOVES),
    //
    on_fd("flock").with(Traits::LOCKS),
    on_fd("fcntl").also(&["fcntl64"]).with(Traits::FCNTL).with(Traits::LOCKS).extra(1),
    // It changes nothing itself, but gives the faults that follow a size to start from.
    Spec::new("mmap", Shape::FD, 4, NO_ARG)
        .also(&["mmap2"])
        .with(Traits::MMAP)
        .with(RESIZES)
        .extra(3),
    //
    on_path("truncate").also(&["truncate64"]).with(Traits::TRUNCATES),
    on_fd("ftruncate").also(&["ftruncate64"]).with(RESIZES),
    on_fd("fallocate").with(RESIZES),
    on_fd("lseek").also(&["_llseek"]),
    on_fd("fadvise64").also(&["fadvise64_64"]),
    on_fd("readahead"),
    // `FICLONE` gives a file the blocks of another.
    on_fd("ioctl").with(RESIZES),
    on_path("chmod"),
    on_fd("fchmod"),
    at("fchmodat", 0, 1),
    at("fchmodat2", 0, 1),
    on_path("chown").also(&["chown32"]),
    on_path("lchown").also(&["lchown32"]),
    on_fd("fchown").also(&["fchown32"]),
    at("fchownat", 0, 1),
    on_path("utime"),
    on_path("utimes"),
    at("futimesat", 0, 1),
    at("utimensat", 0, 1).also(&["utimensat_time64"]),
    at("file_setattr", 0, 1),
    on_path("setxattr"),
    on_path("lsetxattr"),
    on_fd("fsetxattr"),
    at("setxattrat", 0, 1),
    on_path("removexattr"),
    on_path("lremovexattr"),
    on_fd("fremovexattr"),
    at("removexattrat", 0, 1),
    on_path("chdir"),
    on_fd("fchdir"),
    on_path("chroot"),
    on_fd("fchroot"),
    on_path("execve").with(Traits::EXEC),
    at("execveat", 0, 1).with(Traits::EXEC),
    //
    without_file("io_submit", Shape::AIO_SUBMIT).with(Traits::AWAITS),
    without_file("io_getevents", Shape::AIO_REAP)
        .with(Traits::AWAITS)
        .also(&["io_pgetevents", "io_pgetevents_time64"]),
    without_file("io_uring_enter", Shape::NONE).with(Traits::AWAITS),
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
    (&[(2, PLAIN), (3, PLAIN)], on_fd("aio:fsync")),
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
    (&[(3, PLAIN)], on_own_file(on_fd("io_uring:fsync")), &[]),
    (&[(8, PLAIN)], on_own_file(on_fd("io_uring:sync_file_range")), &[]),
    (&[(17, RESIZES)], on_own_file(on_fd("io_uring:fallocate")), &[]),
    (&[(24, PLAIN)], on_own_file(on_fd("io_uring:fadvise")), &[]),
    (&[(55, RESIZES)], on_own_file(on_fd("io_uring:ftruncate")), &[]),
    (
        &[(18, PLAIN), (28, PLAIN)],
        open("io_uring:openat", 0, 1, 2),
        &["io_open.dfd", "io_open.filename", "io_open.how.flags"],
    ),
    (&[(19, PLAIN)], on_fd("io_uring:close").extra(1), &["io_close.fd", "io_close.file_slot"]),
    (&[(21, PLAIN)], at("io_uring:statx", 0, 1), &["io_statx.dfd", "io_statx.filename"]),
    (
        &[(35, MOVES)],
        at("io_uring:renameat", 0, 1).second(2, 3).with(UNLINKS),
        &["io_rename.old_dfd", "io_rename.oldpath", "io_rename.new_dfd", "io_rename.newpath"],
    ),
    (
        &[(36, MOVES)],
        at("io_uring:unlinkat", 0, 1).with(UNLINKS),
        &["io_unlink.dfd", "io_unlink.filename"],
    ),
    (&[(37, PLAIN)], at("io_uring:mkdirat", 0, 1), &["io_mkdir.dfd", "io_mkdir.filename"]),
];
