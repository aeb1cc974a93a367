//! Which part of the profile is on screen: freezing, stepping, playing and the baseline.

use std::sync::Arc;

use iortop_profile::model::Profile;
use iortop_profile::words::zoned;
use iortop_profile::{Nanos, Span, Timestamp};
use jiff::tz::TimeZone;

use super::history::{History, seconds_around};
use crate::data::{Clock, Window, day_and_time, time_of_day};
use crate::effect::Load;

/// The seconds before and after its trigger that an incident opens on.
const INCIDENT_WINDOW: (u64, u64) = (5, 10);

/// Where the profile comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// It is being captured, and grows.
    Live,
    /// It was read from files.
    #[default]
    Replay,
}

/// Why a key could not do its work, to tell the user.
pub type Refusal = &'static str;

/// Where a key takes the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Everything,
    /// The interval that holds the start of this. All of it is loaded.
    Interval(Span),
    Range(Span),
    Steps(isize),
    Incident(usize),
}

impl Destination {
    pub fn moment(moment: Timestamp) -> Self {
        Self::Interval(Span { start: moment, end: moment + Nanos(1) })
    }
}

pub struct Playback {
    pub mode: Mode,
    /// All that has been captured, or the splice of a history.
    latest: Arc<Profile>,
    /// That, up to the frozen moment.
    pub visible: Arc<Profile>,
    pub frozen: Option<Timestamp>,
    pub playing: bool,
    /// How the traced command ended.
    pub ended: Option<String>,
    pub clock: Clock,
    pub baseline: Option<Span>,
    pub history: Option<History>,
    /// Where the window goes once this has been loaded.
    pub awaited: Option<(Load, Destination)>,
}

impl Playback {
    pub fn new(profile: Profile, mode: Mode, range: Option<Span>) -> Self {
        let profile = Arc::new(profile);
        let window = if mode == Mode::Live { Window::FIVE_SECONDS } else { Window::Everything };
        Self {
            mode,
            latest: profile.clone(),
            visible: profile,
            frozen: None,
            playing: false,
            ended: None,
            clock: Clock { window, end: None, range },
            baseline: None,
            history: None,
            awaited: None,
        }
    }

    pub fn is_capturing(&self) -> bool {
        self.mode == Mode::Live && self.ended.is_none()
    }

    pub fn reset(&mut self) {
        if self.mode == Mode::Live {
            self.thaw();
        }
        (self.playing, self.baseline) = (false, None);
        self.change_history(|history| history.keep_baseline(None));
        if self.is_capturing() {
            self.clock = Clock { window: Window::FIVE_SECONDS, end: None, range: None };
        } else {
            let _ = self.travel(Destination::Everything);
        }
    }

    pub fn update(&mut self, profile: Profile) {
        self.latest = Arc::new(profile);
        self.refresh_visible();
    }

    /// The `Arc` is replaced only if the segments differ, since a new one makes the worker start over.
    fn refresh_visible(&mut self) {
        let Some(end) = self.frozen else {
            let whole = self.history.as_ref().and_then(|history| history.whole.as_ref());
            let whole = whole.filter(|_| self.clock.is_everything());
            return self.visible = whole.unwrap_or(&self.latest).clone();
        };
        let part = || self.latest.segments().iter().filter(|segment| segment.span().start < end);
        if !part().map(Arc::as_ptr).eq(self.visible.segments().iter().map(Arc::as_ptr)) {
            self.visible = Arc::new(part().cloned().collect());
        }
    }

    pub fn end(&mut self, how: String) {
        self.ended = Some(how);
        if self.frozen.is_none() {
            self.clock.window = Window::Everything;
        }
    }

    pub fn tick(&mut self) {
        if self.awaited.is_none() {
            self.playing &= self.travel(Destination::Steps(1)).is_ok();
        }
    }

    pub fn freeze(&mut self) {
        if self.mode == Mode::Live && self.frozen.is_none() {
            self.frozen = Some(self.visible.span().unwrap_or_default().end);
        }
    }

    fn thaw(&mut self) {
        (self.frozen, self.clock.end) = (None, None);
        self.clock.range = None;
        self.refresh_visible();
    }

    /// All the time that there is to move through.
    pub fn whole(&self) -> Result<Span, Refusal> {
        let stored = self.history.as_ref().and_then(History::reach);
        stored.or_else(|| self.latest.span()).ok_or(match self.mode {
            Mode::Live => "the first second is still being captured",
            Mode::Replay => "this file has no times",
        })
    }

