//! The ingest thread's loop: it empties the rings, and seals a segment each second.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use aya::maps::{MapData, RingBuf};
use iortop_abi::{Call, CallIndex, Lost, Total, TotalKey};
use iortop_profile::Nanos;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use super::losses::{LagDetector, LossCause, Usage};
use super::{Ingest, SealReason};
use crate::event::Event;
use crate::probe::Probe;
use crate::table::Channel;

const SECOND: u64 = Nanos::SECOND.0;
/// The probe wakes this thread only when a ring is filling.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const POLL_INTERVAL_FOR_LINES: Duration = Duration::from_millis(40);
/// After the end of a second, the time for its last calls to reach their rings.
const GRACE: u64 = 1_000_000;
/// How long the end of a capture waits for the last CPU time of the threads that have just exited.
const CPU_PATIENCE: Duration = Duration::from_millis(50);
const LINES_PER_EVENT: usize = 4096;
const LOST_EVENTS: &str = "some processes or threads came and went while iortop was behind, so their lifetimes and CPU time are incomplete";

/// What other threads ask of the pump.
#[derive(Debug)]
pub(crate) struct PumpControl {
    flushes: AtomicUsize,
    stop: AtomicBool,
    wakeup: OwnedFd,
}

impl PumpControl {
    pub fn new() -> io::Result<Self> {
        let wakeup = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self { flushes: AtomicUsize::new(0), stop: AtomicBool::new(false), wakeup })
    }

    pub fn flush(&self) {
        self.flushes.fetch_add(1, Ordering::SeqCst);
        self.wake();
    }

    pub fn stop(&self) {
        self.stop.store(true, Ordering::SeqCst);
        self.wake();
    }

    fn wake(&self) {
        // Without the wakeup, the request is seen at the next poll.
        let _ = rustix::io::write(&self.wakeup, &1u64.to_ne_bytes());
    }
}

pub(crate) struct Pump<S> {
    probe: Probe,
    ingest: Ingest,
    sink: S,
    /// Which second of the capture the interval is in.
    second: u32,
    /// The calls lost so far, for each cause that `count_losses` tells apart.
    lost: [u64; 3],
    lag_detector: LagDetector,
}

impl<S: FnMut(Event)> Pump<S> {
    pub fn new(probe: Probe, mut ingest: Ingest, sink: S) -> Self {
        let samples = probe.sample_tasks();
        ingest.take_samples(samples.as_deref(), ingest.since);
        ingest.sample_space(samples.as_deref(), false);
        ingest.resources.sample_devices(&[], ingest.names.settings.clock.now());
        let lag_detector = LagDetector::new(Usage::now(), Instant::now(), POLL_INTERVAL);
        let mut pump = Self { probe, ingest, sink, second: 0, lost: [0; 3], lag_detector };
        pump.follow_mounts();
        pump
    }

    pub fn run(mut self, control: &PumpControl) {
        while !control.stop.load(Ordering::SeqCst) {
            let interval = if self.ingest.names.settings.each_call == Some(Nanos(0)) {
                POLL_INTERVAL_FOR_LINES
            } else {
                POLL_INTERVAL
            };
            let left = (self.boundary() + GRACE).saturating_sub(self.now());
            if wait(
                [self.probe.notes.as_fd(), control.wakeup.as_fd()],
                interval.min(Duration::from_nanos(left)),
            ) {
                let _ = rustix::io::read(&control.wakeup, &mut [0; 8]);
            }
            self.lag_detector.mark_progress(Instant::now());
            self.follow_mounts();

            let flushes = control.flushes.swap(0, Ordering::SeqCst);
            let now = self.now();
            read_notes_until(&mut self.probe.notes, &mut self.ingest, Ingest::is_full);
            if let Some(scope) = &mut self.ingest.names.actors.scope {
                self.probe.hints.leave_out_cgroups(scope.outside.drain(..));
            }
            if flushes > 0 {
                self.seal_due(SealReason::Flush);
            } else if self.ingest.is_full() {
                self.seal_due(SealReason::Full);
            } else if self.now() >= self.boundary() + GRACE {
                self.seal_due(SealReason::OnTime);
            } else {
                // Only up to `now`: the notes that define the ids of later calls have not been read.
                self.drain(self.boundary().min(now));
            }
            (0..flushes).for_each(|_| (self.sink)(Event::Flushed));
        }
        self.seal_due(SealReason::Last);
        (0..control.flushes.swap(0, Ordering::SeqCst)).for_each(|_| (self.sink)(Event::Flushed));
    }

