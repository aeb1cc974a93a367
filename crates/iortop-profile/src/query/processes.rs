//! A row for each process: is I/O its problem at all, and who started it?

use super::{Query, Rows};
use crate::basics::units::add_known;
use crate::model::segment::Tally;
use crate::model::{Profile, Segment, Source, Totals};
use crate::store::{Interner, Map, narrow};
use crate::{Actor, Cancel, Cancelled, Name, Nanos, Pid, Process, ProcessKey, Span, Timestamp};

/// A process, told from those of other hosts and boots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ProcessId<'a> {
    pub key: ProcessKey,
    pub host: Option<&'a Name>,
    boot: Option<&'a Name>,
}

impl<'a> ProcessId<'a> {
    pub fn new(source: &'a Source, key: ProcessKey) -> Self {
        Self { key, host: source.host.as_ref(), boot: source.boot_id.as_ref() }
    }

    pub fn of(segment: &'a Segment, actor: &Actor) -> Option<Self> {
        actor.process.map(|key| Self::new(segment.source(), key))
    }
}

/// One process within a query's span.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ProcessRow {
    /// The machine that it ran on.
    pub host: Option<Name>,
    /// `None` for the dead processes of one name that compaction has folded together.
    pub key: Option<ProcessKey>,
    /// The index of its parent, which comes before it.
    pub parent: Option<usize>,
    /// Its name, as `ps` shows it.
    pub comm: Option<Name>,
    /// The arguments, joined by spaces.
    pub cmdline: Option<Name>,
    /// The user that it ran as.
    pub user: Option<Name>,
    /// Empty if it ran in none.
    pub container: Option<Name>,
    /// The path of its cgroup.
    pub cgroup: Option<Name>,
    /// When it was forked.
    pub started: Option<Timestamp>,
    /// When it ended; `None` if it had not.
    pub exited: Option<Timestamp>,
    /// How long it lived while it was recorded within the span.
    pub life: Option<Nanos>,
    /// The CPU time of all its threads within the span.
    pub cpu: Option<Nanos>,
    /// WAIT: the share of its life that its busiest thread spent in the calls, in faults, or waiting
    /// for asynchronous requests, from 0 to 1.
    pub wait: Option<f64>,
    /// False for one that is here only as the ancestor of another.
    pub has_rows: bool,
    /// The figures of its own calls.
    pub totals: Totals,
    /// Its totals with those of all its descendants.
    pub subtree: Totals,
    /// Its CPU time with that of all its descendants.
    pub subtree_cpu: Option<Nanos>,
}

impl ProcessRow {
    /// CPU: its CPU time as a share of its life. With several threads it can exceed 1.
    pub fn cpu_share(&self) -> Option<f64> {
        Some(self.cpu?.0 as f64 / self.life.filter(|life| life.0 > 0)?.0 as f64)
    }
}

/// A process, or the host and name of those that were folded.
type Who<'a> = Result<ProcessId<'a>, (Option<&'a Name>, Option<&'a Name>)>;

impl Profile {
    /// The processes whose rows the query keeps, and their ancestors. Its fields play no part.
    pub fn processes(&self, query: &Query, cancel: &Cancel) -> Result<Vec<ProcessRow>, Cancelled> {
        let (rows, mut callers) = (Rows::within(self, query.span), Interner::<Who>::default());
        let (mut memo_of, mut memo) = (None, Vec::new());
        let assigned = rows.assign(&query.filter, cancel, |at, segment, row| {
            if memo_of.replace(at) != Some(at) {
                memo = vec![None; segment.actors().len()];
            }
            let shape = segment.shape(row);
            Some(*memo[shape.actor.0 as usize].get_or_insert_with(|| {
                let (actor, host) = (segment.actor(shape), segment.source().host.as_ref());
                callers.intern(&ProcessId::of(segment, actor).ok_or((host, actor.comm.as_ref())))
            }))
        })?;
        let members = rows.members(assigned, callers.values().len());
        let mut process_tree = ProcessTree::new(&rows, cancel)?;
        for (group, &who) in (0..narrow(callers.values().len())).zip(callers.values()) {
            let at = process_tree.place(who);
            let (process, mut tally) = (&mut process_tree.rows[at], Tally::default());
            let (mut threads, mut latest) = (Map::<Option<Pid>, Nanos>::default(), None);
            for (segment, row) in members.of(group) {
                cancel.check()?;
                tally.add_row(segment, row);
                let shape = segment.shape(row);
                let actor = &**latest.insert(segment.actor(shape));
                let sums = segment.figures.sums(row.figures);
                *threads.entry(actor.tid).or_default() +=
                    sums.time_of_thread(segment.meaning(shape));
            }
            (process.has_rows, process.totals) = (true, tally.totals().clone());
            process.totals.figures.shrink();
            if let Some(actor) = latest {
                process.comm = process.comm.take().or_else(|| actor.comm.clone());
                process.cmdline = process.cmdline.take().or_else(|| actor.cmdline.clone());
                (process.user, process.container) = (actor.user.clone(), actor.container.clone());
                process.cgroup = actor.cgroup.clone();
            }
            // Folded threads have lost their own times, so the busiest is then only known to be
            // among the rest if it outweighs them all.
            let folded = threads.remove(&None).unwrap_or_default();
            let busiest = threads.into_values().max().unwrap_or_default();
            let life = process.life.filter(|life| life.0 > 0 && busiest >= folded);
            let life = life.filter(|_| process.totals.figures.time.is_some());
            process.wait = life.map(|life| (busiest.0 as f64 / life.0 as f64).min(1.0));
        }
        Ok(process_tree.finish())
    }
}

