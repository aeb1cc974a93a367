//! What an export says about its figures.

use std::collections::BTreeSet;

use iortop_profile::model::{Field, Metric, Profile, Totals};
use iortop_profile::query::{Filter, Overview};
use iortop_profile::{Detail, Span, Timestamp};

/// What whoever reads the figures of `profile` must be told, such as that they were sampled.
pub fn notes(profile: &Profile) -> Vec<String> {
    let Overview { mut notes, lost, detail, .. } = profile.overview(None);
    if lost > 0 {
        notes.push(format!("{lost} calls were lost, and are in no figure"));
    }
    if detail == Detail::PathsFolded {
        notes.push("to fit in memory, the coldest paths were folded into [other]".into());
    }
    if has_partial_disk_bytes(profile) {
        notes.push("some files' disk bytes are unknown, so totals of them are lower bounds".into());
    }
    notes
}

fn has_partial_disk_bytes(profile: &Profile) -> bool {
    let metrics = [Metric::DiskRead, Metric::DiskWrite];
    if metrics.iter().all(|&metric| lacks_metric(profile, metric)) {
        return false;
    }
    let (mut all, filter) = (Totals::default(), Filter::default());
    profile.segments().iter().for_each(|segment| all.merge(&segment.totals(&filter)));
    metrics.iter().any(|&metric| all.is_partial(metric))
}

// A profile without segments is empty, and lacks nothing.
pub(crate) fn lacks_field(profile: &Profile, field: Field) -> bool {
    !profile.segments().is_empty() && !profile.records_field(field)
}

pub(crate) fn lacks_metric(profile: &Profile, metric: Metric) -> bool {
    !profile.segments().is_empty() && !profile.records_metric(metric)
}

/// `db1`, or `200 hosts`.
pub(crate) fn hosts(profile: &Profile) -> Option<String> {
    let hosts: BTreeSet<_> =
        profile.segments().iter().filter_map(|it| it.source().host.as_ref()).collect();
    match hosts.len() {
        0 | 1 => hosts.first().map(|host| host.to_string()),
        count => Some(format!("{count} hosts")),
    }
}

/// `2026-12-25 14:03:59 UTC for 2m14s`. A file is read in other places than it was made.
pub(crate) fn when(span: Span) -> String {
    format!("{} UTC for {}", utc(span.start).strftime("%F %T"), span.length())
}

pub(crate) fn utc(time: Timestamp) -> jiff::Timestamp {
    // Its range reaches the year 9999, and 64 bits of nanoseconds only 2554.
    jiff::Timestamp::from_nanosecond(time.0.into()).unwrap_or(jiff::Timestamp::MAX)
}
