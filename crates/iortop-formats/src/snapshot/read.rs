//! Reads a snapshot a record at a time, trusting none of it, and goes on after a damaged frame.

use std::io::BufRead;
use std::mem::take;
use std::sync::Arc;

use iortop_profile::Bytes;
use iortop_profile::model::{Profile, Segment};

use super::cell::Decoder;
use super::loader::{End, Head, Loader, Record, SavedView};
use super::part::PartReader;
use super::schema::{self, MAGIC, VERSION};
use super::sources::Sources;
use super::v1;
use super::word::Skipped;
use crate::error::{Place, Problem, ReadError};
use crate::room::Room;
use crate::stream::Input;

type Result<T> = std::result::Result<T, ReadError>;

/// The note on a source that something was skipped of. It is saved with the source, so it stays
/// true of a copy.
const LEFT_OUT: &str =
    "a newer release of iortop recorded more, which an older one did not know and left out";

pub(super) const CUT: &str = "its end is missing: it was cut short or is still being written";

/// What becomes of each segment. It is given the profile that the reader leaves memory for.
pub(crate) type Take<'t> = &'t mut dyn FnMut(&mut Profile, Arc<Segment>);

pub(crate) fn begins(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

/// Whether `head` is the content of any frame of a snapshot that is worth reading from.
pub(crate) fn begins_with_segment(head: &[u8]) -> bool {
    begins(head) || v1::begins_with_segment(head)
}

/// Hands the segments of a snapshot to `take`, and gives its view and warnings. `damage` is that of the file's
/// first frames, if `input` starts after them.
pub(crate) fn read(
    input: Input<'_>,
    damage: Option<ReadError>,
    profile: &mut Profile,
    budget: Bytes,
    take: Take<'_>,
) -> Result<(SavedView, Vec<String>)> {
    let mut reader = Reader {
        settled: input.offset(),
        input,
        profile,
        budget,
        take,
        sources: Sources::default(),
        view: SavedView::new(),
        unended: None,
        follows_damage: false,
        is_newer: false,
        outcome: Outcome::default(),
    };
    damage.into_iter().for_each(|error| reader.note_damage(error));
    while let Err(error) = reader.records() {
        let error = reader.cause_of(error);
        match error.bad_frame().and_then(|frame| frame.content) {
            _ if error.is_cut() => {
                reader.outcome.is_cut = true;
                break;
            }
            // Only damage after the last whole record can be left out. If a frame holds many
            // records, its first ones are already in the profile when its checksum fails.
            Some(content) if content >= reader.settled => reader.note_damage(error),
            _ => return Err(error),
        }
        reader.input.resume();
    }
    Ok((reader.view, reader.outcome.warnings()?))
}

/// How much of a file could be read.
#[derive(Default)]
struct Outcome {
    segments: u64,
    /// How many more the ends of its snapshots count.
    missing: u64,
    is_cut: bool,
    /// The first damage, and how many places have some.
    damage: Option<(ReadError, u64)>,
    skipped: Skipped,
}

impl Outcome {
    fn warnings(self) -> Result<Vec<String>> {
        let were = |count: u64, adjective: &str| match count {
            1 => format!("1 {adjective}segment was"),
            _ => format!("{count} {adjective}segments were"),
        };
        let mut faults = Vec::new();
        match self.damage {
            Some((error, _)) if self.segments == 0 => return Err(error),
            None if self.segments == 0 && self.is_cut => return Err(Problem::CutEarly.into()),
            Some((error, places)) => {
                faults.push(damage_warning(error.bad_frame().map_or(0, |it| it.start), places));
            }
            None => {}
        }
        faults.extend(self.is_cut.then(|| CUT.to_owned()));
        faults.extend((self.missing > 0).then(|| format!("{} lost", were(self.missing, ""))));
        let summary = format!("{}; {} read", faults.join("; "), were(self.segments, "whole "));
        Ok((!faults.is_empty())
            .then_some(summary)
            .into_iter()
            .chain(self.skipped.warning())
            .collect())
    }
}

struct Reader<'a, 'p> {
    input: Input<'a>,
    profile: &'p mut Profile,
    budget: Bytes,
    take: Take<'p>,
    sources: Sources,
    view: SavedView,
    /// How many segments of a snapshot have been read, until its end has.
    unended: Option<u64>,
    /// Where the last whole record ended.
    settled: u64,
    /// Frames were skipped just before the next record.
    follows_damage: bool,
    /// Something of this snapshot has been skipped as unknown.
    is_newer: bool,
    outcome: Outcome,
}

impl Reader<'_, '_> {
    /// Several snapshots may follow each other as `cat` leaves them, with or without their ends.
    fn records(&mut self) -> Result<()> {
        while !self.input.ahead(1).is_empty() {
            let mut loader = Loader::new(Room::beside(self.profile, self.budget));
            let place = Place::Segment(self.outcome.segments + 1);
            let is_within = self.unended.is_some() || self.follows_damage;
            let outcome = self.decode(&mut loader, is_within).and_then(|()| self.accept(loader));
            outcome.map_err(|error| if is_within { error.at(place) } else { error })?;
            (self.settled, self.follows_damage) = (self.input.offset(), false);
        }
        self.input.failure()?;
        self.outcome.is_cut |= self.lacks_end();
        Ok(())
    }

    fn lacks_end(&self) -> bool {
        self.unended.is_some() && !self.follows_damage
    }

    fn note_damage(&mut self, error: ReadError) {
        let is_new_place = !std::mem::replace(&mut self.follows_damage, true);
        self.outcome.damage.get_or_insert((error, 0)).1 += u64::from(is_new_place);
    }

    /// A large frame is read as it is decompressed, so damage can show as a value that cannot be
    /// before the frame's checksum says why.
    fn cause_of(&mut self, error: ReadError) -> ReadError {
        if !error.is_about_content() {
            return error;
        }
        let (input, mut length) = (&mut self.input, 1);
        let place = input.offset();
        while length > 0 {
            length = input.ahead(1).len();
            input.consume(length);
        }
        let holds_place = |later: &ReadError| {
            later.bad_frame().is_some_and(|frame| frame.content.is_none_or(|start| start <= place))
        };
        input.failure().err().filter(holds_place).unwrap_or(error)
    }

    /// Decodes the next record. In version 1 only a header has the magic, so another record can
    /// only be one that `is_within` a snapshot.
    fn decode(&mut self, loader: &mut Loader, is_within: bool) -> Result<()> {
        let input = &mut self.input;
        let ahead = input.ahead(MAGIC.len());
        if !begins(ahead) && !MAGIC.starts_with(ahead) {
            return match is_within {
                true => v1::read_record(input, loader),
                false => {
                    Err(ReadError::damaged("data follows its end").at(Place::Byte(input.offset())))
                }
            };
        }
        let (_magic, version): ([u8; 8], [u8; 4]) =
            Decoder::read(input, &mut loader.context, |from| from.plain())?;
        match u32::from_le_bytes(version) {
            0 => Err(ReadError::damaged("its format's version is 0")),
            1 => v1::read_header(input, loader),
            VERSION => schema::read(PartReader::new(input, loader)?),
            newer => Err(Problem::Newer(newer).into()),
        }
    }

    /// Takes in a record once it is whole, so that one which turns out damaged changes nothing.
    fn accept(&mut self, mut loader: Loader) -> Result<()> {
        let (record, held) = (take(&mut loader.record), self.unended.unwrap_or(0));
        let skipped = take(&mut loader.context.skipped);
        self.is_newer &= !matches!(record, Record::Header(_));
        self.is_newer |= !skipped.is_empty();
        self.outcome.skipped.append(skipped);
        match record {
            Record::Header(header) => {
                self.outcome.is_cut |= self.lacks_end();
                if self.view.is_empty() {
                    self.view = header.view;
                }
                self.sources.begin_snapshot();
                self.unended = Some(0);
            }
            Record::Segment(head) => {
                self.segment(head, loader)?;
                self.outcome.segments += 1;
                self.unended = Some(held + 1);
            }
            // Damage that took an end and the next header has made one snapshot of two.
            Record::End(End { segments }) if segments >= held || self.outcome.damage.is_some() => {
                self.outcome.missing =
                    self.outcome.missing.saturating_add(segments.saturating_sub(held));
                self.sources.begin_snapshot();
                self.unended = None;
            }
            Record::End(End { segments }) => {
                let why = format!("it should hold {segments} segments, and holds {held}");
                return Err(ReadError::damaged(why));
            }
            Record::Unknown => {}
        }
        Ok(())
    }

    fn segment(&mut self, head: Head, loader: Loader) -> Result<()> {
        let segment = seal(head, loader, &mut self.sources, (self.is_newer, self.follows_damage))?;
        (self.take)(self.profile, segment);
        Ok(())
    }
}

/// The segment that `loader` holds. It `is_newer` if something of its snapshot was skipped as unknown.
pub(super) fn seal(
    head: Head,
    mut loader: Loader,
    sources: &mut Sources,
    (is_newer, follows_damage): (bool, bool),
) -> Result<Arc<Segment>> {
    if head.span.end < head.span.start {
        return Err(ReadError::damaged("it ends before it starts"));
    }
    let mut stored = loader.source.take();
    if let Some(source) = stored.as_mut().filter(|_| is_newer)
        && !source.notes.contains(&LEFT_OUT.into())
    {
        source.notes.push(LEFT_OUT.into());
    }
    let source = sources.of(stored, head.span, follows_damage, loader.room)?;
    Ok(Arc::new(loader.seal(head, source)))
}

pub(super) fn damage_warning(first_byte: u64, places: u64) -> String {
    let more = if places > 1 { format!(" and in {} more", places - 1) } else { String::new() };
    format!("it is damaged at byte {first_byte}{more}, and what was stored there is left out")
}
