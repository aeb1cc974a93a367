//! What a view is built for: the profile, under the user's filter and window.

use iortop_profile::model::{Field, Profile};
use iortop_profile::query::{Filter, Node, Query, Tree};
use iortop_profile::{Cancel, Cancelled, Span, build};
use jiff::tz::TimeZone;
use ratatui::layout::Size;

use super::Clock;
use crate::column::Scale;
use crate::draw::Palette;

/// The lines of the header, the tabs, the timeline and the footer.
const LINES_AROUND_A_VIEW: usize = 4;

/// The lines that are kept for the verdict, so that the view does not move when that gets longer.
pub fn verdict_lines(size: Size) -> usize {
    match size {
        Size { height: ..16, .. } => 0,
        Size { width: ..160, .. } => 2,
        _ => 1,
    }
}

/// The result of work that stops early if its job is cancelled.
pub type Cancellable<T> = Result<T, Cancelled>;

/// How things are shown, whatever the view.
#[derive(Clone, Debug, PartialEq)]
pub struct Appearance {
    pub palette: Palette,
    pub zone: TimeZone,
    pub size: Size,
    /// The most rows to list.
    pub top: Option<usize>,
}

/// What the user has chosen for all views.
#[derive(Clone, Debug, PartialEq)]
pub struct Params {
    pub filter: Filter,
    pub clock: Clock,
    pub baseline: Option<Span>,
    pub appearance: Appearance,
}

/// A result for the window, and the same for the baseline if there is one.
pub struct Compared<T> {
    pub now: T,
    pub before: Option<T>,
}

impl Compared<Tree> {
    /// The baseline's node with the same labels as `node`.
    pub fn node_before(&self, node: Node) -> Option<Node<'_>> {
        let (tree, trail) = (self.before.as_ref()?, node.trail());
        Some(tree.find(&trail)).filter(|found| found.depth() == trail.len())
    }
}

/// [`Params`], applied to a profile.
pub struct Context<'a> {
    pub profile: &'a Profile,
    pub cancel: &'a Cancel,
    /// The filter that the user sees beside the tabs.
    pub user_filter: &'a Filter,
    /// That, with the view's own terms.
    pub filter: Filter,
    pub span: Option<Span>,
    /// `None` also while the window is the baseline itself.
    pub baseline: Option<Span>,
    pub scale: Scale,
    pub palette: Palette,
    pub zone: &'a TimeZone,
    /// The most rows to list.
    pub top: usize,
    size: Size,
}

impl<'a> Context<'a> {
    pub fn new(profile: &'a Profile, params: &'a Params, own: &Filter, cancel: &'a Cancel) -> Self {
        let Params { filter, clock, baseline, appearance } = params;
        let span = clock.span(profile);
        let elapsed = |span| profile.overview(span).elapsed.filter(|elapsed| elapsed.0 > 0);
        let baseline = baseline.filter(|baseline| Some(*baseline) != span.or(profile.span()));
        let (now, before) = (elapsed(span), baseline.and_then(|baseline| elapsed(Some(baseline))));
        let before = before.filter(|_| now.is_some());
        let rates = now.is_some() && (clock.is_sliding() || before.is_some());
        Self {
            profile,
            cancel,
            user_filter: filter,
            filter: filter.and(own),
            span,
            baseline: before.and(baseline),
            scale: Scale { elapsed: now.unwrap_or_default(), rates, baseline: before },
            palette: appearance.palette,
            zone: &appearance.zone,
            top: appearance.top.unwrap_or(usize::MAX),
            size: appearance.size,
        }
    }

    pub fn query(&self, by: &[Field]) -> Query {
        build!(Query { by: by.to_vec(), filter: self.filter.clone(), span: self.span })
    }

    /// The query for what surrounds the view, which leaves out the view's own terms.
    pub fn user_query(&self) -> Query {
        build!(Query { filter: self.user_filter.clone(), span: self.span })
    }

    /// Runs a query over the window, and over the baseline if there is one.
    pub fn compare<T>(
        &self,
        by: &[Field],
        run: impl Fn(&Profile, &Query, &Cancel) -> Cancellable<T>,
    ) -> Cancellable<Compared<T>> {
        let over = |span| run(self.profile, &build!(Query { span, ..self.query(by) }), self.cancel);
        let now = over(self.span)?;
        Ok(Compared { now, before: self.baseline.map(|span| over(Some(span))).transpose()? })
    }

    pub fn check(&self) -> Cancellable<()> {
        if self.cancel.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    pub fn width(&self) -> usize {
        self.size.width.into()
    }

    /// The lines that a view has when there is no message.
    pub fn height(&self) -> usize {
        let verdict = self.profile.span().map_or(0, |_| verdict_lines(self.size));
        usize::from(self.size.height).saturating_sub(LINES_AROUND_A_VIEW + verdict)
    }
}

pub fn has_stacks(profile: &Profile) -> bool {
    profile.segments().iter().any(|segment| segment.frames().len() > 0)
}
