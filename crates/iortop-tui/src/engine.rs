//! The screen's questions, and what answers them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use iortop_profile::findings::Finding;
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::{Filter, Query, Table, Tree};
use iortop_profile::{Bytes, Cancel, Cancelled, Span, build};
use jiff::tz::TimeZone;
use ratatui::layout::Size;

use crate::body::{Body, Key, Notes, Subject, both};
use crate::clock::{Clock, Window};
use crate::columns::Scale;
use crate::intervals::{IntervalCache, Summary};
use crate::theme::Palette;
use crate::view::{CallLists, Tabulation, View};
use crate::views;

/// The branches of a tree that the user has unfolded (true) or folded.
pub type Folds = BTreeMap<Key, bool>;

#[derive(Clone, Debug, PartialEq)]
pub enum Page {
    Table(View, Tabulation, Folds),
    Flame { order: Vec<Field>, metric: Metric, zoom: Key, search: String },
    Latency { gaps: bool },
    Calls(CallLists),
    Findings,
    Details(Subject),
}

impl Page {
    /// Whether it lists the same kind of thing, so that one can stay on screen until the other is ready.
    pub fn resembles(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Table(_, a, _), Self::Table(_, b, _)) => (a.group, a.tree) == (b.group, b.tree),
            (Self::Details(a), Self::Details(b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// All that the user has chosen. It stays the same while only the figures change.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub page: Page,
    pub filter: String,
    pub clock: Clock,
    pub baseline: Option<Span>,
    pub top: Option<usize>,
    pub size: Size,
}

impl Question {
    /// The filter, with the terms of the details that are open.
    pub fn terms(&self) -> String {
        match &self.page {
            Page::Details(subject) => both(&self.filter, &subject.terms),
            _ => self.filter.clone(),
        }
    }
}

/// A question about a profile.
#[derive(Clone, Debug)]
pub struct Job {
    pub(crate) serial: u64,
    pub(crate) profile: Arc<Profile>,
    pub(crate) question: Question,
    pub(crate) visible: Range<usize>,
    pub(crate) zone: TimeZone,
    pub(crate) palette: Palette,
}

/// A part of what a [`Job`] asked for.
pub struct Answer {
    pub(crate) serial: u64,
    pub(crate) part: Part,
}

pub(crate) enum Part {
    Body(Arc<dyn Body>),
    Summary(Arc<Summary>),
    Notes(Notes),
    Findings(usize),
}

/// A job, made ready for queries.
pub struct Inquiry<'a> {
    pub job: &'a Job,
    pub profile: &'a Profile,
    pub cancel: &'a Cancel,
    pub filter: Filter,
    pub span: Option<Span>,
    /// `None` also while the window is the baseline itself.
    pub baseline: Option<Span>,
    pub scale: Scale,
}

impl<'a> Inquiry<'a> {
    fn new(job: &'a Job, cancel: &'a Cancel) -> Result<Self, Cancelled> {
        let Job { profile, question, .. } = job;
        // Terms that are right stay right when joined; if not, no figures are better than wrong ones.
        let filter = Filter::parse(&question.terms()).or(Err(Cancelled))?;
        let span = question.clock.span(profile);
        let elapsed = |span| profile.overview(span).elapsed.filter(|elapsed| elapsed.0 > 0);
        let baseline =
            question.baseline.filter(|baseline| Some(*baseline) != span.or(profile.span()));
        let (now, before) = (elapsed(span), baseline.and_then(|baseline| elapsed(Some(baseline))));
        let before = before.filter(|_| now.is_some());
        let sliding = question.clock.range.is_none() && question.clock.window != Window::Everything;
        let rates = now.is_some() && (sliding || before.is_some());
        let scale = Scale { elapsed: now.unwrap_or_default(), rates, baseline: before };
        Ok(Self { job, profile, cancel, filter, span, baseline: before.and(baseline), scale })
    }

    pub fn query(&self, by: &[Field]) -> Query {
        build!(Query { by: by.to_vec(), filter: self.filter.clone(), span: self.span })
    }

