//! Freezing, stepping, playing and the baseline.

use std::sync::Arc;

use iortop_profile::Timestamp;
use iortop_profile::model::Profile;

use super::{App, Mode, Tone};
use crate::clock::Window;

impl App {
    /// Takes all that has been captured. A frozen picture keeps its end, but lets go of the segments
    /// that compaction has replaced, so none should reach across [`frozen_at`](Self::frozen_at).
    pub fn update(&mut self, profile: Profile) {
        self.latest = Arc::new(profile);
        self.refresh_visible();
    }

    pub fn frozen_at(&self) -> Option<Timestamp> {
        self.frozen
    }

    fn refresh_visible(&mut self) {
        let Some(end) = self.frozen else { return self.picture = self.latest.clone() };
        let part = || self.latest.segments().iter().filter(|segment| segment.span().start < end);
        if !part().map(Arc::as_ptr).eq(self.picture.segments().iter().map(Arc::as_ptr)) {
            self.picture = Arc::new(part().cloned().collect());
        }
    }

    /// Says that what was traced has ended, and how. The last seconds will be empty from now on, so
    /// a window that followed them opens to the whole run.
    pub fn end(&mut self, how: String) {
        self.ended = Some(how);
        if self.frozen.is_none() {
            self.clock.window = Window::Everything;
        }
    }

    pub fn is_playing(&self) -> bool {
        self.playing
    }

    /// Plays one interval of a replay. Call it once a second while [`is_playing`](Self::is_playing).
    pub fn tick(&mut self) {
        self.playing &= self.clock.step(&self.picture, 1);
    }

    fn freeze(&mut self) {
        if self.mode == Mode::Live && self.frozen.is_none() {
            self.frozen = Some(self.picture.span().unwrap_or_default().end);
        }
    }

    pub(super) fn thaw(&mut self) {
        (self.frozen, self.clock.end) = (None, None);
        self.refresh_visible();
    }

    /// Whether there is time to move through. If not, it says so.
    fn has_times(&mut self) -> bool {
        let has = self.picture.span().is_some();
        match self.mode {
            _ if has => {}
            Mode::Live => self.say(Tone::Plain, "the first second is still being captured"),
            Mode::Replay => self.say(Tone::Plain, "this file has no times"),
        }
        has
    }

    pub(super) fn toggle_pause(&mut self) {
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
                self.playing = self.has_times();
                if self.playing && !self.clock.step(&self.picture, 1) {
                    self.clock.go_to(&self.picture, Timestamp(0));
                }
            }
        }
    }

    pub(super) fn step(&mut self, steps: isize) {
        if !self.has_times() {
            return;
        }
        self.freeze();
        self.playing = false;
        // Stepping on from the frozen moment takes that moment along.
        let whole = self.clock.window == Window::Everything;
        self.clock.end = self.clock.end.or(self.frozen);
        if !self.clock.step(if whole { &self.picture } else { &self.latest }, steps) {
            self.say(Tone::Plain, if steps < 0 { "this is the start" } else { "this is the end" });
        }
        self.frozen = self.frozen.map(|frozen| frozen.max(self.clock.end.unwrap_or(frozen)));
        self.refresh_visible();
    }

    pub(super) fn go_to(&mut self, moment: Timestamp) {
        self.freeze();
        self.clock.go_to(&self.picture, moment);
    }

    pub(super) fn next_window(&mut self) {
        if self.mode == Mode::Live || self.has_times() {
            self.playing = false;
            self.clock.window = match self.clock.range.take() {
                Some(_) => Window::Everything,
                None => self.clock.window.next(),
            };
        }
    }

    /// Marks this window as the baseline. A second press takes the mark off.
    pub(super) fn mark_baseline(&mut self) {
        if self.baseline.take().is_some() {
            self.say(Tone::Plain, "the baseline is off");
        } else if self.has_times() {
            self.baseline = self.clock.span(&self.picture).or(self.picture.span());
            self.say(
                Tone::Plain,
                "this window is the baseline: others show their difference from it, until b again",
            );
        }
    }
}
