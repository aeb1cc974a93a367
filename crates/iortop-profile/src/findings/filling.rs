//! `filling`: a mount will be full within a day at this rate.
//!
//! It is the one finding that judges a mount and not a process. The rate and the time left come from the
//! mount's free space, which nothing escapes. The rows say what grows, and tell a filler from a burst.

use std::cmp::Reverse;

use super::rule::amount;
use super::{Finding, FindingId};
use crate::model::{Field, Figures, HeldFile, Metric, MountSpace, Profile, Segment, Source, Space};
use crate::query::{Filter, Group, Query};
use crate::store::Map;
use crate::words::counted;
use crate::{Bytes, Cancel, Cancelled, Growth, Name, Nanos, Pid, Span, Value};

const DAY: Nanos = Nanos(86_400 * Nanos::SECOND.0);
/// The least time and growth to judge by.
const SHORTEST: Nanos = Nanos(4 * Nanos::SECOND.0);
const LEAST: Bytes = Bytes(8 << 20);
/// What has gone on for this long is no burst.
const SUSTAINED: Nanos = Nanos(60 * Nanos::SECOND.0);
/// So much in a shorter time is none either, if it is steady.
const VAST: Bytes = Bytes(1 << 30);

const ADVICE: &str =
    "Stop or rotate what grows, or free space on that mount. Sort by growth to see all that does.";
const ADVICE_IF_HELD: &str = "Have the process reopen its file (often with SIGHUP) or restart it: \
    the file is deleted, so only that gives its space back.";
const ADVICE_IF_UNSEEN: &str =
    "Run `iortop --metric growth`, with no scope and without --waits-only, to see what grows.";

/// The segments of one host that are judged, and one of its mounts.
struct Window<'a> {
    profile: &'a Profile,
    source: &'a Source,
    segments: &'a [&'a Segment],
    mount: MountSpace,
}

/// What one program added to one file.
struct Grower {
    path: Name,
    comm: Name,
    pids: Vec<Pid>,
    growth: Growth,
    is_held: bool,
}

/// Those of every host, the soonest full first.
pub(super) fn findings(
    profile: &Profile,
    query: &Query,
    cancel: &Cancel,
) -> Result<Vec<Finding>, Cancelled> {
    let mut found = Vec::new();
    for (source, space) in profile.space_by_host(query.span) {
        let own = profile.within(query.span).filter(|it| it.source().host == source.host);
        let all = Vec::from_iter(own.map(|segment| &**segment));
        for point in space.mounts.iter().map(|mount| &mount.point) {
            // The filling may have begun late, so ever shorter ends of the window are tried.
            let ends = std::iter::successors(Some(&all[..]), |rest| {
                Some(&rest[rest.len().div_ceil(2)..]).filter(|it| 6 * length(it).0 >= SUSTAINED.0)
            });
            for segments in ends {
                cancel.check()?;
                let window = Window { profile, source, segments, mount: sum(segments, point) };
                if let Some(finding) = window.judge(&query.filter, cancel)? {
                    found.push((window.mount.time_left(), finding));
                    break;
                }
            }
        }
    }
    found.sort_by_key(|(left, _)| *left);
    Ok(found.into_iter().map(|(_, finding)| finding).collect())
}

fn length(segments: &[&Segment]) -> Nanos {
    segments.iter().fold(Nanos(0), |sum, segment| sum + segment.span().length())
}

/// The mount at `point` during these segments.
fn sum(segments: &[&Segment], point: &Name) -> MountSpace {
    let all = segments.iter().flat_map(|segment| &segment.resources().space.mounts);
    all.filter(|mount| mount.point == *point).fold(MountSpace::default(), MountSpace::followed_by)
}

/// Whether each third of the time has at least a tenth of the growth.
fn is_steady(thirds: [Growth; 3]) -> bool {
    let whole = thirds[0] + thirds[1] + thirds[2];
    thirds.iter().all(|third| third.0 > 0 && third.0 >= whole.0 / 10)
}

fn total<'a>(growers: impl IntoIterator<Item = &'a Grower>) -> Growth {
    growers.into_iter().fold(Growth(0), |sum, grower| sum + grower.growth)
}

