//! The rows of a window, by process and then by file.

use std::collections::BTreeMap;

use crate::basics::meaning::Role;
use crate::basics::path;
use crate::model::segment::StoredRow;
use crate::model::{Cause, Causes, Figures, Meaning, Profile, Resources, RowKey, Segment};
use crate::query::{Filter, Members, ProcessId, Rows, resources_by_host};
use crate::store::{Buckets, Interner, Map, NodeCopies, Pairs, Trie, narrow};
use crate::{Bytes, Cancel, Cancelled, Errno, FileKind, Name, Nanos, Op, OpenFlags, Pid};

/// One row, as the rules ask about it.
#[derive(Clone, Copy)]
pub(super) struct RowKind<'a> {
    pub key: &'a RowKey,
    pub meaning: Meaning,
}

impl<'a> RowKind<'a> {
    pub fn of(segment: &'a Segment, row: StoredRow) -> Self {
        let key = segment.shape(row);
        Self { key, meaning: segment.meaning(key) }
    }

    /// Whether it is `op`, and succeeded. Writeback and faults are no calls of the program's.
    pub fn did(self, op: Op) -> bool {
        self.key.op == op && self.key.errno.is_none() && !self.is(Role::Writeback) && !self.faults()
    }

    pub fn faults(self) -> bool {
        self.is(Role::Fault)
    }

    /// It found a lock taken, and did not wait for it.
    pub fn is_refused(self) -> bool {
        self.key.op == Op::Lock && matches!(self.key.errno, Some(Errno::AGAIN | Errno::ACCES))
    }

    pub fn is_for(self, cause: Cause) -> bool {
        self.key.cause == Some(cause)
    }

    fn is(self, role: Role) -> bool {
        self.meaning.role() == role
    }

    pub fn has(self, flags: OpenFlags) -> bool {
        self.key.flags.is_some_and(|own| own.contains(flags))
    }

    /// A stat that was given a name. One that was given a descriptor has that file's flags.
    pub fn examines(self) -> bool {
        self.key.op == Op::Stat && self.key.flags.is_none() && !self.is(Role::ByDescriptor)
    }

    pub fn opens(self) -> bool {
        let creates = self.key.op == Op::Create && self.key.flags.is_some();
        self.key.op == Op::Open || creates
    }

    pub fn looks_up(self) -> bool {
        self.opens() || self.examines() || self.is(Role::Executes)
    }

    /// It got an error that is not routine for its syscall.
    pub fn fails(self) -> bool {
        self.meaning.is_real_error(self.key.errno)
    }

    pub fn misses(self) -> bool {
        self.key.errno == Some(Errno::NOENT) && self.looks_up()
    }

    /// A sync, or a write that returns only once it is on storage.
    pub fn syncs(self) -> bool {
        let is_sync = self.did(Op::Sync) && !self.is(Role::StartsWriting);
        is_sync || (self.did(Op::Write) && self.has(OpenFlags::DSYNC))
    }
}

pub(super) struct Activity<'r, 'a> {
    pub profile: &'a Profile,
    paths: Trie,
    callers: Vec<(Option<ProcessId<'a>>, Option<&'a Name>)>,
    /// For each pair of a caller and a path: the path, and whether the filter keeps any of its rows.
    uses: Vec<(u32, bool)>,
    uses_of_caller: Buckets,
    rows_of_use: Members<'r, 'a>,
    resources: BTreeMap<Option<&'a Name>, Resources>,
}

impl<'r, 'a> Activity<'r, 'a> {
    pub fn new(
        profile: &'a Profile,
        rows: &'r Rows<'a>,
        filter: &Filter,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let (mut paths, mut import) = (Trie::default(), NodeCopies::default());
        let (mut callers, mut pairs) = (Interner::default(), Pairs::default());
        let (mut current, mut memo, mut shown) = (None, Vec::new(), Vec::new());
        let assigned = rows.assign(&Filter::default(), cancel, |at, segment, row| {
            if current.as_ref().is_none_or(|(current, _)| *current != at) {
                import.reset();
                memo = vec![None; segment.actors().len()];
                current = Some((at, filter.row_filter(segment)));
            }
            let shape = Some(segment.shape(row)).filter(|it| it.kind != FileKind::NotStorage)?;
            let caller = *memo[shape.actor.0 as usize].get_or_insert_with(|| {
                let actor = segment.actor(shape);
                callers.intern(&(ProcessId::of(segment, actor), actor.comm.as_ref()))
            });
            let path = import.copy_into(&segment.names.paths, row.path, &mut paths);
            let pair = pairs.intern(path, caller);
            shown.resize(pairs.len(), false);
            shown[pair as usize] = shown[pair as usize] || current.as_mut()?.1.keeps(row);
            Some(pair)
        })?;
        let (callers, pairs) = (callers.into_values(), pairs.into_values().collect::<Vec<_>>());
        let is_storage = storage(&paths);
        let caller_of = |&(path, caller): &(u32, u32)| {
            if is_storage[path as usize] { caller } else { Buckets::NONE }
        };
        let uses_of_caller =
            Buckets::new(&pairs.iter().map(caller_of).collect::<Vec<_>>(), callers.len());
        let rows_of_use = rows.members(assigned, pairs.len());
        let uses = pairs.iter().map(|pair| pair.0).zip(shown).collect();
        let resources = resources_by_host(rows.segments.iter().copied());
        Ok(Self { profile, paths, callers, uses, uses_of_caller, rows_of_use, resources })
    }