    pub fn toggle_pause(&mut self) -> Result<(), Refusal> {
        match self.mode {
            Mode::Live if self.frozen.is_some() => {
                self.thaw();
                if self.ended.is_some() {
                    self.clock.window = Window::Everything;
                }
            }
            Mode::Live => self.freeze(),
            Mode::Replay if self.playing => self.playing = false,
            Mode::Replay => {
                let start = Destination::moment(self.whole()?.start);
                self.playing = true;
                self.travel(Destination::Steps(1)).or_else(|_| self.travel(start))?;
            }
        }
        Ok(())
    }

    pub fn go_to(&mut self, destination: Destination) -> Result<(), Refusal> {
        self.whole()?;
        self.freeze();
        self.playing = false;
        self.travel(destination)
    }

    /// Goes there at once, or when its detail has been loaded.
    fn travel(&mut self, destination: Destination) -> Result<(), Refusal> {
        let destination = match (destination, self.awaited.take(), &self.history) {
            (Destination::Steps(more), Some((_, Destination::Steps(steps))), _) => {
                Destination::Steps(steps + more)
            }
            // A step from a range goes to one of its ends.
            (Destination::Steps(steps), _, Some(history)) if !self.clock.is_sliding() => {
                let range = self.clock.range.or(history.stored).unwrap_or_default();
                Destination::moment(if steps > 0 { range.start } else { last_of(range.end).start })
            }
            _ => destination,
        };
        self.awaited = self.load_for(destination).map(|load| (load, destination));
        if self.awaited.is_some() { Ok(()) } else { self.arrive(destination) }
    }

    fn load_for(&self, destination: Destination) -> Option<Load> {
        let history = self.history.as_ref()?;
        let incident =
            |number| (history.incident() != Some(number)).then_some(Load::Incident(number));
        match destination {
            Destination::Everything => history.whole.is_none().then_some(Load::Whole),
            Destination::Incident(number) => incident(number),
            Destination::Interval(span) | Destination::Range(span) => {
                match history.incident_over(span) {
                    Some(number) => incident(number),
                    None => (!history.has_in_full(span)).then_some(Load::Around(span)),
                }
            }
            Destination::Steps(steps) => {
                let (mut clock, stored) = (self.clock, history.stored?);
                let from = last_of(clock.end.unwrap_or(stored.end));
                let has_moved = clock.step(&self.latest, steps);
                let to = last_of(clock.end?);
                let is_beyond = match has_moved {
                    true if history.is_in_excerpt(to) => false,
                    true => history.is_in_excerpt(from) || !history.has_in_full(to),
                    false if steps > 0 => from.end < stored.end,
                    false => stored.start < self.latest.span()?.start,
                };
                is_beyond.then_some(Load::Around(from))
            }
        }
    }

    /// Takes what was loaded, and goes where that was for.
    pub fn loaded(&mut self, load: Load, profile: Profile) -> Result<(), Refusal> {
        let awaited = self.awaited.take_if(|(awaited, _)| *awaited == load);
        // The window has gone elsewhere meanwhile, and may be in the excerpt that this would replace.
        if awaited.is_some() || load == Load::Whole {
            self.change_history(|history| history.accept(load, profile));
        }
        let outcome = awaited.map_or(Ok(()), |(_, destination)| self.arrive(destination));
        self.playing &= outcome.is_ok();
        outcome
    }

    pub fn change_history(&mut self, change: impl FnOnce(&mut History)) {
        if let Some(history) = &mut self.history {
            change(history);
            let spliced = history.spliced();
            self.update(spliced);
        }
    }

