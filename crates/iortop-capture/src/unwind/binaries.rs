//! Finding the file behind a mapping, and remembering what it says.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use iortop_profile::Name;

use super::cfi::CallFrames;
use super::code::{CodeInfo, NameSource};
use super::elf::{CodeSegment, Elf};
use super::maps::{FileId, Location, Mapping};
use super::symbols::{self, Symbols};
use crate::machine::untrusted;
use crate::worker::FileJobs;
use crate::worker::TimeoutRunner;

/// Where the files in use outgrow the budget, one is read again at most this often.
const RELOAD_AFTER: Duration = Duration::from_secs(2);
const MOST_FILES: usize = 4096;
/// overlayfs can put the number of the layer above these bits of an inode number.
const INODE_BITS: u64 = (1 << 48) - 1;

#[derive(Debug)]
struct Tables {
    segments: Vec<CodeSegment>,
    call_frames: CallFrames,
    symbols: Symbols,
}

#[derive(Debug)]
struct CachedFile {
    /// `None` if the file is no program, or was dropped to make room.
    tables: Option<Tables>,
    at: Instant,
    last_used: Instant,
}

/// Frames are kept by file and offset, so processes share them and they outlast the large tables.
#[derive(Debug)]
pub(super) struct Binaries {
    frames: HashMap<(FileId, u64), CodeInfo>,
    frame_bytes: usize,
    frame_budget: usize,
    files: HashMap<FileId, CachedFile>,
    table_budget: usize,
    /// By the path and inode of a mapping.
    jobs: FileJobs<(Name, u64)>,
}

impl Binaries {
    pub fn new(budget: usize) -> Self {
        let frame_budget = budget / 6;
        let (frames, files) = Default::default();
        let jobs = FileJobs::reading("a binary");
        Self {
            frames,
            frame_bytes: 0,
            frame_budget,
            files,
            table_budget: budget - frame_budget,
            jobs,
        }
    }

    /// `None` if the file cannot be found or is no program.
    pub fn frame(
        &mut self,
        location: &Location,
        address: u64,
        runner: &TimeoutRunner,
    ) -> Option<CodeInfo> {
        let region = location.region;
        let id = self.file_id(location)?;
        let offset = (address - region.mapping.start).checked_add(region.mapping.file_offset)?;
        if let Some(frame) = self.frames.get(&(id, offset)) {
            return Some(frame.clone());
        }

        let tables = self.tables(id, location)?;
        let segment = tables.segments.iter().find(|segment| segment.offsets.contains(&offset))?;
        let linked = (offset - segment.offsets.start).checked_add(segment.address)?;
        let symbol = tables.symbols.covering(linked).map(|it| symbols::readable(it, runner));
        let frame = CodeInfo {
            source: if symbol.is_some() { NameSource::Symbol } else { NameSource::File },
            name: symbol.unwrap_or_else(|| region.label.clone()),
            rule: tables.call_frames.rule(linked),
        };

        // A hash table can be twice the size of its entries.
        self.frame_bytes += 2 * size_of::<((FileId, u64), CodeInfo)>() + frame.name.len();
        if self.frame_bytes > self.frame_budget {
            self.frames.clear();
            self.frame_bytes = 0;
        }
        self.frames.insert((id, offset), frame.clone());
        Some(frame)
    }

    /// Where each code segment of a program is, given that `location` has the first.
    pub fn code_mappings(&mut self, location: &Location) -> Vec<Mapping> {
        let tables = self.file_id(location).and_then(|id| self.tables(id, location));
        let segments = tables.map_or(&[][..], |tables| &tables.segments);
        let known = &location.region.mapping;
        // A mapping begins at a page, and so can begin a little before its segment.
        let Some(first) = segments.iter().find(|it| it.offsets.end > known.file_offset) else {
            return Vec::new();
        };
        let linked =
            first.address.wrapping_sub(first.offsets.start).wrapping_add(known.file_offset);
        let bias = known.start.wrapping_sub(linked);
        let page = rustix::param::page_size() as u64;
        let mapping = |segment: &CodeSegment| {
            let address = segment.address.wrapping_add(bias);
            let end = address.checked_add(segment.offsets.end - segment.offsets.start)?;
            Some(Mapping {
                start: address - address % page,
                end: end.checked_next_multiple_of(page)?,
                file_offset: segment.offsets.start.checked_sub(address % page)?,
                ..known.clone()
            })
        };
        segments.iter().filter_map(mapping).collect()
    }

    fn file_id(&mut self, location: &Location) -> Option<FileId> {
        let file = &location.region.file;
        if file.get().is_none() {
            let id = self.search(location, |search| Some(search.open()?.1))?;
            file.get_or_init(|| id);
        }
        *file.get()?
    }

