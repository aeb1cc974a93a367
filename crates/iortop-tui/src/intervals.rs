//! The totals of each interval, from which the header, the timeline and the heat map are made.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use iortop_profile::model::{Metric, Segment, Totals};
use iortop_profile::query::{Filter, Query};
use iortop_profile::{Cancelled, Detail, Nanos, Span, Timestamp, build};

use crate::columns::Scale;
use crate::engine::Inquiry;
use crate::text;

/// A segment's span and its totals under a filter.
pub type IntervalTotals = (Span, Arc<Totals>);

/// By the address of the segment, which its `Weak` keeps from being used again.
type Known = HashMap<usize, (Weak<Segment>, Arc<Totals>)>;

/// The intervals under the last two filters. A live screen works out only the new second's.
#[derive(Default)]
pub struct IntervalCache(Vec<(String, Known)>);

impl IntervalCache {
    /// The intervals of the segments within `span`, under the filter `terms`.
    pub fn of(
        &mut self,
        inquiry: &Inquiry,
        terms: &str,
        span: Option<Span>,
    ) -> Result<Vec<IntervalTotals>, Cancelled> {
        let filter = Filter::parse(terms).or(Err(Cancelled))?;
        let known = self.0.iter().position(|(text, _)| text == terms).map(|at| self.0.remove(at));
        self.0.truncate(1);
        self.0.insert(0, known.unwrap_or_else(|| (terms.to_owned(), Known::new())));
        let known = &mut self.0[0].1;
        known.retain(|_, (segment, _)| segment.strong_count() > 0);
        let interval = |segment: &Arc<Segment>| {
            inquiry.check()?;
            let work_out = || (Arc::downgrade(segment), Arc::new(segment.totals(&filter)));
            Ok((
                segment.span(),
                known.entry(Arc::as_ptr(segment).addr()).or_insert_with(work_out).1.clone(),
            ))
        };
        inquiry.profile.within(span).map(interval).collect()
    }
}

pub fn sum(intervals: &[IntervalTotals]) -> Totals {
    let mut intervals = intervals.iter().map(|(_, totals)| &**totals);
    let mut sum = intervals.next().cloned().unwrap_or_default();
    intervals.for_each(|totals| sum.merge(totals));
    sum
}

/// A stretch of time in equal cells, each with a rate.
#[derive(Clone, Debug)]
pub struct Strip {
    pub range: Span,
    /// What each cell has been given, and over how many seconds.
    cells: Vec<(f64, f64)>,
}

impl Strip {
    /// Whether a timeline this wide has room for the times at its ends.
    pub fn is_labelled(width: usize) -> bool {
        width >= 60
    }

    /// At most `cells` empty cells around the window: a second each where that shows all of it, and
    /// several to a second while the recording is short.
    pub fn around(whole: Span, window: Option<Span>, cells: usize) -> Self {
        let (cells, second) = (cells.max(1) as u64, Nanos::SECOND.0);
        let window = window.unwrap_or(whole);
        let length = (cells * second).max(window.length().0.saturating_add(window.length().0 / 4));
        if whole.length().0 <= length {
            let seconds = (whole.length().0.saturating_add(second / 2) / second).max(1);
            let cells = cells.min(seconds * 8);
            return Self { range: whole, cells: vec![(0.0, 0.0); cells as usize] };
        }
        let lead = (length - window.length().0) / 2 / second * second;
        let end = (window.end + Nanos(lead)).clamp(whole.start + Nanos(length), whole.end);
        Self {
            range: Span { start: Timestamp(end.0 - length), end },
            cells: vec![(0.0, 0.0); cells as usize],
        }
    }

    fn edge(&self, cell: usize) -> Timestamp {
        let offset = u128::from(self.range.length().0) * cell as u128 / self.cells.len() as u128;
        self.range.start + Nanos(offset as u64)
    }

    /// The middle of a cell.
    pub fn moment(&self, cell: usize) -> Timestamp {
        Timestamp(self.edge(cell).0.midpoint(self.edge(cell + 1).0))
    }