    /// What `ask` gives for the window, and for the baseline if there is one.
    pub fn twice<T>(
        &self,
        by: &[Field],
        ask: impl Fn(&Profile, &Query, &Cancel) -> Result<T, Cancelled>,
    ) -> Result<Pair<T>, Cancelled> {
        let over = |span| ask(self.profile, &build!(Query { span, ..self.query(by) }), self.cancel);
        Ok(Pair {
            now: over(self.span)?,
            before: self.baseline.map(|span| over(Some(span))).transpose()?,
        })
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancel.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    pub fn width(&self) -> usize {
        self.job.question.size.width.into()
    }

    /// The lines that a view has when there is no message.
    pub fn height(&self) -> usize {
        usize::from(self.job.question.size.height).saturating_sub(4)
    }
}

/// Something of the window, and the same of the baseline.
pub struct Pair<T> {
    pub now: T,
    pub before: Option<T>,
}

/// The last result, kept for as long as the same is asked.
struct Memo<K, V: ?Sized>(Option<(K, Arc<V>)>);

impl<K, V: ?Sized> Default for Memo<K, V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq, V: ?Sized> Memo<K, V> {
    fn get(
        &mut self,
        key: K,
        make: impl FnOnce() -> Result<Arc<V>, Cancelled>,
    ) -> Result<Arc<V>, Cancelled> {
        // The old one goes first, so that the two are not in memory together.
        let kept = self.0.take().filter(|(old, _)| *old == key);
        let value = kept.map_or_else(make, |(_, value)| Ok(value))?;
        Ok(self.0.insert((key, value)).1.clone())
    }
}

type Asked = (Vec<Field>, String, Option<Span>, Option<Span>);

/// The dear results, so that sorting, zooming and resizing do not run their query again.
#[derive(Default)]
pub struct Results {
    table: Memo<Asked, Pair<Table>>,
    tree: Memo<Asked, Pair<Tree>>,
    directories: Memo<Asked, str>,
    findings: Memo<(String, Option<Span>), Vec<Finding>>,
}

impl Results {
    fn asked(inquiry: &Inquiry, by: &[Field]) -> Asked {
        (by.to_vec(), inquiry.job.question.terms(), inquiry.span, inquiry.baseline)
    }

    pub fn table(
        &mut self,
        inquiry: &Inquiry,
        by: &[Field],
    ) -> Result<Arc<Pair<Table>>, Cancelled> {
        self.tree.0 = None;
        self.table.get(Self::asked(inquiry, by), || inquiry.twice(by, Profile::table).map(Arc::new))
    }

    pub fn tree(&mut self, inquiry: &Inquiry, by: &[Field]) -> Result<Arc<Pair<Tree>>, Cancelled> {
        self.table.0 = None;
        // The profile has a quarter of the budget, and the screen takes less for a frame than an
        // export does.
        let memory = Bytes(6 * inquiry.profile.memory() as u64 + (40 << 20));
        let tree = |profile: &Profile, query: &Query, cancel: &Cancel| {
            Ok(profile.tree_within(memory, query, cancel)?.0)
        };
        self.tree.get(Self::asked(inquiry, by), || inquiry.twice(by, tree).map(Arc::new))
    }

    pub fn busy_directories(&mut self, inquiry: &Inquiry) -> Result<Arc<str>, Cancelled> {
        self.directories.get(Self::asked(inquiry, &[]), || {
            views::files::busy_directories(inquiry).map(Arc::from)
        })
    }

    pub fn findings(&mut self, inquiry: &Inquiry) -> Result<Arc<Vec<Finding>>, Cancelled> {
        let text = &inquiry.job.question.filter;
        self.findings.get((text.clone(), inquiry.span), || {
            let query = build!(Query {
                filter: Filter::parse(text).or(Err(Cancelled))?,
                ..inquiry.query(&[])
            });
            inquiry.profile.findings(&query, inquiry.cancel).map(Arc::new)
        })
    }
}

/// Answers jobs, and remembers what the next is likely to need again.
#[derive(Default)]
pub struct Engine {
    profile: Arc<Profile>,
    body: Memo<Question, dyn Body>,
    results: Results,
    cache: IntervalCache,
}

impl Engine {
    /// Delivers the parts of the answer, the most wanted first, until it is done or cancelled.
    pub fn answer(&mut self, job: &Job, cancel: &Cancel, deliver: &mut impl FnMut(Answer)) {
        if !Arc::ptr_eq(&self.profile, &job.profile) {
            (self.profile, self.body, self.results) =
                (job.profile.clone(), Memo::default(), Results::default());
        }
        let mut deliver = |part| deliver(Answer { serial: job.serial, part });
        let _stopped_early = Inquiry::new(job, cancel).and_then(|inquiry| {
            let Self { body, results, cache, .. } = self;
            let body = body.get(job.question.clone(), || views::build(&inquiry, results, cache))?;
            deliver(Part::Body(body.clone()));
            deliver(Part::Summary(Arc::new(Summary::new(&inquiry, cache)?)));
            deliver(Part::Notes(body.annotate(&inquiry, job.visible.clone())?));
            deliver(Part::Findings(results.findings(&inquiry)?.len()));
            Ok(())
        });
    }
}
