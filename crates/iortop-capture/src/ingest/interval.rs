//! The segment that is being built: which rows each call goes to.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use iortop_abi::{self as abi, Marks, Total, TotalKey};
use iortop_profile::model::{
    Builder, Call, InFlight, KeptCalls, NOT_SAMPLED, Resources, RowKey, Segment,
};
use iortop_profile::{
    Actor, ActorId, Errno, Histogram, Name, Nanos, Op, OpenFlags, RowId, Span, StackId, SyscallId,
    build,
};

use super::losses::LossCause;
use super::names::{Names, Stack};
use super::paths::ResolvedPath;
use super::picker::{CallPicker, Picked};
use super::target::{Target, Targets};
use crate::table::Channel;

/// The parts of a call that decide on which rows it counts.
#[derive(Clone, Copy, PartialEq, Eq)]
struct CallKey {
    path: abi::PathId,
    other: abi::PathId,
    actor: abi::ActorId,
    flags: u32,
    index: abi::CallIndex,
    errno: u16,
    marks: Marks,
    reason: abi::Reason,
}

impl CallKey {
    const MARKS: Marks = Marks::HAS_FLAGS
        .union(Marks::CREATED)
        .union(Marks::UNSAMPLED)
        .union(Marks::UNTIMED)
        .union(Marks::TURNED_AWAY)
        .union(Marks::DISK_ONLY)
        .union(Marks::SENT)
        .union(Marks::PART);

    #[inline]
    fn of(call: &abi::Call) -> Self {
        let abi::Call { path, other, actor, flags, index, reason, .. } = *call;
        Self {
            path,
            other,
            actor,
            flags,
            index,
            reason,
            errno: call.errno(),
            marks: Marks(call.marks.0 & Self::MARKS.0),
        }
    }
}

impl Hash for CallKey {
    /// The ids are seeded hashes already.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let rest =
            u64::from(self.flags) << 32 | u64::from(self.index.0) << 16 | u64::from(self.errno);
        let rest = rest ^ u64::from(self.reason.0) << 8;
        state.write_u64(
            self.path.0 ^ self.other.0.rotate_left(21) ^ self.actor.0.rotate_left(42) ^ rest,
        );
    }
}

#[derive(Default)]
pub(super) struct Interval {
    builder: Builder,
    /// The rows of each kind of call that has been seen twice, so that the next costs one lookup.
    targets: HashMap<CallKey, Targets>,
    /// No call has had this row yet, or any after it.
    next_row: RowId,
    actors: HashMap<abi::ActorId, ActorId>,
    syscalls: HashMap<abi::CallIndex, SyscallId>,
    /// How long each was off the CPU, for those that were.
    blocked: HashMap<abi::ActorId, u64>,
    picker: CallPicker,
    has_unsampled: bool,
    /// Why calls were lost, or lost their name or time. `Flood` stands for every way of falling behind:
    /// which it was is known only when the segment is sealed.
    pub causes: BTreeSet<LossCause>,
    /// The rows whose calls read from the disk, but an unknown number of bytes.
    unmeasured: HashSet<RowId>,
    /// The types of filesystem on which calls have read compressed data.
    compressed: HashSet<Name>,
    /// It has outgrown its share of memory, and should be sealed before another call is counted.
    pub is_large: bool,
    /// For `trace`: the single calls since the pump last took them.
    pub lines: Vec<Call>,
    /// How many calls the kernel has summed meanwhile, so that `trace` has no line for them.
    pub lineless: u64,
}

impl Interval {
    const DISK_CAVEATS: Marks = Marks::DISK_UNKNOWN.union(Marks::COMPRESSED);

    /// The hot path: counts a call if its key is among the `targets`.
    #[inline]
    pub fn count_again(&mut self, call: &abi::Call, names: &mut Names) -> bool {
        let Some(&targets) = self.targets.get(&CallKey::of(call)) else { return false };
        self.record(targets, call, None, names);
        true
    }

