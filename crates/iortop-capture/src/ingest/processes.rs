//! The processes in scope: their names, parents, lifetimes and CPU time.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use iortop_abi::{CMDLINE_MAX, Sighting, TaskEvent, TaskNote};
use iortop_profile::{Builder, Name, Nanos, Pid, Process, ProcessKey};

use super::{Settings, until_zero};
use crate::clock::Clock;
use crate::foreign::Errands;

/// How many segments a process or thread is kept after the last sign of it.
const PATIENCE: u64 = 3;
/// A line of ancestors is cut here, so that a program that forks and exits forever holds no more.
const ANCESTORS_MAX: u8 = 128;

/// One process, for as long as anything refers to it.
pub(super) struct Life {
    /// Its `cpu` is what has not been listed yet.
    facts: RefCell<Process>,
    parent: OnceCell<Rc<Life>>,
    depth: Cell<u8>,
    has_called: Cell<bool>,
    /// Whether there is something to tell of it even without a call.
    has_news: Cell<bool>,
    has_tried_cmdline: Cell<bool>,
    seen: Cell<u64>,
    listed: Cell<Option<u64>>,
}

impl Life {
    pub fn facts(&self) -> Ref<'_, Process> {
        self.facts.borrow()
    }
}

struct Thread {
    process: Rc<Life>,
    cpu: u64,
    has_exited: bool,
    seen: u64,
}

pub(super) struct Processes {
    lives: HashMap<ProcessKey, Rc<Life>>,
    threads: HashMap<u64, Thread>,
    /// Those that have rows in this segment.
    active: Vec<Rc<Life>>,
    segment: u64,
    generation: u64,
    clock: Clock,
    measures_cpu: bool,
    lists_idle: bool,
    /// `None` when command lines are not wanted, or `/proc` is that of another PID namespace.
    errands: Option<Errands>,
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
            lists_idle: settings.lists_idle,
            errands: (settings.cmdline && is_own_proc).then(Errands::default),
        }
    }

    /// Returns the process that the note is about.
    pub fn note(&mut self, note: &TaskNote) -> Option<Rc<Life>> {
        if note.event == TaskEvent::FREED {
            let thread = self.threads.remove(&note.thread)?;
            spend(&thread.process, note.cpu.saturating_sub(thread.cpu));
            return None;
        }
        let life = self.life(key(note.pid, note.born), key(note.ppid, note.parent_born));
        let mut facts = life.facts.borrow_mut();
        rename(&mut facts, &note.comm);
        if note.cmdline_len > 0 {
            facts.cmdline =
                Some(cmdline(&note.cmdline[..CMDLINE_MAX.min(note.cmdline_len as usize)]));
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
        }
        Some(life)
    }

    /// Takes a census. The first one only notes the CPU time that was used before the capture.
    pub fn sight(&mut self, sightings: &[Sighting], is_first: bool) {
        for sighting in sightings {
            let life = self
                .life(key(sighting.pid, sighting.born), key(sighting.ppid, sighting.parent_born));
            rename(&mut life.facts.borrow_mut(), &sighting.comm);
            self.thread(sighting.thread, &life, sighting.cpu, !is_first);
        }
    }

    /// Whether a thread has exited whose last CPU time is still to come.
    pub fn awaits_cpu(&self) -> bool {
        self.threads.values().any(|thread| thread.has_exited && thread.seen == self.generation)
    }

    fn life(&mut self, key: ProcessKey, parent: ProcessKey) -> Rc<Life> {
        let life = self.lives.entry(key).or_insert_with(|| {
            let facts = Process {
                key,
                // The first parent is kept: an orphan's next one says nothing of who started it.
                parent: Some(parent).filter(|parent| parent.pid != Pid(0)),
                started: Some(self.clock.timestamp(key.born.0)),
                cpu: self.measures_cpu.then_some(Nanos(0)),
                ..Process::default()
            };
            Rc::new(Life {
                facts: RefCell::new(facts),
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

    fn thread(&mut self, id: u64, life: &Rc<Life>, cpu: u64, spends: bool) -> &mut Thread {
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
    pub fn activate(&mut self, life: &Rc<Life>) {
        life.has_called.set(true);
        self.active.push(Rc::clone(life));
    }

    /// Lists the processes that have rows or news, with their ancestors, and ends the segment.
    pub fn list(&mut self, builder: &mut Builder) {
        let is_wanted =
            |life: &&Rc<Life>| life.has_news.get() && (self.lists_idle || life.has_called.get());
        for mut life in self.active.iter().chain(self.lives.values().filter(is_wanted)) {
            while life.listed.replace(Some(self.segment)) != Some(self.segment) {
                let mut facts = life.facts.borrow_mut();
                if facts.cmdline.is_none()
                    && facts.exited.is_none()
                    && !life.has_tried_cmdline.replace(true)
                {
                    facts.cmdline = self.read_cmdline(facts.key.pid);
                }
                builder.process(facts.clone());
                let Some(parent) = life.parent.get() else { break };
                life = parent;
            }
        }
        for life in self.lives.values() {
            life.has_news.set(false);
            life.facts.borrow_mut().cpu = self.measures_cpu.then_some(Nanos(0));
        }
        self.active.clear();
        self.segment += 1;
    }

    /// Reading it waits for a lock that a process on a hung mount may hold.
    fn read_cmdline(&self, pid: Pid) -> Option<Name> {
        let read = move || std::fs::read(format!("/proc/{}/cmdline", pid.0)).ok();
        let bytes = self.errands.as_ref()?.run(read)??;
        (!bytes.is_empty()).then(|| cmdline(&bytes[..bytes.len().min(CMDLINE_MAX)]))
    }

    pub fn age(&mut self) {
        self.generation += 1;
        let oldest = self.generation.saturating_sub(PATIENCE);
        self.threads.retain(|_, thread| thread.seen >= oldest);
        self.lives.retain(|_, life| life.seen.get() >= oldest);
    }
}

fn key(pid: u32, born: u64) -> ProcessKey {
    ProcessKey { pid: Pid(pid), born: Nanos(born) }
}

fn rename(facts: &mut Process, comm: &[u8]) {
    if *facts.comm != *until_zero(comm) {
        facts.comm = until_zero(comm).into();
    }
}

fn spend(life: &Life, nanos: u64) {
    if let Some(cpu) = &mut life.facts.borrow_mut().cpu
        && nanos > 0
    {
        *cpu += Nanos(nanos);
        life.has_news.set(true);
    }
}

/// Arguments are ended by zeros, and a program that sets its own title pads it with more.
fn cmdline(arguments: &[u8]) -> Name {
    let end = arguments.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let spaced = arguments[..end].iter().map(|&byte| if byte == 0 { b' ' } else { byte });
    spaced.collect::<Vec<_>>().into()
}
