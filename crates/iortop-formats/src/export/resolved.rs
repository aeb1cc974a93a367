//! An export with its defaults filled in, and what every format says about it.

use std::collections::BTreeSet;

use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::{Query, Tree};
use iortop_profile::words::{counted, date_and_time};
use iortop_profile::{Cancel, Span, build};
use jiff::tz::TimeZone;

use super::error::ExportError;
use super::notes::notes;
use super::options::Export;
use crate::flame::Flame;
use crate::text::list;

pub struct ResolvedExport<'a> {
    pub profile: &'a Profile,
    pub options: &'a Export,
    pub by: Vec<Field>,
    pub metric: Metric,
}

impl<'a> ResolvedExport<'a> {
    pub fn new(profile: &'a Profile, options: &'a Export) -> Self {
        let (frames, usual) = profile.flame_defaults();
        let by = match options.format {
            _ if !options.by.is_empty() => options.by.clone(),
            format if format.row_format().is_some() && profile.records_field(Field::Path) => {
                vec![Field::Path]
            }
            _ => frames,
        };
        Self { profile, options, by, metric: options.metric.unwrap_or(usual) }
    }

    /// The tree of the flame graph, if the profile has what it is to show. It may be `made` already.
    pub fn tree(&self, made: Option<Tree>) -> Result<Tree, ExportError> {
        if !self.metric.is_additive() {
            return Err(ExportError::NotAdditive(self.metric));
        }
        self.check_metric()?;
        if self.by.iter().all(|&field| !self.profile.records_field(field)) {
            let known =
                Field::ALL.iter().copied().filter(|&field| self.profile.records_field(field));
            return Err(ExportError::UnknownField { field: self.by[0], known: known.collect() });
        }
        let make = || self.profile.tree(&self.query(&self.by), &Cancel::default());
        let tree = made.map_or_else(make, Ok)?;
        // In a merged profile, the filter may have left only calls that lack the metric.
        let known = |metric| tree.root().value(metric).is_some();
        if !known(self.metric) && tree.root().children().next().is_some() {
            return Err(ExportError::unknown_metric(self.metric, known));
        }
        Ok(tree)
    }

    pub fn check_metric(&self) -> Result<(), ExportError> {
        let known = |metric| self.profile.records_metric(metric);
        if known(self.metric) {
            Ok(())
        } else {
            Err(ExportError::unknown_metric(self.metric, known))
        }
    }

    pub fn query(&self, by: &[Field]) -> Query {
        build!(Query {
            by: by.to_vec(),
            filter: self.options.filter.clone(),
            span: self.options.span
        })
    }

    /// The time that the figures are of.
    pub fn span(&self) -> Option<Span> {
        self.profile.overview(self.options.span).span
    }

    /// `time by comm, path, syscall`.
    pub fn title(&self) -> String {
        format!("{} by {}", self.metric.label(), list(&self.by, ", "))
    }

    /// Where and when, as far as known: `db1` or `200 hosts`, and `2026-12-25 14:03:59 UTC for 2m14s`.
    pub fn context(&self) -> Vec<String> {
        let sources = self.profile.segments().iter().map(|segment| segment.source());
        let hosts: BTreeSet<_> = sources.filter_map(|source| source.host.as_ref()).collect();
        let hosts = match hosts.len() {
            0 | 1 => hosts.first().map(|host| host.to_string()),
            count => Some(counted(count as u64, "host")),
        };
        // In UTC, since a file is read in other places than it was made.
        let when = |span: Span| {
            format!("{} for {}", date_and_time(span.start, &TimeZone::UTC), span.length())
        };
        hosts.into_iter().chain(self.span().map(when)).collect()
    }

    pub fn notes(&self, flame: &Flame<'_>) -> Vec<String> {
        notes(self.profile).into_iter().chain(flame.note.clone()).collect()
    }
}