/// The rows so far, and what the segments say of processes.
pub(crate) struct ProcessTree<'a> {
    rows: Vec<ProcessRow>,
    placed: Map<Who<'a>, usize>,
    listed: Map<ProcessId<'a>, Process>,
    /// For each host and boot, the stretches during which it was recorded.
    recorded: Map<ProcessId<'a>, Vec<Span>>,
    nothing: Totals,
}

impl<'a> ProcessTree<'a> {
    pub fn new(rows: &Rows<'a>, cancel: &Cancel) -> Result<Self, Cancelled> {
        let mut listed = Map::<_, Process>::default();
        let mut recorded = Map::<_, Vec<Span>>::default();
        for segment in &rows.segments {
            cancel.check()?;
            for process in segment.processes() {
                let id = ProcessId::new(segment.source(), process.key);
                listed.entry(id).or_default().update(process.clone());
            }
            if segment.is_timed() {
                let boot = ProcessId::new(segment.source(), ProcessKey::default());
                let spans = recorded.entry(boot).or_default();
                match spans.last_mut() {
                    Some(last) if segment.span().start <= last.end => {
                        *last = last.union(segment.span())
                    }
                    _ => spans.push(segment.span()),
                }
            }
        }
        let nothing = Totals::zero(rows.sources());
        Ok(Self { rows: Vec::new(), placed: Map::default(), listed, recorded, nothing })
    }

    /// How long a process lived while its host was recorded.
    pub fn life(&self, id: ProcessId<'a>) -> Option<Nanos> {
        let process = self.listed.get(&id);
        let life = Span {
            start: process.and_then(|it| it.started).unwrap_or_default(),
            end: process.and_then(|it| it.exited).unwrap_or(Timestamp(u64::MAX)),
        };
        let spans = self.recorded.get(&ProcessId { key: ProcessKey::default(), ..id })?;
        Some(spans.iter().fold(Nanos(0), |sum, span| sum + span.overlap(life)))
    }

    /// The index of the row of `who`, which is added after its ancestors if it is new.
    fn place(&mut self, who: Who<'a>) -> usize {
        let (mut line, mut next) = (Vec::new(), Some(who));
        // A damaged file can make a process its own ancestor: the mark ends that walk.
        const ON_THE_LINE: usize = usize::MAX;
        while let Some(who) = next.filter(|who| !self.placed.contains_key(who)) {
            self.placed.insert(who, ON_THE_LINE);
            line.push(who);
            next = who.ok().and_then(|id| {
                let parent = ProcessId { key: self.listed.get(&id)?.parent?, ..id };
                self.listed.contains_key(&parent).then_some(Ok(parent))
            });
        }
        let mut parent = next.map(|who| self.placed[&who]).filter(|&at| at != ON_THE_LINE);
        for who in line.into_iter().rev() {
            let row = ProcessRow { parent, totals: self.nothing.clone(), ..self.describe(who) };
            parent = Some(self.rows.len());
            self.placed.insert(who, self.rows.len());
            self.rows.push(row);
        }
        self.placed[&who]
    }

    fn describe(&self, who: Who<'a>) -> ProcessRow {
        let id = match who {
            Ok(id) => id,
            Err((host, _)) => return ProcessRow { host: host.cloned(), ..ProcessRow::default() },
        };
        let listed = self.listed.get(&id);
        ProcessRow {
            host: id.host.cloned(),
            key: Some(id.key),
            comm: listed.map(|it| it.comm.clone()),
            cmdline: listed.and_then(|it| it.cmdline.clone()),
            started: listed.and_then(|it| it.started),
            exited: listed.and_then(|it| it.exited),
            cpu: listed.and_then(|it| it.cpu),
            life: self.life(id),
            wait: self.life(id).map(|_| 0.0),
            ..ProcessRow::default()
        }
    }

    fn finish(mut self) -> Vec<ProcessRow> {
        for at in (0..self.rows.len()).rev() {
            let (earlier, [row, ..]) = self.rows.split_at_mut(at) else { continue };
            row.subtree.merge(&row.totals);
            row.subtree.figures.shrink();
            add_known(&mut row.subtree_cpu, row.cpu);
            if let Some(parent) = row.parent {
                earlier[parent].subtree.merge(&row.subtree);
                add_known(&mut earlier[parent].subtree_cpu, row.subtree_cpu);
            }
        }
        self.rows
    }
}
