//! From the probe's records to segments.
//!
//! ```text
//! notes ─▶ paths, actors, processes ─┐
//! calls and totals ──────────────────┴▶ interval ─▶ Segment
//! ```
//!
//! The probe sends *calls*, which hold ids in place of names, and *notes*, each of which defines an id or
//! tells of a fork, exec or exit. A call that finds its ring full is added to a *total* in the kernel.
//!
//! Ids are valid for a *generation*, which usually lasts one segment. The probe defines an id again in
//! each generation that uses it, so ingest can forget the ids that have not been used lately.
//!
//! [`Pump`] reads the kernel and keeps the time. [`Ingest`] only takes records, so its tests need no kernel.

mod actors;
mod decode;
mod generations;
mod interval;
mod labels;
mod losses;
mod mounts;
mod names;
mod paths;
mod picker;
mod processes;
mod pump;
mod reasons;
mod resources;
mod settings;
mod target;
#[cfg(test)]
mod tests;
mod within;

use std::collections::VecDeque;
use std::sync::Arc;

use iortop_abi::{
    self as abi, BlockerNote, CgroupNote, MappingNote, NoteKind, OwnerNote, PathNote, StackNote,
    TaskEvent, TaskNote, ViewNote,
};
use iortop_profile::model::{Call, InFlight, Segment};
use iortop_profile::words::utc;
use iortop_profile::{Nanos, Pid, Span, build};
use tracing::{debug, info};

use self::actors::Actors;
use self::decode::split;
use self::interval::Interval;
use self::losses::LossCause;
use self::names::{Names, Stack};
use self::paths::Paths;
use self::processes::Processes;
pub(crate) use self::pump::{Pump, PumpControl};
use self::reasons::Reasons;
use self::resources::ResourceSampler;
pub(crate) use self::settings::{Abilities, Settings, new_source_id};
use crate::event::Event;
use crate::unwind::{Mapping, Registers, Unwinder};

const SAMPLED: &str = "calls outran the unwinder, so stacks were sampled: the rest are under [not sampled], and totals are exact";

const NO_TASK_SAMPLES: &str = "the kernel's task iterator failed, so CPU time and calls in flight are unknown for some or all of the time";

const UNNAMED_CONTAINER: &str = "a container started whose name could not be read at once, so if it is that of --container, some or all of its calls were missed";

/// Each CPU can have one path on its way that is ahead of its cgroup.
const EARLY_PATHS: usize = 256;

/// Why a segment is sealed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SealReason {
    /// A second has passed. The segment ends with the last whole second, and all others end at once.
    OnTime,
    /// `Capture::flush` has asked for it.
    Flush,
    /// Its rows and new names have outgrown their share of memory.
    Full,
    /// The capture stops.
    Last,
}

/// Turns records into segments.
pub(crate) struct Ingest {
    names: Names,
    /// The latest paths that came before the cgroup which names their root. A fault or a sleep names its
    /// file first and its caller next, so these are defined again at once.
    early_paths: VecDeque<(PathNote, Box<[u8]>)>,
    unwinder: Option<Unwinder>,
    /// Calls that came with their stacks, and wait for their interval.
    unwound: VecDeque<(abi::Call, Stack)>,
    interval: Interval,
    resources: ResourceSampler,
    /// When the interval began.
    since: u64,
    /// What to blame if it turns out that this thread has fallen behind.
    lag: LossCause,
    /// A segment was sealed in the middle of a ring. It has no calls in flight and began no generation,
    /// so a regular seal is due.
    was_cut_short: bool,
}

impl Ingest {
    pub fn new(mut settings: Settings) -> Self {
        Self {
            early_paths: VecDeque::new(),
            unwinder: settings.stacks.then(|| Unwinder::new(settings.sizes.unwinder)),
            unwound: VecDeque::new(),
            interval: Interval::default(),
            resources: ResourceSampler::new(settings.path.as_ref()),
            since: settings.start,
            lag: LossCause::Flood,
            was_cut_short: false,
            names: Names {
                paths: Paths::new(&settings),
                actors: Actors::new(&mut settings),
                processes: Processes::new(&settings),
                reasons: Reasons::new(settings.abilities),
                settings,
            },
        }
    }

