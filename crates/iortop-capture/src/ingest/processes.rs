//! The processes in scope: their names, parents, lifetimes and CPU time.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use iortop_abi::{CMDLINE_MAX, TaskEvent, TaskNote, TaskSample};
use iortop_profile::model::Builder;
use iortop_profile::{Name, Nanos, Pid, Process, ProcessKey, Span, Timestamp};

use super::decode::until_zero;
use super::settings::Settings;
use crate::machine::clock::Clock;
use crate::machine::host;
use crate::worker::FileJobs;

/// For how many generations a process or thread is remembered after it was last seen.
const GENERATIONS_KEPT: u64 = 3;
/// A line of ancestors is cut here, so that a program that forks and exits forever holds no more.
const ANCESTORS_MAX: u8 = 128;

/// One process, for as long as anything refers to it.
pub(super) struct ProcessState {
    info: RefCell<Process>,
    /// The CPU time that is in no segment yet.
    cpu: Cell<u64>,
    parent: OnceCell<Rc<ProcessState>>,
    /// How many ancestors `parent` leads to.
    depth: Cell<u8>,
    has_called: Cell<bool>,
    /// Whether it has used CPU time or has exited, so that a segment should list it even without a call.
    has_news: Cell<bool>,
    has_tried_cmdline: Cell<bool>,
    /// The generation in which it was last seen.
    seen: Cell<u64>,
    /// The number of the last segment that lists it.
    listed: Cell<Option<u64>>,
}

impl ProcessState {
    pub fn info(&self) -> Ref<'_, Process> {
        self.info.borrow()
    }
}

struct Thread {
    process: Rc<ProcessState>,
    /// Its CPU time since its birth, when it was last seen.
    cpu: u64,
    seen: u64,
}

impl Thread {
    fn new(process: &Rc<ProcessState>) -> Self {
        Self { process: Rc::clone(process), cpu: 0, seen: 0 }
    }

    /// Takes its CPU time since its birth, and returns how much of that is new.
    fn advance(&mut self, cpu: u64, generation: u64) -> u64 {
        let new = cpu.saturating_sub(self.cpu);
        (self.cpu, self.seen) = (self.cpu + new, generation);
        new
    }
}

pub(super) struct Processes {
    states: HashMap<ProcessKey, Rc<ProcessState>>,
    /// By process and the probe's id for a thread, which unlike its tid stays the same for life. Once the
    /// thread is freed another can get that id, and be sampled before the notes of the first are read.
    threads: HashMap<(ProcessKey, u64), Thread>,
    /// Those whose last CPU time is still to come. Only notes, which are in order, refer to these.
    exited: HashMap<u64, Thread>,
    /// Those that have rows in this segment.
    active: Vec<Rc<ProcessState>>,
    segment: u64,
    generation: u64,
    clock: Clock,
    measures_cpu: bool,
    /// When the task iterator last ran, unless that run failed.
    sampled_at: Option<Timestamp>,
    /// Whether the run before it succeeded too, so that the CPU time between them is known.
    knows_cpu: bool,
    lists_idle: bool,
    /// The command, until it is let go.
    held: Option<Pid>,
    /// `None` when command lines are not wanted, or `/proc` is that of another PID namespace.
    cmdline_jobs: Option<FileJobs<Pid>>,
}

impl Processes {
    pub fn new(settings: &Settings) -> Self {
        Self {
            states: HashMap::default(),
            threads: HashMap::default(),
            exited: HashMap::default(),
            active: Vec::new(),
            segment: 0,
            generation: 0,
            clock: settings.clock,
            measures_cpu: settings.abilities.cpu,
            sampled_at: None,
            knows_cpu: false,
            lists_idle: settings.lists_idle,
            held: settings.command,
            cmdline_jobs: (settings.cmdline && host::has_own_proc())
                .then(|| FileJobs::reading("a command line")),
        }
    }

    /// Returns the process that the note is about.
    pub fn read_note(&mut self, note: &TaskNote) -> Option<Rc<ProcessState>> {
        if note.event == TaskEvent::FREED {
            let thread = self.exited.remove(&note.thread)?;
            add_cpu(&thread.process, note.cpu.saturating_sub(thread.cpu));
            extend_lifetime(&thread.process, note.cpu);
            return None;
        }
        let process = key(note.pid, note.born);
        let state = self.find_or_add(process, key(note.ppid, note.parent_born));
        let mut info = state.info.borrow_mut();
        if self.held.take_if(|pid| *pid == process.pid).is_some() {
            // Since its fork it has only waited for the probe, which can take a second to attach.
            info.started = Some(self.clock.timestamp(note.at));
        }
        rename(&mut info, &note.comm);
        if note.cmdline_len > 0 {
            let text = &note.cmdline[..CMDLINE_MAX.min(note.cmdline_len as usize)];
            info.cmdline = Some(cmdline(without_environment(text, note.arguments_len.into())));
        } else if note.event == TaskEvent::EXECED {
            info.cmdline = None;
        }
        if note.event == TaskEvent::PROCESS_EXITED {
            info.exited = Some(self.clock.timestamp(note.at));
            state.has_news.set(true);
        }
        drop(info);
        if matches!(note.event, TaskEvent::THREAD_EXITED | TaskEvent::PROCESS_EXITED) {
            let known = self.threads.remove(&(process, note.thread));
            let mut thread = known.unwrap_or_else(|| Thread::new(&state));
            add_cpu(&state, thread.advance(note.cpu, self.generation));
            self.exited.insert(note.thread, thread);
            extend_lifetime(&state, note.cpu);
        }
        Some(state)
    }

