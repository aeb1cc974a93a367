//! One snapshot of an archive, which several threads may read at once.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use iortop_formats::snapshot::{Decompressor, Index};
use iortop_profile::Bytes;
use iortop_profile::error::Result;
use iortop_profile::model::{Profile, Segment};

use super::{directory, label, refused};

pub trait Stored: Read + Seek + Send {}

impl<T: Read + Seek + Send> Stored for T {}

pub struct Member {
    pub path: PathBuf,
    file: Mutex<Box<dyn Stored>>,
    pub index: Index,
    /// It was found in a directory, so the rest is read whatever is wrong with it.
    is_listed: bool,
    /// What was wrong with the first of its segments that was refused.
    failure: OnceLock<String>,
    /// The member that is its summary, once that has been opened.
    pub summary: Option<usize>,
}

impl Member {
    pub fn new(path: &Path, file: Box<dyn Stored>, index: Index, is_listed: bool) -> Self {
        Self {
            path: path.into(),
            file: file.into(),
            index,
            is_listed,
            failure: OnceLock::new(),
            summary: None,
        }
    }

    /// As [`Index::read`].
    pub fn read(
        &self,
        number: usize,
        zstd: &mut Decompressor,
        memory: (&Profile, Bytes),
    ) -> Result<Option<Arc<Segment>>> {
        match self.index.read((Place { file: &self.file, offset: 0 }, zstd), number, memory) {
            Ok(segment) => Ok(segment),
            Err(error) if self.is_listed => {
                self.failure.get_or_init(|| format!("{error}; that part is left out"));
                Ok(None)
            }
            Err(error) => Err(refused(&self.path, &error)),
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let may_be_cut = self.is_listed && directory::is_partial(&self.path);
        let all = self.index.warnings(may_be_cut).into_iter().chain(self.failure.get().cloned());
        all.map(|text| format!("{}: {text}", label(&self.path)))
    }
}

/// One reader's own offset in a shared file.
struct Place<'a> {
    file: &'a Mutex<Box<dyn Stored>>,
    offset: u64,
}

impl Place<'_> {
    fn with<T>(&mut self, act: impl FnOnce(&mut dyn Stored) -> io::Result<T>) -> io::Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.offset))?;
        act(&mut **file)
    }
}

impl Read for Place<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.with(|file| file.read(into)).inspect(|read| self.offset += *read as u64)
    }
}

impl Seek for Place<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.with(|file| file.seek(to)).inspect(|offset| self.offset = *offset)
    }
}
