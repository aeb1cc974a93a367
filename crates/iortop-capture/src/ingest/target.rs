//! What a call's bytes mean on a row: read or written, and how many of them reached the disk.

use iortop_abi::{Marks, Total};
use iortop_profile::model::{Builder, Cause, Figures, RowKey, Sample};
use iortop_profile::{Bytes, FileKind, Growth, Nanos, Op, OpenFlags, RowId, build};

use super::mounts::Disk;
use super::paths::ResolvedPath;
use super::settings::Abilities;
use crate::table::Channel;

/// A row, and how a call's bytes count on it.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub row: RowId,
    pub reads: bool,
    pub writes: bool,
    pub is_direct: bool,
    /// Whether the disk bytes that the probe measured belong here, and to which side.
    pub takes_disk_read: bool,
    pub takes_disk_write: bool,
    /// Whether the growth that it measured belongs here.
    pub takes_growth: bool,
    /// Whether it is true that a file did not grow, if it measured none.
    pub knows_growth: bool,
    /// The kernel's count of a task's disk reads misses those of asynchronous calls.
    pub is_asynchronous: bool,
    /// Whether the probe sees threads leave the CPU.
    pub knows_blocked: bool,
    pub disk_reads: Disk,
    pub disk_writes: Disk,
}

impl Target {
    /// The row of `file`, on which no bytes count yet.
    pub fn new(
        builder: &mut Builder,
        file: &ResolvedPath,
        row: RowKey,
        channel: Channel,
        abilities: Abilities,
    ) -> Self {
        let (reads, writes) = match (&file.filesystem, file.kind) {
            (_, FileKind::BlockDevice) => (Disk::Measured, Disk::Measured),
            (_, FileKind::NotStorage) => (Disk::Unknown, Disk::Unknown),
            (Some(filesystem), _) => (filesystem.reads, filesystem.writes),
            (None, _) => (Disk::Measured, Disk::Unknown),
        };
        let if_able = |able: bool, disk| if able { disk } else { Disk::Unknown };
        let is_asynchronous = channel != Channel::Syscall;
        let is_direct = row.flags.is_some_and(|flags| flags.contains(OpenFlags::DIRECT));
        // With no result to go by, a direct write counts by its bios, and those were held back.
        let misses_writes = !abilities.calls
            && is_direct
            && (row.op, row.cause) == (Op::Write, Some(Cause::Throttle));
        let row = build!(RowKey {
            path: builder.path(&file.text),
            mount: file.filesystem.as_ref().map(|filesystem| builder.mount(&filesystem.mount)),
            kind: file.kind,
            deleted: file.deleted,
            ..row
        });
        Self {
            row: builder.row(row),
            reads: false,
            writes: false,
            is_direct,
            takes_disk_read: false,
            takes_disk_write: false,
            takes_growth: false,
            knows_growth: abilities
                .growth
                .zip(file.filesystem.as_ref())
                .is_some_and(|(gauges, filesystem)| gauges.measures(&filesystem.mount.fstype)),
            is_asynchronous,
            knows_blocked: abilities.causes,
            disk_reads: if_able(
                if is_asynchronous { abilities.bios } else { abilities.disk_reads },
                reads,
            ),
            disk_writes: if_able(abilities.disk_writes && !misses_writes, writes),
        }
    }

    /// The figures of one call. Of several with the same marks, all but the latency are their sums.
    #[inline]
    pub fn sample(&self, marks: Marks, sums: &Total) -> Sample {
        let Total { count: _, time, blocked, max, gap, moved, disk, file_size, growth } = *sums;
        let only = |is_so: bool, bytes| if is_so { bytes } else { 0 };
        let known = |kind, bytes| match kind {
            Disk::Measured => Some(Bytes(bytes)),
            Disk::Absent => Some(Bytes(0)),
            Disk::Unknown => None,
        };
        let (read, write) = (only(self.reads, moved), only(self.writes, moved));
        // The probe does not measure these bytes, but direct I/O always goes to the disk. A direct write
        // that dirtied pages has fallen back to the page cache, and is counted at writeback.
        let direct_read = only(self.is_direct && self.is_asynchronous, read);
        let direct_write = only(self.is_direct && !marks.has(Marks::DIRTIED), write);
        let growth = Growth(only(self.takes_growth, growth).cast_signed());
        let is_timed = !marks.has(Marks::UNTIMED);
        build!(Sample {
            latency: is_timed.then_some(Nanos(max.max(time))),
            apart: Nanos(max.saturating_sub(time)),
            blocked: (is_timed && self.knows_blocked).then_some(Nanos(blocked)),
            gap: marks.has(Marks::HAS_GAP).then_some(Nanos(gap)),
            read: Bytes(read),
            write: Bytes(write),
            disk_read: known(self.disk_reads, only(self.takes_disk_read, disk) + direct_read),
            disk_write: known(self.disk_writes, only(self.takes_disk_write, disk) + direct_write,),
            growth: (self.knows_growth || growth.0 != 0).then_some(growth),
            sequential: marks.has(Marks::SEQUENTIAL),
            file_size: Bytes(file_size),
        })
    }

    /// Those of time that calls spent on a cause which was not their main one.
    pub fn part(&self, marks: Marks, sums: &Total) -> Figures {
        let (time, blocked) = (Some(Nanos(sums.time)), self.sample(marks, sums).blocked);
        build!(Figures { time, blocked, ..self.bytes(marks, sums) })
    }

    /// Only the bytes, for a row on which the call itself does not count.
    pub fn bytes(&self, marks: Marks, sums: &Total) -> Figures {
        let Sample { read, write, disk_read, disk_write, growth, .. } = self.sample(marks, sums);
        build!(Figures { read: Some(read), write: Some(write), disk_read, disk_write, growth })
    }
}

/// The row on which a call counts, and that of the source of a copy or the target of a rename.
#[derive(Clone, Copy, Default)]
pub(super) struct Targets {
    pub own: Option<Target>,
    pub other: Option<Target>,
}
