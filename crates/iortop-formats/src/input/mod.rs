//! Reads a file of any kind that iortop knows, which it tells by the content.

mod unpack;

use std::io::Read;
use std::sync::Arc;

use iortop_profile::Bytes;
use iortop_profile::model::{Profile, Segment};

use self::unpack::{Expansion, unpack};
use crate::error::Problem;
pub use crate::error::ReadError;
use crate::import;
use crate::limits::{self, HEAD};
use crate::snapshot::{self, SavedView, Take};
use crate::stream::Input;

/// What a file held besides its figures.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Extras {
    /// The view that a snapshot was saved in; empty if it has none.
    pub view: SavedView,
    /// What was wrong with the file, but did not stop it from opening.
    pub warnings: Vec<String>,
    /// The first weights of folded stacks that have two. The second went into the profile.
    pub before: Option<Profile>,
}

/// Adds `file`, of any kind that iortop knows, to `profile`, and keeps that within `budget`.
/// After an error, `profile` may hold a part of the file.
pub fn read(file: impl Read, profile: &mut Profile, budget: Bytes) -> Result<Extras, ReadError> {
    read_with(file, profile, budget, &mut |profile, segment| {
        profile.push(segment);
        profile.fit(budget);
    })
}

/// Hands each segment of `file` to `each`, in the order of the file. Only a segment that is larger
/// than `budget` by itself is folded.
pub fn read_each(
    file: impl Read,
    budget: Bytes,
    mut each: impl FnMut(&Arc<Segment>),
) -> Result<Extras, ReadError> {
    let mut imported = Profile::default();
    let extras = read_with(file, &mut imported, budget, &mut |_, segment| each(&segment))?;
    imported.segments().iter().for_each(each);
    Ok(extras)
}

/// The segments of a snapshot go to `take`, and an import into `profile`.
fn read_with(
    file: impl Read,
    profile: &mut Profile,
    budget: Bytes,
    take: Take<'_>,
) -> Result<Extras, ReadError> {
    let expansion = Expansion::new();
    let mut input = unpack(file, &expansion, budget)?;
    let damage = skip_damaged_start(&mut input)?;
    let head = input.ahead(HEAD);
    let is_snapshot =
        snapshot::begins(head) || damage.is_some() && snapshot::begins_with_segment(head);
    let mut extras = match damage {
        _ if is_snapshot => {
            expansion.factor.set(limits::SNAPSHOT_EXPANSION);
            let (view, warnings) = snapshot::read(input, damage, profile, budget, take)?;
            Extras { view, warnings, before: None }
        }
        Some(damage) => return Err(damage),
        None if head.is_empty() => return Err(Problem::Empty.into()),
        None => {
            let (before, warnings) = import::read(input, profile, budget)?;
            Extras { before, warnings, ..Extras::default() }
        }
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
