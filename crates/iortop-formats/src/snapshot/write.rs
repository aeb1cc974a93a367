//! Writes a snapshot, at once or a segment at a time.

use std::io::{self, Write};
use std::sync::Arc;

use iortop_profile::model::{KeptCalls, Profile, Segment, Source};
use serde::Serialize;
use zstd::zstd_safe::CCtx;

use super::{MAGIC, SavedView, VERSION, store, v1};
use crate::limits;

pub fn write_snapshot(out: impl Write, profile: &Profile, view: &SavedView) -> io::Result<()> {
    let mut writer = SnapshotWriter::new(out, view)?;
    profile.segments().iter().try_for_each(|segment| writer.append(segment))?;
    writer.finish().map(drop)
}

/// What it has written opens at any moment: with a warning until it is finished.
pub struct SnapshotWriter<W: Write> {
    out: W,
    zstd: CCtx<'static>,
    source: Option<Arc<Source>>,
    segments: u64,
    /// A frame was left half written. Whatever followed it would turn a cut into damage.
    torn: bool,
}

impl<W: Write> SnapshotWriter<W> {
    pub fn new(out: W, view: &SavedView) -> io::Result<Self> {
        let mut writer = Self { out, zstd: CCtx::create(), source: None, segments: 0, torn: false };
        let release = format!("iortop {}", env!("CARGO_PKG_VERSION"));
        writer.frame(|frame| {
            frame.item(&(MAGIC, VERSION.to_le_bytes()))?;
            frame.item(&v1::Header { writer: release, view: view.clone() })
        })?;
        Ok(writer)
    }

    /// Writes one whole frame and flushes it. After a failure nothing more can be written.
    pub fn append(&mut self, segment: &Segment) -> io::Result<()> {
        let source = segment.source();
        // With its own copy of the source, a segment loses nothing by damage to another.
        let states_source = self.source.as_ref() != Some(source) || segment.rows().len() > 0;
        let head = v1::Segment {
            source: states_source.then(|| store::source(source)),
            start: segment.span().start.0,
            end: segment.span().end.0,
            detail: segment.detail().into(),
            lost: segment.lost(),
        };
        let KeptCalls { latest, slowest, in_flight, .. } = segment.calls();
        self.frame(|frame| {
            frame.item(&v1::Record::Segment(head.into()))?;
            frame.list(segment.paths().map(|(id, label)| v1::Node { parent: id.0, label }))?;
            frame.list(segment.frames().map(|(id, label)| v1::Node { parent: id.0, label }))?;
            frame.list(segment.syscalls().iter().map(store::text))?;
            frame.list(segment.mounts().iter().map(store::mount))?;
            frame.list(segment.actors().iter().map(|actor| store::actor(actor)))?;
            frame.list(segment.processes().iter().map(store::process))?;
            frame.list(segment.rows().map(store::row))?;
            frame.list(latest.iter().map(store::call))?;
            frame.list(slowest.iter().map(store::call))?;
            frame.list(in_flight.iter().map(store::in_flight))
        })?;
        self.source = Some(source.clone());
        self.segments += 1;
        Ok(())
    }

    pub fn get_ref(&self) -> &W {
        &self.out
    }

    /// Marks the snapshot as whole.
    pub fn finish(mut self) -> io::Result<W> {
        let end = v1::Record::End { segments: self.segments };
        self.frame(|frame| frame.item(&end))?;
        Ok(self.out)
    }

    fn frame(&mut self, fill: impl FnOnce(&mut Frame<'_>) -> io::Result<()>) -> io::Result<()> {
        if std::mem::replace(&mut self.torn, true) {
            return Err(io::Error::other("an earlier write to the snapshot failed"));
        }
        let mut encoder = zstd::Encoder::with_context(&mut self.out, &mut self.zstd);
        encoder.include_checksum(true)?;
        let mut frame = Frame { out: &mut encoder, pending: Vec::new() };
        fill(&mut frame)?;
        frame.out.write_all(&frame.pending)?;
        encoder.finish()?.flush()?;
        self.torn = false;
        Ok(())
    }
}

struct Frame<'a> {
    out: &'a mut dyn Write,
    pending: Vec<u8>,
}

impl Frame<'_> {
    fn item(&mut self, item: &impl Serialize) -> io::Result<()> {
        let start = self.pending.len();
        postcard::to_io(item, &mut self.pending).map_err(io::Error::other)?;
        if self.pending.len() - start > limits::ITEM {
            return Err(io::Error::other("a name or a stack is too long for a snapshot"));
        }
        if self.pending.len() >= 128 << 10 {
            self.out.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    fn list(&mut self, mut items: impl ExactSizeIterator<Item: Serialize>) -> io::Result<()> {
        self.item(&(items.len() as u64))?;
        items.try_for_each(|item| self.item(&item))
    }
}
