//! The processes in scope: their names, parents, lifetimes and CPU time.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use iortop_abi::{CMDLINE_MAX, TaskEvent, TaskNote, TaskSample};
use iortop_profile::model::Builder;
use iortop_profile::{Name, Nanos, Pid, Process, ProcessKey, Span, Timestamp};

use super::{Settings, until_zero};
use crate::clock::Clock;
use crate::file_jobs::FileJobs;

/// How many segments a process or thread is kept after the last sign of it.
const PATIENCE: u64 = 3;
/// A line of ancestors is cut here, so that a program that forks and exits forever holds no more.
const ANCESTORS_MAX: u8 = 128;

/// One process, for as long as anything refers to it.
pub(super) struct ProcessState {
    facts: RefCell<Process>,
    /// The CPU time that has not been listed yet.
    cpu: Cell<u64>,
    parent: OnceCell<Rc<ProcessState>>,
    depth: Cell<u8>,
    has_called: Cell<bool>,
    /// Whether there is something to tell of it even without a call.
    has_news: Cell<bool>,
    has_tried_cmdline: Cell<bool>,
    seen: Cell<u64>,
    listed: Cell<Option<u64>>,
}

impl ProcessState {
    pub fn facts(&self) -> Ref<'_, Process> {
        self.facts.borrow()
    }
}

struct Thread {
    process: Rc<ProcessState>,
    cpu: u64,
    has_exited: bool,
    seen: u64,
}

pub(super) struct Processes {
    lives: HashMap<ProcessKey, Rc<ProcessState>>,
    threads: HashMap<u64, Thread>,
    /// Those that have rows in this segment.
    active: Vec<Rc<ProcessState>>,
    segment: u64,
    generation: u64,
    clock: Clock,
    measures_cpu: bool,
    /// When the last census was taken, unless it failed.
    sampled_at: Option<Timestamp>,
    /// Whether the one before it succeeded too, so that the CPU time between them is known.
    knows_cpu: bool,
    lists_idle: bool,
    /// `None` when command lines are not wanted, or `/proc` is that of another PID namespace.
    cmdline_jobs: Option<FileJobs<Pid>>,
}

impl Processes {
    pub fn new(settings: &Settings) -> Self {
        let own = std::fs::read_link("/proc/self");
        let is_own_proc = own.is_ok_and(|own| own.as_os_str() == &*std::process::id().to_string());
        Self {
            lives: HashMap::default(),
            threads: HashMap::default(),
            active: Vec::new(),
            segment: 0,
            generation: 0,
            clock: settings.clock,
            measures_cpu: settings.abilities.cpu,
            sampled_at: None,
            knows_cpu: false,
            lists_idle: settings.lists_idle,
            cmdline_jobs: (settings.cmdline && is_own_proc).then(FileJobs::default),
        }
    }

    /// Returns the process that the note is about.
    pub fn note(&mut self, note: &TaskNote) -> Option<Rc<ProcessState>> {
        if note.event == TaskEvent::FREED {
            let thread = self.threads.remove(&note.thread)?;
            spend(&thread.process, note.cpu.saturating_sub(thread.cpu));
            outlive(&thread.process, note.cpu);
            return None;
        }
        let life = self.life(key(note.pid, note.born), key(note.ppid, note.parent_born));
        let mut facts = life.facts.borrow_mut();
        rename(&mut facts, &note.comm);
        if note.cmdline_len > 0 {
            let text = &note.cmdline[..CMDLINE_MAX.min(note.cmdline_len as usize)];
            facts.cmdline = Some(cmdline(without_environment(text, note.arguments_len.into())));
        } else if note.event == TaskEvent::EXECED {
            facts.cmdline = None;
        }
        if note.event == TaskEvent::PROCESS_EXITED {
            facts.exited = Some(self.clock.timestamp(note.at));
            life.has_news.set(true);
        }
        drop(facts);
        if matches!(note.event, TaskEvent::THREAD_EXITED | TaskEvent::PROCESS_EXITED) {
            self.thread(note.thread, &life, note.cpu, true).has_exited = true;
            outlive(&life, note.cpu);
        }
        Some(life)
    }

    /// Takes a census. The first, and the first after a failure, only notes the CPU time so far.
    pub fn take_samples(&mut self, samples: Option<&[TaskSample]>, now: Timestamp) {
        let has_baseline = std::mem::replace(&mut self.sampled_at, samples.map(|_| now)).is_some();
        self.knows_cpu = self.measures_cpu && has_baseline && samples.is_some();
        for sample in samples.unwrap_or_default() {
            let life =
                self.life(key(sample.pid, sample.born), key(sample.ppid, sample.parent_born));
            rename(&mut life.facts.borrow_mut(), &sample.comm);
            self.thread(sample.thread, &life, sample.cpu, has_baseline);
        }
    }

    /// Whether a thread has exited whose last CPU time is still to come.
    pub fn awaits_cpu(&self) -> bool {
        self.threads.values().any(|thread| thread.has_exited && thread.seen == self.generation)
    }

