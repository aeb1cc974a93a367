//! What an export says about its figures.

use iortop_profile::Detail;
use iortop_profile::model::{Metric, Profile, Totals};
use iortop_profile::query::{Filter, Overview};

/// What whoever reads the figures of `profile` must be told, such as that they were sampled.
pub fn notes(profile: &Profile) -> Vec<String> {
    let Overview { mut notes, lost, detail, .. } = profile.overview(None);
    match lost {
        0 => {}
        1 => notes.push("1 call was lost, and is in no figure".into()),
        _ => notes.push(format!("{lost} calls were lost, and are in no figure")),
    }
    // An export has no time axis, so folded seconds alone change none of its figures.
    notes.extend(detail.caveat().filter(|_| detail > Detail::TimeFolded).map(String::from));
    if has_partial_disk_bytes(profile) {
        notes.push("some files' disk bytes are unknown, so totals of them are lower bounds".into());
    }
    notes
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
