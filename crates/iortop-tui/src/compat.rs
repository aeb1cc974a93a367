//! The interface of version 0.1, whose enums and structs are exhaustive and so cannot grow.
//!
//! Each type here is a copy or a wrapper of one in a public module, which does all the work. Nothing
//! in iortop uses this module, and nothing is ever added to it.

#![allow(deprecated, missing_docs, reason = "each item is documented at its successor")]

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::Event;
use iortop_profile::{Call, Field, Metric, Profile, Query, Span, Timestamp, query};
use jiff::tz::TimeZone;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

use crate::{Answer, Job, Mode, Palette, app, effect};

#[deprecated = "use the one in `app`"]
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub mode: Mode,
    pub palette: Palette,
    pub zone: Option<TimeZone>,
    pub saved_view: Vec<(String, String)>,
    pub by: Vec<Field>,
    pub metric: Option<Metric>,
    pub filter: Option<String>,
    pub span: Option<Span>,
    pub top: Option<usize>,
    pub notes: Vec<String>,
}

#[deprecated = "use the one in `effect`"]
#[derive(Clone, Debug)]
pub enum Effect {
    Keep(Box<Keep>),
    Redraw,
    Suspend,
    Quit,
}

#[deprecated = "use `effect::WriteRequest`"]
#[derive(Clone, Debug)]
pub struct Keep {
    pub path: Option<PathBuf>,
    pub content: Content,
}

#[deprecated = "use the one in `effect`"]
#[derive(Clone, Debug)]
pub enum Content {
    Snapshot { frozen: Option<Arc<Profile>>, view: Vec<(String, String)> },
    Export(Export),
}

#[deprecated = "use the one in `effect`"]
#[derive(Clone, Debug)]
pub struct Export {
    pub profile: Arc<Profile>,
    pub query: Query,
    pub metric: Metric,
    pub top: Option<usize>,
    pub calls: Option<Vec<Call>>,
    pub text: String,
}

fn convert_shared<A: Clone + Into<B>, B>(shared: Arc<A>) -> Arc<B> {
    Arc::new(Arc::unwrap_or_clone(shared).into())
}

fn convert_each<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

impl From<effect::Content> for Content {
    fn from(content: effect::Content) -> Self {
        match content {
            effect::Content::Snapshot { frozen, view } => {
                Self::Snapshot { frozen: frozen.map(convert_shared), view }
            }
            effect::Content::Export(export) => Self::Export(Export {
                profile: convert_shared(export.profile),
                query: export.query.into(),
                // The user can choose a metric that is newer than the old enum.
                metric: export.metric.try_into().unwrap_or(Metric::Time),
                top: export.top,
                calls: export.calls.map(convert_each),
                text: export.text,
            }),
        }
    }
}

impl From<Content> for effect::Content {
    fn from(content: Content) -> Self {
        match content {
            Content::Snapshot { frozen, view } => {
                Self::Snapshot { frozen: frozen.map(convert_shared), view }
            }
            Content::Export(export) => Self::Export(effect::Export {
                profile: convert_shared(export.profile),
                query: export.query.into(),
                metric: export.metric.into(),
                top: export.top,
                calls: export.calls.map(convert_each),
                text: export.text,
            }),
        }
    }
}

#[deprecated = "use the one in `app`"]
pub struct App(app::App);

impl App {
    pub fn new(profile: Profile, options: Options, size: Size) -> Self {
        let filter = options.filter.as_deref().map(query::Filter::parse);
        let current = app::Options {
            mode: options.mode,
            palette: options.palette,
            zone: options.zone,
            saved_view: options.saved_view,
            by: convert_each(options.by),
            metric: options.metric.map(Into::into),
            filter: filter.clone().map(Result::unwrap_or_default),
            span: options.span,
            top: options.top,
            notes: options.notes,
            ..app::Options::default()
        };
        let mut app = app::App::new(profile.into(), current, size);
        if let Some(Err(error)) = filter {
            app.show_error(format!("the saved filter was left off: {error}"));
        }
        Self(app)
    }

    pub fn handle(&mut self, event: &Event) -> Option<Effect> {
        Some(match self.0.handle(event)? {
            effect::Effect::Write(request) => {
                Effect::Keep(Box::new(Keep { path: request.path, content: request.content.into() }))
            }
            effect::Effect::Redraw => Effect::Redraw,
            effect::Effect::Suspend => Effect::Suspend,
            effect::Effect::Quit => Effect::Quit,
        })
    }

    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.0.draw(buffer);
    }

    pub fn job(&mut self) -> Option<Job> {
        self.0.job()
    }

    pub fn is_waiting(&self) -> bool {
        self.0.is_waiting()
    }

    pub fn accept(&mut self, answer: Answer) {
        self.0.accept(answer);
    }

    pub fn update(&mut self, profile: Profile) {
        self.0.update(profile.into());
    }

    pub fn frozen_at(&self) -> Option<Timestamp> {
        self.0.frozen_at()
    }

    pub fn end(&mut self, how: String) {
        self.0.end(how);
    }

    pub fn is_playing(&self) -> bool {
        self.0.is_playing()
    }

    pub fn tick(&mut self) {
        self.0.tick();
    }

    pub fn complain(&mut self, message: String) {
        self.0.show_error(message);
    }

    pub fn view(&self) -> Vec<(String, String)> {
        self.0.saved_view()
    }

    pub fn kept(&mut self, message: String) {
        self.0.write_succeeded(message);
    }

    pub fn not_kept(&mut self, content: Content, why: &str, elsewhere: String) {
        self.0.write_failed(content.into(), why, elsewhere);
    }
}