    fn life(&mut self, key: ProcessKey, parent: ProcessKey) -> Rc<ProcessState> {
        let life = self.lives.entry(key).or_insert_with(|| {
            let facts = Process {
                key,
                // The first parent is kept: an orphan's next one says nothing of who started it.
                parent: Some(parent).filter(|parent| parent.pid != Pid(0)),
                started: Some(self.clock.timestamp(key.born.0)),
                ..Process::default()
            };
            Rc::new(ProcessState {
                facts: RefCell::new(facts),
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
        let life = Rc::clone(life);
        life.seen.set(self.generation);
        let parent = life.facts().parent.filter(|parent| parent.born < key.born);
        if life.parent.get().is_none()
            && let Some(parent) = parent.and_then(|parent| self.lives.get(&parent))
            && parent.depth.get() < ANCESTORS_MAX
        {
            life.depth.set(parent.depth.get() + 1);
            life.parent.get_or_init(|| Rc::clone(parent));
        }
        life
    }

    fn thread(&mut self, id: u64, life: &Rc<ProcessState>, cpu: u64, spends: bool) -> &mut Thread {
        let new = || Thread { process: Rc::clone(life), cpu: 0, has_exited: false, seen: 0 };
        let thread = self.threads.entry(id).or_insert_with(new);
        if !Rc::ptr_eq(&thread.process, life) {
            // The kernel has given a dead thread's memory to another, and the note of that was lost.
            *thread = new();
        }
        if spends {
            spend(life, cpu.saturating_sub(thread.cpu));
        }
        thread.cpu = thread.cpu.max(cpu);
        thread.seen = self.generation;
        thread
    }

    /// Notes that a process has a row in this segment.
    pub fn activate(&mut self, life: &Rc<ProcessState>) {
        life.has_called.set(true);
        self.active.push(Rc::clone(life));
    }

    /// Lists the processes that have rows or news, with their ancestors, and ends the segment.
    pub fn list(&mut self, builder: &mut Builder, span: Span) {
        // After a stall, one census covers several segments.
        let until =
            self.sampled_at.filter(|at| at.since(span.end) >= Nanos::SECOND).unwrap_or(span.end);
        let is_wanted = |life: &&Rc<ProcessState>| {
            life.has_news.get() && (self.lists_idle || life.has_called.get())
        };
        for mut life in self.active.iter().chain(self.lives.values().filter(is_wanted)) {
            while life.listed.replace(Some(self.segment)) != Some(self.segment) {
                let mut facts = life.facts.borrow_mut();
                if facts.cmdline.is_none()
                    && facts.exited.is_none()
                    && !life.has_tried_cmdline.replace(true)
                {
                    facts.cmdline = self
                        .cmdline_jobs
                        .as_mut()
                        .and_then(|jobs| read_cmdline(jobs, facts.key.pid));
                }
                let cpu = take_cpu(life, &facts, span, until);
                builder.process(Process { cpu: self.knows_cpu.then_some(cpu), ..facts.clone() });
                let Some(parent) = life.parent.get() else { break };
                life = parent;
            }
        }
        for life in self.lives.values() {
            if life.listed.get() != Some(self.segment) {
                take_cpu(life, &life.facts(), span, until);
            }
            life.has_news.set(life.cpu.get() > 0);
        }
        self.active.clear();
        self.segment += 1;
    }

    pub fn age(&mut self) {
        self.generation += 1;
        let oldest = self.generation.saturating_sub(PATIENCE);
        self.threads.retain(|_, thread| thread.seen >= oldest);
        self.lives.retain(|_, life| life.seen.get() >= oldest);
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

fn rename(facts: &mut Process, comm: &[u8]) {
    if *facts.comm != *until_zero(comm) {
        facts.comm = until_zero(comm).into();
    }
}

fn spend(life: &ProcessState, nanos: u64) {
    life.cpu.update(|cpu| cpu.saturating_add(nanos));
    life.has_news.update(|has_news| has_news || nanos > 0);
}

/// A process has lived at least as long as a thread of it has run. The scheduler charges a thread
/// from a little before its fork until a little after its exit.
fn outlive(life: &ProcessState, cpu: u64) {
    let mut facts = life.facts.borrow_mut();
    let least = facts.started.map(|started| started + Nanos(cpu));
    facts.exited = facts.exited.and(facts.exited.max(least));
}

/// The part of a process's unlisted CPU time that falls to `span`, if it was used evenly `until` then.
fn take_cpu(life: &ProcessState, facts: &Process, span: Span, until: Timestamp) -> Nanos {
    let lived =
        Span { start: facts.started.unwrap_or_default(), end: facts.exited.unwrap_or(until) };
    let [part, whole] = [span.end, until].map(|end| Span { end, ..span }.overlap(lived).0);
    let cpu = life.cpu.get();
    let taken =
        (u128::from(cpu) * u128::from(part)).checked_div(whole.into()).map_or(cpu, |it| it as u64);
    life.cpu.set(cpu - taken);
    Nanos(taken)
}

/// A title that is longer than the arguments were goes on over the environment, up to its zero. If
/// a program forgets that zero, what follows is a variable, which may be a secret.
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
