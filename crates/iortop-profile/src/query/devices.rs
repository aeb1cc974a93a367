//! A row for each device: how busy it was, who used it, and what the calls in scope spent on it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Group, ProcessRow, Query};
use crate::model::{
    Device, DeviceUser, Field, Limits, Metric, Profile, Resources, Segment, Totals,
};
use crate::words::{Percent, figure, known};
use crate::{Bytes, Cancel, Cancelled, Name, Nanos, Span, Unit, Value};

/// One block device, or the source of a network mount, within a query's span.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DeviceRow {
    /// The machine that it is in.
    pub host: Option<Name>,
    /// Its value of the field `device`.
    pub name: Name,
    /// The kernel's counters; `None` if it is no block device, or was idle.
    pub counters: Option<Device>,
    /// The time that they cover.
    pub elapsed: Nanos,
    /// Who used it or a device on it, in the scope or not; the heaviest first.
    pub users: Vec<DeviceUser>,
    /// The figures of the calls on its files that the query keeps.
    pub totals: Totals,
}

impl DeviceRow {
    /// One of the counters for each second.
    pub fn rate(&self, counter: impl Fn(&Device) -> u64) -> Option<f64> {
        let counters = self.counters.as_ref().filter(|_| self.elapsed.0 > 0)?;
        Some(counter(counters) as f64 / self.elapsed.seconds())
    }

    /// The share of the time during which it had a request, from 0 to 1: `%util` in `iostat`.
    pub fn utilisation(&self) -> Option<f64> {
        Some((self.rate(|it| it.busy.0)? / 1e9).min(1.0))
    }

    /// How many requests it had on average: `aqu-sz` in `iostat`.
    pub fn queue(&self) -> Option<f64> {
        Some(self.rate(|it| it.queued.0)? / 1e9)
    }

    /// How long a read or write took on average: `await` in `iostat`.
    pub fn wait(&self) -> Option<Nanos> {
        let Device { time, reads, writes, .. } = self.counters.as_ref()?;
        time.0.checked_div(reads.saturating_add(*writes)).map(Nanos)
    }

    /// What stands above each of [`Self::cells`].
    pub const HEADINGS: [&str; 7] =
        ["UTIL", "QUEUE", "AWAIT", "IOPS", "READ/s", "WRITE/s", "NO-FILE"];

    /// The device's own figures as a table shows them.
    pub fn cells(&self) -> [String; 7] {
        let rate =
            |unit, of: fn(&Device) -> u64| known(self.rate(of).map(|rate| figure(unit, rate)));
        [
            known(self.utilisation().map(Percent)),
            known(self.queue().map(|queue| format!("{queue:.1}"))),
            known(self.wait()),
            rate(Unit::Calls, |it| it.reads.saturating_add(it.writes)),
            rate(Unit::Bytes, |it| it.read.0),
            rate(Unit::Bytes, |it| it.write.0),
            known(self.no_file().map(Percent)),
        ]
    }

    /// The same for one of its users, which has only rates.
    pub fn cells_of(&self, user: &DeviceUser) -> [String; 7] {
        let mut cells = <[String; 7]>::default();
        cells[3] = Unit::Calls.format_rate(user.requests, self.elapsed);
        cells[4] = Unit::Bytes.format_rate(user.read.0, self.elapsed);
        cells[5] = Unit::Bytes.format_rate(user.write.0, self.elapsed);
        cells
    }

    /// The share of its users' bytes that were no file's data, from 0 to 1.
    pub fn no_file(&self) -> Option<f64> {
        let sum =
            |of: fn(&DeviceUser) -> Bytes| self.users.iter().map(|it| of(it).0 as f64).sum::<f64>();
        let all = sum(|it| it.read + it.write);
        (all > 0.0).then(|| (sum(|it| it.no_file) / all).min(1.0))
    }
}

/// The resources of each host during these segments.
pub(crate) fn resources_by_host<'a>(
    segments: impl Iterator<Item = &'a Segment>,
) -> BTreeMap<Option<&'a Name>, Resources> {
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    for segment in segments {
        hosts.entry(segment.source().host.as_ref()).or_default().push(segment.resources());
    }
    hosts.into_iter().map(|(host, parts)| (host, Resources::sum(parts.into_iter()))).collect()
}

impl Profile {
    /// The devices that were in use, those with the most time in calls first. Under a filter, only
    /// those that its calls were on, and those below them. The query's own fields play no part.
    pub fn devices(&self, query: &Query, cancel: &Cancel) -> Result<Vec<DeviceRow>, Cancelled> {
        let table =
            self.table(&Query { by: vec![Field::Host, Field::Device], ..query.clone() }, cancel)?;
        let text =
            |value: &Value| if let Value::Text(text) = value { Some(text.clone()) } else { None };
        let mut called = BTreeMap::new();
        for Group { key, totals, .. } in table.groups() {
            called.extend(
                text(&key[1]).filter(|it| !it.is_empty()).map(|it| ((text(&key[0]), it), totals)),
            );
        }
        let mut rows = Vec::new();
        for (host, resources) in resources_by_host(self.within(query.span).map(|it| &**it)) {
            let own = called.keys().filter(|(other, _)| other.as_ref() == host);
            let in_use: Vec<_> = own.flat_map(|(_, name)| resources.stack_of(name)).collect();
            for device in &resources.devices {
                cancel.check()?;
                let (host, name) = (host.cloned(), device.name.clone());
                if query.filter.is_empty() || in_use.contains(&device) {
                    rows.push(DeviceRow {
                        totals: called.remove(&(host.clone(), name.clone())).unwrap_or_default(),
                        counters: Some(device.clone()),
                        elapsed: resources.elapsed,
                        users: resources.users_of(&name),
                        host,
                        name,
                    });
                }
            }
        }
        let idle = called.into_iter();
        rows.extend(idle.map(|((host, name), totals)| DeviceRow {
            host,
            name,
            totals,
            ..DeviceRow::default()
        }));
        let busy = |row: &DeviceRow| row.counters.as_ref().map(|it| it.busy);
        rows.sort_by_key(|row| Reverse((row.totals.get(Metric::Time), busy(row))));
        Ok(rows)
    }

    /// The limits that held for `process` within `span`, the nearest first.
    pub fn limits(&self, process: &ProcessRow, span: Option<Span>) -> Vec<Limits> {
        let own = self.within(span).filter(|segment| segment.source().host == process.host);
        let resources = Resources::sum(own.map(|segment| segment.resources()));
        resources.limits_of(process.key, process.cgroup.as_ref()).into_iter().cloned().collect()
    }
}
