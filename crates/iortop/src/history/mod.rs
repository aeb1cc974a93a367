//! The names of the files in a daemon's directory. The daemon deletes no file that is named otherwise.

mod incident;
mod piece;

use std::fmt::Display;

use iortop_profile::words::utc;
use iortop_profile::{SourceId, Timestamp};

pub use self::incident::{INCIDENTS, IncidentName, incidents};
pub use self::piece::PieceName;

/// The directory that has a summary of each large piece, under the piece's own name.
pub const SUMMARIES: &str = "summaries";

const ENDING: &str = ".ior.zst";
const TIME: &str = "%Y%m%dT%H%M%SZ";

/// As much of a source's id as a name holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceTag(u32);

impl From<SourceId> for SourceTag {
    fn from(id: SourceId) -> Self {
        Self(id.0 as u32)
    }
}

impl Display for SourceTag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl SourceTag {
    fn parse(text: &str) -> Option<Self> {
        u32::from_str_radix(text, 16).ok().map(Self)
    }
}

fn show_time(at: Timestamp) -> impl Display {
    utc(at).strftime(TIME)
}

fn parse_time(text: &str) -> Option<Timestamp> {
    let at = jiff::civil::DateTime::strptime(TIME, text).ok()?;
    let at = jiff::tz::TimeZone::UTC.to_timestamp(at).ok()?;
    at.as_nanosecond().try_into().ok().map(Timestamp)
}
