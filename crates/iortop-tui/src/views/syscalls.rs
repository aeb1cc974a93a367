//! Syscalls: a row for each syscall, operation or errno. Routine errnos are faint, real ones red.
//!
//! ```text
//!  SYSCALL        TIME▼ CALLS/s    P99  ERR/s  MISS/s  ERRNOS
//!  openat     █▏   22%    41.0k   38µs      2    3.1k  EACCES 10  ENOENT 15.5k
//! ```

use crate::columns::Column as C;
use crate::table::Columns;

pub const COLUMNS: Columns = &[
    (C::Time, 0),
    (C::Spent, 7),
    (C::Calls, 2),
    (C::Read, 5),
    (C::Write, 5),
    (C::Size, 9),
    (C::P50, 8),
    (C::P99, 3),
    (C::Max, 10),
    (C::Errors, 3),
    (C::Misses, 4),
    (C::Trend, 6),
    (C::Who, 11),
    (C::Errnos, 1),
];