impl Window<'_> {
    fn judge(&self, filter: &Filter, cancel: &Cancel) -> Result<Option<Finding>, Cancelled> {
        let (MountSpace { growth, free, time, .. }, gain) = (&self.mount, self.mount.growth.gain());
        let (is_long, length) = (*time >= SUSTAINED, length(self.segments));
        // A minute of evidence is good for a day, and less of it for less.
        let horizon = Nanos(time.min(&SUSTAINED).0 * (DAY.0 / SUSTAINED.0));
        let is_soon = self.mount.time_left().is_some_and(|left| left <= horizon);
        if !is_soon || length < SHORTEST || gain < LEAST && !is_long {
            return Ok(None);
        }
        let thirds = self.thirds();
        let everything = Filter::default();
        let mut parts = Vec::new();
        for third in thirds {
            parts.push(self.growers(third, &everything, cancel)?);
        }
        let own = [0, 1, 2].map(|third| total(&parts[third]));
        let seen = (own[0] + own[1] + own[2]).gain();
        // What grows in the scope may be deleted outside it, or be nothing beside what grows there.
        let is_explained = is_steady(own) && seen.0 / 4 <= gain.0 && seen.0 >= gain.0 / 10;
        let is_filling = if is_explained {
            is_long || seen >= LEAST && !self.is_burst(&parts, seen, cancel)?
        } else {
            let is_large = is_long || gain >= VAST || gain.0 >= free.0 / 10;
            let falls = thirds.map(|third| sum(third, &self.mount.point).growth);
            let is_unseen = seen.0 < gain.0 / 2 && self.source.sees_mounts();
            is_unseen && is_large && growth.0 > 0 && is_steady(falls)
        };
        if !is_filling {
            return Ok(None);
        }
        let mut growers = self.growers(self.segments, filter, cancel)?;
        growers.retain(|grower| is_explained && grower.growth.0 > 0);
        growers.sort_by_key(|grower| Reverse(grower.growth));
        Ok(match growers.is_empty() {
            false => Some(self.naming(&growers)),
            true if filter.is_empty() => Some(self.unexplained(cancel)?),
            true => None,
        })
    }

    /// Each segment is in the third that has its middle.
    fn thirds(&self) -> [&[&Segment]; 3] {
        let (whole, mut so_far, mut ends) = (u128::from(length(self.segments).0), 0, [0; 2]);
        for own in self.segments.iter().map(|it| u128::from(it.span().length().0)) {
            let middle = 3 * (so_far + own / 2);
            ends =
                [ends[0] + usize::from(middle < whole), ends[1] + usize::from(middle < 2 * whole)];
            so_far += own;
        }
        [&self.segments[..ends[0]], &self.segments[ends[0]..ends[1]], &self.segments[ends[1]..]]
    }

    /// Whether it looks like work that ends by itself. A build or an unpacking goes from file to file, and
    /// a copy reads what it writes.
    fn is_burst(
        &self,
        thirds: &[Vec<Grower>],
        seen: Bytes,
        cancel: &Cancel,
    ) -> Result<bool, Cancelled> {
        let mut files = Map::<&Name, [Growth; 3]>::default();
        for (third, growers) in thirds.iter().enumerate() {
            for Grower { path, growth, .. } in growers {
                let sum = &mut files.entry(path).or_default()[third];
                *sum = *sum + *growth;
            }
        }
        let steady = files.into_values().filter(|it| is_steady(*it)).flatten();
        let steady = steady.fold(Growth(0), |sum, more| sum + more).gain();
        let programs = self.groups(self.segments, &[Field::Comm], &Filter::default(), cancel)?;
        let copies = |Figures { read, growth, .. }: &Figures| {
            growth.unwrap_or_default().gain().min(read.unwrap_or_default()).0
        };
        let copied =
            programs.iter().map(|it| copies(&it.totals.figures)).fold(0, u64::saturating_add);
        Ok(copied >= seen.0 / 2 || steady.0 < seen.0 / 2 && seen < VAST)
    }

    /// The rows of these segments by `fields`; by any but the command's name, only those on the mount.
    fn groups(
        &self,
        segments: &[&Segment],
        fields: &[Field],
        filter: &Filter,
        cancel: &Cancel,
    ) -> Result<Vec<Group>, Cancelled> {
        let Some(span) = segments.iter().map(|it| it.span()).reduce(Span::union) else {
            return Ok(Vec::new());
        };
        let query = Query { by: fields.to_vec(), filter: filter.clone(), span: Some(span) };
        let table = self.profile.table_where(&query, cancel, |segment, row| {
            let mount = segment.field_values(segment.shape(row)).mount;
            let is_on_it = || {
                let sums = segment.figures.sums(row.figures);
                let matters = sums.growth.map_or(sums.disk_write > Some(Bytes(0)), |it| it.0 != 0);
                matters && mount.is_some_and(|it| self.mount.is_at(it.device.as_ref(), &it.point))
            };
            segment.source().host == self.source.host && (fields == [Field::Comm] || is_on_it())
        })?;
        Ok(table.groups().collect())
    }

    /// By file, with the program that added most to each.
    fn growers(
        &self,
        segments: &[&Segment],
        filter: &Filter,
        cancel: &Cancel,
    ) -> Result<Vec<Grower>, Cancelled> {
        let mut groups =
            self.groups(segments, &[Field::Path, Field::Comm, Field::Pid], filter, cancel)?;
        groups.sort_by_key(|group| Reverse(group.totals.net(Metric::Growth)));
        let (mut growers, mut places) = (Vec::<Grower>::new(), Map::default());
        for group in groups {
            let (growth, new) =
                (group.totals.figures.growth.unwrap_or_default(), Grower::of(&group));
            let at = *places.entry(new.path.clone()).or_insert(growers.len());
            match growers.get_mut(at) {
                Some(known) => known.growth = known.growth + growth,
                None => growers.push(Grower { growth, ..new }),
            }
        }
        let mut space = Space::default();
        segments.iter().for_each(|segment| space.extend(&segment.resources().space));
        let is_meant = |file: &HeldFile| {
            !file.is_closed
                && file.mount == self.mount.point
                && filter.keeps_held(file, self.source)
        };
        growers.extend(space.held.into_iter().filter(is_meant).map(|file| Grower {
            comm: file.holders.first().map(|(_, comm)| comm.clone()).unwrap_or_default(),
            pids: file.holders.iter().map(|(pid, _)| *pid).collect(),
            path: file.path,
            growth: file.growth,
            is_held: true,
        }));
        Ok(growers)
    }

    /// `growers` are sorted, the largest first.
    fn naming(&self, growers: &[Grower]) -> Finding {
        let listed = &growers[..growers.len().min(Finding::LISTED)];
        let named = growers.iter().take(3).map(|Grower { comm, path, growth, is_held, .. }| {
            let rate = amount((growth.0 as f64 / length(self.segments).seconds()) as u64);
            format!("{comm} adds {rate}/s to {path}{}", if *is_held { " (deleted)" } else { "" })
        });
        let others = growers.len().saturating_sub(3) as u64;
        let others =
            (others > 0).then(|| format!("and the rest goes to {}", counted(others, "other file")));
        let what = Vec::from_iter(named.chain(others)).join(", ");
        let mut finding =
            self.finding(&what, if listed[0].is_held { ADVICE_IF_HELD } else { ADVICE });
        (finding.path, finding.comm) = (listed[0].path.clone(), listed[0].comm.clone());
        finding.paths = listed.iter().map(|grower| grower.path.clone()).collect();
        finding.filter = Filter::term_for_paths(&finding.paths);
        for pid in listed.iter().flat_map(|grower| &grower.pids) {
            if !finding.pids.contains(pid) && finding.pids.len() < Finding::LISTED {
                finding.pids.push(*pid);
            }
        }
        finding
    }

    /// With only the waits, the most that is known is what went to the disk.
    fn unexplained(&self, cancel: &Cancel) -> Result<Finding, Cancelled> {
        let fields = [Field::Path, Field::Comm, Field::Pid];
        let mut groups = self.groups(self.segments, &fields, &Filter::default(), cancel)?;
        groups.retain(|group| group.totals.figures.growth.is_none());
        let Some(top) = groups.iter().max_by_key(|it| it.totals.figures.disk_write) else {
            return Ok(self.finding("no call that was seen explains it", ADVICE_IF_UNSEEN));
        };
        let Grower { path, comm, pids, .. } = Grower::of(top);
        let what = format!("what grows is unknown, but {comm} wrote most there, to {path}");
        let paths = vec![path.clone()];
        Ok(Finding { path, comm, pids, paths, ..self.finding(&what, ADVICE_IF_UNSEEN) })
    }

    /// One that names only the mount.
    fn finding(&self, what: &str, advice: &str) -> Finding {
        let MountSpace { point, free, growth, time, .. } = &self.mount;
        let (rate, free) = (amount((growth.0 as f64 / time.seconds()) as u64), amount(free.0));
        let left = self.mount.time_left().unwrap_or_default();
        Finding {
            id: FindingId::Filling,
            path: point.clone(),
            comm: "[unknown]".into(),
            message: format!(
                "{point} will be full in {left}, with {free} free and {rate}/s taken: {what}"
            ),
            advice: advice.into(),
            cost: None,
            calls: 0,
            uncounted: true,
            paths: vec![point.clone()],
            pids: Vec::new(),
            stack: Vec::new(),
            filter: Filter::term(Field::Mount, &Value::Text(point.clone())),
        }
    }
}

impl Grower {
    /// The names of a group by path, command and pid.
    fn of(group: &Group) -> Self {
        let text = |at: usize| match &group.key[at] {
            Value::Text(text) => text.clone(),
            _ => "[unknown]".into(),
        };
        let pid = if let Value::Number(pid) = group.key[2] { Some(Pid(pid as u32)) } else { None };
        Self {
            path: text(0),
            comm: text(1),
            pids: Vec::from_iter(pid),
            growth: Growth(0),
            is_held: false,
        }
    }
}
