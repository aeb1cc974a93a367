//! What an export says about its figures.

use std::collections::{BTreeSet, HashSet};

use iortop_profile::{Detail, Field, Metric, Profile, Source, Span, Timestamp};

/// What whoever reads the figures of `profile` must be told, such as that they were sampled.
pub fn notes(profile: &Profile) -> Vec<String> {
    let mut seen = HashSet::new();
    let of_sources = sources(profile).flat_map(|source| &source.notes);
    let mut notes: Vec<_> = of_sources.filter(|n| seen.insert(*n)).map(|n| n.to_string()).collect();
    if let lost @ 1.. = lost(profile) {
        notes.push(format!("{lost} calls were lost, and are in no figure"));
    }
    if profile.segments().iter().any(|segment| segment.detail() == Detail::PathsFolded) {
        notes.push("to fit in memory, the coldest paths were folded into [other]".into());
    }
    notes
}

pub(crate) fn lost(profile: &Profile) -> u64 {
    profile.segments().iter().fold(0, |sum, segment| sum.saturating_add(segment.lost()))
}

fn sources(profile: &Profile) -> impl Iterator<Item = &Source> {
    profile.segments().iter().map(|segment| &**segment.source())
}

fn every_source(profile: &Profile, test: impl Fn(&Source) -> bool) -> bool {
    !profile.segments().is_empty() && sources(profile).all(test)
}

pub(crate) fn lacks_field(profile: &Profile, field: Field) -> bool {
    every_source(profile, |source| !source.records_field(field))
}

pub(crate) fn lacks_metric(profile: &Profile, metric: Metric) -> bool {
    every_source(profile, |source| !source.records_metric(metric))
}

/// `db1`, or `200 hosts`.
pub(crate) fn hosts(profile: &Profile) -> Option<String> {
    let hosts: BTreeSet<_> = sources(profile).filter_map(|source| source.host.as_ref()).collect();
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
