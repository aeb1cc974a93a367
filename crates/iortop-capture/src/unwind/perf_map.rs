//! One `/tmp/perf-PID.map`, in which a runtime lists the code that it has generated.
//!
//! Node and Python append a line before the code first runs. The JVM writes the whole file anew each
//! time that it is asked to.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use iortop_profile::{Name, Pid};
use rustix::fs::{Mode, OFlags};

use super::symbols::LONGEST_NAME;
use crate::machine::untrusted;

const ENTRY_OVERHEAD: usize = 80;
/// Enough for a line or two, and so for an address.
const TAIL_BYTES: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Function {
    start: u64,
    end: u64,
    pub name: Name,
}

#[derive(Debug, Default)]
pub(super) struct PerfMap {
    /// By first address.
    functions: BTreeMap<u64, Function>,
    function_bytes: usize,
    position: Position,
}

/// How much of the file has been taken in.
#[derive(Clone, Debug, Default)]
pub(super) struct Position {
    offset: u64,
    /// The bytes before `offset`. If the file no longer has them there, it has been written anew.
    tail: Vec<u8>,
}

#[derive(Debug)]
pub(super) enum Update {
    Appended(Vec<u8>),
    Rewritten(Vec<u8>),
}

impl PerfMap {
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.function_bytes + self.position.tail.len()
    }

    pub fn position(&self) -> Position {
        self.position.clone()
    }

    pub fn covering(&self, address: u64) -> Option<&Function> {
        let (_, function) = self.functions.range(..=address).next_back()?;
        (address < function.end).then_some(function)
    }

    pub fn update(&mut self, update: Update, budget: usize) {
        let text = match update {
            Update::Appended(text) => text,
            Update::Rewritten(text) => {
                *self = Self::default();
                text
            }
        };
        // The last line may be still half written.
        let Some(last) = text.iter().rposition(|&byte| byte == b'\n') else { return };
        let lines = &text[..=last];
        self.position.offset += lines.len() as u64;
        self.position.tail = lines[lines.len().saturating_sub(TAIL_BYTES)..].to_vec();
        for function in lines.split(|&byte| byte == b'\n').filter_map(parse) {
            self.insert(function, budget);
        }
    }

    /// Replaces what it overlaps: runtimes reuse the addresses of code that they have thrown away.
    pub fn insert(&mut self, function: Function, budget: usize) {
        while let Some((&start, old)) = self.functions.range(..function.end).next_back()
            && old.end > function.start
        {
            self.function_bytes -= old.bytes();
            self.functions.remove(&start);
        }
        if self.bytes() + function.bytes() <= budget {
            self.function_bytes += function.bytes();
            self.functions.insert(function.start, function);
        }
    }
}

impl Function {
    fn bytes(&self) -> usize {
        ENTRY_OVERHEAD + self.name.len()
    }
}

/// A line is `START SIZE NAME`, in hexadecimal.
fn parse(line: &[u8]) -> Option<Function> {
    let mut fields = line.trim_ascii().splitn(3, |&byte| byte == b' ');
    let mut hex = || {
        u64::from_str_radix(str::from_utf8(fields.next()?).ok()?.trim_start_matches("0x"), 16).ok()
    };
    let (start, size) = (hex()?, hex().filter(|&size| size > 0)?);
    let name = fields.next()?;
    let name = name[..name.len().min(LONGEST_NAME)].into();
    Some(Function { start, end: start.checked_add(size)?, name })
}

/// At most `most` bytes that are new in a process's file. This can hang.
pub(super) fn read(pid: Pid, known: &Position, most: u64) -> Option<Update> {
    read_from(open(pid)?, known, most)
}

fn read_from(mut file: impl Read + Seek, known: &Position, most: u64) -> Option<Update> {
    let mut tail = vec![0; known.tail.len()];
    file.seek(SeekFrom::Start(known.offset - tail.len() as u64)).ok()?;
    let is_same = file.read_exact(&mut tail).is_ok() && tail == known.tail;
    if !is_same {
        file.rewind().ok()?;
    }
    let mut text = Vec::new();
    file.take(most).read_to_end(&mut text).ok()?;
    Some(if is_same { Update::Appended(text) } else { Update::Rewritten(text) })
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

    /// The functions that are known once the file has been read with each of these contents in turn.
    fn functions(contents: &[&str]) -> Vec<String> {
        let mut map = PerfMap::default();
        for content in contents {
            let update = read_from(std::io::Cursor::new(content), &map.position(), 1 << 20);
            map.update(update.unwrap(), 1 << 20);
        }
        map.functions.values().map(|it| format!("{:x} {}", it.start, it.name)).collect()
    }

    #[test]
    fn later_lines_replace_the_code_that_they_overlap() {
        let file =
            "100 20 old\n120 20 gone too\nnonsense\n0x140 0x10 JS:*kept a.js:1\n110 18 new\n";
        assert_eq!(functions(&[file]), ["110 new", "140 JS:*kept a.js:1"]);
    }

    #[test]
    fn a_line_counts_once_it_is_whole() {
        let (half, whole) = ("100 10 first\n200 10 sec", "100 10 first\n200 10 second\n");
        assert_eq!(functions(&[half]), ["100 first"]);
        assert_eq!(functions(&[half, half, whole]), ["100 first", "200 second"]);
    }

    #[test]
    fn a_file_that_is_written_anew_replaces_the_last_whether_it_is_longer_or_shorter() {
        let (short, long) = ("100 10 a\n300 10 c\n", "200 10 b\n400 10 d\n500 10 e\n");
        assert_eq!(functions(&[short, long]), ["200 b", "400 d", "500 e"]);
        assert_eq!(functions(&[long, short]), ["100 a", "300 c"]);
    }
}
