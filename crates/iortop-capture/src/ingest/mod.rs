//! From the probe's records to segments.
//!
//! ```text
//! notes ─▶ paths, actors, processes ─┐
//! calls and totals ──────────────────┴▶ interval ─▶ Segment
//! ```
//!
//! [`Pump`] reads the kernel and keeps the time. [`Ingest`] only takes records, and so needs none.

mod actors;
mod generations;
mod interval;
mod kept;
mod losses;
mod mounts;
mod paths;
mod processes;
mod pump;
mod single_call;
mod target;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use bytemuck::Pod;
use iortop_abi::{
    self as abi, CgroupNote, MappingNote, NoteKind, OwnerNote, PathNote, StackNote, TaskEvent,
    TaskNote,
};
use iortop_profile::model::{Call, InFlight, Segment, Source};
use iortop_profile::{Name, Nanos, Op, Pid, Span, build};

use self::actors::Actors;
use self::interval::Interval;
use self::losses::Cause;
use self::paths::Paths;
use self::processes::Processes;
pub(crate) use self::pump::{Pump, PumpControl};
use crate::Event;
use crate::clock::Clock;
use crate::path_scope::PathScope;
use crate::probe::Sizes;
use crate::table::{Architecture, Kinds};
use crate::unwind::{Mapping, Registers, Unwinder};

const SAMPLED: &str = "calls outran the unwinder, so stacks were sampled: the rest are under [not sampled], and totals are exact";

const NO_CENSUS: &str = "the kernel's task iterator failed, so CPU time and calls in flight are unknown for some or all of the time";

/// What the optional parts of the kernel and the probe can tell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub disk_reads: bool,
    /// The disk reads of asynchronous calls too.
    pub bios: bool,
    pub disk_writes: bool,
    /// Whether writes to btrfs can be followed, which takes the types of its module.
    pub btrfs: bool,
    pub cpu: bool,
}

pub(crate) struct Settings {
    pub source: Arc<Source>,
    pub clock: Clock,
    pub start: u64,
    pub architecture: &'static Architecture,
    pub kinds: Kinds,
    pub sizes: Sizes,
    pub abilities: Abilities,
    pub path: Option<PathScope>,
    pub all: bool,
    /// Whether to list processes that have made no counted call.
    pub lists_idle: bool,
    pub cmdline: bool,
    pub stacks: bool,
    pub each_call: bool,
}

impl Settings {
    /// Gives the source a note, for this segment and all that follow.
    fn add_note(&mut self, note: &str) {
        if !self.source.notes.iter().any(|known| **known == *note.as_bytes()) {
            Arc::make_mut(&mut self.source).notes.push(note.into());
        }
    }
}

type Stack = Arc<[Name]>;

/// All that gives ids their meaning.
struct Names {
    settings: Settings,
    paths: Paths,
    actors: Actors,
    processes: Processes,
}

pub(crate) struct Ingest {
    names: Names,
    unwinder: Option<Unwinder>,
    /// Calls that came with their stacks, and wait for their interval.
    unwound: VecDeque<(abi::Call, Stack)>,
    interval: Interval,
    /// When the interval began.
    since: u64,
    /// Why this thread has fallen behind, if it has.
    lag: Cause,
    /// A segment of this generation was sealed for its size, and so without the calls in flight.
    was_cut_short: bool,
}

impl Ingest {
    pub fn new(settings: Settings) -> Self {
        Self {
            unwinder: settings.stacks.then(|| Unwinder::new(settings.sizes.unwinder)),
            unwound: VecDeque::new(),
            interval: Interval::default(),
            since: settings.start,
            lag: Cause::Flood,
            was_cut_short: false,
            names: Names {
                paths: Paths::new(&settings),
                actors: Actors::new(&settings),
                processes: Processes::new(&settings),
                settings,
            },
        }
    }

    pub fn note(&mut self, bytes: &[u8]) {
        let Names { paths, actors, processes, .. } = &mut self.names;
        match split::<NoteKind>(bytes).0 {
            NoteKind::PATH => {
                let (note, text) = split::<PathNote>(bytes);
                paths.define(&note, text, || actors.container_of(note.cgroup));
            }
            NoteKind::CGROUP => {
                let (note, text) = split::<CgroupNote>(bytes);
                actors.define_cgroup(note.id, text);
            }
            NoteKind::OWNER => {
                let (note, _) = split::<OwnerNote>(bytes);
                paths.pin(note.path);
                actors.pin(note.actor);
            }
            NoteKind::TASK => {
                let (note, _) = split::<TaskNote>(bytes);
                let process = processes.note(&note);
                if let (TaskEvent::CALLED, Some(process)) = (note.event, process) {
                    actors.define(&note, process);
                }
                self.follow_mappings(&note);
            }
            NoteKind::MAPPING => self.mapped(&split(bytes).0),
            NoteKind::STACK => {
                let (StackNote { pid, ip, sp, fp, lr, call, .. }, stack) = split(bytes);
                if let Some(unwinder) = &mut self.unwinder {
                    let stack = unwinder.unwind(Pid(pid), Registers { ip, sp, fp, lr }, stack);
                    self.unwound.push_back((call, stack));
                }
            }
            _ => {}
        }
    }

    fn follow_mappings(&mut self, note: &TaskNote) {
        let Some(unwinder) = &mut self.unwinder else { return };
        match note.event {
            TaskEvent::FORKED => unwinder.forked(Pid(note.ppid), Pid(note.pid)),
            TaskEvent::EXECED => unwinder.execed(Pid(note.pid)),
            TaskEvent::PROCESS_EXITED => unwinder.exited(Pid(note.pid)),
            _ => {}
        }
    }

