//! Exports. Each is one query, written as rows or as a flame graph.

mod d3;
mod folded;
mod html;
mod pprof;
mod svg;
mod table;

use std::io::{self, BufWriter, Write};

use iortop_profile::Bytes;
use iortop_profile::error::Failure;
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::{Filter, Query};
use iortop_profile::{Cancel, Cancelled, Span, build};

pub use crate::about::notes;
use crate::about::{self, lacks_field, lacks_metric};
use crate::flame::Flame;
pub use crate::format::ExportFormat;
use crate::rows::RowFormat;
use crate::text::list;

/// What to export.
#[derive(Clone, Debug, Default)]
pub struct Export {
    pub format: ExportFormat,
    /// Empty for `path` in rows, `comm,path,syscall` in a flame graph, and `stack` in an import
    /// that has nothing else.
    pub by: Vec<Field>,
    /// What sorts the rows or weighs the frames. The default is time, or count where that is unknown.
    pub metric: Option<Metric>,
    pub filter: Filter,
    /// `None` is everything.
    pub span: Option<Span>,
    /// Keeps only this many of the heaviest rows or stacks.
    pub top: Option<usize>,
    /// A page of the user's, to be filled in place of iortop's own.
    pub template: Option<Vec<u8>>,
}

impl Export {
    /// `profile`, with more detail folded if its flame graph would not fit in `memory`.
    pub fn fit(&self, profile: Profile, memory: Bytes) -> Result<Profile, Cancelled> {
        if self.format.row_format().is_some() {
            return Ok(profile);
        }
        let job = Job::new(&profile, self);
        let (_, folded) = profile.tree_within(memory, &job.query(&job.by), &Cancel::default())?;
        Ok(folded.unwrap_or(profile))
    }
}

/// Nothing has been written, unless it is `Io`.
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

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        let mut failure = Self::without_remedy(&error).context("cannot export");
        failure.remedy = error.remedy();
        failure
    }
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
            Self::NoMark => format!("put {} where its script wants the frames", d3::FRAMES_MARK),
            Self::NotHtml(_) => "--format html".into(),
        })
    }
}

impl From<Cancelled> for ExportError {
    fn from(cancelled: Cancelled) -> Self {
        io::Error::other(cancelled).into()
    }
}

pub fn export(out: impl Write, profile: &Profile, export: &Export) -> Result<(), ExportError> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    Job::new(profile, export).write(&mut out)?;
    Ok(out.flush()?)
}

/// An export with its defaults filled in.
struct Job<'a> {
    profile: &'a Profile,
    export: &'a Export,
    by: Vec<Field>,
    metric: Metric,
}

impl<'a> Job<'a> {
    fn new(profile: &'a Profile, export: &'a Export) -> Self {
        let (frames, usual) = profile.flame_defaults();
        let by = match export.format {
            _ if !export.by.is_empty() => export.by.clone(),
            format if format.row_format().is_some() && !lacks_field(profile, Field::Path) => {
                vec![Field::Path]
            }
            _ => frames,
        };
        Self { profile, export, by, metric: export.metric.unwrap_or(usual) }
    }

    fn write(&self, out: &mut dyn Write) -> Result<(), ExportError> {
        let write = match (self.export.format, &self.export.template) {
            (ExportFormat::Html, Some(_)) => d3::fill_template,
            (ExportFormat::Html, None) => html::write,
            (other, Some(_)) => return Err(ExportError::NotHtml(other)),
            (ExportFormat::Jsonl, _) => return table::write(out, self, RowFormat::Jsonl),
            (ExportFormat::Csv, _) => return table::write(out, self, RowFormat::Csv),
            (ExportFormat::Parquet, _) => return table::write(out, self, RowFormat::Parquet),
            (ExportFormat::Folded, _) => folded::write,
            (ExportFormat::Svg, _) => svg::write,
            (ExportFormat::D3, _) => d3::write,
            (ExportFormat::Pprof, _) => pprof::write,
        };
        self.check_flame()?;
        let tree = self.profile.tree(&self.query(&self.by), &Cancel::default())?;
        let root = tree.root();
        if root.value(self.metric).is_none() && root.children().next().is_some() {
            return Err(ExportError::unknown_metric(self.metric, |metric| {
                root.value(metric).is_some()
            }));
        }
        write(out, self, &Flame::new(root, self.metric, self.export.top))
    }

    fn check_flame(&self) -> Result<(), ExportError> {
        if !self.metric.is_additive() {
            return Err(ExportError::NotAdditive(self.metric));
        }
        self.check_metric()?;
        if self.by.iter().all(|&field| lacks_field(self.profile, field)) {
            let known =
                Field::ALL.iter().copied().filter(|&field| !lacks_field(self.profile, field));
            return Err(ExportError::UnknownField { field: self.by[0], known: known.collect() });
        }
        Ok(())
    }

    fn check_metric(&self) -> Result<(), ExportError> {
        let known = |metric| !lacks_metric(self.profile, metric);
        if known(self.metric) {
            Ok(())
        } else {
            Err(ExportError::unknown_metric(self.metric, known))
        }
    }

    fn query(&self, by: &[Field]) -> Query {
        build!(Query {
            by: by.to_vec(),
            filter: self.export.filter.clone(),
            span: self.export.span
        })
    }

    /// The time that the figures are of.
    fn span(&self) -> Option<Span> {
        self.profile.overview(self.export.span).span
    }

    /// `time by comm, path, syscall`.
    fn title(&self) -> String {
        format!("{} by {}", self.metric.label(), list(&self.by, ", "))
    }

    /// Where and when, as far as that is known.
    fn context(&self) -> Vec<String> {
        about::hosts(self.profile).into_iter().chain(self.span().map(about::when)).collect()
    }

    fn notes(&self, flame: &Flame<'_>) -> Vec<String> {
        about::notes(self.profile).into_iter().chain(flame.note.clone()).collect()
    }
}
