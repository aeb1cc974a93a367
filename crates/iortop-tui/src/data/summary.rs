//! The figures around every view: those of the header, the timeline and the notes.

use iortop_profile::model::{Losses, Profile, Totals};
use iortop_profile::query::Filter;
use iortop_profile::{Detail, Nanos, Span, Timestamp};

use super::worst::worst;
use super::{Cache, Cancellable, Compared, Context, TimeSeries};
use crate::column::Scale;
use crate::draw::text;

pub struct Summary {
    /// Under the user's filter.
    pub totals: Compared<Totals>,
    pub scale: Scale,
    /// The window; `None` is everything.
    pub span: Option<Span>,
    /// All the time that the profile covers.
    pub whole: Option<Span>,
    pub timeline: Option<TimeSeries>,
    /// The time in calls during each interval, which the timeline shows.
    times: Vec<(Span, Nanos)>,
    /// The address of the profile that it is of, and the user's filter.
    basis: (usize, Filter),
    /// When the last call that matches the filter was made.
    pub last_active: Option<Timestamp>,
    pub in_flight: usize,
    pub is_waits_only: bool,
    pub lost: u64,
    pub losses: Losses,
    pub host: Option<String>,
    /// What was traced.
    pub scope: String,
    /// What a reader of the figures has to know.
    pub notes: Vec<String>,
}

/// Whether a timeline this wide has room for the times at its ends, and for its scale.
pub fn has_time_labels(width: usize) -> bool {
    width >= 60
}

/// The notes that follow from the window, the baseline and the filter.
fn notes(context: &Context) -> impl Iterator<Item = String> {
    let detail = |span| context.profile.overview(span).detail;
    let now = detail(context.span);
    let compares_folded = context.baseline.is_some()
        && (now == Detail::PathsFolded || detail(context.baseline) == Detail::PathsFolded);
    let notes = [
        compares_folded.then_some("a change beside [other] may only be folding; iortop diff tells"),
        context.user_filter.is_per_call().then_some(
            "latency, bytes, fd and ret filter only single calls; totals pass over them",
        ),
    ];
    now.short_caveat().into_iter().chain(notes.into_iter().flatten().map(String::from))
}

impl Summary {
    /// The interval of `within` with the most time in calls.
    pub fn worst(&self, within: Span) -> Option<Span> {
        worst(&Vec::from_iter(self.times.iter().copied().filter(|(span, _)| within.touches(*span))))
    }

    pub fn is_of(&self, profile: &Profile, filter: &Filter) -> bool {
        self.basis.0 == std::ptr::from_ref(profile).addr() && self.basis.1 == *filter
    }

    pub fn new(context: &Context, cache: &mut Cache) -> Cancellable<Self> {
        let profile = context.profile;
        let totals = cache.totals(context, context.user_filter)?;
        let intervals = cache.intervals(context, &context.filter, None)?;
        let (times, all) = (cache.times(context)?, profile.overview(None));
        let timeline = all.span.map(|whole| {
            let margins = if has_time_labels(context.width()) { 32 } else { 4 };
            let cells = context.width().saturating_sub(margins);
            let mut series = TimeSeries::around(whole, context.span, cells);
            times.iter().for_each(|(span, causes)| series.add(*span, causes.total().0 as f64));
            series
        });
        let mut hosts: Vec<_> =
            all.sources.iter().filter_map(|source| source.host.as_ref()).collect();
        hosts.sort();
        hosts.dedup();
        let active =
            intervals.iter().filter(|(span, totals)| totals.has_calls() && span.length().0 > 0);
        Ok(Self {
            totals,
            scale: context.scale,
            span: context.span,
            whole: all.span,
            timeline,
            times: times.iter().map(|(span, causes)| (*span, causes.total())).collect(),
            basis: (std::ptr::from_ref(profile).addr(), context.user_filter.clone()),
            last_active: active.map(|(span, _)| span.end).max(),
            in_flight: profile.calls(&context.user_query(), context.cancel)?.in_flight.len(),
            is_waits_only: all.is_waits_only(),
            lost: all.lost,
            losses: profile.losses(None),
            host: match hosts[..] {
                [] => None,
                [host] => Some(text::show(host)),
                _ => Some(format!("{} hosts", hosts.len())),
            },
            scope: match &all.sources[..] {
                [source] if !source.scope.is_empty() => text::show(&source.scope),
                [_, _, ..] => format!("{} recordings", all.sources.len()),
                _ => "all processes".to_owned(),
            },
            notes: notes(context).chain(all.notes).collect(),
        })
    }
}
