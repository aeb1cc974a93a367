//! Readers of what other tools wrote. Each file becomes one segment, without times of day.

mod d3;
mod folded;
mod gob;
mod graph;
mod imported;
mod json_text;
pub(crate) mod riot;
mod text;
mod weight;

use std::cell::RefCell;

use iortop_profile::model::Profile;
use iortop_profile::{Bytes, SourceId};
use twox_hash::XxHash3_128;

use self::imported::Imported;
pub(crate) use self::text::is_binary;
use crate::error::{Problem, ReadError};
use crate::limits::{self, HEAD};
use crate::room::Room;
use crate::stream::{Input, Watched};

/// Adds a file to `profile`. It gives the first weights of folded stacks with two, and warnings.
pub(crate) fn read(
    source: Input<'_>,
    profile: &mut Profile,
    budget: Bytes,
) -> Result<(Option<Profile>, Vec<String>), ReadError> {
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
