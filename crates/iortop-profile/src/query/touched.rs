//! Which files were read, written, created and deleted.

use super::{Query, Table};
use crate::basics::meaning::Role;
use crate::model::{Field, Figures, Profile, RowKey};
use crate::{Bytes, Cancel, Cancelled, Direction, Op, OpenFlags};

/// Four tables by path, each in the order of the paths. Failed calls touch nothing.
#[derive(Debug)]
#[non_exhaustive]
pub struct Touched {
    /// Read, copied from, mapped or executed.
    pub read: Table,
    /// Written, copied to or truncated.
    pub written: Table,
    /// The target of a rename too.
    pub created: Table,
    /// The source of a rename too.
    pub deleted: Table,
}

impl Profile {
    /// The query's own fields play no part.
    pub fn touched(&self, query: &Query, cancel: &Cancel) -> Result<Touched, Cancelled> {
        let query = Query { by: vec![Field::Path], ..query.clone() };
        let table = |is: fn(&RowKey, Role, &Figures) -> bool| {
            let mut table = self.table_where(&query, cancel, |segment, row| {
                let shape = segment.shape(row);
                let has_file = row.path != 0 && shape.errno.is_none();
                has_file
                    && is(shape, segment.meaning(shape).role(), &segment.figures.sums(row.figures))
            })?;
            table.sort_by_key(0, Direction::Rising);
            Ok(table)
        };
        Ok(Touched {
            read: table(|key, role, sums| {
                matches!(key.op, Op::Read | Op::Map)
                    || role == Role::Executes
                    || sums.read > Some(Bytes(0))
            })?,
            written: table(|key, role, sums| {
                let empties = key.flags.is_some_and(|flags| flags.contains(OpenFlags::TRUNC));
                let is_resized = role == Role::Resizes;
                let is_emptied = key.op == Op::Open && empties;
                key.op == Op::Write || is_resized || is_emptied || sums.write > Some(Bytes(0))
            })?,
            created: table(|key, _, _| key.op == Op::Create)?,
            deleted: table(|key, _, _| matches!(key.op, Op::Delete | Op::Rename))?,
        })
    }
}
