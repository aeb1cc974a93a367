//! The calls that were counted, but without all that iortop usually knows of a call.

use std::fmt;

use crate::{Detail, Percent, Profile, Segment, Source, Span, path};

/// Stands for a name that a capture has lost: a whole path, a file in a directory, or a thread.
pub const UNNAMED: &str = "[unnamed]";

/// How a note on the cause of a loss begins. Snapshots hold it, and it is recognised by its text.
const BECAUSE: &str = "detail was lost because ";

/// What a call can be counted without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// The name of its file. Its directory may still be known.
    Name,
    /// Who made it.
    Process,
    /// Which thread of its process made it.
    Thread,
    /// How long it took.
    Time,
}

impl Missing {
    const ALL: [Self; 4] = [Self::Name, Self::Process, Self::Thread, Self::Time];
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Name => "name",
            Self::Process => "process",
            Self::Thread => "thread",
            Self::Time => "time",
        })
    }
}

/// How many calls lost what. The notes of their source say why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    calls: u64,
    missing: [u64; Missing::ALL.len()],
}

impl Losses {
    /// Each thing that a call can lose, with the share of all calls that have, from 0 to 1.
    pub fn shares(self) -> impl Iterator<Item = (Missing, f64)> {
        let share = move |calls: u64| calls as f64 / self.calls.max(1) as f64;
        Missing::ALL.into_iter().zip(self.missing.map(share))
    }

    fn of<'a>(segments: impl Iterator<Item = &'a Segment>) -> Self {
        let mut losses = Self::default();
        segments.for_each(|segment| losses.merge(segment.losses()));
        losses
    }

    /// Adds those of other calls.
    pub fn merge(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        for (sum, more) in self.missing.iter_mut().zip(other.missing) {
            *sum = sum.saturating_add(more);
        }
    }

    /// `12% of the calls lost their name, 3% their time`; `None` if none has lost anything.
    pub fn sentence(self) -> Option<String> {
        let mut shares = self.shares().filter(|(_, share)| *share > 0.0);
        let (first, share) = shares.next()?;
        let rest: String =
            shares.map(|(what, share)| format!(", {} their {what}", Percent(share))).collect();
        Some(format!("{} of the calls lost their {first}{rest}", Percent(share)))
    }
}

impl Source {
    /// The note that explains a loss. `why` gives the cause and the remedy.
    pub fn loss_note(why: &str) -> String {
        format!("{BECAUSE}{why}")
    }

    pub(crate) fn has_lost_detail(&self) -> bool {
        self.notes.iter().any(|note| note.starts_with(BECAUSE.as_bytes()))
    }
}

impl Segment {
    /// What its calls have lost. That is read from the rows, and only if the source has noted a
    /// loss: otherwise `[unnamed]` is a name like any other.
    pub fn losses(&self) -> Losses {
        *self.losses.get_or_init(|| match self.source().has_lost_detail() {
            true => self.count_losses(),
            false => Losses { calls: self.sums().count, ..Losses::default() },
        })
    }

    /// Takes on the losses of the segments that it was made from, which its rows no longer show.
    pub(crate) fn with_losses_of(self, parts: &[&Self]) -> Self {
        if self.source().has_lost_detail() {
            self.losses.get_or_init(|| Losses::of(parts.iter().copied()));
        }
        self
    }

    fn count_losses(&self) -> Losses {
        let mut is_unnamed = vec![false];
        for (parent, label) in self.names.paths.iter() {
            is_unnamed.push(is_unnamed[parent as usize] || path::name(label) == UNNAMED.as_bytes());
        }
        let mut losses = Losses::default();
        for &row in &self.rows {
            let (figures, actor) = (self.figures.figures(row.figures), self.actor(self.shape(row)));
            let is_nobody = actor.process.is_none() && actor.comm.is_none();
            let all_if = |is_so: bool| if is_so { figures.count } else { 0 };
            let missing = Missing::ALL.map(|what| match what {
                Missing::Name => all_if(is_unnamed[row.path as usize]),
                Missing::Process => all_if(is_nobody && self.detail() < Detail::ProcessesFolded),
                Missing::Thread => all_if(actor.thread.as_deref() == Some(UNNAMED.as_bytes())),
                Missing::Time => figures.count.saturating_sub(figures.latencies.count()),
            });
            losses.merge(Losses { calls: figures.count, missing });
        }
        losses
    }
}

impl Profile {
    /// What the calls within `span` have lost.
    pub fn losses(&self, span: Option<Span>) -> Losses {
        // Most profiles have none, and are spared the summing of every row.
        let has_any = self.within(span).any(|segment| segment.source().has_lost_detail());
        Losses::of(self.within(span).filter(|_| has_any).map(|segment| &**segment))
    }
}
