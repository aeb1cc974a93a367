//! Writes a snapshot, at once or a segment at a time.

use std::io::{self, Write};

use iortop_profile::Span;
use iortop_profile::model::{Profile, Segment};
use zstd::zstd_safe::CCtx;

use super::loader::{End, Header, SavedView};
use super::schema::{self, Table};
use crate::stream::span_frame;

/// Writes all of `profile`, to be opened in `view`.
pub fn write_snapshot(out: impl Write, profile: &Profile, view: &SavedView) -> io::Result<()> {
    let mut writer = SnapshotWriter::new(out, view)?;
    profile.segments().iter().try_for_each(|segment| writer.append(segment))?;
    writer.finish().map(drop)
}

/// Writes a segment at a time. The file opens at any moment, with a warning until it is finished.
pub struct SnapshotWriter<W: Write> {
    out: W,
    zstd: CCtx<'static>,
    segments: u64,
    /// A frame was left half written. Whatever followed it would turn a cut into damage.
    torn: bool,
}

impl<W: Write> SnapshotWriter<W> {
    /// Writes the header of a snapshot that opens in `view`.
    pub fn new(out: W, view: &SavedView) -> io::Result<Self> {
        let mut writer = Self { out, zstd: CCtx::create(), segments: 0, torn: false };
        let release = format!("iortop {}", env!("CARGO_PKG_VERSION"));
        writer.record(schema::HEADER, &Header { writer: release, view: view.clone() }, None)?;
        Ok(writer)
    }

    /// Writes one whole frame and flushes it. After a failure nothing more can be written.
    pub fn append(&mut self, segment: &Segment) -> io::Result<()> {
        self.record(schema::SEGMENT, segment, Some(segment.span()))?;
        self.segments += 1;
        Ok(())
    }

    /// What it writes to.
    pub fn get_ref(&self) -> &W {
        &self.out
    }

    /// What it writes to, for taking out what has been written.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.out
    }

    /// Marks the snapshot as whole.
    pub fn finish(mut self) -> io::Result<W> {
        self.record(schema::END, &End { segments: self.segments }, None)?;
        Ok(self.out)
    }

    fn record<R>(&mut self, tables: &[Table<R>], record: &R, span: Option<Span>) -> io::Result<()> {
        if std::mem::replace(&mut self.torn, true) {
            return Err(io::Error::other("an earlier write to the snapshot failed"));
        }
        if let Some(span) = span {
            self.out.write_all(&span_frame::encode(span))?;
        }
        let mut frame = zstd::Encoder::with_context(&mut self.out, &mut self.zstd);
        frame.include_checksum(true)?;
        schema::write(tables, record, &mut frame)?;
        frame.finish()?.flush()?;
        self.torn = false;
        Ok(())
    }
}
