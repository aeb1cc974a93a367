//! What an export says about its figures.

use iortop_profile::Detail;
use iortop_profile::model::{Losses, Metric, Profile, Totals};
use iortop_profile::query::{Filter, Overview};

/// What whoever reads the figures of `profile` must be told, such as that they were sampled.
pub fn notes(profile: &Profile) -> Vec<String> {
    let mut notes = Notes::default();
    notes.add(profile);
    notes.sentences()
}

/// The same for several profiles, of which one is in memory at a time.
#[derive(Default)]
pub(super) struct Notes {
    losses: Losses,
    of_sources: Vec<String>,
    pub lost: u64,
    detail: Detail,
    has_partial_disk_bytes: bool,
}

impl Notes {
    pub fn add(&mut self, profile: &Profile) {
        let (Overview { notes, lost, detail, .. }, losses) =
            (profile.overview(None), profile.losses(None));
        let (known, on_losses) = (self.of_sources.len(), losses.sentence());
        for note in notes {
            if Some(&note) != on_losses.as_ref() && !self.of_sources[..known].contains(&note) {
                self.of_sources.push(note);
            }
        }
        self.losses = [self.losses, losses].into_iter().sum();
        self.lost = self.lost.saturating_add(lost);
        self.detail = self.detail.max(detail);
        self.has_partial_disk_bytes =
            self.has_partial_disk_bytes || has_partial_disk_bytes(profile);
    }

    pub fn sentences(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.losses.sentence());
        notes.extend_from_slice(&self.of_sources);
        match self.lost {
            0 => {}
            1 => notes.push("1 call was lost, and is in no figure".into()),
            lost => notes.push(format!("{lost} calls were lost, and are in no figure")),
        }
        // Folded seconds alone change no figure of a row.
        let detail = self.detail;
        notes.extend(detail.caveat().filter(|_| detail > Detail::TimeFolded).map(String::from));
        if self.has_partial_disk_bytes {
            notes.push(
                "some files' disk bytes are unknown, so totals of them are lower bounds".into(),
            );
        }
        notes
    }
}

fn has_partial_disk_bytes(profile: &Profile) -> bool {
    let metrics = [Metric::DiskRead, Metric::DiskWrite];
    if !metrics.iter().any(|&metric| profile.records_metric(metric)) {
        return false;
    }
    let (mut all, filter) = (Totals::default(), Filter::default());
    profile.segments().iter().for_each(|segment| all.merge(&segment.totals(&filter)));
    metrics.iter().any(|&metric| all.is_partial(metric))
}
