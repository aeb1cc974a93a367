//! A recording that has more on disk than is in memory: which parts are here, and which to ask for.
//!
//! ```text
//! whole     |----|----|----|----|----|----|    all of it, folded to fit
//! excerpt            |.|.|.|.|                 one stretch, as it is stored
//! spliced   |----|   |.|.|.|.|  |----|----|    what any window but `everything` looks at
//! ```
//!
//! A folded segment cannot be cut, so those that the excerpt touches are left out of the splice. No
//! window gets there: a step out of the excerpt loads the next one first.

use std::sync::Arc;

use iortop_profile::model::Profile;
use iortop_profile::{Detail, Nanos, Span, Timestamp};

use crate::effect::Load;

/// How long before its trigger an incident's file begins, and how long after it ends.
const INCIDENT: (u64, u64) = (60, 10);

pub fn seconds_around(moment: Timestamp, (before, after): (u64, u64)) -> Span {
    let second = Nanos::SECOND.0;
    Span {
        start: Timestamp(moment.0.saturating_sub(before * second)),
        end: moment + Nanos(after * second),
    }
}

struct Excerpt {
    profile: Profile,
    span: Span,
    incident: Option<usize>,
}

pub struct History {
    /// All the time that is on disk, without the incidents.
    pub stored: Option<Span>,
    /// When each was triggered, the earliest first.
    pub incidents: Vec<Timestamp>,
    /// `None` until it is needed, if the screen opened on a part.
    pub whole: Option<Arc<Profile>>,
    excerpt: Option<Excerpt>,
    /// The part of an earlier excerpt that is the baseline.
    baseline: Profile,
}

impl History {
    /// `profile` is everything, or only what `part` touches.
    pub fn new(
        profile: &Arc<Profile>,
        part: Option<Span>,
        stored: Option<Span>,
        incidents: Vec<Timestamp>,
    ) -> Self {
        let mut history =
            Self { stored, incidents, whole: None, excerpt: None, baseline: Profile::default() };
        history.accept(part.map_or(Load::Whole, Load::Around), Profile::clone(profile));
        history
    }

    pub fn accept(&mut self, load: Load, profile: Profile) {
        let (asked, incident) = match load {
            Load::Whole => return self.whole = Some(Arc::new(profile)),
            Load::Around(span) => (Some(span), None),
            Load::Incident(number) => (None, Some(number)),
        };
        let span = profile.span().into_iter().chain(asked).reduce(Span::union).unwrap_or_default();
        self.excerpt = Some(Excerpt { profile, span, incident });
    }

    /// Frees the excerpt, unless it is all there is.
    pub fn drop_excerpt(&mut self) {
        self.excerpt.take_if(|_| self.whole.is_some());
    }

    /// Keeps the detail of a baseline, whatever is loaded next.
    pub fn keep_baseline(&mut self, span: Option<Span>) {
        let excerpt = self.excerpt.iter().filter(|_| span.is_some());
        self.baseline = excerpt.flat_map(|it| it.profile.within(span)).cloned().collect();
    }

    pub fn spliced(&self) -> Profile {
        let excerpt = self.excerpt.iter().map(|it| (&it.profile, Some(it.span)));
        let whole = self.whole.iter().map(|whole| (&**whole, None));
        let (mut spliced, mut taken) = (Profile::default(), Vec::<Span>::new());
        for (layer, span) in excerpt.chain([(&self.baseline, self.baseline.span())]).chain(whole) {
            let is_free = |own: Span| taken.iter().all(|span| !span.touches(own));
            spliced.extend(layer.segments().iter().filter(|it| is_free(it.span())).cloned());
            taken.extend(span);
        }
        spliced
    }

    /// All the time that there is to go to.
    pub fn reach(&self) -> Option<Span> {
        let incidents = self.incidents.iter().map(|&moment| seconds_around(moment, INCIDENT));
        incidents.chain(self.stored).reduce(Span::union)
    }

    /// Whether stepping is too slow a way through it.
    pub fn is_long(&self) -> bool {
        self.stored.is_some_and(|stored| stored.length().0 > 300 * Nanos::SECOND.0)
    }

    /// The incident whose file is loaded.
    pub fn incident(&self) -> Option<usize> {
        self.excerpt.as_ref()?.incident
    }

    /// The nearest of the incidents whose files have all of `span`.
    pub fn incident_over(&self, span: Span) -> Option<usize> {
        let over = self.incidents.iter().enumerate().filter(|(_, moment)| {
            let own = seconds_around(**moment, INCIDENT);
            own.union(span) == own
        });
        over.min_by_key(|(_, moment)| moment.0.abs_diff(span.start.0)).map(|(number, _)| number)
    }

    pub fn is_in_excerpt(&self, span: Span) -> bool {
        self.excerpt.as_ref().is_some_and(|it| it.span.union(span) == it.span)
    }

    /// Whether loading `span` could show nothing more.
    pub fn has_in_full(&self, span: Span) -> bool {
        let is_full = |it: &Profile| it.within(Some(span)).all(|it| it.detail() == Detail::Whole);
        match &self.excerpt {
            Some(excerpt) if self.is_in_excerpt(span) => is_full(&excerpt.profile),
            _ => self.whole.as_deref().is_some_and(is_full),
        }
    }
}
