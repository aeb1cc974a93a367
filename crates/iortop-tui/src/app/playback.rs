//! Which part of the profile is on screen: freezing, stepping, playing and the baseline.

use std::sync::Arc;

use iortop_profile::model::Profile;
use iortop_profile::{Nanos, Span, Timestamp};
use jiff::tz::TimeZone;

use crate::data::{Clock, Window, time_of_day};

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
type Refusal = &'static str;

pub struct Playback {
    pub mode: Mode,
    /// All that has been captured.
    latest: Arc<Profile>,
    /// That, up to the frozen moment.
    pub visible: Arc<Profile>,
    pub frozen: Option<Timestamp>,
    pub playing: bool,
    /// How the traced command ended.
    pub ended: Option<String>,
    pub clock: Clock,
    pub baseline: Option<Span>,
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
        }
    }

    pub fn is_capturing(&self) -> bool {
        self.mode == Mode::Live && self.ended.is_none()
    }

    pub fn reset(&mut self) {
        self.thaw();
        let window = if self.is_capturing() { Window::FIVE_SECONDS } else { Window::Everything };
        self.clock = Clock { window, end: None, range: None };
        (self.playing, self.baseline) = (false, None);
    }

    pub fn update(&mut self, profile: Profile) {
        self.latest = Arc::new(profile);
        self.refresh_visible();
    }

    /// The `Arc` is replaced only if the segments differ, since a new one makes the worker start over.
    fn refresh_visible(&mut self) {
        let Some(end) = self.frozen else { return self.visible = self.latest.clone() };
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
        self.playing &= self.clock.step(&self.visible, 1);
    }

    fn freeze(&mut self) {
        if self.mode == Mode::Live && self.frozen.is_none() {
            self.frozen = Some(self.visible.span().unwrap_or_default().end);
        }
    }

    fn thaw(&mut self) {
        (self.frozen, self.clock.end) = (None, None);
        self.refresh_visible();
    }

    /// All the time that there is to move through.
    fn whole(&self) -> Result<Span, Refusal> {
        self.visible.span().ok_or(match self.mode {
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
                self.whole()?;
                self.playing = true;
                if !self.clock.step(&self.visible, 1) {
                    self.clock.go_to(&self.visible, Timestamp(0));
                }
            }
        }
        Ok(())
    }

    pub fn step(&mut self, steps: isize) -> Result<(), Refusal> {
        self.whole()?;
        self.freeze();
        self.playing = false;
        // A step can pass the frozen moment, into what was captured since. The screen is then
        // frozen at that later moment.
        let is_whole = self.clock.window == Window::Everything;
        self.clock.end = self.clock.end.or(self.frozen);
        let moved = self.clock.step(if is_whole { &self.visible } else { &self.latest }, steps);
        self.frozen = self.frozen.map(|frozen| frozen.max(self.clock.end.unwrap_or(frozen)));
        self.refresh_visible();
        moved.then_some(()).ok_or(if steps < 0 { "this is the start" } else { "this is the end" })
    }

    pub fn go_to(&mut self, moment: Timestamp) {
        self.freeze();
        self.clock.go_to(&self.visible, moment);
    }

    pub fn next_window(&mut self) -> Result<(), Refusal> {
        if self.mode == Mode::Replay {
            self.whole()?;
        }
        self.playing = false;
        self.clock.window = match self.clock.range.take() {
            Some(_) => Window::Everything,
            None => self.clock.window.next(),
        };
        Ok(())
    }

    /// Marks this window as the baseline, or takes the mark off. Returns what it did.
    pub fn toggle_baseline(&mut self) -> Result<&'static str, Refusal> {
        if self.baseline.take().is_some() {
            return Ok("the baseline is off");
        }
        self.baseline = Some(self.clock.span(&self.visible).unwrap_or(self.whole()?));
        Ok("this window is the baseline: others show their difference from it, until b again")
    }

    /// `last 5 s`, `everything`, or the times of its ends.
    pub fn window_text(&self, zone: &TimeZone) -> String {
        let length = |length: Nanos| match length.0 / Nanos::SECOND.0 {
            60 => "1 min".to_owned(),
            seconds => format!("{seconds} s"),
        };
        let time = |moment| time_of_day(moment, zone);
        match (self.clock.range, self.clock.window, self.clock.end) {
            (Some(range), ..) => format!("{} to {}", time(range.start), time(range.end)),
            (None, Window::Everything, _) => "everything".to_owned(),
            (None, Window::Last(last), None) => format!("last {}", length(last)),
            (None, Window::Last(last), Some(end)) => format!("{} to {}", length(last), time(end)),
        }
    }
}
