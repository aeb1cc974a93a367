//! Names for generated code: when each process's perf map is read, and which are kept.

use std::time::{Duration, Instant};

use hashbrown::HashMap;
use iortop_profile::{Name, Pid};

use super::perf_map::{self, Function, PerfMap};
use crate::worker::FileJobs;

/// How often a map is read while it has every address, or goes on lacking one.
const REREAD_AFTER: Duration = Duration::from_millis(50);
/// When memory is short, a map that has not been needed for this long is dropped.
const IDLE_AFTER: Duration = Duration::from_secs(5);
const MOST_PROCESSES: usize = 1024;
/// A daemon forks twice, and then once more for each worker.
const MOST_ANCESTORS: usize = 4;

#[derive(Debug)]
pub(super) struct JitMaps {
    processes: HashMap<Pid, Process>,
    budget: usize,
    /// The number of the stack that is being unwound.
    stack: u64,
    jobs: FileJobs<Pid>,
}

#[derive(Debug, Default)]
struct Process {
    map: PerfMap,
    /// Those whose code it has through `fork`, nearest first. Its own map does not list that code.
    ancestors: Vec<Pid>,
    last_read: Option<Read>,
}

#[derive(Clone, Copy, Debug)]
struct Read {
    at: Instant,
    /// Which stack it was for. The file is newer than that stack, so another read would not help it.
    stack: u64,
    /// Whether it left something unknown. A process without a map must not cost a read for each stack.
    was_in_vain: bool,
}

impl JitMaps {
    pub fn new(budget: usize) -> Self {
        Self { processes: HashMap::new(), budget, stack: 0, jobs: FileJobs::reading("a perf map") }
    }

    pub fn forked(&mut self, parent: Pid, child: Pid) {
        let earlier = self.processes.get(&parent).into_iter().flat_map(|it| &it.ancestors);
        let ancestors = [parent].into_iter().chain(earlier.copied()).take(MOST_ANCESTORS).collect();
        self.insert(child, Process { ancestors, ..Process::default() });
    }

    pub fn forget(&mut self, pid: Pid) {
        self.processes.remove(&pid);
    }

    /// Comes before the questions about each stack.
    pub fn begin_stack(&mut self) {
        self.stack += 1;
    }

    pub fn name(&mut self, pid: Pid, address: u64) -> Option<Name> {
        let name = match self.function(pid, address) {
            Some(function) => Some(function.name),
            None => self.inherit(pid, address),
        };
        if name.is_none() {
            self.mark_in_vain(pid);
        }
        name
    }

    /// Whether the process writes a perf map.
    pub fn has_names(&mut self, pid: Pid) -> bool {
        let has_names = self.refreshed(pid, |map| !map.is_empty()).is_some_and(|it| !it.is_empty());
        if !has_names {
            self.mark_in_vain(pid);
        }
        has_names
    }

    fn function(&mut self, pid: Pid, address: u64) -> Option<Function> {
        self.refreshed(pid, |map| map.covering(address).is_some())?.covering(address).cloned()
    }

    /// Copies a function from an ancestor's map.
    fn inherit(&mut self, pid: Pid, address: u64) -> Option<Name> {
        // After a fork, parent and child put different code at the same addresses. So the child's own
        // map must be known to lack this one.
        let process = self.processes.get(&pid)?;
        process.last_read.filter(|read| read.stack == self.stack)?;
        let mut ancestors = process.ancestors.clone().into_iter();
        let function = ancestors.find_map(|ancestor| self.function(ancestor, address))?;
        let (name, free) = (function.name.clone(), self.free());
        let map = &mut self.processes.get_mut(&pid)?.map;
        map.insert(function, map.bytes() + free);
        Some(name)
    }

    /// The map, read again if that is due, or if `suffices` fails and the runtime may have added to it.
    fn refreshed(&mut self, pid: Pid, suffices: impl Fn(&PerfMap) -> bool) -> Option<&PerfMap> {
        let is_current = self.processes.get(&pid).is_some_and(|process| {
            process.last_read.is_some_and(|read| {
                read.stack == self.stack
                    || read.at.elapsed() < REREAD_AFTER
                        && (read.was_in_vain || suffices(&process.map))
            })
        });
        if !is_current {
            self.read(pid);
        }
        Some(&self.processes.get(&pid)?.map)
    }

