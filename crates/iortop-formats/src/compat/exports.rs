//! Exports, and the differential flame graph.

use std::io::{self, Write};

use iortop_profile::{Cancelled, Diff, DiffOptions, Field, Filter, Metric, Profile, Span};

use crate::export as current;
use crate::format::formats;

formats! {
    #[deprecated = "use the one in `export`"]
    ExportFormat {
        #[default]
        Jsonl = "jsonl", [".jsonl", ".ndjson"];
        Csv = "csv", [".csv"];
        Parquet = "parquet", [".parquet"];
        Folded = "folded", [".folded", ".collapsed"];
        Svg = "svg", [".svg"];
        Html = "html", [".html", ".htm"];
        D3 = "d3", [".json", ".d3"];
        Pprof = "pprof", [".pprof", ".pb.gz", ".pprof.gz", ".prof"];
    }
}

impl ExportFormat {
    pub fn is_binary(self) -> bool {
        current::ExportFormat::from(self).is_binary()
    }
}

impl From<ExportFormat> for current::ExportFormat {
    fn from(old: ExportFormat) -> Self {
        match old {
            ExportFormat::Jsonl => Self::Jsonl,
            ExportFormat::Csv => Self::Csv,
            ExportFormat::Parquet => Self::Parquet,
            ExportFormat::Folded => Self::Folded,
            ExportFormat::Svg => Self::Svg,
            ExportFormat::Html => Self::Html,
            ExportFormat::D3 => Self::D3,
            ExportFormat::Pprof => Self::Pprof,
        }
    }
}

#[deprecated = "use the one in `export`"]
#[derive(Clone, Debug, Default)]
pub struct Export {
    pub format: ExportFormat,
    pub by: Vec<Field>,
    pub metric: Option<Metric>,
    pub filter: Filter,
    pub span: Option<Span>,
    pub top: Option<usize>,
    pub template: Option<Vec<u8>>,
}

impl From<Export> for current::Export {
    fn from(Export { format, by, metric, filter, span, top, template }: Export) -> Self {
        let (format, metric, filter) = (format.into(), metric.map(Into::into), filter.into());
        Self { format, by: converted(by), metric, filter, span, top, template }
    }
}

#[deprecated = "use the one in `export`"]
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0} cannot weigh a flame graph: the {0} of a frame is not the sum of those below it")]
    NotAdditive(Metric),
    #[error("{metric} is unknown: the source did not record it")]
    UnknownMetric { metric: Metric, known: Vec<Metric> },
    #[error("{field} is unknown: the source did not record it")]
    UnknownField { field: Field, known: Vec<Field> },
    #[error("the template has no place for the data")]
    NoMark,
    #[error("a template is for html, not for {0}")]
    NotHtml(ExportFormat),
}

impl ExportError {
    pub fn remedy(&self) -> Option<String> {
        use current::ExportError as Current;
        let current = match *self {
            Self::Io(_) => return None,
            Self::NotAdditive(metric) => Current::NotAdditive(metric.into()),
            Self::UnknownMetric { metric, ref known } => {
                Current::UnknownMetric { metric: metric.into(), known: converted(known.clone()) }
            }
            Self::UnknownField { field, ref known } => {
                Current::UnknownField { field: field.into(), known: converted(known.clone()) }
            }
            Self::NoMark => Current::NoMark,
            Self::NotHtml(format) => Current::NotHtml(format.into()),
        };
        current.remedy()
    }

    /// An error that names what this enum cannot is passed on as `Io`, with its text.
    fn of(error: current::ExportError) -> Self {
        use current::ExportError as Current;
        let text = error.to_string();
        let old = match error {
            Current::Io(error) => Ok(Self::Io(error)),
            Current::NotAdditive(metric) => metric.try_into().map(Self::NotAdditive),
            Current::UnknownMetric { metric, known } => metric
                .try_into()
                .map(|metric| Self::UnknownMetric { metric, known: converted(known) }),
            Current::UnknownField { field, known } => {
                field.try_into().map(|field| Self::UnknownField { field, known: converted(known) })
            }
            Current::NoMark => Ok(Self::NoMark),
            Current::NotHtml(format) => format.name().parse().map(Self::NotHtml),
            Current::NotRows(_) => Ok(Self::Io(io::Error::other(error.to_string()))),
        };
        old.unwrap_or_else(|_| io::Error::other(text).into())
    }
}

impl From<Cancelled> for ExportError {
    fn from(cancelled: Cancelled) -> Self {
        Self::of(cancelled.into())
    }
}

/// Those of `items` that the other type has a variant for.
fn converted<A: TryInto<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().filter_map(|item| item.try_into().ok()).collect()
}

#[deprecated = "use the one in the module `export`"]
pub fn export(out: impl Write, profile: &Profile, export: &Export) -> Result<(), ExportError> {
    current::export(out, profile.as_ref(), &export.clone().into()).map_err(ExportError::of)
}

#[deprecated = "use the one in `export`"]
pub fn notes(profile: &Profile) -> Vec<String> {
    current::notes(profile.as_ref())
}

#[deprecated = "use `diff::Comparison::write_svg`"]
pub fn diff_svg(
    out: impl Write,
    diff: &Diff,
    options: DiffOptions,
    notes: &[String],
) -> Result<(), ExportError> {
    crate::diff::svg::write(out, diff.as_ref(), options.into(), notes).map_err(ExportError::of)
}