    /// Reads the mounts if they have changed, and tells the probe where `--path` lies among them.
    fn follow_mounts(&mut self) {
        let (version, paths) = (self.probe.hints.wants_anchors(), &mut self.ingest.names.paths);
        paths.mounts.refresh();
        if let Some((version, within)) = version.zip(paths.within.as_mut()) {
            self.probe.hints.set_anchors(&within.hashes(&paths.mounts), version);
            self.probe.rings.advance_epoch();
        }
    }

    fn now(&self) -> u64 {
        self.ingest.names.settings.clock.now()
    }

    /// When the current second ends.
    fn boundary(&self) -> u64 {
        self.ingest.names.settings.first_second + (u64::from(self.second) + 1) * SECOND
    }

    /// Starts a generation, and seals a segment for each second that is over. After a stall there are
    /// many. Unless `reason` is `OnTime`, the part of the current second so far is sealed too.
    fn seal_due(&mut self, reason: SealReason) {
        let (mut totals, device_uses) = self.probe.advance();
        totals.sort_by_key(|(key, _)| std::cmp::Reverse(key.second));
        let now = self.now();
        self.ingest.lag = self.lag_detector.cause(Usage::now(), Instant::now());
        self.ingest.resources.sample_devices(&device_uses, now);
        let samples = self.probe.sample_tasks();
        self.ingest.take_samples(samples.as_deref(), now);
        if reason != SealReason::Full || now >= self.boundary() {
            self.ingest.sample_space(samples.as_deref(), reason == SealReason::Last);
        }
        read_notes(&mut self.probe.notes, &mut self.ingest);
        if reason == SealReason::Last {
            self.await_cpu();
        }
        let mut unfinished = self.sweep_requests(reason);
        unfinished.extend(
            samples
                .iter()
                .flatten()
                .map(|sample| sample.call)
                .filter(|call| call.index != CallIndex::NONE),
        );
        for call in &unfinished {
            self.ingest.retain(call);
        }

        // A total that does not say in which second its calls ended may span all the seconds that are
        // due. If there is one, those seconds become a single segment.
        let undated = totals.partition_point(|(key, _)| key.second == TotalKey::ANY_SECOND);
        self.count_totals(&mut totals.drain(..undated).collect(), u32::MAX);
        // Each round counts one second. The last is sealed after the loop, because it gets the losses.
        let end_of_last = loop {
            let boundary = self.boundary();
            let end = boundary.min(now).max(self.ingest.since + 1);
            self.drain(end);
            let is_last =
                now <= boundary || reason == SealReason::OnTime && now < boundary + SECOND;
            self.count_totals(&mut totals, self.second);
            self.second += u32::from(end >= boundary);
            if is_last {
                break end;
            }
            if undated == 0 {
                self.seal(end, &unfinished, SealReason::OnTime);
            }
        };
        if reason == SealReason::Last {
            self.count_totals(&mut totals, u32::MAX);
        }
        self.count_losses();
        self.seal(end_of_last, &unfinished, reason);
        self.ingest.follow_clock();
        // What is left belongs to the second that has just begun.
        self.count_totals(&mut totals, u32::MAX);
        self.ingest.end_generation();
    }

    fn count_losses(&mut self) {
        let mut skipped = 0;
        for (installed, runs) in self.probe.skipped() {
            let program = installed.program;
            if program.counts_calls() {
                skipped += runs;
            } else {
                let (name, sees) = (program.name, program.sees);
                let note =
                    format!("the kernel skipped runs of {name}, so these are incomplete: {sees}");
                self.ingest.names.settings.add_note(&note);
            }
        }
        let lost = |why| self.probe.rings.lost(why);
        if lost(Lost::Event) > 0 {
            self.ingest.names.settings.add_note(LOST_EVENTS);
        }
        let counts = [
            (LossCause::NoMemory, lost(Lost::NoMemory)),
            (LossCause::Flood, lost(Lost::NoRoom)),
            // An exit without its entry means a skipped run too, and not every kernel counts those.
            (LossCause::Skipped, lost(Lost::Unpaired).max(skipped)),
        ];
        for ((cause, count), known) in counts.into_iter().zip(&mut self.lost) {
            self.ingest.interval.lose(count.saturating_sub(*known), cause);
            *known = count.max(*known);
        }
    }

    fn seal(&mut self, end: u64, unfinished: &[Call], reason: SealReason) {
        self.send_lines();
        self.ingest.send_segment(end, unfinished, reason, &mut self.sink);
    }

