//! Reads single segments of a snapshot, which it finds by their span frames.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::mem::take;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use iortop_profile::model::{Profile, Segment};
use iortop_profile::{Bytes, Span};
use zstd::zstd_safe::{DCtx, DParameter, ResetDirective};

use super::loader::{Loader, Record, SavedView};
use super::part::PartReader;
use super::read::{CUT, damage_warning, seal};
use super::schema::{self, MAGIC, VERSION};
use super::sources::Sources;
use super::word::Skipped;
use crate::error::{Place, ReadError};
use crate::room::Room;
use crate::stream::Input;
use crate::stream::frame_map::{FrameMap, Next};

type Result<T> = std::result::Result<T, ReadError>;

/// Decompresses the segments of any number of [`Index`]es. It is costly to make.
pub struct Decompressor(DCtx<'static>);

impl Default for Decompressor {
    fn default() -> Self {
        let mut context = DCtx::create();
        // 16 MiB, which is eight times what iortop writes with.
        let _ = context.set_parameter(DParameter::WindowLogMax(24));
        Self(context)
    }
}

impl Decompressor {
    /// The one record of the frame at `bytes`; `None` if the frame is damaged.
    fn record(
        &mut self,
        mut file: impl Read + Seek,
        bytes: &Range<u64>,
        room: Room,
    ) -> Result<Option<Loader>> {
        file.seek(SeekFrom::Start(bytes.start))?;
        let _ = self.0.reset(ResetDirective::SessionOnly);
        let frame = BufReader::with_capacity(32 << 10, file.take(bytes.end - bytes.start));
        let mut input = Input::new(zstd::Decoder::with_context(frame, &mut self.0));
        let (start, mut loader) =
            ([&MAGIC[..], &VERSION.to_le_bytes()].concat(), Loader::new(room));
        if !input.ahead(start.len()).starts_with(&start) {
            return Ok(None);
        }
        input.consume(start.len());
        let outcome = PartReader::new(&mut input, &mut loader).and_then(schema::read);
        // Only the checksum at the frame's end tells damage from a value that cannot be.
        match (outcome, io::copy(&mut input, &mut io::sink())) {
            (Ok(()), Ok(0)) => Ok(Some(loader)),
            (Err(error), Ok(_)) if !error.is_about_reading() => Err(error),
            _ => Ok(None),
        }
    }
}

/// Where a snapshot has each of its segments, and what was wrong with those that were read.
/// Several threads may read from it at once.
#[derive(Default)]
pub struct Index {
    segments: Vec<(Span, Range<u64>)>,
    view: SavedView,
    has_end: bool,
    seen: Mutex<Seen>,
}

/// What reading segments has shown so far.
#[derive(Default)]
struct Seen {
    sources: Sources,
    skipped: Skipped,
    /// The offsets of the frames that did not decompress.
    damaged: Vec<u64>,
}

impl Index {
    /// Steps through the frames of `file`, and decompresses only its header and its end.
    ///
    /// It gives `None` for anything but one snapshot as [`SnapshotWriter`](super::SnapshotWriter)
    /// writes it, whole or cut short. [`read_each`](crate::input::read_each) takes those.
    pub fn of(mut file: impl Read + Seek, zstd: &mut Decompressor) -> Result<Option<Self>> {
        let (mut index, mut header, mut end) = (Self::default(), None, None);
        let mut frames = FrameMap::new(&mut file)?;
        let is_torn = loop {
            match (frames.next()?, &header, &end) {
                (Next::End, ..) => break false,
                (Next::TornTail, ..) => break true,
                (Next::Frame(frame), None, _) if frame.span.is_none() => header = Some(frame.bytes),
                (Next::Frame(frame), Some(_), None) => match frame.span {
                    Some(span) => index.segments.push((span, frame.bytes)),
                    None => end = Some(frame.bytes),
                },
                _ => return Ok(None),
            }
        };
        let room = Room::beside(&Profile::default(), Bytes(0));
        let is_header_alone = index.segments.is_empty() && end.is_none();
        for (bytes, is_header) in [(header, true), (end, false)] {
            let Some(bytes) = bytes else { continue };
            let mut loader = match zstd.record(&mut file, &bytes, room) {
                Ok(Some(loader)) => loader,
                // After a power cut, the last frame can have its length and not its content.
                Ok(None) if !is_header || is_header_alone => continue,
                _ => return Ok(None),
            };
            index.seen().skipped.append(take(&mut loader.context.skipped));
            match loader.record {
                Record::Header(header) if is_header => index.view = header.view,
                Record::End(end) if !is_header && end.segments == index.segments.len() as u64 => {
                    index.has_end = true;
                }
                _ => return Ok(None),
            }
        }
        // Nothing may follow an end.
        Ok(Some(index).filter(|index| !(index.has_end && is_torn)))
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The time of each segment, in the order of the file.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Span> {
        self.segments.iter().map(|(span, _)| *span)
    }

    /// How much of the file the segment with this place among the [`spans`](Self::spans) takes.
    pub fn stored_size(&self, number: usize) -> Bytes {
        Bytes(self.segments.get(number).map_or(0, |(_, bytes)| bytes.end - bytes.start))
    }

    /// The view that the snapshot was saved in.
    pub fn view(&self) -> &SavedView {
        &self.view
    }

    /// Reads the segment with this place among the [`spans`](Self::spans), with the memory that
    /// `profile` leaves of `budget`. A damaged one gives `None`, and a [warning](Self::warnings).
    pub fn read(
        &self,
        (file, zstd): (impl Read + Seek, &mut Decompressor),
        number: usize,
        (profile, budget): (&Profile, Bytes),
    ) -> Result<Option<Arc<Segment>>> {
        let Some((span, bytes)) = self.segments.get(number) else { return Ok(None) };
        let placed = |error: ReadError| error.at(Place::Segment(number as u64 + 1));
        let record = zstd.record(file, bytes, Room::beside(profile, budget)).map_err(placed)?;
        let Seen { sources, skipped, damaged } = &mut *self.seen();
        let Some(mut loader) = record else {
            if let Err(at) = damaged.binary_search(&bytes.start) {
                damaged.insert(at, bytes.start);
            }
            return Ok(None);
        };
        skipped.append(take(&mut loader.context.skipped));
        match take(&mut loader.record) {
            Record::Segment(head) if head.span == *span => {
                sources.begin_snapshot();
                let is_newer = !skipped.is_empty();
                seal(head, loader, sources, (is_newer, false)).map(Some).map_err(placed)
            }
            Record::Unknown => Ok(None),
            _ => Err(placed(ReadError::damaged("its time is not its span frame's"))),
        }
    }

    /// What has been found wrong so far. A file that `may_be_cut` gets no warning for that.
    pub fn warnings(&self, may_be_cut: bool) -> Vec<String> {
        let seen = self.seen();
        let mut damaged = &seen.damaged[..];
        // A last frame without its content is a part of the cut.
        let last = self.segments.last().map(|(_, bytes)| &bytes.start);
        if !self.has_end && damaged.last() == last {
            damaged = &damaged[..damaged.len().saturating_sub(1)];
        }
        let damage = damaged.first().map(|&first| damage_warning(first, damaged.len() as u64));
        let cut = (!self.has_end && !may_be_cut).then(|| CUT.to_owned());
        damage.into_iter().chain(cut).chain(seen.skipped.warning()).collect()
    }
}