    pub fn processes(&self) -> impl Iterator<Item = ProcessActivity<'_>> {
        (0..narrow(self.callers.len())).zip(&self.callers).map(|(caller, &(id, comm))| {
            let mut subject = ProcessActivity {
                activity: self,
                id,
                comm: comm.cloned().unwrap_or_default(),
                life: None,
                cgroup: None,
                is_shown: false,
                is_waits_only: false,
                all: self.uses_of_caller.of(caller),
                notable: Vec::new(),
                failing: Vec::new(),
                overall: Overall::default(),
            };
            subject.survey();
            subject
        })
    }
}

/// For each path, false if it is in `/proc` or `/sys`. A failed lookup has only its name to tell.
fn storage(paths: &Trie) -> Vec<bool> {
    let mut is_storage = vec![true];
    for (parent, label) in paths.iter() {
        let is_top = parent == 0 || paths.label(parent).starts_with(b"[");
        is_storage
            .push(is_storage[parent as usize] && !(is_top && matches!(label, b"/proc" | b"/sys")));
    }
    is_storage
}

/// What a process did on storage, all files together. The shares are of these.
#[derive(Default)]
pub(super) struct Overall {
    pub calls: u64,
    pub opens: u64,
    pub lookups: u64,
    pub misses: u64,
    pub reads: Figures,
    pub writes: Figures,
    pub syncs: Figures,
    /// How long calls held its threads up, in all and by cause. Polling for a lock counts too.
    pub time: Nanos,
    pub causes: Causes,
    /// How much of that was the busiest thread's.
    pub busiest: Nanos,
    pub disk_read: Bytes,
    /// The time between its tries of locks that were taken, by file.
    pub polled: Map<u32, Nanos>,
}

/// The process that is being judged.
pub(super) struct ProcessActivity<'s> {
    pub activity: &'s Activity<'s, 's>,
    /// `None` for the many processes that compaction has made one.
    pub id: Option<ProcessId<'s>>,
    pub comm: Name,
    /// How long it lived within the window.
    pub life: Option<Nanos>,
    pub cgroup: Option<&'s Name>,
    /// The filter keeps some of its files.
    pub is_shown: bool,
    /// Some of its rows count sleeps, and not calls.
    pub is_waits_only: bool,
    pub overall: Overall,
    all: &'s [u32],
    /// The named files with enough going on to pass a floor for one file.
    notable: Vec<u32>,
    /// The files on which a call [failed](RowKind::fails).
    failing: Vec<u32>,
}

impl<'s> ProcessActivity<'s> {
    /// No file is read five times over in fewer.
    const NOTABLE_CALLS: u64 = 5;

    fn survey(&mut self) {
        let mut threads = Map::<Option<Pid>, Nanos>::default();
        for file in self.files() {
            let (mut calls, mut is_deleted, overall) = (0u64, false, &mut self.overall);
            let (mut poller, mut has_failed) = (None, false);
            for (segment, row) in file.rows() {
                let (kind, sums) = (RowKind::of(segment, row), segment.figures.sums(row.figures));
                let count =
                    |sum: &mut u64, is: bool| *sum = sum.saturating_add(sums.count * u64::from(is));
                count(&mut calls, true);
                count(&mut overall.calls, true);
                count(&mut overall.opens, kind.opens());
                count(&mut overall.lookups, kind.looks_up());
                count(&mut overall.misses, kind.misses());
                let add = |sum: &mut Figures, is: bool| is.then(|| sum.merge_sums(&sums));
                add(&mut overall.reads, kind.did(Op::Read) || kind.faults());
                add(&mut overall.writes, kind.did(Op::Write) || kind.did(Op::Copy));
                add(&mut overall.syncs, kind.syncs());
                is_deleted |= kind.key.deleted;
                has_failed |= kind.fails();
                self.is_waits_only |= segment.source().is_waits_only();
                let (actor, time) = (segment.actor(kind.key), sums.time_of_thread(kind.meaning));
                *threads.entry(actor.tid).or_default() += time;
                overall.time += time;
                overall.disk_read += sums.disk_read.unwrap_or_default();
                overall.causes.add(kind.key.cause, time);
                poller = kind.is_refused().then_some(actor.tid).or(poller);
                self.cgroup = actor.cgroup.as_ref().or(self.cgroup);
            }
            if let Some((thread, time)) = poller.and_then(|tid| Some((tid, polling_time(file)?))) {
                *threads.entry(thread).or_default() += time;
                overall.time += time;
                overall.causes.add(Some(Cause::Lock), time);
                overall.polled.insert(file.id(), time);
            }
            self.is_shown |= file.is_shown();
            if (calls >= Self::NOTABLE_CALLS || is_deleted) && file.is_named() {
                self.notable.push(file.at);
            }
            if has_failed {
                self.failing.push(file.at);
            }
        }
        self.overall.busiest = threads.into_values().max().unwrap_or_default();
    }

