//! `incidents/20261230T031205Z-9f3a01c2-1.ior.zst`

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use iortop_profile::Timestamp;

use super::{ENDING, SourceTag, parse_time, show_time};

/// The directory of the incidents, within the daemon's.
pub const INCIDENTS: &str = "incidents";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IncidentName {
    /// When its trigger matched. The name keeps whole seconds.
    pub at: Timestamp,
    pub source: SourceTag,
    /// Its place in a storm of incidents, from 1.
    pub ordinal: u32,
}

impl IncidentName {
    pub fn parse(name: &str) -> Option<Self> {
        let parts: Vec<_> = name.strip_suffix(ENDING)?.split('-').collect();
        let [at, source, ordinal] = parts[..] else { return None };
        let (at, source) = (parse_time(at)?, SourceTag::parse(source)?);
        Some(Self { at, source, ordinal: ordinal.parse().ok()? })
            .filter(|it| it.to_string() == name)
    }
}

impl Display for IncidentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}{ENDING}", show_time(self.at), self.source, self.ordinal)
    }
}

/// The incidents of the daemon's directory `dir`, oldest first.
pub fn incidents(dir: &Path) -> Vec<(Timestamp, PathBuf)> {
    let entries = dir.join(INCIDENTS).read_dir().into_iter().flatten().flatten();
    let named = |entry: std::fs::DirEntry| {
        Some((IncidentName::parse(entry.file_name().to_str()?)?.at, entry.path()))
    };
    let mut all: Vec<_> = entries.filter_map(named).collect();
    all.sort();
    all
}