    /// Takes one record of the ring of notes.
    pub fn read_note(&mut self, bytes: &[u8]) {
        let Names { paths, actors, processes, reasons, .. } = &mut self.names;
        match split::<NoteKind>(bytes).0 {
            NoteKind::PATH => {
                let (note, text) = split::<PathNote>(bytes);
                paths.define(&note, text, || actors.owner_of(note.cgroup));
                if note.cgroup != 0 && !actors.knows_cgroup(note.cgroup) {
                    self.early_paths.truncate(EARLY_PATHS - 1);
                    self.early_paths.push_front((note, text.into()));
                }
            }
            NoteKind::CGROUP => {
                let (note, text) = split::<CgroupNote>(bytes);
                actors.define_cgroup(&note, text);
                for (path, text) in self.early_paths.iter().filter(|it| it.0.cgroup == note.id) {
                    paths.define(path, text, || actors.owner_of(note.id));
                }
                self.early_paths.retain(|(path, _)| path.cgroup != note.id);
            }
            NoteKind::VIEW => {
                let (note, ids) = split::<ViewNote>(bytes);
                paths.define_view(&note, ids);
            }
            NoteKind::OWNER => {
                let (note, _) = split::<OwnerNote>(bytes);
                paths.pin(note.path);
                actors.pin(note.actor);
            }
            NoteKind::TASK => {
                let (note, _) = split::<TaskNote>(bytes);
                let process = processes.read_note(&note);
                if let (TaskEvent::CALLED, Some(process)) = (note.event, process) {
                    actors.define(&note, process);
                }
                self.follow_mappings(&note);
            }
            NoteKind::BLOCKER => reasons.define(&split::<BlockerNote>(bytes).0),
            NoteKind::MAPPING => self.mapped(&split(bytes).0),
            NoteKind::STACK => {
                let (StackNote { pid, ip, sp, fp, lr, call, split: times, .. }, stack) =
                    split(bytes);
                if let Some(unwinder) = &mut self.unwinder {
                    let stack = unwinder.unwind(Pid(pid), Registers { ip, sp, fp, lr }, stack);
                    self.unwound.push_back((call, stack.clone()));
                    for (cause, time) in
                        (0..).zip(times.times).filter(|(_, time)| call.apart > 0 && *time > 0)
                    {
                        let mut part = call;
                        times.make_part(&mut part, abi::Cause(cause), time);
                        self.unwound.push_back((part, stack.clone()));
                    }
                    if let Some(hint) = unwinder.hint() {
                        self.names.settings.add_note(hint);
                    }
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

    /// Marks a call's ids as used, so that they are not forgotten. Returns whether all of them are known.
    pub fn retain(&mut self, call: &abi::Call) -> bool {
        let Names { paths, actors, reasons, .. } = &mut self.names;
        let has_paths = paths.retain(call.path) & paths.retain(call.other);
        has_paths & actors.get(call.actor).is_some() & reasons.retain(call.reason)
    }

    /// Takes what the task iterator has seen of the threads at `now`; `None` if it has failed.
    fn take_samples(&mut self, samples: Option<&[abi::TaskSample]>, now: u64) {
        let Names { processes, settings, .. } = &mut self.names;
        processes.take_samples(samples, settings.clock.timestamp(now));
        if samples.is_none() && settings.abilities.cpu {
            settings.add_note(NO_TASK_SAMPLES);
        }
    }

    /// Starts to read the free space, and the deleted files that the threads of `samples` hold.
    fn sample_space(&mut self, samples: Option<&[abi::TaskSample]>, is_last: bool) {
        let Names { processes, settings, .. } = &self.names;
        self.resources.space.ask(processes.living(samples.unwrap_or_default(), settings), is_last);
    }

    /// Counts the calls with stacks that ended before `limit`.
    fn count_unwound(&mut self, limit: u64, sink: &mut impl FnMut(Event)) {
        while let Some((call, stack)) = self.unwound.pop_front_if(|(call, _)| call.ended < limit) {
            self.seal_if_large(call.ended, sink);
            self.interval.count(&call, Some(stack), &mut self.names);
        }
    }

    /// Seals the interval at about `end` if it has outgrown its share of memory. This cannot wait for the
    /// end of the ring: one ringful of deep paths can take twenty times that share.
    #[inline]
    fn seal_if_large(&mut self, end: u64, sink: &mut impl FnMut(Event)) {
        if self.interval.is_large {
            self.send_segment(end, &[], SealReason::Full, sink);
            self.was_cut_short = true;
        }
    }

    #[cold]
    fn send_segment(
        &mut self,
        end: u64,
        unfinished: &[abi::Call],
        reason: SealReason,
        sink: &mut impl FnMut(Event),
    ) {
        let segment = self.seal(end, unfinished);
        let (length, rows, lost) = (segment.span().length(), segment.rows().len(), segment.lost());
        if reason == SealReason::OnTime && lost == 0 {
            debug!(?reason, %length, rows, lost, "sealed a segment");
        } else {
            info!(?reason, %length, rows, lost, "sealed a segment");
        }
        sink(Event::Segment(Arc::new(segment)));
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
                self.interval.add_actor(raw.actor, names);
                self.interval.note_blocked(raw.actor, Nanos::SECOND.0);
                Some(build!(InFlight { call, age: Nanos(end - raw.began) }))
            })
            .collect();
        in_flight.sort_by_key(|blocked| std::cmp::Reverse(blocked.age));

        if names.actors.scope.as_ref().is_some_and(|scope| scope.has_doubted) {
            names.settings.add_note(UNNAMED_CONTAINER);
        }
        if self.interval.has_unsampled() {
            names.settings.add_note(SAMPLED);
        }
        for &cause in &self.interval.causes {
            names
                .settings
                .add_note(&if cause == LossCause::Flood { self.lag } else { cause }.note());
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
        let resources = self.resources.take(&self.interval.callers(names));
        self.interval.seal(span, in_flight, resources, names)
    }

    /// If the clock has been stepped, later segments get the new time. They are of a new source, because
    /// time that one source covers twice would count once.
    fn follow_clock(&mut self) {
        let Names { settings, processes, .. } = &mut self.names;
        let Some(stepped) = settings.follows_clock.then(|| settings.clock.stepped()).flatten()
        else {
            return;
        };
        let [from, to] = [settings.clock, stepped].map(|clock| utc(clock.timestamp(self.since)));
        info!(%from, %to, "the clock was stepped");
        processes.set_clock(stepped);
        settings.clock = stepped;
        Arc::make_mut(&mut settings.source).id = new_source_id();
    }

    /// Ends a generation, and forgets the ids that the probe can no longer be using.
    pub fn end_generation(&mut self) {
        self.was_cut_short = false;
        self.names.paths.age();
        self.names.actors.age();
        self.names.processes.age();
        self.names.reasons.age();
    }
}
