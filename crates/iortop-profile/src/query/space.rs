//! How full the mounts are, and which deleted files still take space on them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Filter, Query};
use crate::model::{Call, Field, HeldFile, Mount, MountSpace, Profile, Source, Space};
use crate::words::{Percent, known};
use crate::{Actor, Cancel, Cancelled, Growth, Name, Nanos, ProcessKey, Span, Value};

/// One filesystem of one machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MountRow {
    /// The machine.
    pub host: Option<Name>,
    /// What the filesystem itself says.
    pub space: MountSpace,
    /// The growth by the query's calls; `None` where that is unknown.
    pub growth: Option<Growth>,
}

/// The answer of [`Profile::space`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpaceUse {
    /// Those that grow fastest first.
    pub mounts: Vec<MountRow>,
    /// Each with its host, those that are still open first and then the largest; `None` if no source has looked for them.
    pub held: Option<Vec<(Option<Name>, HeldFile)>>,
}

impl MountRow {
    /// The headings of [`Self::cells`].
    pub const HEADINGS: [&str; 6] = ["GROWTH", "IN-ALL", "FREE", "FREE%", "SIZE", "FULL-IN"];
    /// A rate says nothing of a time that is further away.
    const HORIZON: Nanos = Nanos(100 * 86_400 * Nanos::SECOND.0);

    /// Its figures as a table shows them.
    pub fn cells(&self) -> [String; 6] {
        let MountSpace { size, free, growth, time, .. } = self.space;
        [
            known(self.growth),
            known((time.0 > 0).then_some(growth)),
            free.to_string(),
            Percent(free.0 as f64 / size.0.max(1) as f64).to_string(),
            size.to_string(),
            known(self.space.time_left().filter(|left| *left < Self::HORIZON)),
        ]
    }
}

impl Filter {
    /// Whether it would keep a call that one of the file's holders made on it.
    pub(crate) fn keeps_held(&self, file: &HeldFile, source: &Source) -> bool {
        file.holders.iter().any(|(pid, comm)| {
            let process = Some(ProcessKey { pid: *pid, born: Nanos(0) });
            let actor = Arc::new(Actor { process, comm: Some(comm.clone()), ..Actor::default() });
            let mount = Some(Mount { point: file.mount.clone(), ..Mount::default() });
            let path = file.path.clone();
            self.keeps(&Call { actor, path, mount, deleted: true, ..Call::default() }, source)
        })
    }
}

impl Profile {
    /// The space of each host within `span`, with the host's latest source.
    pub(crate) fn space_by_host(&self, span: Option<Span>) -> Vec<(&Source, Space)> {
        let mut hosts = BTreeMap::new();
        for segment in self.within(span) {
            let source = &**segment.source();
            let (latest, sum) = hosts.entry(&source.host).or_insert((source, Space::default()));
            *latest = source;
            sum.extend(&segment.resources().space);
        }
        hosts.into_values().collect()
    }

    /// The mounts that the query's calls were on, and the held files that its filter keeps. With no filter,
    /// a mount whose space changed is there too, unless the capture had only some processes or files in its
    /// scope. The query's own fields play no part.
    pub fn space(&self, query: &Query, cancel: &Cancel) -> Result<SpaceUse, Cancelled> {
        let by = vec![Field::Host, Field::Device, Field::Mount];
        let groups = Vec::from_iter(self.table(&Query { by, ..query.clone() }, cancel)?.groups());
        let text =
            |value: &Value| if let Value::Text(text) = value { Some(text.clone()) } else { None };
        let mut all = SpaceUse::default();
        for (source, Space { mounts, held, held_age }) in self.space_by_host(query.span) {
            let own = Vec::from_iter(groups.iter().filter(|it| text(&it.key[0]) == source.host));
            for space in mounts {
                let is_on_it = |key: &[Value]| {
                    space.is_at(text(&key[1]).as_ref(), &text(&key[2]).unwrap_or_default())
                };
                let mut called = own.iter().filter(|it| is_on_it(&it.key)).peekable();
                let is_news =
                    query.filter.is_empty() && source.sees_mounts() && space.growth.0 != 0;
                if called.peek().is_some() || is_news {
                    let growth =
                        called.filter_map(|it| it.totals.figures.growth).reduce(|a, b| a + b);
                    all.mounts.push(MountRow { host: source.host.clone(), space, growth });
                }
            }
            if held_age.is_some() {
                let kept = held.into_iter().filter(|file| query.filter.keeps_held(file, source));
                all.held.get_or_insert_default().extend(kept.map(|it| (source.host.clone(), it)));
            }
        }
        all.mounts.sort_by_key(|row| Reverse((row.space.growth, row.growth)));
        all.held
            .iter_mut()
            .for_each(|held| held.sort_by_key(|(_, file)| (file.is_closed, Reverse(file.space))));
        Ok(all)
    }
}
