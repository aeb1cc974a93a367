//! The screen's state, and what the program around it can tell it.

mod actions;
mod draw;
mod empty;
mod footer;
mod header;
mod help;
mod input;
mod keep;
mod menu;
mod prompt;
mod time;
mod timeline;

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::Filter;
use iortop_profile::{Span, Timestamp};
use jiff::tz::TimeZone;
use ratatui::layout::Size;

use crate::body::{Body, Key, Notes, Subject};
use crate::canvas::Targets;
use crate::clock::{Clock, Window};
use crate::cursor::Cursor;
use crate::engine::{Answer, Folds, Job, Page, Part, Question};
use crate::intervals::Summary;
use crate::keys::Action;
use crate::theme::Palette;
use crate::view::{Arrangement, View};
use menu::Menu;
use prompt::Prompt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Live,
    #[default]
    Replay,
}

/// How the screen starts. What is given here wins over the saved view.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub mode: Mode,
    pub palette: Palette,
    /// The zone of the times of day; `None` is UTC.
    pub zone: Option<TimeZone>,
    pub saved_view: Vec<(String, String)>,
    pub by: Vec<Field>,
    pub metric: Option<Metric>,
    pub filter: Option<Filter>,
    pub span: Option<Span>,
    pub top: Option<usize>,
    /// What stays on screen under every view, such as where a command's output goes.
    pub notes: Vec<String>,
}

/// Somewhere that Esc goes back to.
struct Place {
    view: View,
    /// The filter there, if leaving changed it.
    filter: Option<String>,
    subject: Option<Subject>,
    zoom: Key,
    cursor: Cursor<Key>,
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

/// The latest answers.
#[derive(Default)]
struct Shown {
    body: Option<Arc<dyn Body>>,
    /// The serial of the question that the body answers.
    serial: u64,
    notes: Notes,
    summary: Option<Arc<Summary>>,
    findings: usize,
}

/// The whole screen.
pub struct App {
    mode: Mode,
    palette: Palette,
    zone: TimeZone,
    top: Option<usize>,
    notes: Vec<String>,
    /// The filter that came with a snapshot, and that the user has not chosen.
    saved_filter: String,

    /// Everything there is, and the part of it that is on screen.
    latest: Arc<Profile>,
    picture: Arc<Profile>,
    frozen: Option<Timestamp>,
    playing: bool,
    /// How the traced command ended.
    ended: Option<String>,
    clock: Clock,
    baseline: Option<Span>,

    arrangement: Arrangement,
    subject: Option<Subject>,
    zoom: Key,
    search: String,
    /// The branches of the two trees that the user has folded or unfolded.
    folds: [Folds; 2],
    cursor: Cursor<Key>,
    /// The cursors of the views that are not on screen.
    parked: [Cursor<Key>; View::ALL.len()],
    trail: Vec<Place>,

    overlay: Option<Overlay>,
    status: Option<(Tone, String)>,
    size: Size,
    targets: Targets,
    /// Keys that came ahead of the rows that they are meant for.
    early: VecDeque<Action>,
    asked: Option<Job>,
    shown: Shown,
}

impl App {
    pub fn new(profile: Profile, options: Options, size: Size) -> Self {
        let profile = Arc::new(profile);
        let mut app = Self {
            mode: options.mode,
            palette: options.palette,
            zone: options.zone.unwrap_or(TimeZone::UTC),
            top: options.top,
            notes: options.notes,
            saved_filter: String::new(),
            latest: profile.clone(),
            picture: profile,
            frozen: None,
            playing: false,
            ended: None,
            clock: Clock { window: Window::Everything, end: None, range: None },
            baseline: None,
            arrangement: Arrangement::default(),
            subject: None,
            zoom: Key::new(),
            search: String::new(),
            folds: Default::default(),
            cursor: Cursor::default(),
            parked: Default::default(),
            trail: Vec::new(),
            overlay: None,
            status: None,
            size,
            targets: Targets::new(),
            early: VecDeque::new(),
            asked: None,
            shown: Shown::default(),
        };
        app.reset();
        app.clock.range = options.span;
        app.arrangement.restore(&options.saved_view);
        if !options.by.is_empty() {
            app.arrangement.group_by(&options.by);
        }
        if let Some(metric) = options.metric {
            app.arrangement.weigh_by(metric);
        }
        match options.filter {
            Some(filter) => app.arrangement.filter = filter.to_string(),
            None => app.saved_filter = app.arrangement.filter.clone(),
        }
        if let Err(error) = Filter::parse(&app.arrangement.filter) {
            app.arrangement.filter.clear();
            app.say(Tone::Bad, format!("the saved filter was left off: {error}"));
        }
        app
    }

