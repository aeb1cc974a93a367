//! Names for generated code, from the `/tmp/perf-PID.map` that runtimes write when asked to.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use iortop_profile::{Name, Pid};
use rustix::fs::{Mode, OFlags};

use super::symbols::LONGEST_NAME;
use crate::machine::untrusted;
use crate::worker::FileJobs;

/// Runtimes append to the file as they compile.
const REREAD_AFTER: Duration = Duration::from_millis(50);
const MOST_PROCESSES: usize = 1024;
const ENTRY_OVERHEAD: usize = 80;

#[derive(Debug)]
pub(super) struct JitMaps {
    maps: HashMap<Pid, JitMap>,
    budget: usize,
    jobs: FileJobs<Pid>,
}

#[derive(Debug, Default)]
struct JitMap {
    /// By first address: the end and the name.
    functions: BTreeMap<u64, (u64, Name)>,
    bytes: usize,
    /// How much of the file has been taken in.
    length: u64,
    read_at: Option<Instant>,
}

impl JitMaps {
    pub fn new(budget: usize) -> Self {
        Self { maps: HashMap::new(), budget, jobs: FileJobs::reading("a perf map") }
    }

    pub fn forget(&mut self, pid: Pid) {
        self.maps.remove(&pid);
    }

    pub fn name(&mut self, pid: Pid, address: u64) -> Option<Name> {
        let read_at = self.maps.get(&pid).and_then(|map| map.read_at);
        if read_at.is_none_or(|then| then.elapsed() >= REREAD_AFTER) {
            self.read(pid);
        }
        let (_, (end, name)) = self.maps.get(&pid)?.functions.range(..=address).next_back()?;
        (address < *end).then(|| name.clone())
    }

    fn read(&mut self, pid: Pid) {
        let mut map = self.maps.remove(&pid).unwrap_or_default();
        let (length, most) = (map.length, self.budget as u64);
        if let Ok(Some((from, text))) = self.jobs.run(pid, move || read_on(pid, length, most)) {
            if from < length {
                map = JitMap::default();
            }
            let others: usize = self.maps.values().map(|other| other.bytes).sum();
            map.take_in(&text, self.budget.saturating_sub(others));
        }
        if self.maps.len() >= MOST_PROCESSES {
            self.maps.retain(|_, other| other.bytes > 0);
        }
        self.maps.insert(pid, JitMap { read_at: Some(Instant::now()), ..map });
    }
}

impl JitMap {
    /// A line is `START SIZE NAME`, in hexadecimal. The last may be still half written.
    fn take_in(&mut self, text: &[u8], budget: usize) {
        for line in text.split_inclusive(|&byte| byte == b'\n').filter(|it| it.ends_with(b"\n")) {
            self.length += line.len() as u64;
            let Some((start, end, name)) = parse(line) else { continue };
            // Runtimes reuse the addresses of code that they have thrown away.
            while let Some((&old, (old_end, old_name))) = self.functions.range(..end).next_back()
                && *old_end > start
            {
                self.bytes -= ENTRY_OVERHEAD + old_name.len();
                self.functions.remove(&old);
            }
            if self.bytes + ENTRY_OVERHEAD + name.len() <= budget {
                self.bytes += ENTRY_OVERHEAD + name.len();
                self.functions.insert(start, (end, name.into()));
            }
        }
    }
}

fn parse(line: &[u8]) -> Option<(u64, u64, &[u8])> {
    let mut fields = line.trim_ascii().splitn(3, |&byte| byte == b' ');
    let mut hex = || {
        u64::from_str_radix(str::from_utf8(fields.next()?).ok()?.trim_start_matches("0x"), 16).ok()
    };
    let (start, size) = (hex()?, hex().filter(|&size| size > 0)?);
    let name = fields.next()?;
    Some((start, start.checked_add(size)?, &name[..name.len().min(LONGEST_NAME)]))
}

/// What follows the first `known` bytes, and where it starts: at 0 if the file has shrunk.
fn read_on(pid: Pid, known: u64, most: u64) -> Option<(u64, Vec<u8>)> {
    let mut file = open(pid)?;
    let from = if file.metadata().ok()?.len() < known { 0 } else { known };
    file.seek(SeekFrom::Start(from)).ok()?;
    let mut text = Vec::new();
    file.take(most).read_to_end(&mut text).ok()?;
    Some((from, text))
}

/// The file is in the process's own `/tmp`, under the pid that it has in its own namespace.
fn open(pid: Pid) -> Option<File> {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let last_of = |key| -> Option<u32> {
        status
            .lines()
            .find_map(|line| line.strip_prefix(key))?
            .split('\t')
            .next_back()?
            .parse()
            .ok()
    };
    let own_pid = last_of("NSpid:").unwrap_or(pid.0);
    let paths =
        [format!("/proc/{pid}/root/tmp/perf-{own_pid}.map"), format!("/tmp/perf-{pid}.map")];
    paths.into_iter().find_map(|path| {
        // Anyone can plant a file or a link in `/tmp`.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = untrusted::reopen(rustix::fs::open(path, flags, Mode::empty()).ok()?)?;
        let owner = file.metadata().ok()?.uid();
        (owner == 0 || last_of("Uid:").is_none_or(|uid| uid == owner)).then_some(file)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_lines_replace_the_code_that_they_overlap() {
        let mut map = JitMap::default();
        let whole =
            "100 20 old\n120 20 gone too\nnonsense\n0x140 0x10 JS:*kept a.js:1\n110 18 new\n";
        map.take_in(format!("{whole}200 10 half").as_bytes(), 1 << 20);
        let found: Vec<_> =
            map.functions.iter().map(|(at, (_, name))| format!("{at:x} {name}")).collect();
        assert_eq!(found, ["110 new", "140 JS:*kept a.js:1"]);
        assert_eq!(map.length, whole.len() as u64);
    }
}