    /// Those of its machine.
    pub fn resources(&self) -> Option<&'s Resources> {
        self.activity.resources.get(&self.id?.host)
    }

    pub fn files(&self) -> impl Iterator<Item = File<'s>> + use<'s> {
        let activity = self.activity;
        self.all.iter().map(move |&at| File { activity, at })
    }

    pub fn notable_files(&self) -> impl Iterator<Item = File<'s>> {
        self.notable.iter().map(|&at| File { activity: self.activity, at })
    }

    pub fn failing_files(&self) -> impl Iterator<Item = File<'s>> {
        self.failing.iter().map(|&at| File { activity: self.activity, at })
    }
}

/// How long a process waited between its tries of a lock on `file`, if it polls for one. That is the time
/// before its lock calls, in the seconds in which it was refused again and again. A program that tries
/// once, and does something else if it fails, is idle then and not waiting.
fn polling_time(file: File) -> Option<Nanos> {
    const FLOOR: u64 = 10;
    const EACH_SECOND: f64 = 3.0;
    let rows: Vec<_> =
        file.rows().filter(|(segment, row)| segment.shape(*row).op == Op::Lock).collect();
    let (mut refusals, mut time) = (0u64, Nanos(0));
    for rows in rows.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        let (length, mut refused, mut gaps) = (rows[0].0.span().length(), 0u64, Nanos(0));
        for &(segment, row) in rows {
            let sums = segment.figures.sums(row.figures);
            refused = refused
                .saturating_add(sums.count * u64::from(RowKind::of(segment, row).is_refused()));
            gaps += sums.gap.unwrap_or_default();
        }
        if refused as f64 >= EACH_SECOND * length.seconds().max(1.0) {
            (refusals, time) = (refusals.saturating_add(refused), time + gaps.min(length));
        }
    }
    (refusals >= FLOOR).then_some(time)
}

/// What one process did with one path.
#[derive(Clone, Copy)]
pub(super) struct File<'s> {
    activity: &'s Activity<'s, 's>,
    at: u32,
}

impl<'s> File<'s> {
    /// Equal for equal paths.
    pub fn id(self) -> u32 {
        self.activity.uses[self.at as usize].0
    }

    pub fn is_shown(self) -> bool {
        self.activity.uses[self.at as usize].1
    }

    pub fn path(self) -> Name {
        self.activity.paths.spell(self.id()).into()
    }

    pub fn name(self) -> &'s [u8] {
        path::name(self.activity.paths.label(self.id()))
    }

    /// Equal for files of one directory.
    pub fn directory(self) -> u32 {
        self.activity.paths.parent(self.id())
    }

    /// False for a row that stands for many files, or for one that could not be named.
    pub fn is_named(self) -> bool {
        let label = self.activity.paths.label(self.id());
        let stands_in = || self.rows().any(|(segment, _)| segment.stands_in(label));
        let is_nameless = matches!(label, b"" | b"/" | b"[unreadable]");
        !(is_nameless || label.ends_with(b"]") && stands_in())
    }

    pub fn rows(self) -> impl Iterator<Item = (&'s Segment, StoredRow)> {
        self.activity.rows_of_use.of(self.at)
    }

    pub fn any(self, is: impl Fn(RowKind) -> bool) -> bool {
        self.rows().any(|(segment, row)| is(RowKind::of(segment, row)))
    }

    /// The rows that `is` picks, without their histograms.
    pub fn sum(self, is: impl Fn(RowKind) -> bool) -> Figures {
        let mut sum = Figures::default();
        for (segment, row) in self.rows().filter(|&(segment, row)| is(RowKind::of(segment, row))) {
            sum.merge_sums(&segment.figures.sums(row.figures));
        }
        sum
    }

    pub fn latencies(self, is: impl Fn(RowKind) -> bool) -> crate::Histogram {
        let mut sum = Figures::default();
        for (segment, row) in self.rows().filter(|&(segment, row)| is(RowKind::of(segment, row))) {
            segment.figures.sums_spilling(row.figures, &mut sum);
        }
        sum.latencies
    }
}