    pub fn count(&mut self, call: &abi::Call, stack: Option<Stack>, names: &mut Names) {
        let key = CallKey::of(call);
        let targets = match &stack {
            Some(stack) => {
                let id =
                    stack.iter().fold(StackId(0), |caller, name| self.builder.frame(caller, name));
                self.resolve_rows(key, Some(id), names)
            }
            None => self.resolve_rows_without_stack(key, names),
        };
        self.record(targets, call, stack, names);
    }

    #[inline]
    fn record(
        &mut self,
        targets: Targets,
        call: &abi::Call,
        stack: Option<Stack>,
        names: &mut Names,
    ) {
        let (sums, marks) = (call.total(), call.marks);
        if marks.has(Self::DISK_CAVEATS) {
            self.record_disk_caveats(targets, call, names);
        }
        if let Some(other) = targets.other {
            self.builder.add(other.row, &other.bytes(marks, &sums));
        }
        let Some(own) = targets.own else { return };
        if marks.has(Marks::DISK_ONLY) {
            return self.builder.add(own.row, &own.bytes(marks, &sums));
        }
        if sums.blocked > 0 {
            self.note_blocked(call.actor, sums.blocked);
        }
        if marks.has(Marks::PART) {
            return self.builder.add(own.row, &own.part(marks, &sums));
        }
        self.builder.record(own.row, &own.sample(marks, &sums));
        if names.settings.each_call.is_some_and(|least| call.latency() >= least.0) {
            self.lines.extend(names.resolve_call(call, stack.clone()));
        }
        self.picker.offer(call, stack);
    }

    pub fn note_blocked(&mut self, actor: abi::ActorId, time: u64) {
        *self.blocked.entry(actor).or_default() += time;
    }

    /// Its actors, those that were blocked longest first.
    pub fn callers(&self, names: &mut Names) -> Vec<Arc<Actor>> {
        let mut actors = Vec::from_iter(self.actors.keys());
        actors.sort_by_key(|actor| std::cmp::Reverse(self.blocked.get(actor)));
        actors.into_iter().filter_map(|id| Some(names.actors.get(*id)?.actor.clone())).collect()
    }

    /// Remembers that the bytes which this call read from the disk are unknown, or were compressed.
    #[cold]
    fn record_disk_caveats(&mut self, targets: Targets, call: &abi::Call, names: &mut Names) {
        let both = [(targets.other, call.other), (targets.own, call.path)];
        let fetches = |(target, path): (Option<Target>, _)| {
            Some((target.filter(|target| target.takes_disk_read)?.row, path))
        };
        let Some((row, path)) = both.into_iter().find_map(fetches) else { return };
        if call.marks.has(Marks::DISK_UNKNOWN) {
            self.unmeasured.insert(row);
        }
        // A copy to a file outside the scope counts on its source.
        let path = if names.paths.get(path).counts { path } else { call.other };
        // Compression only spoils the comparison of disk bytes with bytes read, and a fault reads none.
        let is_fault = names.settings.kinds.get(call.index).channel == Channel::Fault;
        let is_read = matches!(names.op(call.index, call.marks), Op::Read | Op::Copy);
        if call.marks.has(Marks::COMPRESSED)
            && names.settings.abilities.calls
            && is_read
            && !is_fault
            && let Some(filesystem) = &names.paths.get(path).filesystem
        {
            self.compressed.insert(filesystem.mount.fstype.clone());
        }
    }

    pub fn compressed(&self) -> impl Iterator<Item = &Name> {
        self.compressed.iter()
    }

