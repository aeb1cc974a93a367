//! Which file each process has mapped where.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use iortop_profile::{Name, Pid};

use crate::worker::FileJobs;

/// How often `/proc/PID/maps` is read for an address that nothing known covers.
const REREAD_AFTER: Duration = Duration::from_secs(1);
/// A stack can arrive just after its process's exit, on another CPU's ring.
const EXITED_KEPT: usize = 64;
const MOST_REGIONS: usize = 4096;

/// An executable mapping of a file.
#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    pub start: u64,
    pub end: u64,
    pub file_offset: u64,
    /// Below the process's own root.
    pub path: Name,
    pub inode: u64,
}

/// One version of one file. A rebuilt program often has both the path and the inode of the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FileId {
    device: u64,
    pub inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl FileId {
    /// Deleting a file moves its time of change, and leaves its content.
    pub fn differs_only_in_time(self, other: Self) -> bool {
        self == Self { changed: self.changed, ..other }
    }
}

impl From<Metadata> for FileId {
    fn from(it: Metadata) -> Self {
        Self {
            device: it.dev(),
            inode: it.ino(),
            size: it.size(),
            changed: (it.ctime(), it.ctime_nsec()),
        }
    }
}

#[derive(Debug)]
pub(super) struct Region {
    pub mapping: Mapping,
    /// The name of a frame that has no symbol.
    pub label: Name,
    /// Settled when a stack first passes through. `None` if the file cannot be found.
    pub file: OnceLock<Option<FileId>>,
}

/// A region, and the processes through whose roots its file may be reached.
pub(super) struct Location<'a> {
    pub region: &'a Region,
    pub pid: Pid,
    pub parent: Option<Pid>,
}

/// After an `exec` the probe tells of only one code segment of the new program. Some have several.
#[derive(Clone, Copy, Debug, Default)]
enum Program {
    /// The next mapping is the program's.
    Awaited,
    /// The segment at this address is known, and others may be missing.
    Partial(u64),
    #[default]
    Settled,
}

#[derive(Debug, Default)]
struct Process {
    /// In order of address, without overlaps.
    regions: Vec<Arc<Region>>,
    parent: Option<Pid>,
    program: Program,
    /// Whether the regions that it had before the capture began are here.
    complete: bool,
    exited: bool,
    read_at: Option<Instant>,
    last_used: u64,
}

#[derive(Debug)]
pub(super) struct Processes {
    all: HashMap<Pid, Process>,
    exited: VecDeque<Pid>,
    budget: usize,
    /// At least the bytes held; made exact whenever it passes the budget.
    held: usize,
    clock: u64,
    /// `/proc/PID/maps` waits for a process whose `exec` is stuck on a mount.
    jobs: FileJobs<Pid>,
}

impl Processes {
    pub fn new(budget: usize) -> Self {
        let (all, exited) = Default::default();
        let jobs = FileJobs::reading("/proc/PID/maps");
        Self { all, exited, budget, held: 0, clock: 0, jobs }
    }

    pub fn mapped(&mut self, pid: Pid, mapping: Mapping) {
        let region = Region::new(mapping);
        self.held += region.bytes();
        let process = self.get(pid);
        if let Program::Awaited = process.program {
            process.program = Program::Partial(region.mapping.start);
        }
        process.insert(region);
    }

    pub fn forked(&mut self, parent: Pid, child: Pid) {
        // The child's own maps will not do: it may have exited or run `exec` by now.
        if !self.get(parent).complete {
            self.read(parent);
        }
        let Process { regions, program, .. } = self.get(parent);
        let (regions, program) = (regions.clone(), *program);
        self.held += size_of_val(regions.as_slice());
        let process = self.get(child);
        *process = Process { regions, program, parent: Some(parent), ..process.renewed() };
    }

    pub fn execed(&mut self, pid: Pid) {
        let process = self.get(pid);
        *process = Process { program: Program::Awaited, ..process.renewed() };
    }

    pub fn exited(&mut self, pid: Pid) {
        let Some(process) = self.all.get_mut(&pid) else { return };
        process.exited = true;
        self.exited.push_back(pid);
        if self.exited.len() > EXITED_KEPT
            && let Some(oldest) = self.exited.pop_front()
            && self.all.get(&oldest).is_some_and(|process| process.exited)
        {
            self.all.remove(&oldest);
        }
    }

