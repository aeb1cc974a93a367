//! The evidence for a finding, before it is put into words.

use super::FindingId;
use super::activity::{File, ProcessActivity, RowKind};
use crate::basics::units::add_known;
use crate::model::{Cause, Figures, NOT_SAMPLED};
use crate::store::Map;
use crate::{Bytes, Errno, Name, Nanos, Op, Pid};

/// What tells suspicions of one rule apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Variant {
    Only,
    Op(Op),
    Errno(Errno),
    /// Missing files that share a name; the paths are examples of each name.
    ByName,
    /// Missing files that share a directory; the paths are the directories.
    ByDirectory,
    /// Page faults, where the rule is also about reads.
    Faults,
    /// Trying a lock over and over.
    Polling,
    /// Its share is of the process's time in calls, and not of its life.
    OfTimeInCalls,
}

/// What ranks paths, processes and stacks: their time, and then their calls.
pub(super) type Weight = (Option<Nanos>, u64);

fn add_weight(sum: &mut Weight, more: Weight) {
    add_known(&mut sum.0, more.0);
    sum.1 = sum.1.saturating_add(more.1);
}

pub(super) struct Suspicion {
    pub variant: Variant,
    pub comm: Name,
    /// The calls at fault. Their time is the cost.
    pub figures: Figures,
    /// The size of the files, added up.
    pub size: Bytes,
    /// The rule's share is `part` of `whole`.
    pub part: u64,
    pub whole: u64,
    pub paths: Map<Name, Weight>,
    pub pids: Map<Pid, Weight>,
    pub stacks: Map<Vec<Name>, Weight>,
    /// What the calls waited for, and because of whom.
    pub culprit: String,
    /// The filter keeps some of its files.
    pub is_shown: bool,
    pub is_waits_only: bool,
    pid: Option<Pid>,
    /// How long the calls at fault were ready to run and had no CPU.
    runqueue: Nanos,
}

impl Suspicion {
    /// How many paths and processes a finding lists.
    pub const LISTED: usize = 8;
    /// A process can fail on millions of paths, of which a few are ever listed.
    const MOST_PATHS: usize = 10_000;

    pub fn new(process: &ProcessActivity) -> Self {
        Self {
            variant: Variant::Only,
            comm: process.comm.clone(),
            figures: Figures::default(),
            size: Bytes(0),
            part: 0,
            whole: 0,
            paths: Map::default(),
            pids: Map::default(),
            stacks: Map::default(),
            culprit: String::new(),
            is_shown: false,
            is_waits_only: process.is_waits_only,
            pid: process.id.map(|id| id.key.pid),
            runqueue: Nanos(0),
        }
    }

    pub fn of(self, variant: Variant) -> Self {
        Self { variant, ..self }
    }

    /// Blames `figures` on `file`, and on the callers of its rows that `is` picks.
    pub fn blame(&mut self, file: File, figures: &Figures, is: impl Fn(RowKind) -> bool) {
        self.list(file.path(), (figures.time, figures.count));
        self.count(file, figures, is);
    }

    pub fn list(&mut self, path: Name, weight: Weight) {
        if self.paths.len() >= Self::MOST_PATHS {
            let mut weights: Vec<_> = self.paths.values().copied().collect();
            let (_, &mut middle, _) = weights.select_nth_unstable(Self::MOST_PATHS / 2);
            self.paths.retain(|_, weight| *weight > middle);
        }
        add_weight(self.paths.entry(path).or_default(), weight);
    }

    /// Like `blame`, without listing the path.
    pub fn count(&mut self, file: File, figures: &Figures, is: impl Fn(RowKind) -> bool) {
        self.figures.merge_sums(figures);
        self.size += figures.file_size;
        self.is_shown |= file.is_shown();
        if let Some(pid) = self.pid {
            add_weight(self.pids.entry(pid).or_default(), (figures.time, figures.count));
        }
        for (segment, row) in file.rows() {
            let kind = RowKind::of(segment, row);
            if !is(kind) {
                continue;
            }
            let sums = segment.figures.sums(row.figures);
            if kind.is_for(Cause::Runqueue) {
                self.runqueue += sums.time.unwrap_or_default();
            }
            if kind.key.stack.0 != 0 {
                let stack = segment.stack(kind.key.stack);
                if stack.iter().any(|frame| **frame != *NOT_SAMPLED.as_bytes()) {
                    add_weight(self.stacks.entry(stack).or_default(), (sums.time, sums.count));
                }
            }
        }
    }

    /// Itself, if `part` is at least `percent` of `whole`.
    pub fn with_share(mut self, part: u64, whole: u64, percent: u64) -> Option<Self> {
        (self.part, self.whole) = (part, whole);
        is_share(part, whole, percent).then_some(self)
    }

    /// Whether it takes enough of its process's `life` to be worth mending, or that cannot be told.
    pub fn is_costly(&self, id: FindingId, life: Option<Nanos>) -> bool {
        const PERCENT: u64 = 2;
        // A call is not to blame for being preempted. A finding about waits has only its own cause's time.
        let excused = if id.needs_only_waits() { 0 } else { self.runqueue.0 };
        self.figures.time.zip(life).is_none_or(|(cost, life)| {
            is_share(cost.0.saturating_sub(excused), life.0.saturating_sub(excused), PERCENT)
        })
    }

    pub fn merge(&mut self, other: Self) {
        if other.figures.time > self.figures.time {
            self.culprit = other.culprit;
        }
        self.figures.merge_sums(&other.figures);
        self.size += other.size;
        self.runqueue += other.runqueue;
        self.is_waits_only |= other.is_waits_only;
        self.part = self.part.saturating_add(other.part);
        self.whole = self.whole.saturating_add(other.whole);
        other.paths.into_iter().for_each(|(path, weight)| self.list(path, weight));
        for (pid, weight) in other.pids {
            add_weight(self.pids.entry(pid).or_default(), weight);
        }
        for (stack, weight) in other.stacks {
            add_weight(self.stacks.entry(stack).or_default(), weight);
        }
    }
}

/// Whether `part` is something, and at least `percent` of `whole`.
pub(super) fn is_share(part: u64, whole: u64, percent: u64) -> bool {
    part > 0 && u128::from(part) * 100 >= u128::from(whole) * u128::from(percent)
}