    /// Counts calls that the kernel has summed.
    pub fn count_total(&mut self, key: &TotalKey, sums: &Total, names: &mut Names) {
        let TotalKey { path, other, actor, flags, index, marks, errno, reason, .. } = *key;
        let call = abi::Call {
            path,
            other,
            actor,
            flags,
            index,
            marks,
            ret: -i64::from(errno),
            reason,
            ..Default::default()
        };
        let targets = self.resolve_rows_without_stack(CallKey::of(&call), names);
        self.record_disk_caveats(targets, &call, names);
        if let Some(other) = targets.other {
            self.builder.add(other.row, &other.bytes(marks, sums));
        }
        let Some(own) = targets.own.filter(|_| sums.count > 0) else { return };
        let mut figures =
            if marks.has(Marks::PART) { own.part(marks, sums) } else { own.bytes(marks, sums) };
        if !marks.has(Marks::DISK_ONLY.union(Marks::PART)) {
            let sample = own.sample(marks, sums);
            figures.count = sums.count;
            figures.sequential = if sample.sequential { sums.count } else { 0 };
            figures.file_size = sample.file_size;
            (figures.time, figures.gap) = (sample.latency.map(|_| Nanos(sums.time)), sample.gap);
            figures.blocked = sample.blocked;
            if sample.latency.is_some() {
                figures.max = Some(Nanos(sums.max));
                figures.latencies.add(key.latency_bucket, sums.count);
            }
            if sample.gap.is_some() {
                figures.gaps.add(Histogram::bucket_of(Nanos(sums.gap / sums.count)), sums.count);
            }
            self.lineless += sums.count;
        }
        self.builder.add(own.row, &figures);
    }

    fn resolve_rows_without_stack(&mut self, key: CallKey, names: &mut Names) -> Targets {
        if let Some(&known) = self.targets.get(&key) {
            return known;
        }
        let targets = self.resolve_rows(key, None, names);
        // In a flood of new names, most rows get one call.
        if targets.own.is_none_or(|own| own.row < self.next_row) {
            self.targets.insert(key, targets);
        }
        self.next_row =
            targets.own.map_or(self.next_row, |own| RowId(own.row.0 + 1).max(self.next_row));
        targets
    }

    /// Finds or makes the rows of a call. Most calls have one, for their own file. The source of a copy
    /// and the new name of a rename get a second, on which the call itself is not counted.
    fn resolve_rows(&mut self, key: CallKey, stack: Option<StackId>, names: &mut Names) -> Targets {
        let op = names.op(key.index, key.marks);
        let (mut own, mut other) =
            (names.paths.get(key.path).clone(), names.paths.get(key.other).clone());
        // A copy to a file outside the scope, such as a socket, counts as a read of its source.
        let copies_out = op == Op::Copy && !own.counts;
        if copies_out {
            own = std::mem::take(&mut other);
        }
        other.counts &= op == Op::Copy || op == Op::Rename && key.errno == 0;
        other.counts &= !key.marks.has(Marks::PART);
        if !own.counts && !other.counts || names.actors.is_outside(key.actor) {
            return Targets::default();
        }

        let architecture = names.settings.architecture;
        let flags = key.marks.has(Marks::HAS_FLAGS).then(|| architecture.open_flags(key.flags));
        // A request that nobody waited for tells of disk bytes only if it is direct.
        let is_buffered = flags.is_some_and(|flags| !flags.contains(OpenFlags::DIRECT));
        if key.marks.has(Marks::DISK_ONLY) && is_buffered {
            return Targets::default();
        }

        let actor = self.add_actor(key.actor, names);
        let has_thread = names.actors.get(key.actor).is_some_and(|known| known.actor.tid.is_some());
        let settings = &names.settings;
        let kind = settings.kinds.get(key.index);
        self.record_loss_causes(key.marks, kind.channel, has_thread && !own.is_unnamed);
        let stack = stack.unwrap_or_else(|| {
            let is_unsampled = key.marks.has(Marks::UNSAMPLED);
            self.has_unsampled |= is_unsampled;
            if is_unsampled {
                self.builder.frame(StackId(0), NOT_SAMPLED.as_bytes())
            } else {
                StackId(0)
            }
        });
        let row = build!(RowKey {
            syscall: *self
                .syscalls
                .entry(key.index)
                .or_insert_with(|| self.builder.syscall(&kind.name)),
            op,
            actor,
            flags,
            errno: (key.errno != 0).then_some(Errno(key.errno)),
            cause: names.reasons.cause(key.reason, key.marks, kind.channel),
            blocker: names.reasons.blocker(key.reason).map(|it| self.builder.blocker(&it)),
            stack
        });
        let mut target = |file: &ResolvedPath, row| {
            Target::new(&mut self.builder, file, row, kind.channel, settings.abilities)
        };

        let is_sent = kind.channel == Channel::Writeback || key.marks.has(Marks::SENT);
        let has_source = op == Op::Copy && other.counts;
        let is_for_new_name = op == Op::Rename && key.marks.has(Marks::DISK_ONLY);
        let own = own.counts.then(|| Target {
            takes_growth: !is_for_new_name && !copies_out,
            reads: op == Op::Read || copies_out,
            writes: op == Op::Write || op == Op::Copy && !copies_out,
            takes_disk_read: !is_sent && !has_source,
            takes_disk_write: is_sent,
            ..target(&own, row)
        });
        let op = if has_source { Op::Copy } else { Op::Create };
        let other = other.counts.then(|| Target {
            takes_growth: is_for_new_name,
            reads: has_source,
            takes_disk_read: has_source,
            ..target(&other, build!(RowKey { op, flags: None, ..row }))
        });
        self.is_large = self.memory() > settings.sizes.interval;
        Targets { own, other }
    }

