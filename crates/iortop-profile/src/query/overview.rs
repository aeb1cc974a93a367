//! What there is to say of a stretch of time as a whole.

use std::sync::Arc;

use super::Query;
use crate::model::packed::PackedAt;
use crate::model::{Field, Metric, Profile, Segment, Source, Totals};
use crate::query::Filter;
use crate::store::{Map, Set};
use crate::{Cancel, Cancelled, Detail, Nanos, Origin, Span, Timestamp};

const MIXED: &str = "some of this was recorded with --waits-only: that part has only its time asleep, and is in no count of calls or of bytes moved";

/// What a header says of the segments within a span.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Overview {
    /// From their first moment to their last; `None` when none has a time.
    pub span: Option<Span>,
    /// The time during which anything was recorded. Rates are per this.
    pub elapsed: Option<Nanos>,
    /// How many calls are in no figure.
    pub lost: u64,
    /// The most that any of them has given up.
    pub detail: Detail,
    /// What a reader of the figures must be told, as inert text.
    pub notes: Vec<String>,
    /// Each source once, in the order of its first segment.
    pub sources: Vec<Arc<Source>>,
}

impl Overview {
    /// Whether any of its sources [recorded only the waits](Source::is_waits_only).
    pub fn is_waits_only(&self) -> bool {
        self.sources.iter().any(|source| source.is_waits_only())
    }
}

impl Segment {
    /// The totals of the rows that `filter` keeps. Those of all rows are worked out only once.
    pub fn totals(&self, filter: &Filter) -> Totals {
        if filter.is_empty() {
            return self.packed_totals().totals(PackedAt::default(), true);
        }
        let mut row_filter = filter.row_filter(self);
        self.sum(|row| row_filter.keeps(row))
    }
}

impl Profile {
    /// Sums up the segments that overlap `span`, without reading their rows.
    pub fn overview(&self, span: Option<Span>) -> Overview {
        let (mut overview, mut twice) = (Overview::default(), Nanos(0));
        let (mut ends, mut noted) = (Map::<_, Timestamp>::default(), Set::default());
        for segment in self.within(span) {
            let (own, source) = (segment.span(), segment.source());
            overview.lost = overview.lost.saturating_add(segment.lost());
            overview.detail = overview.detail.max(segment.detail());
            match ends.insert(source.id, own.end) {
                None => overview.sources.push(source.clone()),
                Some(end) => twice += end.min(own.end).since(own.start),
            }
            // A capture gains notes as it goes, such as when it starts to sample stacks.
            for note in source.notes.iter().filter(|note| noted.insert(*note)) {
                overview.notes.push(note.to_string());
            }
            if segment.is_timed() {
                let start = overview.span.map_or(own.start, |so_far| so_far.end.max(own.start));
                *overview.elapsed.get_or_insert_default() += own.end.since(start);
                overview.span = Some(overview.span.map_or(own, |so_far| so_far.union(own)));
            }
        }
        overview.notes.splice(0..0, self.losses(span).sentence());
        if overview.is_waits_only() && !overview.sources.iter().all(|it| it.is_waits_only()) {
            overview.notes.push(MIXED.into());
        }
        if twice > Nanos(0) {
            overview.notes.push(format!(
                "snapshots of one capture overlap in spans that cannot be split: {twice} counts twice"
            ));
        }
        overview
    }

    /// Whether any source recorded `field`.
    pub fn records_field(&self, field: Field) -> bool {
        self.any_source(|source| source.records_field(field))
    }

    /// Whether any source recorded `metric`.
    pub fn records_metric(&self, metric: Metric) -> bool {
        self.any_source(|source| source.records_metric(metric))
    }

    /// A capture that has yet to yield its first segment will record everything.
    fn any_source(&self, has: impl Fn(&Source) -> bool) -> bool {
        self.segments().is_empty() || self.segments().iter().any(|segment| has(segment.source()))
    }

    /// The fields and the metric of its flame graph, unless others are asked for.
    pub fn flame_defaults(&self) -> (Vec<Field>, Metric) {
        let mut fields = vec![Field::Comm, Field::Path, Field::Syscall];
        fields.retain(|&field| self.records_field(field));
        let has_graph = self.segments().iter().any(|s| s.source().origin == Origin::FlameGraph);
        if has_graph || fields.is_empty() {
            fields.push(Field::Stack);
        }
        let is_timed = !has_graph && self.records_metric(Metric::Time);
        (fields, if is_timed { Metric::Time } else { Metric::Count })
    }

    /// The totals of the rows that the query keeps.
    pub fn totals(&self, query: &Query, cancel: &Cancel) -> Result<Totals, Cancelled> {
        Ok(self.table(&Query { by: Vec::new(), ..query.clone() }, cancel)?.totals().clone())
    }
}
