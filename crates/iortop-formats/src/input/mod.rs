//! Knows a file by its content, and hands it to its reader.

mod text;
mod unpack;
mod window;
mod zstd_frames;

use std::cell::RefCell;
use std::io::Read;

use iortop_profile::model::Profile;
use iortop_profile::{Bytes, SourceId};
use twox_hash::XxHash3_128;

pub(crate) use self::text::BOM;
use self::unpack::{Expansion, Watched, unpack};
pub(crate) use self::window::Input;
use crate::error::{Problem, ReadError};
use crate::import::{Imported, d3, folded, riot};
use crate::limits::{self, Room};
use crate::{SavedView, snapshot};

/// How far to look for the signs of a kind of file: past the end of the longest line.
const HEAD: usize = 2 * limits::TEXT;

/// What a file held besides its figures.
#[derive(Debug, Default)]
pub struct Extras {
    pub view: SavedView,
    /// What was wrong with the file, but did not stop it from opening.
    pub warnings: Vec<String>,
    /// The first weights of folded stacks that have two. The second went into the profile.
    pub before: Option<Profile>,
}

/// Adds `file`, of any kind that iortop knows, to `profile`, and keeps that within `budget`.
/// After an error, `profile` may hold a part of the file.
pub fn read(file: impl Read, profile: &mut Profile, budget: Bytes) -> Result<Extras, ReadError> {
    let expansion = Expansion::new();
    let mut input = unpack(file, &expansion, budget)?;
    let damage = skip_damaged_start(&mut input)?;
    let head = input.ahead(HEAD);
    let is_snapshot =
        snapshot::begins(head) || damage.is_some() && snapshot::begins_with_segment(head);
    let mut extras = match damage {
        _ if is_snapshot => {
            expansion.factor.set(limits::SNAPSHOT_EXPANSION);
            snapshot::read(input, damage, profile, budget)?
        }
        Some(damage) => return Err(damage),
        None if head.is_empty() => return Err(Problem::Empty.into()),
        None => import(input, profile, budget)?,
    };
    extras.before.iter_mut().chain([profile]).for_each(|profile| profile.fit(budget));
    Ok(extras)
}

/// Goes on to the first frame that decompresses, and returns what is wrong with the file's first.
fn skip_damaged_start(input: &mut Input<'_>) -> Result<Option<ReadError>, ReadError> {
    let mut first = None;
    while input.ahead(1).is_empty()
        && let Err(error) = input.failure()
    {
        if error.bad_frame().is_none_or(|frame| frame.content.is_none()) {
            return Err(first.unwrap_or(error));
        }
        first.get_or_insert(error);
        input.resume();
    }
    Ok(first)
}

fn import(source: Input<'_>, profile: &mut Profile, budget: Bytes) -> Result<Extras, ReadError> {
    let room = Room::beside(profile, budget);
    // An import is known by its content, so that one that is given twice counts once.
    let digest = RefCell::new(XxHash3_128::new());
    let mut size = 0;
    let watch = |bytes: &[u8]| {
        digest.borrow_mut().write(bytes);
        size += bytes.len() as u64;
        if size > limits::IMPORT { Err(Problem::TooLarge) } else { Ok(()) }
    };
    let mut input = Input::new(Watched { source, watch });
    let is_riot = riot::begins(input.ahead(HEAD));
    // A file that is cut this early could pass for one of another kind.
    input.failure()?;
    let imported = if is_riot {
        riot::read(input, room)?
    } else {
        let mut input = text::as_utf8(input);
        match text_kind(input.ahead(HEAD)) {
            Ok(read) => read(input, room)?,
            Err(other) => return Err(input.failure().err().unwrap_or(other.into())),
        }
    };
    let id = SourceId(digest.borrow().finish_128());
    Ok(imported.add_to(profile, id))
}

type Importer = fn(Input<'_>, Room) -> Result<Imported, ReadError>;

/// The reader of the text that starts with `head`, or what else the file is.
fn text_kind(head: &[u8]) -> Result<Importer, Problem> {
    let starts = |signs: &[&[u8]]| signs.iter().any(|sign| head.starts_with(sign));
    let compressors: [(&[u8], _); 4] =
        [(b"\xfd7zXZ", "xz"), (b"BZh", "bzip2"), (b"PK\x03\x04", "zip"), (b"\x04\"M\x18", "lz4")];
    if d3::begins(head) {
        Ok(d3::read)
    } else if folded::begins(head) {
        Ok(folded::read)
    } else if let Some((_, name)) = compressors.iter().find(|(sign, _)| head.starts_with(sign)) {
        Err(Problem::OtherCompressor(name))
    } else if head.len() < HEAD && head.trim_ascii().is_empty() {
        Err(Problem::Empty)
    } else if starts(&[b"PAR1"]) {
        Err(Problem::OtherKind("a Parquet file"))
    } else if starts(&[b"PERFILE2"]) {
        Err(Problem::OtherKind("a recording of perf"))
    } else if starts(&[b"<?xml", b"<svg", b"<!DOCTYPE", b"<!doctype", b"<html"]) {
        Err(Problem::OtherKind("a page or a picture"))
    } else if is_binary(head) {
        Err(Problem::OtherKind("binary data"))
    } else if folded::resembles(head) {
        Ok(folded::read)
    } else {
        Err(Problem::OtherKind("text without stacks"))
    }
}

/// Whether there is a control character that no editor would have written.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x19))
}
