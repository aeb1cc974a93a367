//! Exports. Each is one query, written as rows or as a flame graph.

mod d3;
mod error;
mod folded;
mod html;
mod notes;
mod options;
mod pprof;
mod resolved;
mod series;
mod svg;
mod table;

use std::io::{BufWriter, Write};

use iortop_profile::model::Profile;
use iortop_profile::query::Tree;
use iortop_profile::{Bytes, Cancel, Cancelled};

pub use self::error::ExportError;
pub use self::notes::notes;
pub use self::options::{Export, ExportFormat};
use self::resolved::ResolvedExport;
pub use self::series::SeriesWriter;
use crate::flame::Flame;
use crate::rows::RowFormat;

/// Writes `profile` as `options` ask.
pub fn export(out: impl Write, profile: &Profile, options: &Export) -> Result<(), ExportError> {
    buffered(out, &ResolvedExport::new(profile, options), None)
}

fn buffered(
    out: impl Write,
    export: &ResolvedExport<'_>,
    tree: Option<Tree>,
) -> Result<(), ExportError> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    write(&mut out, export, tree)?;
    Ok(out.flush()?)
}

/// `tree` is that of the flame graph, if it has been made already.
fn write(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    tree: Option<Tree>,
) -> Result<(), ExportError> {
    let write_flame = match (export.options.format, &export.options.template) {
        (ExportFormat::Html, Some(_)) => d3::fill_template,
        (ExportFormat::Html, None) => html::write,
        (other, Some(_)) => return Err(ExportError::NotHtml(other)),
        (ExportFormat::Jsonl, _) => return table::write(out, export, RowFormat::Jsonl),
        (ExportFormat::Csv, _) => return table::write(out, export, RowFormat::Csv),
        (ExportFormat::Parquet, _) => return table::write(out, export, RowFormat::Parquet),
        (ExportFormat::Folded, _) => folded::write,
        (ExportFormat::Svg, _) => svg::write,
        (ExportFormat::D3, _) => d3::write,
        (ExportFormat::Pprof, _) => pprof::write,
    };
    let tree = export.tree(tree)?;
    write_flame(out, export, &Flame::new(tree.root(), export.metric, export.options.top))
}

impl Export {
    /// `profile`, with more detail folded if its flame graph would not fit in `memory`.
    pub fn fit(&self, profile: Profile, memory: Bytes) -> Result<Profile, Cancelled> {
        Ok(self.prepare(profile, memory)?.profile)
    }

    /// The same, together with the flame graph that it took to find that out.
    pub fn prepare(&self, profile: Profile, memory: Bytes) -> Result<Prepared<'_>, Cancelled> {
        if self.format.row_format().is_some() {
            return Ok(Prepared { options: self, profile, tree: None });
        }
        let export = ResolvedExport::new(&profile, self);
        let (tree, folded) =
            profile.tree_within(memory, &export.query(&export.by), &Cancel::default())?;
        Ok(Prepared { options: self, profile: folded.unwrap_or(profile), tree: Some(tree) })
    }
}

/// An export that fits in memory, and has only to be written.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prepared<'a> {
    options: &'a Export,
    /// What it is of.
    pub profile: Profile,
    tree: Option<Tree>,
}

impl Prepared<'_> {
    /// Writes it.
    pub fn write(self, out: impl Write) -> Result<(), ExportError> {
        buffered(out, &ResolvedExport::new(&self.profile, self.options), self.tree)
    }
}
