//! `iortop export`

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use iortop_formats::export::{Export, ExportError, ExportFormat, SeriesWriter};
use iortop_profile::error::{Failure, FailureKind, Result};
use iortop_profile::query::Query;
use iortop_profile::{Bytes, Nanos, build};

use crate::args::{Choice, Common, View, second_or_more};
use crate::load::{self, Archive, Loaded, Steps};
use crate::message::{shown, warn};
use crate::output::{self, Target};

const EXAMPLES: &str = "\
Examples:
  iortop export a.ior.zst -o flame.html
  iortop export a.ior.zst --by dir,syscall --metric count -o dirs.svg
  iortop export a.ior.zst --by comm,path --format csv --top 20
  iortop export /var/lib/iortop --step 1m --by comm --format csv";

/// Turn recordings into tables and flame graphs for other tools
///
/// jsonl, csv and parquet have a row for each group of --by (default: path), with every metric.
/// folded, svg, html, d3 and pprof are flame graphs (default: --by comm,path,syscall).
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Snapshots, directories of them or imports, which are merged; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// What to write [default: by the ending of -o, or else jsonl]
    #[arg(long, value_parser = Choice::<ExportFormat>::of(format_names()))]
    format: Option<ExportFormat>,

    /// Write the rows of each stretch of this length, with start_time and end_time
    #[arg(long, value_name = "DURATION", value_parser = second_or_more, conflicts_with = "template")]
    step: Option<Nanos>,

    /// Put the graph into this HTML page, at the marks of d3-flame-graph's template
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,

    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    view: View,
}

fn format_names() -> Vec<&'static str> {
    ExportFormat::ALL.iter().map(|format| format.name()).collect()
}

pub fn run(args: &Args, common: Common) -> Result<()> {
    let target = Target::of(args.output.as_deref());
    let format = format(args, &target)?;
    if format.is_binary() {
        target.require_binary(format.name())?;
    }
    load::require_not_among(&target, &args.files)?;
    target.check()?;
    if let Some(step) = args.step {
        return write_series(args, &target, format, step, common.budget().profile());
    }
    let template = args.template.as_deref().map(read_template).transpose()?;

    let Loaded { profile, window, caveats, .. } =
        args.view.window.load(&args.files, common.budget().profile())?;
    let Query { by, filter, span, .. } = args.view.query(window)?;
    let View { metric, top, .. } = args.view;
    let export = build!(Export { format, by, metric, filter, span, top, template });
    let export = export.prepare(profile, common.budget().flame_alone())?;
    iortop_formats::export::notes(&export.profile).iter().chain(&caveats).for_each(warn);
    output::write(&target, |out| Ok(export.write(out)?)).map(drop)
}

fn write_series(
    args: &Args,
    target: &Target,
    format: ExportFormat,
    step: Nanos,
    budget: Bytes,
) -> Result<()> {
    if !format.has_rows() {
        return Err(build!(Failure {
            kind: FailureKind::Usage,
            ..ExportError::NotRows(format).into()
        }));
    }
    let mut archive = Archive::open(&args.files, budget)?;
    if archive.has_imports() {
        let remedy = "leaving it out: only iortop's own recordings have times";
        return Err(Failure::new("--step needs times, and an import has none", remedy));
    }
    let window = args.view.window.within(archive.span())?;
    let Query { by, filter, .. } = args.view.query(None)?;
    let View { metric, top, .. } = args.view;
    let export = build!(Export { format, by, metric, filter, top });
    let mut notes = archive.caveats(window);
    output::write(target, |out| {
        let mut steps = Steps::new(archive.segments(window, budget), step, budget);
        let mut series = SeriesWriter::new(out, &export, &steps.next()?.unwrap_or_default())?;
        while let Some(step) = steps.next()? {
            series.step(&step)?;
        }
        notes.extend(series.finish()?.into_iter().chain(steps.caveat()));
        Ok(())
    })?;
    archive.warn();
    notes.iter().for_each(warn);
    Ok(())
}

fn format(args: &Args, target: &Target) -> Result<ExportFormat> {
    let implied = args.template.as_ref().map(|_| ExportFormat::Html);
    match args.format.or_else(|| ExportFormat::of_path(target.path())).or(implied) {
        Some(format) if implied.is_some_and(|html| html != format) => Err(Failure::usage(
            format!("--template is a page for the format html, not for {}", format.name()),
            "--format html",
        )),
        Some(format) => Ok(format),
        None if target.path().extension().is_none() => Ok(ExportFormat::default()),
        None => Err(Failure::usage(
            format!("the ending of {} names no format", shown(target.path())),
            format!("--format with one of {}", format_names().join(", ")),
        )),
    }
}

fn read_template(path: &Path) -> Result<Vec<u8>> {
    const LARGEST: u64 = 64 << 20;
    let mut page = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut page))
        .map_err(|error| load::unreadable(path, &error))?;
    if page.len() as u64 > LARGEST {
        let cause = format!("cannot read {}: a template may have 64 MiB", shown(path));
        return Err(Failure::new(cause, "the HTML page that the data should go into"));
    }
    Ok(page)
}