    /// The cells that `span` covers for the most part: at least one, if it is in range.
    pub fn cells_of(&self, span: Span) -> Range<usize> {
        if span.overlap(self.range).0 == 0 {
            return 0..0;
        }
        let count = self.cells.len();
        let place = |moment: Timestamp| {
            moment.since(self.range.start).seconds() / self.range.length().seconds() * count as f64
        };
        let (start, end) = (place(span.start), place(span.end).min(count as f64));
        match start.round() as usize..end.round() as usize {
            cells if cells.is_empty() => {
                let middle = (start.midpoint(end) as usize).min(count - 1);
                middle..middle + 1
            }
            cells => cells,
        }
    }

    /// Shares `value` out among the cells of `span`.
    pub fn add(&mut self, span: Span, value: f64) {
        let cells = self.cells_of(span);
        let seconds = span.overlap(self.range).seconds() / cells.len() as f64;
        for (sum, covered) in &mut self.cells[cells] {
            (*sum, *covered) =
                (*sum + value * seconds / span.length().seconds(), *covered + seconds);
        }
    }

    /// Each cell's value per second.
    pub fn rates(&self) -> impl ExactSizeIterator<Item = f64> {
        self.cells.iter().map(|(sum, covered)| if *sum > 0.0 { sum / covered } else { 0.0 })
    }
}

/// What surrounds every view.
#[derive(Debug)]
pub struct Summary {
    pub totals: Totals,
    pub before: Option<Totals>,
    pub scale: Scale,
    pub span: Option<Span>,
    pub whole: Option<Span>,
    pub strip: Option<Strip>,
    /// When the last call that the filter keeps was made.
    pub last_active: Option<Timestamp>,
    pub blocked: usize,
    pub lost: u64,
    pub losses: iortop_profile::model::Losses,
    pub detail: Detail,
    pub host: Option<String>,
    pub scope: String,
    pub notes: Vec<String>,
}

impl Summary {
    pub fn new(inquiry: &Inquiry, cache: &mut IntervalCache) -> Result<Self, Cancelled> {
        let (profile, question) = (inquiry.profile, &inquiry.job.question);
        let totals = sum(&cache.of(inquiry, &question.filter, inquiry.span)?);
        let before = inquiry
            .baseline
            .map(|span| cache.of(inquiry, &question.filter, Some(span)))
            .transpose()?;
        let intervals = cache.of(inquiry, &question.terms(), None)?;
        let all = profile.overview(None);
        let strip = all.span.map(|whole| {
            let margins = if Strip::is_labelled(inquiry.width()) { 22 } else { 4 };
            let mut strip =
                Strip::around(whole, inquiry.span, inquiry.width().saturating_sub(margins));
            for (span, totals) in &intervals {
                strip.add(*span, totals.get(Metric::Time).unwrap_or(0) as f64);
            }
            strip
        });
        let mut hosts: Vec<_> =
            all.sources.iter().filter_map(|source| source.host.as_ref()).collect();
        hosts.sort();
        hosts.dedup();
        let scope = match &all.sources[..] {
            [source] if !source.scope.is_empty() => text::show(&source.scope),
            [_, _, ..] => format!("{} recordings", all.sources.len()),
            _ => "all processes".to_owned(),
        };
        let (filter, mut notes) = (Filter::parse(&question.filter).or(Err(Cancelled))?, all.notes);
        if filter.is_per_call() {
            notes.insert(
                0,
                "latency, bytes, fd and ret filter only single calls; totals pass over them".into(),
            );
        }
        let is_folded = |span| profile.overview(span).detail == Detail::PathsFolded;
        if inquiry.baseline.is_some() && (is_folded(inquiry.span) || is_folded(inquiry.baseline)) {
            notes
                .insert(0, "a change beside [other] may only be folding; iortop diff tells".into());
        }
        let calls =
            profile.calls(&build!(Query { filter, ..inquiry.query(&[]) }), inquiry.cancel)?;
        let active = intervals
            .iter()
            .filter(|(span, totals)| totals.figures.count > 0 && span.length().0 > 0);
        Ok(Self {
            totals,
            before: before.map(|intervals| sum(&intervals)),
            scale: inquiry.scale,
            span: inquiry.span,
            whole: all.span,
            strip,
            last_active: active.map(|(span, _)| span.end).max(),
            blocked: calls.in_flight.len(),
            lost: all.lost,
            losses: profile.losses(None),
            detail: profile.overview(inquiry.span).detail,
            host: match hosts[..] {
                [] => None,
                [host] => Some(text::show(host)),
                _ => Some(format!("{} hosts", hosts.len())),
            },
            scope,
            notes,
        })
    }
}