    /// `None` while the file's mount does not answer.
    fn search<T: Send + 'static>(
        &mut self,
        location: &Location,
        work: impl FnOnce(Search) -> T + Send + 'static,
    ) -> Option<T> {
        let subject = (location.region.mapping.path.clone(), location.region.mapping.inode);
        let search = self.jobs.accepts(&subject).then(|| Search::new(location))?;
        self.jobs.run(subject, move || work(search)).ok()
    }

    fn tables(&mut self, id: FileId, location: &Location) -> Option<&Tables> {
        let is_due = |file: &CachedFile| file.tables.is_none() && file.at.elapsed() >= RELOAD_AFTER;
        if self.files.get(&id).is_none_or(is_due) {
            let allowance = self.table_budget;
            let tables = self.search(location, move |search| search.load(id, allowance))?;
            self.make_room(tables.as_ref().map_or(0, Tables::bytes));
            let now = Instant::now();
            self.files.insert(id, CachedFile { tables, at: now, last_used: now });
        }
        let file = self.files.get_mut(&id)?;
        file.last_used = Instant::now();
        file.tables.as_ref()
    }

    fn make_room(&mut self, wanted: usize) {
        if self.files.len() >= MOST_FILES {
            self.files.clear();
        }
        let mut files: Vec<&mut CachedFile> = self.files.values_mut().collect();
        files.sort_unstable_by_key(|file| file.last_used);
        let mut held = wanted;
        for file in files.into_iter().rev() {
            let bytes = file.tables.as_ref().map_or(0, Tables::bytes);
            if held + bytes <= self.table_budget {
                held += bytes;
            } else {
                file.tables = None;
            }
        }
    }
}

impl Tables {
    fn bytes(&self) -> usize {
        self.call_frames.bytes() + self.symbols.bytes()
    }
}

/// The paths that may lead to a mapped file, the most reliable first.
struct Search {
    /// Leads to the file even when it has been deleted, for as long as it is mapped.
    map_file: PathBuf,
    /// The process's root, its parent's for when it has exited, and iortop's own.
    roots: Vec<PathBuf>,
    path: PathBuf,
    inode: u64,
}

impl Search {
    fn new(&Location { region, pid, parent }: &Location) -> Self {
        let mapping = &region.mapping;
        let roots = [pid].into_iter().chain(parent).map(|pid| format!("/proc/{pid}/root").into());
        Self {
            map_file: format!("/proc/{pid}/map_files/{:x}-{:x}", mapping.start, mapping.end).into(),
            roots: roots.chain(["/".into()]).collect(),
            path: OsStr::from_bytes(mapping.path.strip_prefix(b"/").unwrap_or(&mapping.path))
                .into(),
            inode: mapping.inode,
        }
    }

    fn open(&self) -> Option<(File, FileId)> {
        let by_path = self.roots.iter().map(|root| root.join(&self.path));
        [self.map_file.clone()].into_iter().chain(by_path).find_map(|path| {
            let file = untrusted::open(&path)?;
            let id = FileId::from(file.metadata().ok()?);
            ((id.inode ^ self.inode) & INODE_BITS == 0).then_some((file, id))
        })
    }

    fn load(&self, id: FileId, allowance: usize) -> Option<Tables> {
        let (file, _) = self.open().filter(|(_, found)| found.differs_only_in_time(id))?;
        let mut elf = Elf::open(file, allowance)?;
        let segments = elf.code_segments();
        let call_frames = elf.call_frames().unwrap_or_default();
        let symbols = (elf.all_symbols())
            .or_else(|| {
                self.debug_symbols(&elf.build_id()?, allowance.saturating_sub(call_frames.bytes()))
            })
            .or_else(|| elf.exported_symbols())
            .unwrap_or_default();
        Some(Tables { segments, call_frames, symbols })
    }

    fn debug_symbols(&self, build_id: &[u8], allowance: usize) -> Option<Symbols> {
        let hex: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        let path = format!("usr/lib/debug/.build-id/{}/{}.debug", &hex[..2], &hex[2..]);
        self.roots.iter().find_map(|root| {
            let mut debug = Elf::open(untrusted::open(&root.join(&path))?, allowance)?;
            (debug.build_id()? == build_id).then(|| debug.all_symbols())?
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use std::fs;

    use super::*;
    use crate::unwind::tests::{compile, run};

    #[test]
    fn a_stripped_program_takes_its_names_from_the_debug_file_of_its_own_build() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path();
        let debug = root.join("usr/lib/debug/.build-id/ab/cdef.debug");
        fs::create_dir_all(debug.parent().unwrap()).unwrap();
        let program = compile(root, "chain", &["-s", "-Wl,--build-id=0xabcdef"]);
        let inode = program.metadata().unwrap().ino();
        let search =
            Search { map_file: "".into(), roots: vec![root.into()], path: "chain".into(), inode };

        for (build_id, found) in [("0xabcdef", true), ("0xabcd00", false)] {
            let full = compile(root, "full", &[&format!("-Wl,--build-id={build_id}")]);
            run(std::process::Command::new("objcopy")
                .arg("--only-keep-debug")
                .args([&full, &debug]));
            let tables = search.load(search.open().unwrap().1, 1 << 20).unwrap();
            let mut code = (tables.segments.iter())
                .flat_map(|it| it.address..it.address + (it.offsets.end - it.offsets.start));
            assert_eq!(
                code.any(|address| tables.symbols.covering(address) == Some(b"commit")),
                found
            );
        }
    }
}