    fn mark_in_vain(&mut self, pid: Pid) {
        if let Some(Process { last_read: Some(read), .. }) = self.processes.get_mut(&pid) {
            read.was_in_vain = true;
        }
    }

    fn read(&mut self, pid: Pid) {
        let mut process = self.processes.remove(&pid).unwrap_or_default();
        let (known, most) = (process.map.position(), self.budget as u64);
        if let Ok(Some(update)) = self.jobs.run(pid, move || perf_map::read(pid, &known, most)) {
            // No exit will remove the map of an ancestor that was read after its exit.
            if self.free() < self.budget / 2 {
                self.processes.retain(|_, other| !other.is_idle());
            }
            process.map.update(update, self.free());
        }
        let read = Read { at: Instant::now(), stack: self.stack, was_in_vain: false };
        self.insert(pid, Process { last_read: Some(read), ..process });
    }

    fn insert(&mut self, pid: Pid, process: Process) {
        if self.processes.len() >= MOST_PROCESSES {
            self.processes.retain(|_, other| !other.map.is_empty() && !other.is_idle());
        }
        self.processes.insert(pid, process);
    }

    fn free(&self) -> usize {
        self.budget.saturating_sub(self.processes.values().map(|it| it.map.bytes()).sum())
    }
}

impl Process {
    fn is_idle(&self) -> bool {
        self.last_read.is_some_and(|read| read.at.elapsed() >= IDLE_AFTER)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The perf map of a made-up process.
    struct MapFile(Pid);

    impl MapFile {
        /// Its pid is above every real one, and differs for each `number` below 8 and each test run.
        fn new(number: u32, content: &str) -> Self {
            let file = Self(Pid((1 << 29) + 8 * std::process::id() + number));
            file.write(content);
            file
        }

        fn path(&self) -> String {
            format!("/tmp/perf-{}.map", self.0)
        }

        fn write(&self, content: &str) {
            fs::write(self.path(), content).unwrap();
        }
    }

    impl Drop for MapFile {
        fn drop(&mut self) {
            let _ = fs::remove_file(self.path());
        }
    }

    /// The name of the one frame of a new stack.
    fn name(maps: &mut JitMaps, file: &MapFile, address: u64) -> Option<String> {
        maps.begin_stack();
        maps.name(file.0, address).map(|name| name.to_string())
    }

    #[test]
    fn code_that_was_generated_just_after_a_read_has_its_name() {
        let (mut maps, file) = (JitMaps::new(1 << 20), MapFile::new(0, "100 10 first\n"));
        assert_eq!(name(&mut maps, &file, 0x100).unwrap(), "first");
        file.write("100 10 first\n200 10 second\n");
        assert_eq!(name(&mut maps, &file, 0x200).unwrap(), "second");
    }

    #[test]
    fn a_forked_process_has_the_code_of_its_ancestors_unless_its_own_is_at_that_address() {
        let mut maps = JitMaps::new(1 << 20);
        let daemon = MapFile::new(1, "100 10 main\n200 10 supervise\n");
        let (between, worker) = (MapFile::new(2, ""), MapFile::new(3, ""));
        maps.forked(daemon.0, between.0);
        maps.forked(between.0, worker.0);
        maps.forget(between.0);
        assert_eq!(name(&mut maps, &worker, 0x100).unwrap(), "main");
        worker.write("200 10 work\n");
        assert_eq!(name(&mut maps, &worker, 0x200).unwrap(), "work");

        maps.forget(worker.0);
        assert_eq!(name(&mut maps, &worker, 0x100), None);
    }

    #[test]
    fn maps_and_forks_stay_within_their_limits() {
        let lines: String = (1..1000).map(|at| format!("{at:x}0 10 function\n")).collect();
        let (mut maps, files) = (JitMaps::new(10_000), [4, 5].map(|it| MapFile::new(it, &lines)));
        for file in &files {
            name(&mut maps, file, 0x10);
        }
        (1..10_000).for_each(|pid| maps.forked(Pid(pid), Pid(pid + 1)));
        assert!(maps.processes.values().map(|it| it.map.bytes()).sum::<usize>() <= 12_000);
        assert!(maps.processes.len() <= MOST_PROCESSES);
        assert_eq!(maps.processes[&Pid(10_000)].ancestors.len(), MOST_ANCESTORS);
    }
}