    /// Returns to the first screen. What has been captured stays.
    fn reset(&mut self) {
        self.thaw();
        let watching = self.mode == Mode::Live && self.ended.is_none();
        let window = if watching { Window::FIVE_SECONDS } else { Window::Everything };
        self.clock = Clock { window, end: None, range: None };
        self.arrangement = Arrangement::for_profile(&self.picture);
        (self.playing, self.baseline, self.subject) = (false, None, None);
        (self.zoom, self.search, self.folds) = Default::default();
        (self.cursor, self.parked, self.trail) = Default::default();
    }

    fn say(&mut self, tone: Tone, message: impl Into<String>) {
        self.status = Some((tone, message.into()));
    }

    /// Shows a failure until the next key.
    pub fn show_error(&mut self, message: String) {
        self.say(Tone::Bad, message);
    }

    fn question(&self) -> Question {
        let arrangement = &self.arrangement;
        let page = match (&self.subject, arrangement.table(), arrangement.view) {
            (Some(subject), ..) => Page::Details(subject.clone()),
            (None, Some(table), view) => {
                let folds = self.folds.get(view as usize).filter(|_| table.tree);
                Page::Table(view, *table, folds.cloned().unwrap_or_default())
            }
            (None, None, View::Flame) => Page::Flame {
                order: arrangement.order.clone(),
                metric: arrangement.metric,
                zoom: self.zoom.clone(),
                search: self.search.clone(),
            },
            (None, None, View::Latency) => Page::Latency { gaps: arrangement.gaps },
            (None, None, View::Calls) => Page::Calls(arrangement.calls),
            (None, None, _) => Page::Findings,
        };
        Question {
            page,
            filter: arrangement.filter.clone(),
            clock: self.clock,
            baseline: self.baseline,
            top: self.top,
            size: self.size,
        }
    }

    /// The rows to annotate: those in sight, and enough around them that scrolling seldom asks again.
    fn around_cursor(&self) -> Range<usize> {
        let page = usize::from(self.size.height).max(1);
        let block = self.cursor.index / page;
        block.saturating_sub(1) * page..(block + 2) * page
    }

    /// The work that the screen now needs, unless it has asked for that already.
    pub fn job(&mut self) -> Option<Job> {
        let (question, visible) = (self.question(), self.around_cursor());
        let serial = match &self.asked {
            Some(asked) if asked.question != question => {
                if !asked.question.page.resembles(&question.page) {
                    (self.shown.body, self.shown.notes) = Default::default();
                }
                asked.serial + 1
            }
            Some(asked)
                if asked.visible == visible && Arc::ptr_eq(&asked.profile, &self.picture) =>
            {
                return None;
            }
            Some(asked) => asked.serial,
            None => 1,
        };
        self.asked = Some(Job {
            serial,
            profile: self.picture.clone(),
            question,
            visible,
            zone: self.zone.clone(),
            palette: self.palette,
        });
        self.asked.clone()
    }

    /// Whether what is on screen is still the answer to an earlier question.
    pub fn is_waiting(&self) -> bool {
        let answered =
            |job: &Job| job.serial == self.shown.serial && job.question == self.question();
        !self.asked.as_ref().is_some_and(answered)
    }

    pub fn accept(&mut self, answer: Answer) {
        if self.asked.as_ref().is_none_or(|job| job.serial != answer.serial) {
            return;
        }
        match answer.part {
            Part::Body(body) => {
                self.cursor.follow(body.len(), |key| body.position(key));
                self.cursor.index = body.nearest(self.cursor.index);
                (self.shown.body, self.shown.serial) = (Some(body), answer.serial);
                for action in mem::take(&mut self.early) {
                    self.act_on_rows(action);
                }
            }
            Part::Summary(summary) => self.shown.summary = Some(summary),
            Part::Notes(notes) => self.shown.notes = notes,
            Part::Findings(count) => self.shown.findings = count,
        }
    }
}
