//! A row of the syscall table, as the probe reads it.

use bytemuck::{Pod, Zeroable};

use crate::CallIndex;

/// In place of an argument's position: there is none. As a directory, it is the working one.
pub const NO_ARG: u8 = 7;

crate::codes! {
    /// How a call says which file it means.
    Shape: u8 {
        /// It is not counted.
        NONE = 0,
        /// By `fd`.
        FD = 1,
        /// By `name`, below the directory `fd`; and a second file by `name2` and `fd2`.
        NAME = 2,
        /// Like `NAME`, and on success by the fd that it returns. `extra` has the flags.
        OPEN = 3,
        /// To `fd` from `fd2`.
        COPY = 4,
        /// It has no file.
        BARE = 5,
        /// By an address in a mapping of the file.
        ADDRESS = 6,
        AIO_SUBMIT = 7,
        AIO_REAP = 8,
    }
}

crate::bits! {
    /// What else the probe must know of a call.
    Traits: u16 {
        NONE = 0,
        /// It reads or writes, at the offset in `extra` or else at the file's position.
        TRANSFERS = 1,
        WRITES = 1 << 1,
        /// Its buffer is an array of `iovec`.
        VECTORED = 1 << 2,
        /// On success it may have changed the paths of other files.
        MOVES_PATHS = 1 << 3,
        /// Only with `AT_REMOVEDIR` in `extra` does it move paths.
        UNLINKAT = 1 << 4,
        EXEC = 1 << 5,
        /// It counts only with a lock command in `extra`.
        FCNTL = 1 << 6,
        /// It counts only without `MAP_ANONYMOUS` in `extra`.
        MMAP = 1 << 7,
        /// `extra` points to the flags.
        OPEN_HOW = 1 << 8,
        /// Its last argument has `RWF_` flags.
        RW_FLAGS = 1 << 9,
        /// By the time that it returns, its fd may be another file's.
        CLOSES = 1 << 10,
        /// It takes a lock on its file.
        LOCKS = 1 << 11,
        /// Whoever sleeps in it waits for asynchronous requests.
        AWAITS = 1 << 12,
        /// It may change the space that its open file takes.
        RESIZES = 1 << 13,
        /// It may cut the file that it names; an open, only with `O_TRUNC`.
        TRUNCATES = 1 << 14,
        /// It takes a name from a file.
        UNLINKS = 1 << 15,
        /// Any of those three.
        CHANGES_SPACE = 7 << 13,
    }
}

/// Where a call has what. A position is the number of an argument; for io_uring, it is an offset
/// in bytes into the request.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Row {
    pub index: CallIndex,
    pub traits: Traits,
    pub shape: Shape,
    pub fd: u8,
    pub name: u8,
    pub fd2: u8,
    pub name2: u8,
    pub extra: u8,
    pub padding: [u8; 6],
}
