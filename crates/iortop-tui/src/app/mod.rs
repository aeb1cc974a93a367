//! The screen's state, and what the program around it can tell it.

mod actions;
mod answers;
mod dialogs;
mod draw;
mod empty;
mod footer;
mod header;
mod help;
mod history;
mod input;
mod keymap;
mod menu;
mod navigation;
pub(crate) mod playback;
mod prompt;
mod timeline;
mod travel;
mod write;

use std::mem;

use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::Filter;
use iortop_profile::{Span, Timestamp};
use jiff::tz::TimeZone;
use ratatui::layout::Size;

use self::answers::Answers;
use self::history::History;
use self::menu::Menu;
use self::navigation::Navigation;
use self::playback::{Mode, Playback};
use self::prompt::Prompt;
use crate::action::Action;
use crate::data::{Appearance, Params};
use crate::draw::{ClickTargets, Palette};
use crate::engine::{Answer, Job};

/// How the screen starts. What is given here wins over the saved view.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether the profile is still being captured.
    pub mode: Mode,
    /// The colours to use.
    pub palette: Palette,
    /// The zone of the times of day; `None` is UTC.
    pub zone: Option<TimeZone>,
    /// What [`App::saved_view`] gave when the snapshot was saved.
    pub saved_view: Vec<(String, String)>,
    /// The grouping to open with, if it is not empty.
    pub by: Vec<Field>,
    /// What to sort and weigh by.
    pub metric: Option<Metric>,
    /// The filter to open with.
    pub filter: Option<Filter>,
    /// The time to open on.
    pub span: Option<Span>,
    /// The most rows to list.
    pub top: Option<usize>,
    /// What stays on screen under every view, such as where a command's output goes.
    pub notes: Vec<String>,
    /// All the time that a replay can [load](App::next_load), if it can.
    pub stored: Option<Span>,
    /// The profile holds only what `span` touches of that.
    pub is_excerpt: bool,
    /// When each incident that a replay can load was triggered, the earliest first.
    pub incidents: Vec<Timestamp>,
}

/// What takes the keys instead of the view.
enum Overlay {
    Help { scroll: usize },
    Menu(Menu),
    Prompt(Prompt),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tone {
    Plain,
    Good,
    Bad,
}

/// The whole screen.
pub struct App {
    appearance: Appearance,
    playback: Playback,
    navigation: Navigation,
    answers: Answers,
    overlay: Option<Overlay>,
    /// A message that stays until the next key.
    status: Option<(Tone, String)>,
    notes: Vec<String>,
    /// The filter that came with a snapshot, and that the user has not chosen.
    saved_filter: Filter,
    targets: ClickTargets,
    /// Actions that wait for the items that they are meant for.
    typed_ahead: Vec<Action>,
    /// A load has been asked for, and not answered.
    is_loading: bool,
    /// Where the worst interval is being sought.
    seeks_worst_in: Option<Span>,
}

impl App {
    /// A screen of this `size` on `profile`. It has no figures until its first [`job`](Self::job) has
    /// been answered.
    pub fn new(profile: Profile, options: Options, size: Size) -> Self {
        let Options {
            mode, palette, zone, saved_view, by, metric, filter, span, top, notes, ..
        } = options;
        let Options { stored, is_excerpt, incidents, .. } = options;
        let mut playback = Playback::new(profile, mode, span);
        if mode == Mode::Replay && (stored.is_some() || !incidents.is_empty()) {
            let part = span.filter(|_| is_excerpt);
            playback.history = Some(History::new(&playback.visible, part, stored, incidents));
        }
        let mut app = Self {
            appearance: Appearance { palette, zone: zone.unwrap_or(TimeZone::UTC), size, top },
            navigation: Navigation::new(&playback.visible),
            playback,
            answers: Answers::default(),
            overlay: None,
            status: None,
            notes,
            saved_filter: Filter::default(),
            targets: ClickTargets::new(),
            typed_ahead: Vec::new(),
            is_loading: false,
            seeks_worst_in: None,
        };
        let restored = app.navigation.restore(&saved_view);
        match (filter, restored) {
            (Some(filter), _) => app.navigation.filter = filter,
            (None, Ok(())) => app.saved_filter = app.navigation.filter.clone(),
            (None, Err(error)) => app.show_error(format!("the saved filter was left off: {error}")),
        }
        if !by.is_empty() {
            app.navigation.group_by(&by);
        }
        if let Some(metric) = metric {
            app.navigation.weigh_by(metric);
        }
        app
    }

    /// Takes all that has been captured. A frozen screen keeps its end, but lets go of the segments
    /// that compaction has replaced, so none should reach across [`frozen_at`](Self::frozen_at).
    pub fn update(&mut self, profile: Profile) {
        self.playback.update(profile);
    }

    /// The moment at which a live screen is frozen.
    pub fn frozen_at(&self) -> Option<Timestamp> {
        self.playback.frozen
    }

    /// Says that what was traced has ended, and how. The last seconds will be empty from now on, so
    /// a window that followed them opens to the whole run.
    pub fn end(&mut self, how: String) {
        self.playback.end(how);
    }

    /// Whether a replay is playing.
    pub fn is_playing(&self) -> bool {
        self.playback.playing
    }

    /// Plays one interval of a replay. Call it once a second while [`is_playing`](Self::is_playing).
    pub fn tick(&mut self) {
        self.playback.tick();
    }

    /// Shows a failure until the next key.
    pub fn show_error(&mut self, message: String) {
        self.say(Tone::Bad, message);
    }

    fn say(&mut self, tone: Tone, message: impl Into<String>) {
        self.status = Some((tone, message.into()));
    }

    fn params(&self) -> Params {
        Params {
            filter: self.navigation.filter.clone(),
            clock: self.playback.clock,
            baseline: self.playback.baseline,
            appearance: self.appearance.clone(),
        }
    }

    /// The work that the screen now needs, unless it has asked for that already.
    pub fn job(&mut self) -> Option<Job> {
        // The cursor's page and one on each side, so that scrolling seldom needs another job.
        let height = usize::from(self.appearance.size.height).max(1);
        let page = self.navigation.cursor.index / height;
        let rows = page.saturating_sub(1) * height..(page + 2) * height;
        self.answers.next_job(self.navigation.view(), self.params(), &self.playback.visible, rows)
    }

    /// Whether what is on screen does not yet show the user's latest choice.
    pub fn is_waiting(&self) -> bool {
        !self.answers.has_body_for(self.navigation.view(), &self.params())
    }

    /// Takes a part of the answer to a job.
    pub fn accept(&mut self, answer: Answer) {
        let Some(body) = self.answers.accept(answer) else { return self.follow_worst() };
        let cursor = &mut self.navigation.cursor;
        cursor.follow(body.len(), |id| body.position(id));
        cursor.index = body.nearest(cursor.index);
        for action in mem::take(&mut self.typed_ahead) {
            self.act_on_items(action);
        }
    }
}