    fn mapped(&mut self, note: &MappingNote) {
        let Some(unwinder) = &mut self.unwinder else { return };
        let mapping = Mapping {
            start: note.start,
            end: note.end,
            file_offset: note.page_offset * rustix::param::page_size() as u64,
            path: self.names.paths.get(note.path).below_root().into(),
            inode: note.inode,
        };
        unwinder.mapped(Pid(note.pid), mapping);
    }

    /// Counts a call. If one of its ids is not defined yet, `fetch_notes` is first asked for more.
    #[inline]
    pub fn call(&mut self, call: &abi::Call, fetch_notes: impl FnOnce(&mut Self)) {
        if !self.interval.count_again(call, &mut self.names) {
            self.first_call(call, fetch_notes);
        }
    }

    #[inline(never)]
    fn first_call(&mut self, call: &abi::Call, fetch_notes: impl FnOnce(&mut Self)) {
        if !self.retain(call) {
            fetch_notes(self);
        }
        self.interval.count(call, None, &mut self.names);
    }

    /// Keeps a call's names for some more generations. Returns whether all of them are known.
    pub fn retain(&mut self, call: &abi::Call) -> bool {
        let Names { paths, actors, .. } = &mut self.names;
        paths.retain(call.path) & paths.retain(call.other) & actors.get(call.actor).is_some()
    }

    /// Takes a census of the threads at `now`; `None` if the task iterator has failed.
    fn take_samples(&mut self, samples: Option<&[abi::TaskSample]>, now: u64) {
        let Names { processes, settings, .. } = &mut self.names;
        processes.take_samples(samples, settings.clock.timestamp(now));
        if samples.is_none() && settings.abilities.cpu {
            settings.add_note(NO_CENSUS);
        }
    }

    /// Counts the calls with stacks that ended before `limit`.
    fn count_unwound(&mut self, limit: u64, sink: &mut impl FnMut(Event)) {
        while let Some((call, stack)) = self.unwound.pop_front_if(|(call, _)| call.ended < limit) {
            self.seal_if_large(call.ended, sink);
            self.interval.count(&call, Some(stack), &mut self.names);
        }
    }

    /// One ringful of deep paths can take twenty times an interval's share, so an interval that is
    /// large ends at once, in the middle of a ring, at about `end`.
    #[inline]
    fn seal_if_large(&mut self, end: u64, sink: &mut impl FnMut(Event)) {
        if self.interval.is_large {
            sink(Event::Segment(Arc::new(self.seal(end, &[]))));
            self.was_cut_short = true;
        }
    }

    /// Whether the interval should end now, to bound memory.
    pub fn is_full(&self) -> bool {
        let Names { paths, actors, settings, .. } = &self.names;
        self.was_cut_short
            || self.interval.memory() + paths.memory() + actors.memory() > settings.sizes.interval
    }

    /// Ends the interval at `end`, and begins the next. `unfinished` are the calls under way.
    pub fn seal(&mut self, end: u64, unfinished: &[abi::Call]) -> Segment {
        // Rings are read one after the other, so a segment that was cut short can have ended later.
        let (end, names) = (end.max(self.since + 1), &mut self.names);
        let blocked =
            unfinished.iter().filter(|call| end.saturating_sub(call.began) > Nanos::SECOND.0);
        let mut in_flight: Vec<_> = blocked
            .filter_map(|raw| {
                let call = build!(Call {
                    latency: None,
                    ret: None,
                    errno: None,
                    ..names.resolve_call(&abi::Call { ret: 0, ..*raw }, None)?
                });
                self.interval.list(raw.actor, names);
                Some(build!(InFlight { call, age: Nanos(end - raw.began) }))
            })
            .collect();
        in_flight.sort_by_key(|blocked| std::cmp::Reverse(blocked.age));

        if self.interval.has_unsampled() {
            names.settings.add_note(SAMPLED);
        }
        for &cause in &self.interval.causes {
            names.settings.add_note(&if cause == Cause::Flood { self.lag } else { cause }.note());
        }
        let source = &mut names.settings.source;
        for fstype in self.interval.compressed() {
            if !source.has_read_compressed(fstype) {
                Arc::make_mut(source).note_compressed(fstype);
            }
        }
        let clock = names.settings.clock;
        let span = Span { start: clock.timestamp(self.since), end: clock.timestamp(end) };
        self.since = end;
        self.interval.seal(span, in_flight, names)
    }

    /// Drops the names that the probe can no longer be using.
    pub fn forget(&mut self) {
        self.was_cut_short = false;
        self.names.paths.age();
        self.names.actors.age();
        self.names.processes.age();
    }
}

impl Names {
    fn op(&self, index: abi::CallIndex, marks: abi::Marks) -> Op {
        if marks.has(abi::Marks::CREATED) { Op::Create } else { self.settings.kinds.get(index).op }
    }
}

/// A note's fixed part, and the text after it. A note that ends early has zeros for the rest.
fn split<T: Pod>(bytes: &[u8]) -> (T, &[u8]) {
    let (head, text) = bytes.split_at(bytes.len().min(size_of::<T>()));
    let mut note = T::zeroed();
    bytemuck::bytes_of_mut(&mut note)[..head.len()].copy_from_slice(head);
    (note, text)
}

/// A fixed array's string, up to its first zero.
fn until_zero(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Appends components that come last first, each ended by a zero, as `/first/…/last`.
fn push_components(path: &mut Vec<u8>, text: &[u8]) {
    for name in text.rsplit(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        path.push(b'/');
        path.extend_from_slice(name);
    }
}