    fn arrive(&mut self, destination: Destination) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        match destination {
            Destination::Everything => {
                self.clock = Clock { window: Window::Everything, end: None, range: None };
                self.change_history(History::drop_excerpt);
            }
            Destination::Interval(span) => {
                self.clock.go_to(&self.latest, span.start);
                let stretch = Span { start: span.start, end: span.start + Nanos::SECOND };
                if self.latest.within(Some(stretch)).next().is_none() && !self.playing {
                    outcome = Err("nothing was recorded at that time; this is what came next");
                }
            }
            Destination::Range(span) => self.clock.range = Some(span),
            Destination::Incident(number) => {
                let moment = self.incidents()[number];
                self.clock.range = Some(seconds_around(moment, INCIDENT_WINDOW));
            }
            Destination::Steps(steps) => {
                let is_whole = self.clock.window == Window::Everything;
                self.clock.end = self.clock.end.or(self.frozen);
                if !self.clock.step(if is_whole { &self.visible } else { &self.latest }, steps) {
                    outcome = Err(if steps < 0 { "this is the start" } else { "this is the end" });
                }
            }
        }
        // The window can pass the frozen moment, into what was captured since. The screen is then
        // frozen at that later moment.
        let end = self.clock.range.map(|range| range.end).or(self.clock.end);
        self.frozen = self.frozen.map(|frozen| frozen.max(end.unwrap_or(frozen)));
        self.refresh_visible();
        outcome
    }

    pub fn incidents(&self) -> &[Timestamp] {
        self.history.as_ref().map_or(&[], |history| &history.incidents)
    }

    /// The first incident after the window, or the last before it if `by` is negative.
    pub fn next_incident(&self, by: isize) -> Result<usize, Refusal> {
        let incidents = self.incidents();
        let here = match (self.awaited, self.clock.span(&self.visible)) {
            (Some((_, Destination::Incident(number))), _) => Some(incidents[number]),
            (_, Some(span)) => {
                let is_shown =
                    |moment: &Timestamp| span == seconds_around(*moment, INCIDENT_WINDOW);
                let edge = if by > 0 { last_of(span.start).start } else { span.end };
                incidents.iter().copied().find(is_shown).or(Some(edge))
            }
            _ => None,
        };
        match by > 0 {
            _ if incidents.is_empty() => {
                Err("there is no incident; `iortop daemon --trigger` saves them")
            }
            true => (incidents.iter().position(|it| here.is_none_or(|here| *it > here)))
                .ok_or("there is no later incident"),
            false => (incidents.iter().rposition(|it| here.is_none_or(|here| *it < here)))
                .ok_or("there is no earlier incident"),
        }
    }

    pub fn next_window(&mut self) -> Result<(), Refusal> {
        if self.mode == Mode::Replay {
            self.whole()?;
        }
        self.playing = false;
        let window = self.clock.range.map_or(self.clock.window.next(), |_| Window::Everything);
        let lacks_whole = self.history.as_ref().is_some_and(|history| history.whole.is_none());
        if window == Window::Everything && lacks_whole {
            return self.travel(Destination::Everything);
        }
        (self.clock.window, self.clock.range, self.awaited) = (window, None, None);
        self.refresh_visible();
        Ok(())
    }

    /// Marks this window as the baseline, or takes the mark off. Returns what it did.
    pub fn toggle_baseline(&mut self) -> Result<&'static str, Refusal> {
        if self.baseline.take().is_some() {
            self.change_history(|history| history.keep_baseline(None));
            return Ok("the baseline is off");
        }
        let window = self.clock.span(&self.visible);
        self.baseline = Some(window.or_else(|| self.visible.span()).unwrap_or(self.whole()?));
        self.change_history(|history| history.keep_baseline(window));
        Ok("this window is the baseline: others show their difference from it, until b again")
    }

    /// `last 5 s`, `everything`, or the times of its ends.
    pub fn window_text(&self, zone: &TimeZone) -> String {
        let length = |length: Nanos| match length.0 / Nanos::SECOND.0 {
            60 => "1 min".to_owned(),
            seconds => format!("{seconds} s"),
        };
        // A folded interval counts whole, and can be far longer than the window.
        let (span, slack) = (self.clock.span(&self.visible), Nanos(2 * Nanos::SECOND.0));
        let touched = self.visible.within(span).map(|segment| segment.span());
        let covered = span.map(|span| touched.fold(span, Span::union)).unwrap_or_default();
        let time = |moment| self.time_text(moment, zone);
        match (self.clock.range, self.clock.window, self.clock.end) {
            (Some(range), ..) => {
                let range = if covered.length() > range.length() + slack { covered } else { range };
                let is_one_day = zoned(range.start, zone).date() == zoned(range.end, zone).date();
                let end = if is_one_day { time_of_day(range.end, zone) } else { time(range.end) };
                format!("{} to {end}", time(range.start))
            }
            (None, Window::Everything, _) => "everything".to_owned(),
            (None, Window::Last(last), Some(end)) if covered.length() > last + slack => {
                format!("{} to {}", covered.length(), time(end))
            }
            (None, Window::Last(last), None) => format!("last {}", length(last)),
            (None, Window::Last(last), Some(end)) => format!("{} to {}", length(last), time(end)),
        }
    }

    /// With its day, if there are several.
    pub fn time_text(&self, moment: Timestamp, zone: &TimeZone) -> String {
        match self.whole().is_ok_and(|whole| whole.length() > Nanos::DAY) {
            true => day_and_time(moment, zone),
            false => time_of_day(moment, zone),
        }
    }
}

/// The last nanosecond before `end`.
fn last_of(end: Timestamp) -> Span {
    Span { start: Timestamp(end.0.saturating_sub(1)), end }
}
