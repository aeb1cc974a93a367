//! Because of whom a process waits: the device and its other users, a limit, or a lock's holder.

use std::hash::Hash;

use super::activity::{ProcessActivity, RowKind};
use super::suspicion::is_share;
use crate::model::{Blocker, Cause, DeviceUser, Limits, Segment};
use crate::query::DeviceRow;
use crate::store::Map;
use crate::{Bytes, Name, Nanos};

/// The causes that a busy device makes longer.
pub(super) const OF_A_DEVICE: &[Cause] = &[Cause::Disk, Cause::Journal, Cause::Async];

/// Another program that keeps a device busy.
pub(super) struct Neighbour {
    comm: Name,
    device: Name,
    /// Its bytes in a second.
    rate: Bytes,
}

impl<'s> ProcessActivity<'s> {
    /// What `of` gives for most of the time of the rows that `is` picks.
    fn heaviest<K: Copy + Ord + Hash>(
        &self,
        is: impl Fn(RowKind) -> bool,
        of: impl Fn(&'s Segment, RowKind<'s>) -> Option<K>,
    ) -> Option<K> {
        let mut times = Map::<K, Nanos>::default();
        for (segment, row) in self.files().flat_map(|file| file.rows()) {
            let kind = RowKind::of(segment, row);
            if let Some(key) = is(kind).then(|| of(segment, kind)).flatten() {
                *times.entry(key).or_default() +=
                    segment.figures.sums(row.figures).time_of_thread(kind.meaning);
            }
        }
        times.into_iter().max_by_key(|&(key, time)| (time, key)).map(|(key, _)| key)
    }

    fn device(&self, causes: &[Cause]) -> Option<&'s Name> {
        let is = |it: RowKind| causes.iter().any(|cause| it.is_for(*cause));
        self.heaviest(is, |segment, it| {
            segment.mount(it.key)?.device.as_ref().filter(|name| !name.is_empty())
        })
    }

    pub fn blocker(&self, cause: Cause) -> Option<&'s Blocker> {
        self.heaviest(|it| it.is_for(cause), |segment, it| segment.blocker(it.key))
    }

    /// The nearest limits of its cgroup for which `bites` holds.
    fn limit(&self, bites: impl Fn(&Limits) -> bool) -> Option<&'s Limits> {
        let limits = self.resources()?.limits_of(self.id.map(|id| id.key), self.cgroup);
        limits.into_iter().find(|limits| bites(limits))
    }

    /// The CPU quota that has stopped its cgroup for longer than `least`, in words.
    pub fn spent_quota(&self, least: Nanos) -> Option<String> {
        let limits = self.limit(|it| it.cpu.is_some() && it.throttled > least)?;
        Some(format!("the CPU quota of {} ({} CPUs)", limits.cgroup, limits.cpus()?))
    }

    /// The limit of memory that makes it fetch again what it had in the page cache.
    pub fn thrashing_limit(&self) -> Option<&'s Limits> {
        let fetched = Some(self.overall.disk_read.0).filter(|&bytes| bytes >= 1 << 20)?;
        self.limit(|it| it.memory.is_some() && is_share(it.refaulted.0, fetched, 33))
    }

    /// The program that puts most of the load on the device that it waits for, or on one below that.
    pub fn neighbour(&self) -> Option<Neighbour> {
        const BUSY: f64 = 0.6;
        let resources = self.resources()?;
        resources.stack_of(self.device(OF_A_DEVICE)?).into_iter().find_map(|device| {
            let row = DeviceRow {
                counters: Some(device.clone()),
                elapsed: resources.elapsed,
                ..DeviceRow::default()
            };
            row.utilisation().filter(|busy| *busy >= BUSY)?;
            let users = resources.users_of(&device.name).into_iter().filter(|it| !it.is_kernel);
            let users =
                DeviceUser::sum_up(users.map(|it| DeviceUser { pid: None, ..it }).collect());
            let all = users.iter().map(DeviceUser::load).fold(0, u64::saturating_add);
            let top = users.into_iter().next().filter(|top| top.comm != self.comm)?;
            is_share(top.load(), all, 66).then(|| Neighbour {
                rate: Bytes(((top.read + top.write).0 as f64 / resources.elapsed.seconds()) as u64),
                comm: top.comm,
                device: device.name.clone(),
            })
        })
    }

    /// The program whose dirty pages were written most, on any device: the kernel's limit is for all.
    fn dirtier(&self) -> Option<Name> {
        let users = self.resources()?.users.iter().cloned();
        let by_name = users.map(|it| DeviceUser { pid: None, device: Name::default(), ..it });
        let top = DeviceUser::sum_up(by_name.collect()).into_iter().max_by_key(|it| it.dirtied)?;
        (top.dirtied.0 > 0).then_some(top.comm)
    }

    /// What it waits for with this cause, and because of whom. It follows "waits for" in a sentence,
    /// and leaves out what is not known.
    pub fn explain(&self, cause: Cause) -> String {
        let device = self.device(&[cause]);
        let named = |with: &str, without: &str| {
            device.map_or(without.into(), |name| format!("{with} {name}"))
        };
        let busy = || {
            let Neighbour { comm, device: busy, rate } = self.neighbour()?;
            let place = if Some(&busy) == device { String::new() } else { format!(" on {busy}") };
            Some(format!("{place}, which {comm} keeps busy ({rate}/s)"))
        };
        let memory = |it: &Limits| {
            format!("the memory limit of {} ({})", it.cgroup, it.memory.unwrap_or_default())
        };
        let thrashing = || {
            self.thrashing_limit().map(|it| format!(", as its data does not fit in {}", memory(it)))
        };
        let blocker = || self.blocker(cause).map(|it| format!(" {}", it.phrase()));
        let (what, because) = match cause {
            Cause::Cpu => ("its own work in the kernel".into(), None),
            Cause::Runqueue => {
                ("a CPU".into(), self.spent_quota(Nanos(0)).map(|it| format!(", under {it}")))
            }
            Cause::Disk => (named("the disk", "the disk"), thrashing().or_else(busy)),
            Cause::Async => (named("its requests to", "its requests"), busy()),
            Cause::Journal => (named("the journal of", "the journal"), busy()),
            Cause::Throttle => match self.limit(|it| !it.io.is_empty()) {
                Some(it) => (format!("the I/O limit of {} ({})", it.cgroup, it.io), None),
                None => ("its cgroup's I/O limit".into(), None),
            },
            Cause::Dirty => {
                let dirtier =
                    self.dirtier().map(|comm| format!(", most of them dirtied by {comm}"));
                ("dirty pages to be written".into(), dirtier)
            }
            Cause::Lock => ("a lock".into(), blocker()),
            Cause::Memory => (
                "memory".into(),
                self.limit(|it| it.memory.is_some()).map(|it| format!(", under {}", memory(it))),
            ),
            Cause::Remote => (named("the remote server of", "a remote server"), None),
            Cause::Other => ("the kernel".into(), blocker()),
        };
        what + &because.unwrap_or_default()
    }
}
