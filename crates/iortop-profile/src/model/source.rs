//! Where a segment came from, and so what it can know.

use super::metric::MetricSet;
use crate::Name;
use crate::model::{Field, Metric};

/// The start of a note. Snapshots hold it, and it is recognised by its text.
const COMPRESSED: &[u8] = b"CACHED is unknown for what was read from compressed data on ";

/// How a note on the cause of a loss begins. Snapshots hold it, and it is recognised by its text.
const BECAUSE: &str = "detail was lost because ";

/// Tells one capture or imported file from every other, so that an overlap counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(pub u128);

/// The kind of a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// iortop's own probe. Only these sources have times of day.
    #[default]
    Capture,
    /// A recording of I/O Riot.
    IoRiot,
    /// Folded stacks, or the JSON of d3-flame-graph.
    FlameGraph,
}

/// One run of the probe, or one imported file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// What tells it from other sources.
    pub id: SourceId,
    /// Its kind.
    pub origin: Origin,
    /// The name of the machine.
    pub host: Option<Name>,
    /// Tells that machine's boots apart, and so its pids.
    pub boot_id: Option<Name>,
    /// The release of the kernel, as `uname -r` gives it.
    pub kernel: Option<Name>,
    /// What was traced, in the words of the command line; empty for everything.
    pub scope: Name,
    /// The fields that it did not record. They are unknown, not empty.
    pub lacks_fields: Vec<Field>,
    /// The metrics that it did not record. They are unknown, not zero.
    pub lacks_metrics: Vec<Metric>,
    /// What a reader of its figures must be told: sampling, or a probe that did not load.
    pub notes: Vec<Name>,
}

impl Source {
    /// Whether it recorded `field`. The parts of a path go with the path.
    pub fn records_field(&self, field: Field) -> bool {
        let lacks = |field| self.lacks_fields.contains(&field);
        let unknown = lacks(field)
            || (field.is_of_path() && lacks(Field::Path))
            || (field == Field::Host && self.host.is_none());
        !unknown
    }

    /// Whether it recorded `metric`.
    pub fn records_metric(&self, metric: Metric) -> bool {
        !self.lacks_metrics.contains(&metric)
    }

    /// Whether it recorded only the sleeps within calls. Its rows count those, its time is the time
    /// asleep, and a latency is that of one sleep.
    pub fn is_waits_only(&self) -> bool {
        self.origin == Origin::Capture && !self.records_metric(Metric::Count)
    }

    /// Whether a mount's change in space is its business, even if none of its rows explains it: its scope
    /// leaves nobody out, or it has only the waits and so cannot tell.
    pub(crate) fn sees_mounts(&self) -> bool {
        let is_switch =
            |word: &[u8]| matches!(word, b"" | b"--all" | b"--stacks" | b"--no-cmdline");
        self.is_waits_only() || self.scope.split(|&byte| byte == b' ').all(is_switch)
    }

    pub(crate) fn metrics(&self) -> MetricSet {
        self.lacks_metrics.iter().copied().fold(MetricSet::ALL, MetricSet::without)
    }

    /// The note that explains a loss. `why` gives the cause and the remedy.
    pub fn loss_note(why: &str) -> String {
        format!("{BECAUSE}{why}")
    }

    /// Whether one of its notes is a [`Source::loss_note`].
    pub fn has_lost_detail(&self) -> bool {
        self.notes.iter().any(|note| note.starts_with(BECAUSE.as_bytes()))
    }

    /// Notes that calls have read compressed data on this type of filesystem.
    pub fn note_compressed(&mut self, fstype: &[u8]) {
        self.notes.push([COMPRESSED, fstype].concat().into());
    }

    /// Whether [`Source::note_compressed`] has noted it.
    pub fn has_read_compressed(&self, fstype: &[u8]) -> bool {
        self.notes.iter().any(|note| note.strip_prefix(COMPRESSED) == Some(fstype))
    }
}