    pub fn locate(&mut self, pid: Pid, address: u64) -> Option<Location<'_>> {
        let process = self.get(pid);
        if process.region(address).is_none()
            && !process.exited
            && process.read_at.is_none_or(|then| then.elapsed() >= REREAD_AFTER)
        {
            self.read(pid);
        }
        let process = self.all.get(&pid)?;
        Some(Location { region: process.region(address)?, pid, parent: process.parent })
    }

    /// Adds the rest of the program's code, which `segments` works out from the part that is known.
    /// `/proc` has it too, but only while the process lives.
    pub fn complete_program(&mut self, pid: Pid, segments: impl FnOnce(&Location) -> Vec<Mapping>) {
        let Some(process) = self.all.get_mut(&pid) else { return };
        let Program::Partial(address) = process.program else { return };
        process.program = Program::Settled;
        let Some(region) = process.region(address) else { return };
        let mappings = segments(&Location { region, pid, parent: process.parent });
        self.held += process.fill_gaps(mappings);
    }

    /// Adds what `/proc` knows. Where they differ the probe is right, as `/proc` shows a later moment.
    fn read(&mut self, pid: Pid) {
        let maps =
            self.jobs.run(pid, move || fs::read(format!("/proc/{pid}/maps")).unwrap_or_default());
        let process = self.get(pid);
        (process.complete, process.read_at) = (true, Some(Instant::now()));
        let maps = maps.unwrap_or_default();
        let added = process.fill_gaps(maps.split(|&byte| byte == b'\n').filter_map(parse));
        self.held += added;
    }

    fn get(&mut self, pid: Pid) -> &mut Process {
        if self.held > self.budget {
            self.shrink();
        }
        self.clock += 1;
        let process = self.all.entry(pid).or_insert_with(|| {
            self.held += size_of::<Process>();
            Process::default()
        });
        process.last_used = self.clock;
        process
    }

    /// Keeps the most recently used processes that fit in half the budget. The others can be read from
    /// `/proc` again while they live.
    fn shrink(&mut self) {
        let mut by_use: Vec<_> = self
            .all
            .iter()
            .map(|(&pid, process)| (process.last_used, pid, process.bytes()))
            .collect();
        by_use.sort_unstable_by(|a, b| b.cmp(a));
        self.held = 0;
        for (_, pid, bytes) in by_use {
            if self.held + bytes <= self.budget / 2 {
                self.held += bytes;
            } else {
                self.all.remove(&pid);
            }
        }
    }
}

impl Process {
    /// With nothing mapped yet.
    fn renewed(&self) -> Self {
        Self { parent: self.parent, complete: true, last_used: self.last_used, ..Self::default() }
    }

    fn region(&self, address: u64) -> Option<&Region> {
        let at = self.regions.partition_point(|region| region.mapping.end <= address);
        self.regions.get(at).map(Arc::as_ref).filter(|region| region.mapping.start <= address)
    }

    fn overlapping(&self, mapping: &Mapping) -> std::ops::Range<usize> {
        self.regions.partition_point(|region| region.mapping.end <= mapping.start)
            ..self.regions.partition_point(|region| region.mapping.start < mapping.end)
    }

    /// Adds those that overlap nothing known, and returns how many bytes they take.
    fn fill_gaps(&mut self, mappings: impl IntoIterator<Item = Mapping>) -> usize {
        let mut added = 0;
        for mapping in mappings {
            if self.overlapping(&mapping).is_empty() {
                let region = Region::new(mapping);
                added += region.bytes();
                self.insert(region);
            }
        }
        added
    }

    /// Replaces whatever it overlaps, which has as a rule been unmapped.
    fn insert(&mut self, region: Region) {
        if region.mapping.start >= region.mapping.end {
            return;
        }
        // Unmapping is not followed, so regions can pile up. `/proc` has those that remain.
        if self.regions.len() >= MOST_REGIONS {
            self.regions.clear();
        }
        self.regions.splice(self.overlapping(&region.mapping), [Arc::new(region)]);
    }

    fn bytes(&self) -> usize {
        let share = |region: &Arc<Region>| region.bytes() / Arc::strong_count(region);
        size_of::<Self>()
            + size_of_val(self.regions.as_slice())
            + self.regions.iter().map(share).sum::<usize>()
    }
}

impl Region {
    fn new(mapping: Mapping) -> Self {
        let file = mapping.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        Self { label: [b"[", file, b"]"].concat().into(), mapping, file: OnceLock::new() }
    }

    fn bytes(&self) -> usize {
        const ALLOCATION_HEADERS: usize = 96;
        size_of::<Self>() + ALLOCATION_HEADERS + self.mapping.path.len() + self.label.len()
    }
}

/// A line of `/proc/PID/maps`, if it is for code in a file.
pub(super) fn parse(line: &[u8]) -> Option<Mapping> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut text = || str::from_utf8(fields.next()?).ok();
    let (range, permissions, offset, _device, inode) =
        (text()?, text()?, text()?, text()?, text()?);
    let path = fields.next()?.trim_ascii_start();
    if !permissions.contains('x') || !path.starts_with(b"/") {
        return None;
    }
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let (start, end) = range.split_once('-')?;
    Some(Mapping {
        start: hex(start)?,
        end: hex(end)?,
        file_offset: hex(offset)?,
        path: path.strip_suffix(b" (deleted)").unwrap_or(path).into(),
        inode: inode.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn library(start: u64, end: u64, path: &str) -> Mapping {
        Mapping { start, end, file_offset: 0, path: path.into(), inode: 1 }
    }

    #[test]
    fn a_library_loaded_over_another_replaces_it() {
        let mut process = Process::default();
        for (start, end, path) in [(10, 20, "/a"), (20, 30, "/b"), (40, 50, "/c"), (25, 40, "/d")] {
            process.insert(Region::new(library(start, end, path)));
        }
        let label = |address| process.region(address).map(|region| region.label.to_string());
        assert_eq!(
            [19, 25, 39, 40].map(|address| label(address).unwrap()),
            ["[a]", "[d]", "[d]", "[c]"]
        );
        assert_eq!([9, 20, 50].map(label), [None, None, None]);
    }

    #[test]
    fn processes_whose_exit_is_never_seen_stay_within_the_budget() {
        let mut processes = Processes::new(100_000);
        for pid in 1..10_000 {
            processes.mapped(Pid(pid), library(10, 20, "/usr/lib/libc.so.6"));
        }
        assert!(processes.all.values().map(Process::bytes).sum::<usize>() <= 101_000);
        assert!(processes.all.contains_key(&Pid(9_999)));
    }
}
