//! Why an export was not written.

use std::io;

use iortop_profile::Cancelled;
use iortop_profile::error::Failure;
use iortop_profile::model::{Field, Metric};

use super::options::ExportFormat;
use crate::text::list;

/// Where a template of d3-flame-graph takes its data.
pub(super) const FRAMES_MARK: &str = "/** @flamegraph_json **/";

/// Why an export failed. Nothing has been written, unless it is `Io`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The output refused a write.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A flame graph was to be weighed by a metric that does not add up.
    #[error("{0} cannot weigh a flame graph: the {0} of a frame is not the sum of those below it")]
    NotAdditive(Metric),
    /// The profile does not have the metric.
    #[error("{metric} is unknown: the source did not record it")]
    UnknownMetric {
        /// The one that was asked for.
        metric: Metric,
        /// Those that could weigh a flame graph.
        known: Vec<Metric>,
    },
    /// The profile has none of the fields.
    #[error("{field} is unknown: the source did not record it")]
    UnknownField {
        /// The first that was asked for.
        field: Field,
        /// Those that the profile has.
        known: Vec<Field>,
    },
    /// The template lacks the mark that the frames replace.
    #[error("the template has no place for the data")]
    NoMark,
    /// A template was given with another format than HTML.
    #[error("a template is for html, not for {0}")]
    NotHtml(ExportFormat),
    /// A series was to be written as a flame graph.
    #[error("steps are rows, and {0} is a flame graph")]
    NotRows(ExportFormat),
}

impl ExportError {
    pub(crate) fn unknown_metric(metric: Metric, known: impl Fn(Metric) -> bool) -> Self {
        let known = Metric::ALL.iter().copied().filter(|&m| m.is_additive() && known(m)).collect();
        Self::UnknownMetric { metric, known }
    }

    /// What the user can try.
    pub fn remedy(&self) -> Option<String> {
        Some(match self {
            Self::Io(_) => return None,
            Self::NotAdditive(metric) => {
                format!("--metric time, or --format csv for the {metric} of each row")
            }
            Self::UnknownMetric { known, .. } => format!("--metric with {}", list(known, ", ")),
            Self::UnknownField { field: Field::Stack, .. } => "record with --stacks".into(),
            Self::UnknownField { known, .. } => format!("--by with {}", list(known, ", ")),
            Self::NoMark => format!("put {FRAMES_MARK} where its script wants the frames"),
            Self::NotHtml(_) => "--format html".into(),
            Self::NotRows(_) => "--format csv, jsonl or parquet".into(),
        })
    }
}

impl From<Cancelled> for ExportError {
    fn from(cancelled: Cancelled) -> Self {
        io::Error::other(cancelled).into()
    }
}

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        let mut failure = Self::without_remedy(&error).context("cannot export");
        failure.remedy = error.remedy();
        failure
    }
}