    /// Counts the totals up to and including `second`. They are sorted, the latest first.
    fn count_totals(&mut self, totals: &mut Vec<(TotalKey, Total)>, second: u32) {
        while let Some((key, total)) = totals.pop_if(|(key, _)| key.second <= second) {
            self.ingest.seal_if_large(self.ingest.since, &mut self.sink);
            self.ingest.interval.count_total(&key, &total, &mut self.ingest.names);
        }
    }

    /// Counts the calls that ended before `limit`, whose notes have been read.
    fn drain(&mut self, limit: u64) {
        let Self { probe: Probe { rings, notes, .. }, ingest, sink, .. } = self;
        for ring in 0..rings.count() {
            rings.drain(ring, limit, |call| {
                ingest.seal_if_large(call.ended, sink);
                ingest.call(call, |ingest| await_notes(notes, ingest, call));
                if ingest.interval.lines.len() >= LINES_PER_EVENT {
                    sink(Event::Calls {
                        calls: std::mem::take(&mut ingest.interval.lines).into(),
                        dropped: 0,
                    });
                }
            });
            ingest.interval.end_ring();
        }
        ingest.count_unwound(limit, sink);
        ingest.interval.end_ring();
        self.send_lines();
    }

    fn send_lines(&mut self) {
        let interval = &mut self.ingest.interval;
        let (calls, dropped) =
            (std::mem::take(&mut interval.lines), std::mem::take(&mut interval.lineless));
        if self.ingest.names.settings.each_call.is_some() && (!calls.is_empty() || dropped > 0) {
            (self.sink)(Event::Calls { calls: calls.into(), dropped });
        }
    }

    /// Counts the asynchronous requests whose end will not be seen, and returns the others.
    fn sweep_requests(&mut self, reason: SealReason) -> Vec<Call> {
        let mut pending = Vec::new();
        for (key, request) in self.probe.requests() {
            let (names, call) = (&mut self.ingest.names, request.call);
            let is_aio = names.settings.kinds.get(call.index).channel == Channel::Aio;
            let actor = names.actors.get(call.actor);
            let is_orphan = actor.is_some_and(|actor| actor.process.info().exited.is_some());
            if request.silent != 0 || is_orphan || is_aio && reason == SealReason::Last {
                if let Some(request) = self.probe.take_request(key) {
                    self.ingest.call(&request.call, |_| {});
                }
            } else if is_aio {
                // It may well have finished, and only not been reaped: it is not shown as blocked.
                self.ingest.retain(&call);
            } else {
                pending.push(call);
            }
        }
        pending
    }

    /// The kernel frees a task, and with that gives its last CPU time, some milliseconds after its end.
    fn await_cpu(&mut self) {
        let deadline = Instant::now() + CPU_PATIENCE;
        while self.ingest.names.processes.awaits_cpu() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
            read_notes(&mut self.probe.notes, &mut self.ingest);
        }
    }
}

/// Reads at most once around the ring, so that a flood of notes cannot keep the calls waiting.
fn read_notes(notes: &mut RingBuf<MapData>, ingest: &mut Ingest) {
    read_notes_until(notes, ingest, |_| false);
}

/// Returns how many bytes it has read.
fn read_notes_until(
    notes: &mut RingBuf<MapData>,
    ingest: &mut Ingest,
    stop: fn(&Ingest) -> bool,
) -> usize {
    let mut read = 0;
    while read < ingest.names.settings.sizes.note_bytes as usize
        && !stop(ingest)
        && let Some(note) = notes.next()
    {
        read += note.len();
        ingest.read_note(&note);
    }
    read
}

/// Reads notes until the ids of `call` are defined.
///
/// The probe sends those notes before the call. But the ring gives notes in order, so they can be stuck
/// behind one that another CPU is still writing, perhaps a virtual CPU that its host has paused. Once a
/// whole ringful has been read without them, they were lost.
fn await_notes(notes: &mut RingBuf<MapData>, ingest: &mut Ingest, call: &Call) {
    let (began, mut read) = (Instant::now(), 0);
    while !ingest.retain(call) && wait([notes.as_fd()], Duration::ZERO) {
        let is_last_try = began.elapsed() > Duration::from_secs(1);
        read += read_notes_until(notes, ingest, |_| false);
        if is_last_try || read >= ingest.names.settings.sizes.note_bytes as usize {
            break;
        }
    }
}

/// Whether any of `fds` has something to read within `timeout`.
fn wait<const N: usize>(fds: [std::os::fd::BorrowedFd; N], timeout: Duration) -> bool {
    let mut fds = fds.each_ref().map(|fd| PollFd::new(fd, PollFlags::IN));
    let timeout = Timespec::try_from(timeout).unwrap_or_default();
    poll(&mut fds, Some(&timeout)).is_ok_and(|ready| ready > 0)
}
