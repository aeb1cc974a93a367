//! Going to a typed time, the worst interval or an incident, and loading what is stored of it.

use iortop_profile::model::Profile;
use iortop_profile::moment::{EmptyPeriod, Moment, Period};
use iortop_profile::words::{date_and_time, from_and_to};
use iortop_profile::{Nanos, Timestamp};

use super::history::History;
use super::playback::Destination;
use super::{App, Tone};
use crate::effect::Load;

impl App {
    /// What the screen now needs from its files, unless it has asked for that already. It asks only
    /// with [`Options::stored`](super::Options::stored) or incidents, and for one thing at a time.
    /// Answer with [`loaded`](Self::loaded).
    pub fn next_load(&mut self) -> Option<Load> {
        let (load, _) = self.playback.awaited.filter(|_| !self.is_loading)?;
        self.is_loading = true;
        Some(load)
    }

    /// Takes what [`next_load`](Self::next_load) asked for, or why it could not be read.
    pub fn loaded(&mut self, load: Load, outcome: Result<Profile, String>) {
        self.is_loading = false;
        match outcome.map(|profile| self.playback.loaded(load, profile)) {
            Ok(Ok(())) => {}
            Ok(Err(refusal)) => self.say(Tone::Plain, refusal),
            Err(why) => {
                self.playback.awaited.take_if(|(awaited, _)| *awaited == load);
                (self.playback.playing, self.seeks_worst_in) = (false, None);
                self.show_error(why);
            }
        }
    }

    pub(super) fn go_to(&mut self, destination: Destination) {
        self.move_in_time(|playback| playback.go_to(destination));
    }

    pub(super) fn go_to_incident(&mut self, number: usize) {
        let incidents = self.playback.incidents();
        let when = date_and_time(incidents[number], &self.appearance.zone);
        let message = format!("incident {} of {}, at {when}", number + 1, incidents.len());
        self.say(Tone::Plain, message);
        self.go_to(Destination::Incident(number));
    }

    /// Takes a time, or two with `..` between them.
    pub(super) fn go_to_typed(&mut self, text: &str) -> Result<(), String> {
        let (reach, zone) = (self.playback.whole()?, &self.appearance.zone);
        // A time means the same as after `--from`, which knows nothing of incidents.
        let whole = self.playback.history.as_ref().and_then(|it| it.stored).unwrap_or(reach);
        let outside = || format!("the recording is from {}", from_and_to(whole, zone));
        let destination = if text.contains("..") {
            let span = text.parse::<Period>()?.within(whole, zone).map_err(|empty| match empty {
                EmptyPeriod::Backwards => "the second time is not later than the first".to_owned(),
                _ => outside(),
            });
            Destination::Range(span?)
        } else {
            let moment = text.trim().parse::<Moment>()?.within(whole, zone);
            // A clock is read to the second, and a recording starts within one.
            if moment + Nanos::SECOND <= reach.start || moment > reach.end {
                return Err(outside());
            }
            Destination::moment(moment.min(Timestamp(reach.end.0.saturating_sub(1))))
        };
        self.go_to(destination);
        Ok(())
    }

    pub(super) fn seek_worst(&mut self) {
        let whole = match self.playback.whole() {
            Ok(whole) => whole,
            Err(refusal) => return self.say(Tone::Plain, refusal),
        };
        self.playback.freeze();
        self.playback.awaited = None;
        // An excerpt hides a part of the intervals around it.
        self.playback.change_history(History::drop_excerpt);
        self.seeks_worst_in = Some(whole);
        self.follow_worst();
    }

    /// Goes on with the search for the worst interval, once the summary is of what is now loaded. If
    /// that interval is folded, its detail is loaded and searched in turn.
    pub(super) fn follow_worst(&mut self) {
        let (playback, filter) = (&self.playback, &self.navigation.filter);
        let summary = self.answers.summary.as_ref().filter(|_| playback.awaited.is_none());
        let Some(summary) = summary.filter(|it| it.is_of(&playback.visible, filter)) else {
            return;
        };
        let Some(within) = self.seeks_worst_in.take() else { return };
        let Some(worst) = summary.worst(within) else {
            return self.say(Tone::Plain, "no time was spent in calls");
        };
        let is_folded = worst.length().0 >= 2 * Nanos::SECOND.0;
        let is_finest = worst.union(within) == worst;
        // It is stored no finer, but an incident within it has whole seconds.
        let is_within = |moment: &Timestamp| (worst.start..worst.end).contains(moment);
        let incident = playback.incidents().iter().position(is_within);
        if let Some(number) = incident.filter(|_| is_folded && is_finest) {
            return self.go_to_incident(number);
        }
        self.say(Tone::Plain, "this interval has the most time in calls");
        self.go_to(Destination::Interval(worst));
        let looks_closer = is_folded && !is_finest && self.playback.awaited.is_some();
        self.seeks_worst_in = looks_closer.then_some(worst);
    }
}