    /// Takes the result of a run of the task iterator. CPU time is the difference between two runs, so the
    /// first, and the first after a failure, only sets the baseline.
    pub fn take_samples(&mut self, samples: Option<&[TaskSample]>, now: Timestamp) {
        let has_baseline = std::mem::replace(&mut self.sampled_at, samples.map(|_| now)).is_some();
        self.knows_cpu = self.measures_cpu && has_baseline && samples.is_some();
        for sample in samples.unwrap_or_default() {
            let process = key(sample.pid, sample.born);
            let state = self.find_or_add(process, key(sample.ppid, sample.parent_born));
            rename(&mut state.info.borrow_mut(), &sample.comm);
            let thread = self.threads.entry((process, sample.thread));
            let thread = thread.or_insert_with(|| Thread::new(&state));
            let new = thread.advance(sample.cpu, self.generation);
            if has_baseline {
                add_cpu(&state, new);
            }
        }
    }

    /// Moves the times that it holds to a clock that has been stepped.
    pub fn set_clock(&mut self, clock: Clock) {
        let old = std::mem::replace(&mut self.clock, clock);
        let moved = |at: Timestamp| clock.timestamp(at.since(old.timestamp(0)).0);
        self.sampled_at = self.sampled_at.map(moved);
        for state in self.states.values() {
            let mut info = state.info.borrow_mut();
            (info.started, info.exited) = (info.started.map(moved), info.exited.map(moved));
        }
    }

    /// Those of `samples` by pid, with their names. Where the scope asks more of a process than the task
    /// iterator does, only a counted call shows that it is in it.
    pub fn living(&self, samples: &[TaskSample], settings: &Settings) -> Vec<(Pid, Name)> {
        let states = samples.iter().filter_map(|it| self.states.get(&key(it.pid, it.born)));
        let states = states.filter(|state| !settings.picks_callers || state.has_called.get());
        let mut all = Vec::from_iter(states.map(|it| (it.info().key.pid, it.info().comm.clone())));
        all.sort_unstable_by_key(|(pid, _)| *pid);
        all.dedup_by_key(|(pid, _)| *pid);
        all
    }

    /// Whether a thread has exited whose last CPU time is still to come.
    pub fn awaits_cpu(&self) -> bool {
        self.exited.values().any(|thread| thread.seen == self.generation)
    }

    fn find_or_add(&mut self, key: ProcessKey, parent: ProcessKey) -> Rc<ProcessState> {
        let state = self.states.entry(key).or_insert_with(|| {
            let info = Process {
                key,
                // The first parent is kept: an orphan's next one says nothing of who started it.
                parent: Some(parent).filter(|parent| parent.pid != Pid(0)),
                started: Some(self.clock.timestamp(key.born.0)),
                ..Process::default()
            };
            Rc::new(ProcessState {
                info: RefCell::new(info),
                cpu: Cell::new(0),
                parent: OnceCell::new(),
                depth: Cell::new(0),
                has_called: Cell::new(false),
                has_news: Cell::new(false),
                has_tried_cmdline: Cell::new(false),
                seen: Cell::new(0),
                listed: Cell::new(None),
            })
        });
        let state = Rc::clone(state);
        state.seen.set(self.generation);
        let parent = state.info().parent.filter(|parent| parent.born < key.born);
        if state.parent.get().is_none()
            && let Some(parent) = parent.and_then(|parent| self.states.get(&parent))
            && parent.depth.get() < ANCESTORS_MAX
        {
            state.depth.set(parent.depth.get() + 1);
            state.parent.get_or_init(|| Rc::clone(parent));
        }
        state
    }

    /// Records that a process has a row in this segment.
    pub fn activate(&mut self, state: &Rc<ProcessState>) {
        state.has_called.set(true);
        self.active.push(Rc::clone(state));
    }

