//! The queries behind a diff. Each of its formats shows the same [`Comparison`].

use iortop_profile::diff::{Diff, DiffOptions};
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::Query;
use iortop_profile::{Cancel, Cancelled, build};

const USUAL_ROWS: usize = 15;

/// How to compare two runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ComparisonOptions {
    /// What ranks the rows. The default is time: count unless both runs know their time, and the time
    /// off the CPU if one of them has only its waits.
    pub metric: Option<Metric>,
    /// Compare figures per second, and not totals.
    pub rate: bool,
    /// The most rows in text and JSON. The default is 15.
    pub top: Option<usize>,
    /// Where the query has no fields, group by those of a flame graph, and not by path.
    pub for_flame_graph: bool,
}

/// What got better or worse between two runs.
#[derive(Debug)]
pub struct Comparison {
    pub(super) diff: Diff,
    pub(super) options: DiffOptions,
    pub(super) top: usize,
}

impl Comparison {
    /// Runs the queries. Both runs are grouped by the fields of the first.
    pub fn new(
        (before, before_query): (&Profile, &Query),
        (after, after_query): (&Profile, &Query),
        options: &ComparisonOptions,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let ComparisonOptions { metric, rate, top, for_flame_graph } = *options;
        let (flame_fields, usual) = after.flame_defaults();
        // Where the runs differ in what they know, calls are what both have.
        let usual = if before.flame_defaults().1 == usual { usual } else { Metric::Count };
        let [old, new] = [(before, before_query), (after, after_query)]
            .map(|(profile, query)| profile.overview(query.span).is_waits_only());
        let usual = if old == new { usual } else { Metric::Blocked };
        let options = build!(DiffOptions { metric: metric.unwrap_or(usual), rate });
        let mut query = before_query.clone();
        if query.by.is_empty() {
            query.by = if for_flame_graph { flame_fields } else { vec![Field::Path] };
            query.by.retain(|&field| before.records_field(field) && after.records_field(field));
            // What one call adds to a file and another takes away is no growth.
            query.by.retain(|field| !(options.metric.is_signed() && *field == Field::Syscall));
        }
        if query.by.is_empty() {
            query.by.push(Field::Stack);
        }
        let diff = Diff::new((before, &query), (after, after_query), options, cancel)?;
        Ok(Self { diff, options, top: top.unwrap_or(USUAL_ROWS) })
    }

    /// What a reader of the comparison must be told. Each format includes them.
    pub fn notes(&self) -> &[String] {
        self.diff.notes()
    }
}
