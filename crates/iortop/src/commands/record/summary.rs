//! The few lines with which a recording ends.

use std::path::PathBuf;
use std::sync::Arc;

use iortop_formats::text::finding_title;
use iortop_profile::model::{Field, Losses, Metric, Profile, Segment, Source, Totals};
use iortop_profile::query::{Filter, Query};
use iortop_profile::words::{Percent, counted};
use iortop_profile::{Bytes, Cancel, Nanos};

use crate::message::{quoted, say, shown, warn};

#[derive(Debug, Default)]
pub struct Summary {
    elapsed: Nanos,
    lost: u64,
    losses: Losses,
    /// That of the latest segment, which has all the notes.
    source: Arc<Source>,
    totals: Totals,
    has_stuck_calls: bool,
    /// The whole recording, for as long as it is small. Folding it would cost the traced machine
    /// more than the lines about the top file and the findings are worth.
    profile: Option<Profile>,
    room: usize,
}

impl Summary {
    pub fn within(memory: Bytes) -> Self {
        Self { profile: Some(Profile::default()), room: memory.0 as usize, ..Self::default() }
    }

    pub fn add(&mut self, segment: Arc<Segment>) {
        self.elapsed += segment.span().length();
        self.lost += segment.lost();
        self.has_stuck_calls |= !segment.calls().in_flight.is_empty();
        self.losses.merge(segment.losses());
        self.source = Arc::clone(segment.source());
        self.totals.merge(&segment.totals(&Filter::default()));
        match (self.room.checked_sub(segment.memory()), &mut self.profile) {
            (Some(room), Some(profile)) => {
                self.room = room;
                profile.push(segment);
            }
            _ => self.profile = None,
        }
    }

    /// `files` are the snapshots that can be opened again.
    pub fn tell(self, files: &[PathBuf]) {
        let Self { elapsed, lost, losses, source, totals, has_stuck_calls, profile, .. } = self;
        let figures = &totals.figures;
        if source.is_waits_only() {
            let waits = counted(figures.latencies.count(), "wait");
            let asleep = figures.time.unwrap_or_default();
            say(format_args!("{waits} in {elapsed}: {asleep} asleep, lost {lost}"));
        } else {
            let [read, written] = [figures.read, figures.write].map(Option::unwrap_or_default);
            let calls = counted(figures.count, "call");
            let errors = counted(totals.failures().unwrap_or(0), "error");
            say(format_args!(
                "{calls} in {elapsed}: read {read}, wrote {written}, {errors}, lost {lost}"
            ));
        }
        losses.sentence().into_iter().for_each(warn);
        source.notes.iter().for_each(warn);
        if figures.count == 0 && !has_stuck_calls && !source.is_waits_only() {
            warn("nothing in the scope touched a file; --all adds pipes, sockets and devices");
        }
        if let Some(profile) = &profile {
            top_file(profile).into_iter().for_each(say);
            let diagnosis =
                profile.diagnosis(&Query::default(), &Cancel::default()).unwrap_or_default();
            diagnosis.verdict.iter().for_each(say);
            let findings = diagnosis.findings.iter().take(3);
            findings.for_each(|finding| say(format_args!("found {}", finding_title(finding))));
        }
        files.iter().for_each(|file| say(format_args!("saved {}", shown(file))));
        if let Some(file) = files.last().map(quoted) {
            crate::caller::ownership_note().into_iter().for_each(say);
            say(format_args!("see it with: iortop --replay {file}"));
        }
    }
}

fn top_file(profile: &Profile) -> Option<String> {
    let query = Query::by(&[Field::Path]);
    let mut table = profile.table(&query, &Cancel::default()).ok()?;
    table.sort(Metric::Time);
    let top = table.groups().next()?;
    let (time, all) = (top.totals.get(Metric::Time)?, table.totals().get(Metric::Time)?);
    let share = Percent(time as f64 / all.max(1) as f64);
    let place = match top.key[0].to_string() {
        path if path.is_empty() => "in calls that have no file".into(),
        path => format!("on {path}"),
    };
    Some(format!("most time {place} ({}, {share})", Nanos(time)))
}

#[cfg(test)]
mod tests {
    use iortop_profile::model::{Builder, RowKey, Sample};
    use iortop_profile::{Span, Timestamp, build};

    use super::*;

    #[test]
    fn the_time_of_a_call_such_as_sync_is_on_no_file() {
        let (mut builder, mut profile) = (Builder::default(), Profile::default());
        let row = builder.row(RowKey::default());
        builder.record(row, &build!(Sample { latency: Some(Nanos::SECOND) }));
        let span = Span { start: Timestamp(0), end: Timestamp(Nanos::SECOND.0) };
        profile.push(Arc::new(builder.seal(Arc::default(), span)));
        assert_eq!(
            top_file(&profile).unwrap(),
            "most time in calls that have no file (1.0s, 100%)"
        );
    }
}