    /// Lists the processes that have rows or news, with their ancestors, and ends the segment.
    pub fn add_to(&mut self, builder: &mut Builder, span: Span) {
        // After a stall, one run of the task iterator covers several segments, which share its CPU time.
        let until =
            self.sampled_at.filter(|at| at.since(span.end) >= Nanos::SECOND).unwrap_or(span.end);
        let is_wanted = |state: &&Rc<ProcessState>| {
            state.has_news.get() && (self.lists_idle || state.has_called.get())
        };
        for mut state in self.active.iter().chain(self.states.values().filter(is_wanted)) {
            while state.listed.replace(Some(self.segment)) != Some(self.segment) {
                let mut info = state.info.borrow_mut();
                if info.cmdline.is_none()
                    && info.exited.is_none()
                    && !state.has_tried_cmdline.replace(true)
                {
                    info.cmdline = self
                        .cmdline_jobs
                        .as_mut()
                        .and_then(|jobs| read_cmdline(jobs, info.key.pid));
                }
                let cpu = take_cpu(state, &info, span, until);
                builder.process(Process { cpu: self.knows_cpu.then_some(cpu), ..info.clone() });
                let Some(parent) = state.parent.get() else { break };
                state = parent;
            }
        }
        for state in self.states.values() {
            if state.listed.get() != Some(self.segment) {
                take_cpu(state, &state.info(), span, until);
            }
            state.has_news.set(state.cpu.get() > 0);
        }
        self.active.clear();
        self.segment += 1;
    }

    pub fn age(&mut self) {
        self.generation += 1;
        let oldest = self.generation.saturating_sub(GENERATIONS_KEPT);
        self.threads.retain(|_, thread| thread.seen >= oldest);
        self.exited.retain(|_, thread| thread.seen >= oldest);
        self.states.retain(|_, state| state.seen.get() >= oldest);
    }
}

/// Reading it waits for a lock that a process on a hung mount may hold.
fn read_cmdline(jobs: &mut FileJobs<Pid>, pid: Pid) -> Option<Name> {
    let bytes =
        jobs.run(pid, move || std::fs::read(format!("/proc/{}/cmdline", pid.0))).ok()?.ok()?;
    (!bytes.is_empty()).then(|| cmdline(&bytes[..bytes.len().min(CMDLINE_MAX)]))
}

fn key(pid: u32, born: u64) -> ProcessKey {
    ProcessKey { pid: Pid(pid), born: Nanos(born) }
}

fn rename(info: &mut Process, comm: &[u8]) {
    if *info.comm != *until_zero(comm) {
        info.comm = until_zero(comm).into();
    }
}

fn add_cpu(state: &ProcessState, nanos: u64) {
    state.cpu.update(|cpu| cpu.saturating_add(nanos));
    state.has_news.update(|has_news| has_news || nanos > 0);
}

/// Moves a process's exit later if a thread of it has used more CPU time than it has lived, which would
/// show as over 100 %. The scheduler charges a thread from just before its fork until just after its exit.
fn extend_lifetime(state: &ProcessState, cpu: u64) {
    let mut info = state.info.borrow_mut();
    let least = info.started.map(|started| started + Nanos(cpu));
    info.exited = info.exited.and(info.exited.max(least));
}

/// Takes the part of a process's unlisted CPU time that belongs to `span`. That time is taken to have been
/// used evenly, from the start of `span` up to `until`.
fn take_cpu(state: &ProcessState, info: &Process, span: Span, until: Timestamp) -> Nanos {
    let lived = Span { start: info.started.unwrap_or_default(), end: info.exited.unwrap_or(until) };
    let [part, whole] = [span.end, until].map(|end| Span { end, ..span }.overlap(lived).0);
    let cpu = state.cpu.get();
    let taken =
        (u128::from(cpu) * u128::from(part)).checked_div(whole.into()).map_or(cpu, |it| it as u64);
    state.cpu.set(cpu - taken);
    Nanos(taken)
}

/// A program that sets its own title may overwrite its environment, which follows its arguments, so the
/// probe reads on up to a zero. If the program wrote no zero, that text is an environment variable, which
/// may be a secret, and is cut off here.
fn without_environment(text: &[u8], arguments_len: usize) -> &[u8] {
    let (arguments, rest) = text.split_at(arguments_len.min(text.len()));
    let name_len =
        rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    let (name, value) = rest.split_at(name_len);
    // Titles have words such as `user=bob` too, with more words after them.
    let is_prose = name.iter().any(u8::is_ascii_lowercase) && value.contains(&b' ');
    if !name.is_empty() && value.starts_with(b"=") && !is_prose { arguments } else { text }
}

/// Arguments are ended by zeros, and a program that sets its own title pads it with more.
fn cmdline(arguments: &[u8]) -> Name {
    let end = arguments.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let spaced = arguments[..end].iter().map(|&byte| if byte == 0 { b' ' } else { byte });
    spaced.collect::<Vec<_>>().into()
}
