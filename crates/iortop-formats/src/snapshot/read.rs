//! Reads a snapshot a record at a time, trusting none of it, and goes on after a damaged frame.

use std::io::BufRead;
use std::sync::Arc;

use iortop_profile::model::Profile;
use iortop_profile::{Bytes, Span, Timestamp};

use super::items::Items;
use super::sources::Sources;
use super::{MAGIC, VERSION, parts, v1};
use crate::error::{Place, Problem, ReadError};
use crate::input::Input;
use crate::limits::Room;
use crate::{Extras, SavedView};

type Result<T> = std::result::Result<T, ReadError>;

/// `damage` is that of the file's first frames, if `input` starts after them.
pub(crate) fn read(
    input: Input<'_>,
    damage: Option<ReadError>,
    profile: &mut Profile,
    budget: Bytes,
) -> Result<Extras> {
    let mut reader = Reader {
        settled: input.offset(),
        items: Items(input),
        profile,
        budget,
        sources: Sources::default(),
        view: SavedView::new(),
        unended: None,
        follows_damage: false,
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
            // A frame that holds many segments has been counted from before its checksum fails.
            Some(content) if content >= reader.settled => reader.note_damage(error),
            _ => return Err(error),
        }
        reader.items.0.resume();
    }
    Ok(Extras { warnings: reader.outcome.warnings()?, view: reader.view, before: None })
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
            Some((error, places)) => faults.push(format!(
                "it is damaged at byte {}{}, and what was stored there is left out",
                error.bad_frame().map_or(0, |frame| frame.start),
                if places > 1 { format!(" and in {} more", places - 1) } else { String::new() },
            )),
            None => {}
        }
        let cut = "its end is missing: it was cut short or is still being written";
        faults.extend(self.is_cut.then(|| cut.to_owned()));
        faults.extend((self.missing > 0).then(|| format!("{} lost", were(self.missing, ""))));
        if faults.is_empty() {
            return Ok(faults);
        }
        Ok(vec![format!("{}; {} read", faults.join("; "), were(self.segments, "whole "))])
    }
}

struct Reader<'a, 'p> {
    items: Items<'a>,
    profile: &'p mut Profile,
    budget: Bytes,
    sources: Sources,
    view: SavedView,
    /// How many segments of a snapshot have been read, until its end has.
    unended: Option<u64>,
    /// Where the last whole record ended.
    settled: u64,
    /// Frames were skipped just before the next record.
    follows_damage: bool,
    outcome: Outcome,
}

impl Reader<'_, '_> {
    /// Several snapshots may follow each other as `cat` leaves them, with or without their ends.
    fn records(&mut self) -> Result<()> {
        loop {
            let place = Place::Byte(self.items.0.offset());
            match self.items.0.ahead(MAGIC.len()) {
                [] => {
                    self.items.0.failure()?;
                    self.outcome.is_cut |= self.lacks_end();
                    return Ok(());
                }
                ahead if super::begins(ahead) => self.header()?,
                _ if self.unended.is_some() || self.follows_damage => {
                    let place = Place::Segment(self.outcome.segments + 1);
                    self.record().map_err(|error| error.at(place))?;
                }
                _ => return Err(ReadError::damaged("data follows its end").at(place)),
            }
            (self.settled, self.follows_damage) = (self.items.0.offset(), false);
        }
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
        let (input, mut length) = (&mut self.items.0, 1);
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

    fn header(&mut self) -> Result<()> {
        self.outcome.is_cut |= self.lacks_end();
        let (_magic, version): ([u8; 8], [u8; 4]) = self.items.next()?;
        match u32::from_le_bytes(version) {
            VERSION => {}
            0 => return Err(ReadError::damaged("its format's version is 0")),
            newer => return Err(Problem::Newer(newer).into()),
        }
        let header: v1::Header = self.items.next()?;
        if self.view.is_empty() {
            self.view = header.view;
        }
        self.sources.begin_snapshot();
        self.unended = Some(0);
        Ok(())
    }

    fn record(&mut self) -> Result<()> {
        let held = self.unended.unwrap_or(0);
        match self.items.next()? {
            v1::Record::Segment(head) => {
                self.segment(*head)?;
                self.outcome.segments += 1;
                self.unended = Some(held + 1);
            }
            // Damage that took an end and the next header has made one snapshot of two.
            v1::Record::End { segments } if segments >= held || self.outcome.damage.is_some() => {
                self.outcome.missing =
                    self.outcome.missing.saturating_add(segments.saturating_sub(held));
                self.sources.begin_snapshot();
                self.unended = None;
            }
            v1::Record::End { segments } => {
                let why = format!("it should hold {segments} segments, and holds {held}");
                return Err(ReadError::damaged(why));
            }
        }
        Ok(())
    }

    fn segment(&mut self, head: v1::Segment) -> Result<()> {
        if head.end < head.start {
            return Err(ReadError::damaged("it ends before it starts"));
        }
        let span = Span { start: Timestamp(head.start), end: Timestamp(head.end) };
        let room = Room::beside(self.profile, self.budget);
        let mut builder = parts::read(&mut self.items, room)?;
        builder.lose(head.lost);
        builder.set_detail(head.detail.into());
        // Only now, so that a segment that turns out to be damaged changes nothing.
        let source = self.sources.of(head.source, span, self.follows_damage, room)?;
        self.profile.push(Arc::new(builder.seal(source, span)));
        self.profile.fit(self.budget);
        Ok(())
    }
}