    fn record_loss_causes(&mut self, marks: Marks, channel: Channel, has_names: bool) {
        let untimed = marks.has(Marks::UNTIMED).then_some(match channel {
            Channel::Syscall => LossCause::Skipped,
            _ if marks.has(Marks::TURNED_AWAY) => LossCause::TooManyRequests,
            _ => LossCause::UnseenCompletion,
        });
        // Disk bytes on their own are no calls.
        if !marks.has(Marks::DISK_ONLY) {
            let is_explained = has_names || untimed == Some(LossCause::Skipped);
            self.causes
                .extend(untimed.into_iter().chain((!is_explained).then_some(LossCause::Flood)));
        }
    }

    /// Puts an actor and its process in the segment.
    pub fn add_actor(&mut self, id: abi::ActorId, names: &mut Names) -> ActorId {
        *self.actors.entry(id).or_insert_with(|| match names.actors.get(id) {
            Some(known) => {
                names.processes.activate(&known.process);
                self.builder.actor(&known.actor)
            }
            None => self.builder.actor(&Default::default()),
        })
    }

    pub fn end_ring(&mut self) {
        self.picker.end_ring();
    }

    pub fn lose(&mut self, calls: u64, cause: LossCause) {
        self.builder.lose(calls);
        self.causes.extend((calls > 0).then_some(cause));
    }

    pub fn has_unsampled(&self) -> bool {
        self.has_unsampled
    }

    pub fn memory(&self) -> usize {
        self.builder.memory() + self.targets.capacity() * size_of::<(CallKey, Targets)>()
    }

    /// Makes the segment, and starts again empty.
    pub fn seal(
        &mut self,
        span: Span,
        in_flight: Vec<InFlight>,
        resources: Resources,
        names: &mut Names,
    ) -> Segment {
        let next = Self {
            lines: std::mem::take(&mut self.lines),
            lineless: self.lineless,
            ..Self::default()
        };
        let Self { mut builder, picker, unmeasured, .. } = std::mem::replace(self, next);
        unmeasured.into_iter().for_each(|row| builder.forget_disk_read(row));
        let (latest, slowest) = picker.finish();
        let mut resolve = |picked: Vec<Picked>| {
            picked
                .into_iter()
                .filter_map(|(call, stack)| names.resolve_call(&call, stack))
                .collect()
        };
        builder.keep(build!(KeptCalls {
            latest: resolve(latest),
            slowest: resolve(slowest),
            in_flight
        }));
        builder.set_resources(resources);
        names.processes.add_to(&mut builder, span);
        builder.seal(names.settings.source.clone(), span)
    }
}
