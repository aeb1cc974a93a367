//! The processes that read iortop's output. A line about one of them would make it read and write
//! again, and so make the next line, for ever.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use iortop_profile::{Actor, Name, Pid, ProcessKey};
use rustix::fs::FileType;

use super::processes::parents;

/// A program has its input among its first descriptors, and a server has too many to look at.
const DESCRIPTORS: u32 = 10;
const PAGERS: [&str; 4] = ["less", "more", "most", "pager"];
/// Children are remembered for the sake of their own, which come soon after them.
const MOST_CHILDREN: usize = 1 << 16;

/// The rest of the pipeline that an output leads into.
#[derive(Debug, Default)]
pub struct Readers {
    /// With their names.
    pipeline: BTreeMap<Pid, Name>,
    children: HashSet<Pid>,
    /// The same, for telling a child from a later process with its pid.
    known: HashSet<ProcessKey>,
}

impl Readers {
    pub fn of(output: BorrowedFd) -> Self {
        let mut readers = Self::default();
        let kind = rustix::fs::fstat(output).map(|stat| FileType::from_raw_mode(stat.st_mode));
        if kind != Ok(FileType::Fifo) {
            return readers;
        }
        let number = |pid: rustix::process::Pid| Pid(pid.as_raw_pid().unsigned_abs());
        let parents: BTreeMap<_, _> =
            parents().into_iter().map(|(pid, parent)| (number(pid), number(parent))).collect();
        let me = Pid(std::process::id());
        let above = std::iter::successors(Some(me), |pid| parents.get(pid).copied());
        let ancestors: HashSet<_> = above.take(parents.len()).collect();
        let inputs = parents.keys().flat_map(|&pid| {
            (0..DESCRIPTORS).filter_map(move |fd| Some((pid, open_file(pid, fd, libc::S_IRUSR)?)))
        });
        let mut inputs: Vec<_> = inputs.collect();

        let mut pipes =
            Vec::from_iter(open_file(me, output.as_raw_fd().unsigned_abs(), libc::S_IWUSR));
        while let Some(pipe) = pipes.pop() {
            for (pid, _) in inputs.extract_if(.., |(_, input)| *input == pipe) {
                let next = open_file(pid, 1, libc::S_IWUSR);
                pipes.extend(next.filter(|next| next.to_string_lossy().starts_with("pipe:")));
                // Whoever started iortop, such as `sudo` or a test, only hands the output on.
                if !ancestors.contains(&pid) {
                    let comm = fs::read(format!("/proc/{pid}/comm")).unwrap_or_default();
                    readers.pipeline.insert(pid, comm.trim_ascii_end().into());
                }
            }
        }
        readers
    }

    /// Counts these processes after all: the user has asked for them.
    pub fn without(mut self, pids: &[Pid]) -> Self {
        self.pipeline.retain(|pid, _| !pids.contains(pid));
        self
    }

    /// Whether a person reads the output, and so may take any time over it.
    pub fn has_pager(&self) -> bool {
        self.pipeline.values().any(|comm| PAGERS.iter().any(|pager| **comm == *pager.as_bytes()))
    }

    /// `grep 412, tee 413`
    pub fn list(&self) -> Option<String> {
        let each = self.pipeline.iter().map(|(pid, comm)| format!("{comm} {pid}"));
        each.reduce(|list, next| list + ", " + &next)
    }

    /// Whether `actor` is one of them, or was started by one.
    pub fn include(&mut self, actor: &Actor) -> bool {
        let Some(key) = actor.process.filter(|_| !self.pipeline.is_empty()) else { return false };
        if self.pipeline.contains_key(&key.pid) || self.known.contains(&key) {
            return true;
        }
        let is_reader = |pid| self.pipeline.contains_key(&pid) || self.children.contains(&pid);
        if !actor.ppid.is_some_and(is_reader) {
            self.children.remove(&key.pid);
            return false;
        }
        if self.known.len() >= MOST_CHILDREN {
            (self.children, self.known) = Default::default();
        }
        self.children.insert(key.pid);
        self.known.insert(key);
        true
    }
}

/// What a descriptor is open on, if it allows `access`. Neither call touches that file.
fn open_file(pid: Pid, fd: u32, access: u32) -> Option<PathBuf> {
    let link = format!("/proc/{pid}/fd/{fd}");
    fs::symlink_metadata(&link).ok().filter(|link| link.mode() & access != 0)?;
    fs::read_link(link).ok()
}
