//! What the sums of disk bytes leave out.

use std::ops::BitOrAssign;

use crate::basics::meaning::Role;
use crate::model::row::Shape;
use crate::model::{Figures, Metric, Mount, Source};
use crate::{Bytes, FileKind, Op, OpenFlags};

/// What must be said with a group's disk bytes, a bit for each. Packed totals keep three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Partial(pub u8);

impl Partial {
    /// Some row may have fetched, or sent, disk bytes that are unknown.
    const READ_UNKNOWN: u8 = 1;
    const WRITE_UNKNOWN: u8 = 2;
    /// Some of what was fetched was compressed, so it cannot be set against the bytes read.
    const COMPRESSED: u8 = 4;

    #[inline]
    pub fn of_row(
        source: &Source,
        mounts: &[Mount],
        shape: &Shape,
        role: Role,
        sums: &Figures,
    ) -> Self {
        let is_plain = sums.disk_read == Some(Bytes(0)) && sums.disk_write.is_some();
        if is_plain || shape.kind == FileKind::NotStorage {
            return Self(0);
        }
        let has = |bytes: Option<Bytes>| bytes.is_some_and(|bytes| bytes.0 > 0);
        let maps = shape.op == Op::Map && shape.errno.is_none();
        // The disk bytes of asynchronous reads come on a row with no calls.
        let is_disk_only = shape.op == Op::Read && sums.count == 0 && sums.time.is_none();
        // Neither a fault nor a sleep has any bytes.
        let sleeps_in = |op| shape.op == op && source.is_waits_only();
        let reads =
            has(sums.read) || maps || role == Role::Fault || is_disk_only || sleeps_in(Op::Read);
        let writes = has(sums.write)
            || sleeps_in(Op::Write)
            || maps && shape.flags.is_some_and(|it| it.contains(OpenFlags::RDWR));
        let is_compressed = has(sums.disk_read)
            && shape
                .mount
                .is_some_and(|mount| source.has_read_compressed(&mounts[mount.0 as usize].fstype));
        let bit = |is_so: bool, bit: u8| if is_so { bit } else { 0 };
        Self(
            bit(reads && sums.disk_read.is_none(), Self::READ_UNKNOWN)
                | bit(writes && sums.disk_write.is_none(), Self::WRITE_UNKNOWN)
                | bit(is_compressed, Self::COMPRESSED),
        )
    }

    pub fn has_unknown(self, metric: Metric) -> bool {
        match metric {
            Metric::DiskRead => self.0 & Self::READ_UNKNOWN != 0,
            Metric::DiskWrite => self.0 & Self::WRITE_UNKNOWN != 0,
            _ => false,
        }
    }

    pub fn has_compressed(self) -> bool {
        self.0 & Self::COMPRESSED != 0
    }

    /// For a row that is merged from several. A row cannot say that its figure is partial, so one
    /// with an unknown part becomes unknown.
    pub fn forget_partial(self, sums: &mut Figures) {
        sums.disk_read.take_if(|_| self.has_unknown(Metric::DiskRead));
        sums.disk_write.take_if(|_| self.has_unknown(Metric::DiskWrite));
    }
}

impl BitOrAssign for Partial {
    #[inline]
    fn bitor_assign(&mut self, more: Self) {
        self.0 |= more.0;
    }
}
