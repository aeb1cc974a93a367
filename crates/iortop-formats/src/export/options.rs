//! What can be asked of an export.

use iortop_profile::Span;
use iortop_profile::model::{Field, Metric};
use iortop_profile::query::Filter;

use crate::format::formats;
use crate::rows::RowFormat;

formats! {
    /// What an export is written as: a row for each group, or a flame graph.
    #[non_exhaustive]
    ExportFormat {
        /// A JSON object for each group.
        #[default]
        Jsonl = "jsonl", [".jsonl", ".ndjson"];
        /// A header, and a line for each group.
        Csv = "csv", [".csv"];
        /// A row for each group and host, with a column for every field.
        Parquet = "parquet", [".parquet"];
        /// A line for each stack, as `flamegraph.pl` reads them.
        Folded = "folded", [".folded", ".collapsed"];
        /// The flame graph as a picture.
        Svg = "svg", [".svg"];
        /// A page with the flame graph in every metric, and the top tables.
        Html = "html", [".html", ".htm"];
        /// The JSON of d3-flame-graph.
        D3 = "d3", [".json", ".d3"];
        /// pprof's `profile.proto`, with every metric as a sample type.
        Pprof = "pprof", [".pprof", ".pb.gz", ".pprof.gz", ".prof"];
    }
}

impl ExportFormat {
    /// Whether it must be kept off a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Pprof)
    }

    /// Whether it is a table, and not a flame graph.
    pub fn has_rows(self) -> bool {
        self.row_format().is_some()
    }

    /// `None` for a flame graph.
    pub(super) fn row_format(self) -> Option<RowFormat> {
        match self {
            Self::Jsonl => Some(RowFormat::Jsonl),
            Self::Csv => Some(RowFormat::Csv),
            Self::Parquet => Some(RowFormat::Parquet),
            Self::Folded | Self::Svg | Self::Html | Self::D3 | Self::Pprof => None,
        }
    }
}

/// What to export.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Export {
    /// What to write it as.
    pub format: ExportFormat,
    /// Empty for `path` in rows, `comm,path,syscall` in a flame graph, and `stack` in an import
    /// that has nothing else.
    pub by: Vec<Field>,
    /// What sorts the rows or weighs the frames. The default is time, or count where that is unknown.
    pub metric: Option<Metric>,
    /// Which calls count.
    pub filter: Filter,
    /// `None` is everything.
    pub span: Option<Span>,
    /// Keeps only this many of the heaviest rows or stacks.
    pub top: Option<usize>,
    /// A page of the user's, to be filled in place of iortop's own.
    pub template: Option<Vec<u8>>,
}
