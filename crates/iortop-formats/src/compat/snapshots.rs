//! Reading files, and writing snapshots.

use std::io::{self, Read, Write};

use iortop_profile::{Bytes, Profile, Segment};

use crate::input::{self, ReadError};
use crate::snapshot::{self, SavedView};

#[deprecated = "use the one in `input`"]
#[derive(Debug, Default)]
pub struct Extras {
    pub view: SavedView,
    pub warnings: Vec<String>,
    pub before: Option<Profile>,
}

#[deprecated = "use the one in `input`"]
pub fn read(file: impl Read, profile: &mut Profile, budget: Bytes) -> Result<Extras, ReadError> {
    let mut current = std::mem::take(profile).into();
    let outcome = input::read(file, &mut current, budget);
    *profile = current.into();
    let input::Extras { view, warnings, before, .. } = outcome?;
    Ok(Extras { view, warnings, before: before.map(Profile::from) })
}

#[deprecated = "use the one in `snapshot`"]
pub fn write_snapshot(out: impl Write, profile: &Profile, view: &SavedView) -> io::Result<()> {
    snapshot::write_snapshot(out, profile.as_ref(), view)
}

#[deprecated = "use the one in `snapshot`"]
pub struct SnapshotWriter<W: Write>(snapshot::SnapshotWriter<W>);

impl<W: Write> SnapshotWriter<W> {
    pub fn new(out: W, view: &SavedView) -> io::Result<Self> {
        snapshot::SnapshotWriter::new(out, view).map(Self)
    }

    pub fn append(&mut self, segment: &Segment) -> io::Result<()> {
        self.0.append(segment.as_ref())
    }

    pub fn get_ref(&self) -> &W {
        self.0.get_ref()
    }

    pub fn finish(self) -> io::Result<W> {
        self.0.finish()
    }
}
