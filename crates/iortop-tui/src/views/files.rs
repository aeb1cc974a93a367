//! Files: a row for each path, directory, name, extension or mount.
//!
//! ```text
//!  PATH                                TIME▼ CALLS/s  READ/s  WRITE/s  CACHED    P99  TOP PROCESS
//!  /var/lib/pg/wal/0000000100A7    ███▌ 61%     1.9k       0      15M       -  4.2ms  postgres 912
//! ```

use crate::columns::Column as C;
use crate::table::{Columns, ON_DEMAND};

pub const COLUMNS: Columns = &[
    (C::Time, 0),
    (C::Spent, 8),
    (C::Calls, 2),
    (C::Read, 3),
    (C::Write, 3),
    (C::Cached, 5),
    (C::DiskRead, 11),
    (C::DiskWrite, 11),
    (C::Syncs, 10),
    (C::Size, 12),
    (C::Sequential, 13),
    (C::P50, ON_DEMAND),
    (C::P99, 4),
    (C::Max, 14),
    (C::Errors, 6),
    (C::Misses, 9),
    (C::Trend, 7),
    (C::Who, 1),
];
