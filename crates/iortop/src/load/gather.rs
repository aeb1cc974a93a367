//! Gathers an archive's segments in one profile, within a budget of memory.
//!
//! Compacting whenever the profile is full goes through all of it each time. That is right for a
//! capture, whose length is unknown, but a week would be rewritten a dozen times. So once a sample
//! shows that the segments are far too many, they are joined as they come, on several cores.

use std::mem::take;
use std::num::NonZero;
use std::time::Instant;
use std::{panic, thread};

use iortop_profile::error::Result;
use iortop_profile::model::Profile;
use iortop_profile::{Bytes, Nanos};
use tracing::info;

use super::segments::Segments;

/// Joining leaves at least this many intervals, which is about one for each cell of a timeline.
const INTERVALS: u64 = 100;
/// The machine may be a busy one, with better uses for its other cores.
const MOST_THREADS: usize = 4;

impl Segments<'_> {
    pub fn into_profile(mut self) -> Result<Profile> {
        let (began, stored, budget) = (Instant::now(), self.stored_size(), self.budget);
        let longest = Nanos(self.span().unwrap_or_default().length().0 / INTERVALS);
        let (mut profile, mut is_sampled) = (Profile::default(), false);
        while let Some(segment) = self.next(&profile)? {
            profile.push(segment);
            if !is_sampled && profile.memory() as u64 > budget.0 / 16 {
                is_sampled = true;
                let read = (stored.0 - self.stored_size().0).max(1);
                if profile.memory() as f64 / read as f64 * stored.0 as f64 > 2.0 * budget.0 as f64 {
                    profile = join_in_parallel(self, profile, longest)?;
                    break;
                }
            }
            profile.fit(budget);
        }
        profile.fit(budget);
        let (segments, memory) = (profile.segments().len(), Bytes(profile.memory() as u64));
        info!(took = ?began.elapsed(), %stored, segments, %memory, "read the segments");
        Ok(profile)
    }
}

/// `sample` is what came before `rest`.
fn join_in_parallel(rest: Segments<'_>, mut sample: Profile, longest: Nanos) -> Result<Profile> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    let budget = rest.budget;
    let parts = rest.split(threads as u64);
    let share = Bytes(budget.0 / parts.len() as u64);
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for mut part in parts {
            let sample = take(&mut sample);
            part.budget = share;
            let worker = thread::Builder::new().name("iortop-reader".into());
            workers.push(worker.spawn_scoped(scope, move || join(part, sample, longest))?);
        }
        let mut all = Profile::default();
        for worker in workers {
            all.merge(&worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?);
        }
        Ok(all)
    })
}

/// Joins the segments of `part`, after those of `earlier`, into some of at most the length `longest`.
fn join(mut part: Segments<'_>, earlier: Profile, longest: Nanos) -> Result<Profile> {
    let (mut joined, mut batch) = (Profile::default(), Profile::default());
    let mut earlier = Vec::from({ earlier }.segments()).into_iter();
    loop {
        let next = earlier.next().map_or_else(|| part.next(&joined), |it| Ok(Some(it)))?;
        let length = batch
            .segments()
            .first()
            .zip(next.as_ref())
            .map(|(first, next)| next.span().end.since(first.span().start));
        if next.is_none() || length > Some(longest) || batch.memory() as u64 > part.budget.0 / 8 {
            joined.merge(&take(&mut batch).joined());
            joined.fit(part.budget);
        }
        match next {
            Some(segment) => batch.push(segment),
            None => return Ok(joined),
        }
    }
}
