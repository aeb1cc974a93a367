//! The few parts of an ELF file that unwinding needs, read within an allowance of memory.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader};
use object::{NativeEndian, Pod, pod};

use super::cfi::CallFrames;
use super::symbols::Symbols;

const ENDIAN: NativeEndian = NativeEndian {};
const MACHINE: u16 = if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };
const MOST_SEGMENTS: usize = 16;

type Header = FileHeader64<NativeEndian>;
type Section = SectionHeader64<NativeEndian>;

/// Code as it lies in the file, and the address that the tables use for its start.
#[derive(Debug)]
pub(super) struct CodeSegment {
    pub offsets: Range<u64>,
    pub address: u64,
}

pub(super) struct Elf {
    file: File,
    /// How many more bytes may be read.
    allowance: u64,
    header: Header,
    sections: Vec<Section>,
}

impl Elf {
    /// `None` unless this is a 64-bit program or library of this machine's kind.
    pub fn open(file: File, allowance: usize) -> Option<Self> {
        let mut bytes = [0; size_of::<Header>()];
        file.read_exact_at(&mut bytes, 0).ok()?;
        let header = *Header::parse(&bytes[..]).ok()?;
        if header.endian().is_err() || header.e_machine(ENDIAN) != MACHINE {
            return None;
        }
        let mut elf = Self { file, allowance: allowance as u64, header, sections: Vec::new() };
        elf.sections =
            elf.array(header.e_shoff(ENDIAN), header.e_shnum(ENDIAN)).unwrap_or_default();
        Some(elf)
    }

    pub fn code_segments(&mut self) -> Vec<CodeSegment> {
        let (offset, count) = (self.header.e_phoff(ENDIAN), self.header.e_phnum(ENDIAN));
        let segments = self.array::<ProgramHeader64<NativeEndian>>(offset, count);
        (segments.iter().flatten())
            .filter(|it| it.p_type(ENDIAN) == elf::PT_LOAD && it.p_flags(ENDIAN) & elf::PF_X != 0)
            .take(MOST_SEGMENTS)
            .map(|it| {
                let (start, size) = it.file_range(ENDIAN);
                CodeSegment {
                    offsets: start..start.saturating_add(size),
                    address: it.p_vaddr(ENDIAN),
                }
            })
            .collect()
    }

    pub fn call_frames(&mut self) -> Option<CallFrames> {
        let names =
            self.content(*self.sections.get(usize::from(self.header.e_shstrndx(ENDIAN)))?)?;
        let section = *self.sections.iter().find(|section| {
            let name = names.get(section.sh_name(ENDIAN) as usize..);
            name.is_some_and(|name| name.starts_with(b".eh_frame\0"))
        })?;
        Some(CallFrames::new(self.content(section)?, section.sh_addr(ENDIAN)))
    }

    /// Every function, unless the file is stripped.
    pub fn all_symbols(&mut self) -> Option<Symbols> {
        self.symbols(elf::SHT_SYMTAB)
    }

    pub fn exported_symbols(&mut self) -> Option<Symbols> {
        self.symbols(elf::SHT_DYNSYM)
    }

    pub fn build_id(&mut self) -> Option<Vec<u8>> {
        let notes: Vec<Section> = self.of_type(elf::SHT_NOTE).collect();
        notes.into_iter().find_map(|section| {
            let content = self.content(section)?;
            let mut notes =
                NoteIterator::<Header>::new(ENDIAN, section.sh_addralign(ENDIAN), &content).ok()?;
            let id = std::iter::from_fn(|| notes.next().ok()?).find(|note| {
                note.name() == elf::ELF_NOTE_GNU && note.n_type(ENDIAN) == elf::NT_GNU_BUILD_ID
            })?;
            (2..=64).contains(&id.desc().len()).then(|| id.desc().to_vec())
        })
    }

    fn symbols(&mut self, kind: u32) -> Option<Symbols> {
        let table = self.of_type(kind).next()?;
        let strings = *self.sections.get(table.sh_link(ENDIAN) as usize)?;
        // Reading only one of the two would use up the allowance for nothing.
        if table.sh_size(ENDIAN).checked_add(strings.sh_size(ENDIAN))? > self.allowance {
            return None;
        }
        let (table, strings) = (self.content(table)?, self.content(strings)?);
        Some(Symbols::new(pod::slice_from_all_bytes(&table).ok()?, strings))
    }

    fn of_type(&self, kind: u32) -> impl Iterator<Item = Section> {
        self.sections.iter().copied().filter(move |section| section.sh_type(ENDIAN) == kind)
    }

    fn content(&mut self, section: Section) -> Option<Vec<u8>> {
        let (offset, size) = section.file_range(ENDIAN)?;
        self.read(offset, size)
    }

    fn array<T: Pod>(&mut self, offset: u64, count: u16) -> Option<Vec<T>> {
        let bytes = self.read(offset, u64::from(count) * size_of::<T>() as u64)?;
        Some(pod::slice_from_all_bytes(&bytes).ok()?.to_vec())
    }

    fn read(&mut self, offset: u64, size: u64) -> Option<Vec<u8>> {
        self.allowance = self.allowance.checked_sub(size)?;
        let mut bytes = vec![0; size as usize];
        self.file.read_exact_at(&mut bytes, offset).ok()?;
        Some(bytes)
    }
}
