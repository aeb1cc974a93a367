//! Syscalls: a row for each syscall, operation, errno, cause or holder.
//! Routine errnos are faint, real ones red.
//!
//! ```text
//!  SYSCALL        TIME▼ CALLS/s    P99  ERR/s  MISS/s  ERRNOS
//!  openat     █▏   22%    41.0k   38µs      2    3.1k  EACCES 10  ENOENT 15.5k
//! ```

use iortop_profile::model::Field;

use crate::action::ViewId;
use crate::column::Column;
use crate::widgets::{Columns, TableKind, TableView};

pub const ID: ViewId = ViewId("Syscalls");

const COLUMNS: Columns = &[
    (Column::TIME, 0),
    (Column::Spent, 7),
    (Column::Why, 1),
    (Column::CALLS, 2),
    (Column::READ, 5),
    (Column::WRITE, 5),
    (Column::SIZE, 9),
    (Column::P50, 8),
    (Column::P99, 3),
    (Column::MAX, 10),
    (Column::ERRORS, 3),
    (Column::MISSES, 4),
    (Column::Trend, 6),
    (Column::TopProcess, 11),
    (Column::Errnos, 1),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Syscalls;

impl TableKind for Syscalls {
    const ID: ViewId = ID;
    const GROUPINGS: &[Field] =
        &[Field::Syscall, Field::Op, Field::Errno, Field::Cause, Field::Holder];

    fn label(table: &TableView<Self>) -> (String, usize) {
        (table.group.heading(), 16)
    }

    fn columns(_: &TableView<Self>) -> Vec<(Column, u8)> {
        COLUMNS.to_vec()
    }
}
